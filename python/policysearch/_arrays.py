"""Matrices and vectors as users write them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Doubles = NDArray[np.float64]


def numbers(name: str, value: ArrayLike, most_axes: int) -> Doubles:
    """A copy."""
    try:
        if np.iscomplexobj(value):
            raise TypeError("it is complex")
        array = np.array(value, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be a regular array of numbers: {error}") from None
    if array.ndim > most_axes:
        raise ValueError(f"{name} must have at most {most_axes} axes, but has shape {array.shape}.")
    return array


def shaped(name: str, array: Doubles, shape: tuple[int, ...]) -> Doubles:
    """One number stands for all. A stack of such arrays stays one."""
    if array.ndim == 0:
        array = np.full(shape, array)
    if array.shape[-len(shape) :] != shape:
        raise ValueError(f"{name} must have shape {shape}, but has {array.shape}.")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, but holds NaN or infinity.")
    return array


def weights(name: str, array: Doubles, size: int) -> Doubles:
    """A number or a vector stands for a diagonal matrix."""
    if array.ndim < 2:
        array = np.diag(shaped(name, array, (size,)))
    return shaped(name, array, (size, size))


def system(a: ArrayLike, b: ArrayLike, most_axes: int) -> tuple[Doubles, Doubles]:
    """A and B. A vector B is one control's column."""
    transition, drive = np.atleast_2d(numbers("A", a, most_axes)), numbers("B", b, most_axes)
    if drive.ndim < 2:
        drive = drive.reshape(-1, 1)
    if transition.size == 0 or drive.size == 0:
        raise ValueError("A and B must have at least one state, one control and one step.")
    states = transition.shape[-2]
    return shaped("A", transition, (states, states)), shaped("B", drive, (states, drive.shape[-1]))
