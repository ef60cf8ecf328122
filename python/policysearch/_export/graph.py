"""The few operations on vectors that every policy is made of. Each format writes them its way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Operand = Vector | float | list[float] | NDArray[Any]


@dataclass(frozen=True, eq=False)
class Vector:
    operation: str
    size: int
    inputs: tuple[Vector, ...] = ()
    detail: Any = None

    def apply(self, operation: str, *others: Operand) -> Vector:
        """Element by element."""
        operands = (each if isinstance(each, Vector) else constant(each) for each in others)
        return Vector(operation, self.size, (self, *operands))

    def _unless(self, neutral: float, operation: str, other: Operand) -> Vector:
        idle = not isinstance(other, Vector) and np.all(np.equal(other, neutral))
        return self if idle else self.apply(operation, other)

    def __add__(self, other: Operand) -> Vector:
        return self._unless(0, "add", other)

    def __sub__(self, other: Operand) -> Vector:
        return self._unless(0, "subtract", other)

    def __mul__(self, other: Operand) -> Vector:
        return self._unless(1, "multiply", other)

    def __truediv__(self, other: Operand) -> Vector:
        return self._unless(1, "divide", other)

    def clip(self, low: Operand, high: Operand) -> Vector:
        return self.apply("max", low).apply("min", high)

    def _take(self, size: int, start: int, divisor: int, modulus: int) -> Vector:
        """Element i is this one's start + i / divisor % modulus."""
        whole = size == self.size == modulus and divisor == 1
        return self if whole else Vector("take", size, (self,), (start, divisor, modulus))

    def part(self, start: int, size: int = 1) -> Vector:
        return self._take(size, start, 1, size)

    def repeat(self, times: int) -> Vector:
        return self._take(self.size * times, 0, times, self.size)

    def tile(self, times: int) -> Vector:
        return self._take(self.size * times, 0, 1, self.size)

    def sums(self, length: int) -> Vector:
        """Of each `length` neighbours."""
        return self if length == 1 else Vector("sums", self.size // length, (self,), length)

    def argmax(self) -> Vector:
        return Vector("argmax", 1, (self,))

    def __matmul__(self, matrix: NDArray[np.float64]) -> Vector:
        return Vector("product", matrix.shape[1], (self,), matrix)

    def sum_rows(self, table: NDArray[np.float64]) -> Vector:
        """The sum of the rows whose numbers this holds."""
        return Vector("rows", table.shape[1], (self,), table)

    def outer_product(self, length: int, matrix: NDArray[np.float64]) -> Vector:
        """The flat outer product of its parts of this length, times a matrix."""
        return Vector("grid", matrix.shape[1], (self,), (length, matrix))


def constant(values: ArrayLike) -> Vector:
    """One number stands for any count of equal ones."""
    flat = np.ravel(values).astype(float)
    flat = flat[:1] if np.all(flat == flat[0]) else flat
    return Vector("constant", len(flat), detail=flat)


def join(parts: Sequence[Vector]) -> Vector:
    size = sum(part.size for part in parts)
    return parts[0] if len(parts) == 1 else Vector("join", size, tuple(parts))
