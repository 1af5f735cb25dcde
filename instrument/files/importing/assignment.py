"""Which of the saved readings belongs to each exposure."""

from dataclasses import dataclass

import numpy as np

from ...core import FloatArray, IntArray, Matrix
from ...patterns import PatternSet
from ...patterns.encoding import measured_matrix
from .pairs import differences

LONGEST_SLIP = 4


@dataclass(frozen=True, eq=False)
class Assignment:
    patterns: PatternSet
    paired: bool
    sources: IntArray
    """For each exposure, the place of its reading, or -1 if it has none."""
    sequence: str | None = None
    notes: tuple[str, ...] = ()
    fit: str = "not checked"
    """How well they belong together, in words."""
    shifts: IntArray | int = 0
    """How far each exposure's reading lies from its own place."""

    def pick(self, values: FloatArray) -> FloatArray:
        """(..., exposures), from the readings as they were saved."""
        return np.where(self.sources < 0, np.nan, values[..., self.sources])


def straight(patterns: PatternSet, paired: bool, length: int, sequence: str | None = None) -> Assignment:
    """The first readings with the first patterns. A few that are missing at the end keep their places."""
    count = -(-length // (1 + paired))
    if count < patterns.count - LONGEST_SLIP:
        patterns = patterns.first(count)
    places = np.arange(patterns.count * (1 + paired))
    return Assignment(patterns, paired, np.where(places < length, places, -1), sequence)


def reduced(match: Assignment, sample: FloatArray) -> tuple[Matrix, FloatArray]:
    """The matrix, and one reading for each of its rows."""
    matrix, picked = match.patterns.matrix, match.pick(sample)
    if not match.paired:
        return matrix, picked
    return _signed(matrix), differences(picked)[..., : len(matrix)]


def _signed(matrix: Matrix) -> Matrix:
    return measured_matrix(matrix, "pairs").select(np.arange(len(matrix))) if matrix.is_masks else matrix
