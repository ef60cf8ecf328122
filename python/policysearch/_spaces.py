"""Between Gymnasium's spaces and the core's flat ones.

A layout is JSON that records how a space nests. The keys of a Dict are taken in sorted order, so
the order in which they were written does not matter.
"""

import contextlib
import json
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from . import _core

type Space = spaces.Space[Any]
type Layout = dict[str, Any]
type Path = tuple[str | int, ...]

_REAL, _INTEGER, _CATEGORY = range(3)
_ARRAYS = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)
_ARRAY_NAMES = "Box, Discrete, MultiDiscrete and MultiBinary"


def _bounds(space: Space) -> tuple[Any, Any, int]:
    if isinstance(space, spaces.Box):
        return space.low, space.high, _REAL if space.low.dtype.kind == "f" else _INTEGER
    if isinstance(space, spaces.Discrete):
        return int(space.start), int(space.start) + int(space.n) - 1, _CATEGORY
    if isinstance(space, spaces.MultiDiscrete):
        return space.start, space.start + (space.nvec - 1), _CATEGORY
    return np.zeros(space.shape or (), int), np.ones(space.shape or (), int), _CATEGORY


def _item_size(space: Space) -> int:
    """The bytes of the narrowest type that the core may keep the space's values in."""
    low, high, kind = _bounds(space)
    if kind == _CATEGORY:
        dtype = np.result_type(*(np.min_scalar_type(end) for end in (np.min(low), np.max(high))))
    else:
        dtype = np.dtype(space.dtype)
    return 1 if np.can_cast(dtype, np.uint8) else 4 if np.can_cast(dtype, np.float32) else 8


def _layout(space: Space, arrays: list[Space]) -> Layout:
    """Describes `space`, and adds the arrays in it to `arrays` in the order of their columns."""
    if isinstance(space, spaces.Dict):
        keys = sorted(space.spaces, key=str)
        return {"type": "Dict", "parts": [[key, _layout(space[key], arrays)] for key in keys]}
    if isinstance(space, spaces.Tuple):
        parts = [[index, _layout(part, arrays)] for index, part in enumerate(space.spaces)]
        return {"type": "Tuple", "parts": parts}
    for kind in _ARRAYS:
        if isinstance(space, kind):
            arrays.append(space)
            return {"type": kind.__name__, "shape": space.shape, "dtype": str(space.dtype)}
    raise TypeError(
        f"{space!r} is not a supported space. Use Gymnasium's {_ARRAY_NAMES}; observations may "
        "also be a Dict or Tuple of those."
    )


def _leaves(layout: Layout, path: Path = ()) -> Iterator[tuple[Path, Layout]]:
    if "parts" not in layout:
        yield path, layout
    for key, part in layout.get("parts", ()):
        yield from _leaves(part, (*path, key))


def _keys(path: Path) -> str:
    return "".join(f"[{key!r}]" for key in path)


def to_core(space: Space) -> _core.Space:
    arrays: list[Space] = []
    layout = _layout(space, arrays)
    if not arrays:
        raise ValueError(f"{space!r} is empty. A space needs at least one value.")
    lows, highs, kinds = zip(*map(_bounds, arrays), strict=True)
    return _core.Space(
        np.concatenate(lows, axis=None, dtype=float),
        np.concatenate(highs, axis=None, dtype=float),
        np.repeat(kinds, [np.size(low) for low in lows]),
        json.dumps(layout),
        ", ".join(_keys(path) for path, _ in _leaves(layout)),
        max(map(_item_size, arrays)),
    )


def to_core_pair(observation_space: Space, action_space: Space) -> _core.Spaces:
    if not isinstance(action_space, _ARRAYS):
        raise TypeError(
            f"{action_space!r} is not a supported action space. Use one of Gymnasium's "
            f"{_ARRAY_NAMES}, and translate it in a gymnasium.ActionWrapper."
        )
    return _core.Spaces(to_core(observation_space), to_core(action_space))


def _is_sound(layout: object) -> bool:
    match layout:
        case {"type": "Dict" | "Tuple", "parts": [*parts]}:
            return all(_is_sound(part) for _, part in parts)
        case {"type": str(name), "shape": [*shape], "dtype": str(dtype), **rest} if not rest:
            is_shape = all(type(extent) is int and 0 <= extent < 2**31 for extent in shape)
            return (
                is_shape
                and name in (kind.__name__ for kind in _ARRAYS)
                and np.dtype(dtype).kind in "biuf"
            )
    return False


