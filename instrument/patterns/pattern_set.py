"""A signed matrix with the choices for displaying it."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..core import (
    MAX_BLOCK_SIDE,
    MAX_DENSE_EXPOSURES,
    MAX_MATRIX_VALUES,
    InputError,
    IntArray,
    Matrix,
    Shape,
    check_limit,
)

Encoding = Literal["offset", "differential"]
Block = int | Shape


@dataclass(frozen=True)
class PatternSet:
    """A measurement matrix, with one row for each pattern, and how it is to be shown.

    `family` names the patterns. The bench chooses `encoding`, `bits` and `mirrors_per_pixel` if they are None, from the
    limits of its devices.
    """

    family: str
    matrix: Matrix
    encoding: Encoding | None = None
    bits: int | None = None
    mirrors_per_pixel: int | None = None

    def __post_init__(self) -> None:
        if self.encoding not in (None, "offset", "differential"):
            raise InputError(f"There is no encoding '{self.encoding}'. Choose offset or differential.")
        if self.bits not in (None, 1, 8):
            raise InputError(f"Patterns have 1 or 8 bits, not {self.bits}.")
        if self.mirrors_per_pixel is not None and self.mirrors_per_pixel < 1:
            raise InputError("A pattern pixel needs at least 1 mirror.")

    @property
    def block(self) -> Shape:
        """The height and width of each pattern, in pattern pixels."""
        return self.matrix.block

    @property
    def count(self) -> int:
        """The number of patterns, m."""
        return len(self.matrix)

    @property
    def rate(self) -> float:
        """The measurement rate: patterns for each pixel of a block."""
        return self.count / (self.block[0] * self.block[1])

    def select(self, rows: IntArray) -> "PatternSet":
        """These patterns only, in this order."""
        return replace(self, matrix=self.matrix.select(rows))

    def first(self, count: int) -> "PatternSet":
        """The first `count` patterns only."""
        return self.select(np.arange(count))

    def shown_as(
        self, encoding: Encoding | None = None, bits: int | None = None, mirrors_per_pixel: int | None = None
    ) -> "PatternSet":
        """The same patterns, with these choices fixed."""
        given = {"encoding": encoding, "bits": bits, "mirrors_per_pixel": mirrors_per_pixel}
        return replace(self, **{name: value for name, value in given.items() if value is not None})  # type: ignore[arg-type]


def block_shape(block: Block) -> Shape:
    height, width = block if isinstance(block, tuple) else (block, block)
    if min(height, width) < 1:
        raise InputError(f"A block of {height}x{width} has no pixels. Give a positive size, such as 33.")
    check_limit("The side of a block", max(height, width), MAX_BLOCK_SIDE, "Use a smaller block.")
    return int(height), int(width)


def count_for(block: Block, count: int | None = None, rate: float | None = None) -> int:
    """The number of patterns. A rate rounds down, except that 0.1 of 33x33 is the customary 109; the default is 0.1."""
    shape = block_shape(block)
    pixels = shape[0] * shape[1]
    if count is not None and rate is not None:
        raise InputError("Give the measurement rate or the count of patterns, not both.")
    if count is None:
        rate = 0.1 if rate is None else rate
        if not 0 < rate <= 1:
            raise InputError(
                f"The measurement rate is a fraction above 0 and at most 1, not {rate:g}. For 10%, give 0.1."
            )
        count = 109 if (shape, rate) == ((33, 33), 0.1) else math.floor(rate * pixels + 1e-9)
    if not 1 <= count <= pixels:
        raise InputError(f"A {shape[0]}x{shape[1]} block takes 1 to {pixels} patterns, and this asks for {count}.")
    return count


def dense_size(block: Block, count: int | None, rate: float | None) -> tuple[Shape, int]:
    shape, count = block_shape(block), count_for(block, count, rate)
    check_dense(count, shape)
    return shape, count


def check_dense(count: int, block: Shape) -> None:
    remedy = "Use fewer patterns, a smaller block, or hadamard, fourier or designed patterns, which need no matrix."
    check_limit("The number of matrix values", count * block[0] * block[1], MAX_MATRIX_VALUES, remedy)
    check_limit("The number of matrix rows", count, MAX_DENSE_EXPOSURES, remedy)
