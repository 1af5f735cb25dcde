"""Readings projected back once, as phiᵀ y on a coarse grid. It is the half of <phi S, phi H> that all filters share."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...arrays import FloatArray, Shape
from ...errors import InputError
from ...frame import Frame
from ...sensing import DenseMatrix, Matrix, Sensing
from ...sensing.solvers import Operator, transform_inverse

_CONTRAST = 0.25
_LEAST_SHARE = 0.5


def to_cells(picture: FloatArray, cell: int) -> FloatArray:
    """The mean of each square of `cell` pixels, with zeros beyond the bottom and right."""
    height, width = picture.shape
    padded = cv2.copyMakeBorder(picture, 0, -height % cell, 0, -width % cell, cv2.BORDER_CONSTANT, value=0)
    return np.asarray(cv2.resize(padded, (-(-width // cell), -(-height // cell)), interpolation=cv2.INTER_AREA))


def decorrelator(matrix: Matrix, variance: float = 0.0) -> Operator:
    """Applies (A Aᵀ + noise)⁻¹ to each row of readings, so that the exposures act as orthonormal patterns.

    That removes the pedestal which displayed patterns share. Combinations that are weaker than the noise are damped.
    """
    if isinstance(matrix, DenseMatrix):
        powers, vectors = np.linalg.eigh((matrix.values @ matrix.values.T).astype(np.float64))
        typical = float(np.median(powers[powers > 1e-7 * powers[-1]]))
        damping = np.clip(variance / _CONTRAST**2, 1e-3 * typical, typical)
        inverse = ((vectors / (np.maximum(powers, 0) + damping)) @ vectors.T).astype(np.float32)
        return lambda rows: rows @ inverse
    energies = matrix.basis.energies()
    typical = float(np.median(matrix.mix.power(2) @ energies.ravel()[matrix.functions]))
    damping = np.clip(variance / _CONTRAST**2, 1e-3 * typical, typical)
    solve = transform_inverse(matrix, energies, np.full(len(matrix), damping))
    return lambda rows: solve(rows.astype(np.float64)).astype(np.float32)


class Projector:
    """Follows the frames of one `Sensing`. Only changes of readings are projected, so a still scene cancels exactly."""

    def __init__(self, sensing: Sensing, cell: int) -> None:
        self.sensing, self._cell = sensing, cell
        self._last = np.full((sensing.channels, sensing.exposures), np.nan, np.float32)
        self._decorrelate: Operator | None = None
        self._picture = to_cells(np.zeros(sensing.shape, np.float32), cell)
        self._rows = None
        if sensing.grid == (1, 1) and sensing.footprints is None and isinstance(sensing.matrix, DenseMatrix):
            # A whole-frame matrix is large, and its coarse copy is all that is needed.
            rows = sensing.crop(sensing.matrix.values.reshape(-1, *sensing.block))
            self._rows = np.stack([to_cells(row, cell).ravel() for row in rows])

    def __call__(self, frame: Frame) -> FloatArray | None:
        """The projection in cells, or None if no reading can be trusted. Untrusted channels keep their last value."""
        frame = frame.grey().with_gaps_flagged()
        trusted = frame.trusted
        if not trusted.any():
            return None
        if self._decorrelate is None:
            self._decorrelate = decorrelator(self.sensing.matrix, float(frame.variance[trusted].mean()))
            self._last[trusted] = 0
        readings = np.where(trusted[:, None], frame.readings, self._last)
        weights = self._decorrelate(np.nan_to_num(readings - self._last))
        self._last = readings
        if self._rows is not None:
            change = (weights @ self._rows).reshape(self._picture.shape)
        else:
            change = to_cells(self.sensing.crop(self.sensing.adjoint(weights)).astype(np.float32), self._cell)
        self._picture = self._picture + change
        return self._picture


@dataclass(frozen=True, eq=False)
class Suits:
    """The patterns that a classifier was trained with."""

    family: str
    block: Shape
    count: int
    probe: FloatArray
    """(h * w,): a mixture of the patterns, of norm 1. It stands in for a matrix that may be hundreds of megabytes."""

    @classmethod
    def of(cls, family: str, matrix: Matrix) -> "Suits":
        signs = np.random.default_rng(0).choice(np.float32([-1, 1]), (1, len(matrix)))
        probe = matrix.transpose(signs)[0]
        return cls(family, matrix.block, len(matrix), probe / np.linalg.norm(probe))

    def __str__(self) -> str:
        return f"{self.count} {self.family} patterns on {self.block[0]}x{self.block[1]} blocks"

    def check(self, sensing: Sensing) -> None:
        """Any encoding of the patterns will do, because its exposures span them."""
        found = f"{sensing.exposures} exposures on {sensing.block[0]}x{sensing.block[1]} blocks"
        if sensing.block == self.block and self.count <= sensing.exposures <= 2 * self.count:
            seen = sensing.matrix.apply(self.probe[None])
            if np.vdot(seen, decorrelator(sensing.matrix)(seen)) >= _LEAST_SHARE:
                return
            found = "other patterns of that size"
        raise InputError(
            f"The model suits {self}, but these readings come from {found}. "
            "Record with the model's patterns, or train a model with these."
        )
