"""Solves for a stored matrix, through the eigenvectors of its Gram matrix."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice

import numpy as np
from scipy import sparse
from scipy.linalg import eigh

from ...drivers.arrays import FloatArray
from ...drivers.errors import InputError
from . import prior
from .noise import Noise

# Of the largest eigenvalue: below this is the rounding of float64.
_RANK_TOLERANCE = 1e-12
# Of the largest eigenvalue, for each row: the least noise, at which float32 weights still cancel as they should.
_NOISE_FLOOR = 1e-9
_MOST_KEPT_VALUES, _MOST_KEPT_PIXELS, _PART_VALUES, _PROBES = 2**23, 64 * 64, 2**23, 32


class Whitening:
    """Columns V with Vᵀ A C Aᵀ V = diag(`powers`) and Vᵀ diag(profile) V = I, the strongest first.

    A is `rows`, (m, h, w). C is the covariance of natural pictures, or else the identity. These are its `Features`.
    """

    def __init__(self, rows: FloatArray, profile: FloatArray, natural: bool) -> None:
        self._rows, self._natural, self.pixels = rows, natural, rows[0].size
        scale = profile[:, None] ** -0.5
        self.keeps_pictures = rows.size <= _MOST_KEPT_VALUES or self.pixels <= _MOST_KEPT_PIXELS
        """Otherwise they would take longer to make than the factorisation, so each block is made when it is needed."""
        powers, vectors = eigh(self._gram(scale).T, lower=False, overwrite_a=True, check_finite=False, driver="evd")
        if powers[-1] <= 0:
            raise InputError("The measurement matrix is all zeros, so its readings say nothing about the scene.")
        self.powers, self.vectors = powers[::-1].clip(0), vectors[:, ::-1] * scale
        self.noise = 1 / self.powers[self.powers > _RANK_TOLERANCE * powers[-1]]
        self.flat = self._scaled(rows.sum((1, 2), dtype=np.float64) @ self.vectors)

    def _gram(self, scale: FloatArray) -> FloatArray:
        """Its lower triangle. Only a part of the matrix is in float64 at a time."""
        gram = np.zeros((len(self._rows),) * 2)
        for done, (place, rows) in enumerate(self._parts(), 1):
            correlated = self._covariance_times(rows)
            for other, others in islice(self._parts(), done):
                gram[place, other] = correlated @ others.T * scale[place] * scale[other].T
        return gram

    def _parts(self) -> Iterator[tuple[slice, FloatArray]]:
        rows, step = self._rows.reshape(len(self._rows), -1), max(1, _PART_VALUES // self.pixels)
        for start in range(0, len(rows), step):
            yield slice(start, start + step), rows[start : start + step].astype(np.float64)

    def _scaled(self, projected: FloatArray) -> FloatArray:
        """From readings times `vectors` to features."""
        return np.asarray(projected[..., : len(self.noise)] * np.sqrt(self.noise))

    @cached_property
    def single(self) -> tuple[FloatArray, FloatArray]:
        """The map from readings to features, and `vectors`, in float32."""
        return self._scaled(self.vectors).astype(np.float32), self.vectors.astype(np.float32)

    @cached_property
    def patterns(self) -> FloatArray:
        """(k, h * w): what each feature measures. Where C is the identity, they are orthonormal."""
        return self._scaled(self.vectors).T @ self._rows.reshape(len(self._rows), -1)

    @cached_property
    def pictures(self) -> FloatArray:
        """(k, h * w): the likeliest block, given that one feature is 1 and the others are 0."""
        return self._covariance_times(self.patterns).astype(np.float32)

    @cached_property
    def power(self) -> FloatArray:
        if self.keeps_pictures:
            return np.asarray((self.pictures**2).mean(1))
        probes = self._covariance_times(np.random.default_rng(0).standard_normal((_PROBES, self.pixels)))
        readings = np.hstack([probes @ rows.T for _, rows in self._parts()])
        return np.asarray(np.square(self.of(readings)).mean(0) / probes.shape[1])

    def of(self, readings: FloatArray) -> FloatArray:
        if readings.dtype == np.float32 and self.keeps_pictures:
            return readings @ self.single[0]
        return self._scaled(readings @ self.vectors)

    def adjoint(self, values: FloatArray) -> FloatArray:
        return np.asarray(values * np.sqrt(self.noise) @ self.vectors[:, : len(self.noise)].T)

    def of_blocks(self, blocks: FloatArray) -> FloatArray:
        return self.of(blocks @ self._rows.reshape(len(self._rows), -1).T)

    def blocks(self, values: FloatArray) -> FloatArray:
        if self.keeps_pictures:
            return values @ self.pictures
        weights = self.adjoint(values)
        blocks = np.asarray(sum(weights[:, place] @ rows for place, rows in self._parts()))
        return self._covariance_times(blocks).astype(values.dtype)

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
        if self._outliers or not whitening.keeps_pictures:
            return None
        gains = (self._gains[:, : len(whitening.noise)] / whitening.noise).astype(np.float32)
        return whitening.single[0], gains, whitening.pictures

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
        if self.factors:
            to_features, gains, pictures = self.factors
            return (residual @ to_features * gains) @ pictures
        whitening, noise = self._whitening, self._whitening.noise
        projected = self._cleaned(self._outliers, residual)[1] if self._outliers else residual @ whitening.vectors
        return whitening.blocks(((projected * self._gains)[:, : len(noise)] / np.sqrt(noise)).astype(np.float32))

    def _cleaned(self, outliers: Outliers, residual: FloatArray) -> tuple[FloatArray, FloatArray]:
        projected = self._noise.masked(residual) @ self._whitening.vectors
        return (errors := outliers.errors(projected)), outliers.without(errors, projected)
