"""Solves for a stored matrix, through the eigenvectors of its Gram matrix."""

from functools import cached_property

import numpy as np
from scipy import sparse

from ...drivers.arrays import FloatArray
from ...drivers.errors import InputError
from . import prior
from .noise import Noise

# Of the largest eigenvalue: below this is the rounding of float64.
_RANK_TOLERANCE = 1e-12
# Of the largest eigenvalue, for each row: the least noise, at which float32 weights still cancel as they should.
_NOISE_FLOOR = 1e-9


class Whitening:
    """Columns V with Vᵀ A C Aᵀ V = diag(`powers`) and Vᵀ diag(profile) V = I, the strongest first.

    A is `rows`, (m, h, w). C is the covariance of natural pictures, or else the identity. These are its `Features`.
    """

    def __init__(self, rows: FloatArray, profile: FloatArray, natural: bool) -> None:
        self._rows, self._natural = rows, natural
        scale = profile[:, None] ** -0.5
        scaled = rows.reshape(len(rows), -1) * scale
        powers, vectors = np.linalg.eigh(scaled @ self._covariance_times(scaled).T)
        if powers[-1] <= 0:
            raise InputError("The matrix is all zeros, so its readings say nothing about the scene.")
        self.powers, self.vectors = powers[::-1].clip(0), vectors[:, ::-1] * scale
        self.noise = 1 / self.powers[self.powers > _RANK_TOLERANCE * powers[-1]]
        self.flat = rows.sum((1, 2), dtype=np.float64) @ self._to_features

    @property
    def _to_features(self) -> FloatArray:
        return np.asarray(self.vectors[:, : len(self.noise)] * np.sqrt(self.noise))

    @cached_property
    def single(self) -> tuple[FloatArray, FloatArray]:
        """The map from readings to features, and `vectors`, in float32."""
        return self._to_features.astype(np.float32), self.vectors.astype(np.float32)

    @cached_property
    def patterns(self) -> FloatArray:
        """(k, h * w): what each feature measures. Where C is the identity, they are orthonormal."""
        return self._to_features.T @ self._rows.reshape(len(self._rows), -1)

    @cached_property
    def pictures(self) -> FloatArray:
        """(k, h * w): the likeliest block, given that one feature is 1 and the others are 0."""
        return self._covariance_times(self.patterns).astype(np.float32)

    @property
    def power(self) -> FloatArray:
        return np.asarray((self.pictures**2).mean(1))

    def of(self, readings: FloatArray) -> FloatArray:
        return readings @ (self.single[0] if readings.dtype == np.float32 else self._to_features)

    def adjoint(self, values: FloatArray) -> FloatArray:
        return values @ self._to_features.T

    def of_blocks(self, blocks: FloatArray) -> FloatArray:
        return self.of(blocks @ self._rows.reshape(len(self._rows), -1).T)

    def blocks(self, values: FloatArray) -> FloatArray:
        return values @ self.pictures

    def _covariance_times(self, rows: FloatArray) -> FloatArray:
        return prior.apply(rows.reshape(-1, *self._rows.shape[1:])).reshape(rows.shape) if self._natural else rows


class Outliers:
    """Adds the `excess` variance E of some readings to covariances whose inverses are K⁻¹ = V diag(gains) Vᵀ.

    With U picking those readings, Woodbury's identity gives (K + U E Uᵀ)⁻¹ r = K⁻¹ (r - U e), where
    e = (E⁻¹ + Uᵀ K⁻¹ U)⁻¹ Uᵀ K⁻¹ r is the likeliest value of their extra errors.
    """

    def __init__(self, excess: FloatArray, vectors: FloatArray, gains: FloatArray) -> None:
        self.places = np.nonzero(excess)
        self._channels, self._rows = np.unique(self.places[0], return_inverse=True)
        self._vectors, self._gains = vectors, gains[self._channels].astype(np.float64)
        self.precisions = 1 / excess[self.places]
        members = np.split(np.arange(len(self._rows)), np.flatnonzero(np.diff(self._rows)) + 1)
        inverses = [
            np.linalg.inv((part := vectors[self.places[1][own]]) * its_gains @ part.T + np.diag(self.precisions[own]))
            for own, its_gains in zip(members, self._gains, strict=True)
        ]
        self._inverse = sparse.block_diag(inverses, "csr")

    def errors(self, projected: FloatArray) -> FloatArray:
        """e at `places`, from r @ V."""
        weighted = (projected[self._channels] * self._gains) @ self._vectors.T
        return np.asarray(self._inverse @ weighted[self._rows, self.places[1]])

    def without(self, errors: FloatArray, projected: FloatArray) -> FloatArray:
        """(r - U e) @ V."""
        spread = sparse.csr_array((errors, self.places), (len(projected), len(self._vectors)))
        return np.asarray(projected - spread @ self._vectors)


class StoredSolver:
    """A `BlockSolver`. `seen` (blocks, 1) multiplies the covariance of each block."""

    exact = True

    def __init__(self, whitening: Whitening, noise: Noise, seen: FloatArray | float) -> None:
        self._whitening = whitening
        self._noise = noise = noise.plus(_NOISE_FLOOR * whitening.powers[0] / len(whitening.powers))
        gains = 1 / (seen * whitening.powers + noise.levels[:, None])
        self._gains = gains.astype(np.float32)
        self._outliers = None if noise.excess is None else Outliers(noise.excess, whitening.vectors, gains)

    @cached_property
    def noise(self) -> FloatArray:
        return self._noise.masked(self._noise.variance()).astype(np.float32)

    @cached_property
    def factors(self) -> tuple[FloatArray, FloatArray, FloatArray] | None:
        whitening = self._whitening
        gains = (self._gains[:, : len(whitening.noise)] / whitening.noise).astype(np.float32)
        return None if self._outliers else (whitening.single[0], gains, whitening.pictures)

    def weights(self, residual: FloatArray) -> FloatArray:
        if self._outliers is None:
            vectors = self._whitening.single[1]
            return np.asarray((residual @ vectors * self._gains) @ vectors.T)
        errors, projected = self._cleaned(self._outliers, residual)
        weights = (projected * self._gains) @ self._whitening.vectors.T
        # Equal in theory, but without the rounding, which a large variance would amplify.
        weights[self._outliers.places] = self._outliers.precisions * errors
        return np.asarray(weights, residual.dtype)

    def __call__(self, residual: FloatArray, rough: bool = False) -> FloatArray:
        if self._outliers is None and self.factors:
            to_features, gains, pictures = self.factors
            return (residual @ to_features * gains) @ pictures
        assert self._outliers is not None
        noise, pictures = self._whitening.noise, self._whitening.pictures
        amounts = (self._cleaned(self._outliers, residual)[1] * self._gains)[:, : len(noise)] / np.sqrt(noise)
        return np.asarray(amounts.astype(np.float32) @ pictures)

    def _cleaned(self, outliers: Outliers, residual: FloatArray) -> tuple[FloatArray, FloatArray]:
        projected = self._noise.masked(residual) @ self._whitening.vectors
        return (errors := outliers.errors(projected)), outliers.without(errors, projected)