def _layout_of(space: _core.Space) -> Layout:
    if space.layout:
        with contextlib.suppress(TypeError, ValueError, RecursionError):  # it may come from a file
            if _is_sound(layout := json.loads(space.layout)):
                return layout  # type: ignore[no-any-return]
        raise ValueError("the layout of a space in it is damaged. Use another copy.")
    size = len(space.low)
    if not space.has_categories:
        return {"type": "Box", "shape": [size], "dtype": "float32"}
    if size == 1:
        return {"type": "Discrete", "shape": [], "dtype": "int64"}
    return {"type": "MultiDiscrete", "shape": [size], "dtype": "int64"}


def codec(space: _core.Space) -> _core.Codec:
    leaves = _leaves(_layout_of(space))
    return _core.Codec(
        space, [(path, leaf["shape"], np.dtype(leaf["dtype"])) for path, leaf in leaves]
    )


def columns_of(space: _core.Space) -> Iterator[tuple[str, range]]:
    """The keys that lead to each array of a space, and its columns."""
    end = 0
    for path, leaf in _leaves(_layout_of(space)):
        yield _keys(path), range(end, end := end + math.prod(leaf["shape"]))


def categories_of(space: _core.Space) -> list[int]:
    """How many labels each column has, or 0 if it holds numbers."""
    counts = np.zeros(len(space.low))
    for (_, leaf), (_, columns) in zip(_leaves(_layout_of(space)), columns_of(space), strict=True):
        if leaf["type"] != "Box":
            counts[columns] = np.take(space.high, columns) - np.take(space.low, columns) + 1
    return [int(count) for count in counts]


def _rebuild(
    space: _core.Space,
    rows: NDArray[np.float64],
    make_leaf: Callable[[Layout, NDArray[Any]], Any],
    make_dict: Callable[[dict[Any, Any]], Any] = dict,
    make_tuple: Callable[[list[Any]], Any] = tuple,
) -> Any:
    """Nests the columns of `rows`, each array in its own shape and type."""
    taken = 0

    def build(layout: Layout) -> Any:
        nonlocal taken
        if layout["type"] == "Dict":
            return make_dict({key: build(part) for key, part in layout["parts"]})
        if layout["type"] == "Tuple":
            return make_tuple([build(part) for _, part in layout["parts"]])
        columns = rows[:, taken : (taken := taken + math.prod(layout["shape"]))]
        if (
            np.dtype(layout["dtype"]).kind in "iu"
        ):  # the largest 64-bit integers round up as doubles
            columns = np.minimum(columns, np.nextafter(np.iinfo(layout["dtype"]).max + 1.0, 0))
        return make_leaf(layout, columns.astype(layout["dtype"]).reshape(-1, *layout["shape"]))

    return build(_layout_of(space))


def unflatten(space: _core.Space, rows: NDArray[np.float64]) -> Any:
    """A batch of the space's values, as Gymnasium's vector environments give them."""
    return _rebuild(space, rows, lambda _, values: values)


def _array_space(layout: Layout, bounds: NDArray[Any]) -> Space:
    low, high = bounds[0, ...], bounds[1, ...]
    if layout["type"] == "Box":
        return spaces.Box(low, high, dtype=layout["dtype"])
    if layout["type"] == "Discrete":
        return spaces.Discrete(int(high) - int(low) + 1, start=int(low), dtype=layout["dtype"])
    if layout["type"] == "MultiDiscrete":
        return spaces.MultiDiscrete(high - low + 1, dtype=layout["dtype"], start=low)
    return spaces.MultiBinary(low.size if low.ndim == 1 else low.shape)


def from_core(space: _core.Space) -> Space:
    bounds = np.array([space.low, space.high])
    rebuilt: Space = _rebuild(space, bounds, _array_space, spaces.Dict, spaces.Tuple)
    return rebuilt


class HasSpaces:
    """Gives the Gymnasium spaces of something that holds the core's."""

    _spaces: _core.Spaces

    @property
    def observation_space(self) -> Space:
        return from_core(self._spaces.observation)

    @property
    def action_space(self) -> Space:
        return from_core(self._spaces.action)
