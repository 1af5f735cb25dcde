"""The exposures of a pass in the order shown, and their covariance for a still or a moving scene."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import eigh

from ....drivers.arrays import BoolArray, FloatArray, IntArray
from ....drivers.playlist import ALL_OFF, ALL_ON
from .. import prior
from ..matrices import DenseMatrix, Matrix, TransformMatrix
from .covariance import Covariance

# How far the scene moves in a pass, in pixels. Less than a pixel also stands for a small part that moves.
_DISTANCES_PX = tuple(4.0**power for power in range(-5, 6))
# Each distance needs an eigendecomposition, which beyond this takes seconds.
_MOST_EXPOSURES_FOR_MOTION = 1400


class Timeline:
    """`rows` gives each exposure's row of `matrix`, or ALL_ON or ALL_OFF. Time is counted in exposures.

    `profile` is their noise. `footprint_px` is the RMS radius along one axis of what a coarse sensor's pixel sees.
    """

    def __init__(self, matrix: Matrix, rows: IntArray, profile: FloatArray, footprint_px: float | None) -> None:
        self.matrix, self.rows, self.profile, self._footprint_px = matrix, rows, profile, footprint_px
        self.on: BoolArray = rows == ALL_ON
        self.off: BoolArray = rows == ALL_OFF
        self.pixels = matrix.block[0] * matrix.block[1]
        self.pedestal = pedestal(matrix, rows)
        self.moving = lru_cache(maxsize=None)(self._moving)
        self.to_still = lru_cache(maxsize=None)(self._to_still)

    def __len__(self) -> int:
        return len(self.rows)

    def level(self, values: Any) -> Any:
        """The least-squares brightness of readings (..., exposures)."""
        return values @ self.pedestal / (self.pedestal @ self.pedestal or 1)

    def zeroed(self, offsets: FloatArray) -> FloatArray:
        """(exposures, ...), less their mean over the all-off references, as the readings are."""
        return offsets - offsets[self.off].mean(0) if self.off.any() else offsets

    @cached_property
    def still(self) -> Covariance:
        if isinstance(self.matrix, TransformMatrix):
            return self._in_coefficients(self.matrix)
        if self._footprint_px is not None:
            vectors, powers = self._diagonalised(self._covariance(0))
        elif np.array_equal(self.rows, np.arange(len(self.matrix))):
            # The linear estimate needs the same factorisation.
            features = self.matrix.stored().features(self.profile)
            vectors, powers = features.vectors, features.powers
        else:
            spread = prior.apply(self._patterns.reshape(-1, *self.matrix.block)).reshape(len(self), -1)
            vectors, powers = self._diagonalised(spread @ self._patterns.T)
        return Covariance(vectors, powers, self._white(vectors))

    @cached_property
    def distances_px(self) -> tuple[float, ...]:
        """The motions that are tried. With nothing redundant, motion only blurs, and cannot be told from a scene."""
        stored = isinstance(self.matrix, DenseMatrix) and len(self) <= _MOST_EXPOSURES_FOR_MOTION
        return _DISTANCES_PX if stored and self.still.redundant.sum() > 2 else ()

    @cached_property
    def spreads(self) -> FloatArray:
        """(exposures,): the standard deviation of a natural scene's detail in each. None is below half the median."""
        spreads = np.sqrt(self.matrix.detail_variances())
        return np.asarray(np.append(spreads, [0, 0]).clip(np.median(spreads) / 2 + 1e-300)[self.rows])

    @cached_property
    def cosine_variances(self) -> FloatArray:
        """The prior's variance along each unit cosine, the largest first."""
        return np.sort(prior.cosine_variances(self.matrix.block), None)[::-1]

    def _moving(self, distance_px: float) -> Covariance:
        vectors, powers = self._diagonalised(self._covariance(distance_px))
        # What only motion puts into a feature is counted as detail of the typical fineness.
        at_rest = np.vecdot(vectors.T @ self._covariance(0), vectors.T)
        typical = np.median((self.still.natural / self.still.white.clip(1e-300))[~self.still.redundant])
        return Covariance(vectors, powers, self._white(vectors) + (powers - at_rest).clip(0) / typical)

    def _to_still(self, distance_px: float) -> FloatArray:
        """From the features of `moving`, without noise, to the likeliest `still` ones of the pass's mean scene."""
        cross = sum(part * self._kept(distance_px / width).mean(0) for part, width in self.gaussians)
        moving = self.moving(distance_px)
        return np.asarray(
            (self.still.rotation.T @ cross @ moving.rotation / (moving.natural + 1e-11 * moving.natural[0])).T
        )

    def _covariance(self, distance_px: float) -> FloatArray:
        """Detail of width w decorrelates in the time that the scene takes to move by w."""
        return np.asarray(sum(part * self._kept(distance_px / width) for part, width in self.gaussians))

    def _kept(self, rate: float) -> FloatArray:
        steps = np.arange(len(self))
        return np.asarray(prior.kept(rate * steps / len(self))[np.abs(steps[:, None] - steps)])

    def _diagonalised(self, covariance: FloatArray) -> tuple[FloatArray, FloatArray]:
        powers, vectors = eigh(covariance, self.noise)
        return np.ascontiguousarray(vectors[:, ::-1]), powers[::-1].clip(0)

    @cached_property
    def noise(self) -> FloatArray:
        """Its covariance. That of the all-off references is common to all, since their mean was taken from all."""
        return np.diag(self.profile) + float(self.profile[self.off].sum() / max(1, self.off.sum()) ** 2)

    def _white(self, vectors: FloatArray) -> FloatArray:
        return np.asarray(np.vecdot(vectors.T @ self._gram, vectors.T)).clip(0)

    @cached_property
    def _gram(self) -> FloatArray:
        return np.asarray(self._patterns.astype(float) @ self._patterns.T)

    @cached_property
    def _patterns(self) -> FloatArray:
        references = np.outer([0, 1], np.ones(self.pixels))
        return np.concatenate([self.matrix.dense(), references], dtype=np.float32)[self.rows]

    @cached_property
    def gaussians(self) -> list[tuple[FloatArray, float]]:
        """The readings' covariance under each Gaussian of the prior, with its width."""
        patterns, parts = self._patterns.reshape(-1, *self.matrix.block).astype(float), []
        for weight, width in prior.as_gaussians():
            down, across = (self._kernel(side, width) for side in self.matrix.block)
            parts.append((weight * (down @ patterns @ across).reshape(len(self), -1) @ self._patterns.T, width))
        return parts

    def _kernel(self, side: int, width: float) -> FloatArray:
        apart = np.subtract.outer(np.arange(side), np.arange(side))
        if self._footprint_px is None:
            return np.asarray(np.exp(-0.5 * (apart / width) ** 2))
        # A pixel sees a small patch, which may lie anywhere on the repeating patterns.
        sharpness = 1 / width**2 + 0.5 / self._footprint_px**2
        return np.asarray(sum(np.exp(-0.5 * sharpness * (apart + turn * side) ** 2) for turn in range(-3, 4)))

    def _in_coefficients(self, matrix: TransformMatrix) -> Covariance:
        """Coefficients are taken as uncorrelated. A reflection puts all that a function's readings see into one."""
        detail = sparse.csr_array(matrix.mix.multiply(matrix.functions > 0))
        weights = np.append(detail.sum(1), [0, 0])[self.rows] / np.sqrt(self.profile)
        chosen = np.append(abs(detail).sign() @ matrix.functions, [0, 0])[self.rows].astype(int)
        functions, first, group = np.unique(chosen, return_index=True, return_inverse=True)
        lengths = np.sqrt(np.bincount(group, weights**2))
        normals = weights.copy()
        normals[first] += np.copysign(lengths, weights[first])
        normals /= np.sqrt(np.bincount(group, normals**2) + 1e-300)[group]
        mirrors = sparse.csr_array((normals, (np.arange(len(self)), group)))
        rotation = sparse.diags_array(self.profile**-0.5) @ (sparse.eye_array(len(self)) - 2 * mirrors @ mirrors.T)
        natural, white = np.zeros((2, len(self)))
        natural[first] = lengths**2 * matrix.basis.prior_variances.ravel()[functions]
        white[first] = lengths**2 * matrix.basis.energies.ravel()[functions]
        order = np.argsort(-natural, kind="stable")
        return Covariance(sparse.csc_array(rotation)[:, order], natural[order], white[order])


def pedestal(matrix: Matrix, rows: IntArray) -> FloatArray:
    """The readings of a block of ones."""
    return np.asarray(np.append(matrix.flat_response, [0, matrix.block[0] * matrix.block[1]])[rows])


@lru_cache(maxsize=4)
def timeline(matrix: Matrix, rows: bytes, profile: bytes, footprint_px: float | None) -> Timeline:
    return Timeline(matrix, np.frombuffer(rows, int), np.frombuffer(profile), footprint_px)
