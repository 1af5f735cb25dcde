"""Solves for matrix-free patterns, in the coefficients of their basis.

Readings are y = M c + noise, where M is the matrix's `mix`. Solving for c first keeps these solves well conditioned
even without noise, and keeps the masks' pedestal from drowning their detail.
"""

from functools import cached_property

import numpy as np
from scipy import fft, sparse

from ...drivers.arrays import FloatArray, IntArray, Shape
from . import prior
from .bases import Basis, SeparableBasis
from .noise import Noise
from .solvers import conjugate_gradients

# The variance that stands for "not measured", as a multiple of the signal's.
_UNKNOWN = 100.0
_NOISE_FLOOR = 1e-9
# Of what is filled in between the readings. The readings themselves are met regardless.
_RTOL, _ROUGH_RTOL = 3e-3, 0.15


class LeastSquares:
    """The weighted least-squares estimate of c, for readings whose variance is `profiles`, (1 or blocks, exposures).

    Its covariance is diag(`variance`) + `common_variance` v vᵀ, with v = `common`. The second term is the error of the
    mean level, which every mask shares.
    """

    def __init__(self, mix: sparse.csr_array, is_level: FloatArray, profiles: FloatArray) -> None:
        self._mix, self._mix_t, self._weights = mix, sparse.csr_array(mix.T), 1 / profiles
        information = (self._mix_t.power(2) @ self._weights.T).T
        with_level = (self._mix_t @ (self._weights * (mix @ is_level)).T).T
        self.missing = (information == 0) & (is_level == 0)
        self.variance = np.divide(1 - is_level, information, np.zeros_like(information), where=information > 0)
        self.common = is_level - with_level * self.variance
        left = (with_level * self.common).sum(1, keepdims=True)
        self.has_level = left > 1e-9 * (information @ is_level)[:, None]
        """False for masks with no all-on exposure, which cannot tell the level from an offset of every coefficient."""
        self.common_variance = np.divide(1, left, np.zeros_like(left), where=self.has_level)

    def of(self, readings: FloatArray) -> FloatArray:
        """(blocks, exposures) to (blocks, k)."""
        return self._covariance_times((self._mix_t @ (readings * self._weights).T).T)

    def adjoint(self, values: FloatArray) -> FloatArray:
        return np.asarray((self._mix @ self._covariance_times(values).T).T * self._weights)

    def _covariance_times(self, values: FloatArray) -> FloatArray:
        shared = self.common_variance * np.vecdot(values, self.common)[:, None]
        return np.asarray(values * self.variance + shared * self.common)


class Coefficients:
    """A block's coefficients on the Gram-Schmidt form of a basis. Scaled, they are its `Features`.

    Natural pictures leave them only roughly uncorrelated, and so does noise where the patterns are not orthogonal, as
    Hadamard patterns of other sizes than powers of two are not.
    """

    def __init__(
        self, patterns: Basis, block: Shape, functions: IntArray, mix: sparse.csr_array, profile: FloatArray
    ) -> None:
        self.patterns, self.block, self.functions, self.mix = patterns, block, functions, mix
        self.basis: Basis
        self._unmix: SeparableBasis | None
        self.basis, self._unmix = patterns.orthogonalised
        self.orthogonal = self._unmix is None
        self.is_level = (functions == 0).astype(float)
        self.energies, self.prior_variances = map(self.chosen, (self.basis.energies, self.basis.prior_variances))
        self.fit = LeastSquares(mix, self.is_level, profile[None])
        self._common, variance = self.separated(self.fit.common)[0], self.separated_variance(self.fit.variance)[0]
        flat = self.is_level * block[0] * block[1]
        noise = variance + self.fit.common_variance[0] * self._common**2
        self.noise = np.maximum(noise, variance.mean() / len(flat)) / self.prior_variances
        self.flat = flat / np.sqrt(self.prior_variances)

    @property
    def power(self) -> FloatArray:
        return np.asarray(self.prior_variances / self.energies / (self.block[0] * self.block[1]))

    def of(self, readings: FloatArray) -> FloatArray:
        values, detail = self.separated(self.fit.of(readings)), self._common * (1 - self.is_level)
        if not self.fit.has_level and detail.any():
            # The level is then the one that leaves the least detail.
            weights = detail / self.prior_variances
            values -= np.outer(values @ weights / (self._common @ weights), self._common)
        return np.asarray(values / np.sqrt(self.prior_variances))

    def adjoint(self, values: FloatArray) -> FloatArray:
        return self.fit.adjoint(self.mixed(values / np.sqrt(self.prior_variances)))

    def of_blocks(self, blocks: FloatArray) -> FloatArray:
        return np.asarray(self.chosen(self.basis.analyse(blocks.reshape(-1, *self.block))) * self._scales[0])

    def blocks(self, values: FloatArray) -> FloatArray:
        return self.basis.synthesise(self.table(values * self._scales[1])).reshape(len(values), -1)

    @cached_property
    def _scales(self) -> FloatArray:
        return np.array([self.prior_variances**-0.5, self.prior_variances**0.5 / self.energies], np.float32)

    def separated(self, values: FloatArray) -> FloatArray:
        """From the patterns' own coefficients, (blocks, k), to the orthogonal ones."""
        return values if self._unmix is None else self.chosen(self._unmix.analyse(self.table(values)))

    def mixed(self, values: FloatArray) -> FloatArray:
        """The adjoint of `separated`."""
        return values if self._unmix is None else self.chosen(self._unmix.synthesise(self.table(values)))

    def separated_variance(self, variance: FloatArray) -> FloatArray:
        return variance if self._unmix is None else self.chosen(self._unmix.squared.analyse(self.table(variance)))

    def chosen(self, tables: FloatArray) -> FloatArray:
        """(..., h, w), a value for every function of the basis, to (..., k), for those that the patterns use."""
        return tables.reshape(*tables.shape[:-2], -1).take(self.functions, -1)

    def table(self, values: FloatArray) -> FloatArray:
        table = np.zeros((len(values), self.block[0] * self.block[1]), np.result_type(values, np.float32))
        table[:, self.functions] = values
        return table.reshape(-1, *self.block)


class TransformSolver:
    """A `BlockSolver`. Its `weights` take the coefficients as independent, which makes K diagonal plus rank one."""

    factors = None

    def __init__(self, found: Coefficients, noise: Noise, natural: bool, seen: float) -> None:
        self._found, self._natural, self._signal = found, natural, found.prior_variances
        if not natural:
            self._signal = seen * found.energies
            noise = noise.plus(_NOISE_FLOOR * self._signal.max() * np.abs(found.mix.data).max() ** 2)
        self._noise, self.exact = noise, found.orthogonal and not natural
        levels, self._fit = noise.levels[:, None], found.fit
        self._excess: FloatArray | None = None
        usual = self._fit.variance
        if noise.excess is not None:
            self._fit = LeastSquares(found.mix, found.is_level, noise.variance().clip(1e-6 * levels) / levels)
            usual = np.minimum(self._fit.variance, 2 * usual)
            self._excess = np.where(self._fit.missing, np.inf, levels * (self._fit.variance - usual))
        self._gains = 1 / (self._signal + levels * found.separated_variance(usual))
        shared = np.where(
            self._fit.has_level, levels * self._fit.common_variance, _UNKNOWN * self._signal @ found.is_level
        )
        # Sherman and Morrison's formula for the inverse of a diagonal plus one outer product.
        common = found.separated(self._fit.common)
        self._direction = self._gains * common
        self._share = shared / (1 + shared * np.vecdot(self._direction, common)[:, None])

    @cached_property
    def noise(self) -> FloatArray:
        return self._noise.masked(self._noise.variance())

    def weights(self, residual: FloatArray) -> FloatArray:
        return self._fit.adjoint(self._solved(residual)[1])

    def __call__(self, residual: FloatArray, rough: bool = False) -> FloatArray:
        """By conjugate gradients. What that leaves of the readings is then solved with independent coefficients."""
        found, residual = self._found, self._noise.masked(residual).astype(np.float64)

        def spread(weights: FloatArray) -> FloatArray:
            blocks = found.patterns.synthesise(found.table((found.mix.T @ weights.T).T))
            return blocks if not self._natural else _in_cosines(blocks) if rough else prior.apply(blocks)

        def read(blocks: FloatArray) -> FloatArray:
            return np.asarray((found.mix @ found.chosen(found.patterns.analyse(blocks)).T).T)

        blocks: FloatArray | float = 0.0
        if not self.exact:
            weights = conjugate_gradients(
                lambda rows: read(spread(rows)) + self.noise * rows,
                residual,
                self.weights,
                _ROUGH_RTOL if rough and self._natural else _RTOL,
            )
            residual = residual - read(blocks := spread(weights)) - self.noise * weights
        rest = found.basis.synthesise(found.table(self._signal * self._solved(residual)[0] / found.energies))
        return np.asarray(blocks + rest, np.float32).reshape(len(residual), -1)

    def _solved(self, residual: FloatArray) -> tuple[FloatArray, FloatArray]:
        """K⁻¹ ĉ, on the orthogonal coefficients and on the patterns' own."""
        values = self._fit.of(self._noise.masked(residual))
        if self._excess is None:
            return self._inverse_times(values)
        # The likeliest extra errors e of the outliers solve (E⁻¹ + Uᵀ K⁻¹ U) e = Uᵀ K⁻¹ ĉ.
        outlying = self._excess > 0
        precisions = np.divide(1, self._excess, np.zeros_like(self._excess), where=outlying)
        diagonal = outlying / (precisions + self._gains)
        errors = values * self._gains * diagonal
        errors += conjugate_gradients(
            lambda rows: self._inverse_times(rows)[1] + precisions * rows,
            self._inverse_times(values - errors)[1] - precisions * errors,
            lambda rows: rows * diagonal,
            1e-5,
        )
        orthogonal, own = self._inverse_times(values - errors)
        return orthogonal, np.where(outlying, precisions * errors, own)

    def _inverse_times(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        values = self._found.separated(values)
        solved = values * self._gains - self._share * np.vecdot(values, self._direction)[:, None] * self._direction
        return solved, self._found.mixed(solved)


def _in_cosines(blocks: FloatArray) -> FloatArray:
    """The prior's covariance times blocks, taken as diagonal in cosines. That is several times quicker, and close."""
    return np.asarray(fft.idctn(fft.dctn(blocks, axes=(1, 2)) * prior.cosine_variances(blocks.shape[1:]), axes=(1, 2)))
