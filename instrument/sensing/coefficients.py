"""Solves for matrix-free patterns, in the coefficients of their basis.

Readings are y = M c + noise, where M is the matrix's `mix`. Solving for c first keeps these solves well conditioned
even without noise, and keeps the masks' pedestal from drowning their detail.
"""

from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse

from ..arrays import FloatArray
from .bases import Basis, SeparableBasis
from .matrices import TransformMatrix
from .solvers import Operator, conjugate_gradients

# The variance that stands for "not measured", as a multiple of the signal's.
_UNKNOWN = 100.0


class Coefficients:
    """Weighted least-squares estimates of a block's coefficients on `basis`, whose functions are orthogonal.

    For readings of variance `profile`, their covariance is diag(`noise`) + `common_noise` v vᵀ, with v = `common`.
    The second term is the error of the mean level, which every mask shares. Where the patterns are not orthogonal, as
    Hadamard patterns of other sizes than powers of two, the first term leaves out some correlation.
    """

    def __init__(self, matrix: TransformMatrix, profile: bytes) -> None:
        self.matrix, self.profile = matrix, np.frombuffer(profile)
        self.basis: Basis
        self._unmix: SeparableBasis | None
        self.basis, self._unmix = matrix.basis.orthogonalised()
        self.energies = self.basis.energies()
        self.is_level = matrix.functions == 0
        self._weighted = sparse.diags_array(1 / self.profile) @ matrix.mix
        self._weighted_t = sparse.csr_array(self._weighted.T)
        information = np.asarray(matrix.mix.multiply(self._weighted).sum(0))
        with_level = self._weighted_t @ (matrix.mix @ self.is_level.astype(float))
        self._variance = np.divide(1, information, np.zeros(len(information)), where=~self.is_level & (information > 0))
        self._common = self.is_level - with_level * self._variance
        left = float(with_level @ self._common)
        self.level_is_measured = left > 1e-9 * information[self.is_level].sum()
        """False for masks with no all-on exposure, which cannot tell the level from an offset of every coefficient."""
        self.common_noise = 1 / left if self.level_is_measured else 0.0
        self.common = self._separated(self._common[None])[0]
        self.noise = self._variance
        if self._unmix is not None:
            self.noise = self.chosen(self._unmix.squared().analyse(self._table(self._variance[None])))[0]

    @property
    def uncorrelated(self) -> bool:
        return self._unmix is None

    @cached_property
    def prior_variances(self) -> FloatArray:
        """(h, w): of each coefficient over natural pictures."""
        return self.basis.prior_variances()

    def chosen(self, tables: FloatArray) -> FloatArray:
        """(..., h, w), a value for every function of the basis, to (..., k), for those that the patterns use."""
        return tables.reshape(*tables.shape[:-2], -1)[..., self.matrix.functions]

    def of(self, readings: FloatArray) -> FloatArray:
        """(blocks, exposures) to (blocks, k)."""
        return self._separated(self._covariance_times((self._weighted_t @ readings.T).T))

    def adjoint(self, values: FloatArray) -> FloatArray:
        """The transpose of `of`."""
        if self._unmix is not None:
            values = self.chosen(self._unmix.synthesise(self._table(values)))
        return np.asarray((self._weighted @ self._covariance_times(values).T).T)

    def blocks(self, values: FloatArray) -> FloatArray:
        """(blocks, h * w): the smallest blocks that have these coefficients."""
        return self.basis.synthesise(self._table(values) / self.energies).reshape(len(values), -1)

    def _covariance_times(self, values: FloatArray) -> FloatArray:
        common = np.outer(self.common_noise * (values @ self._common), self._common)
        return np.asarray(values * self._variance + common)

    def _separated(self, values: FloatArray) -> FloatArray:
        return values if self._unmix is None else self.chosen(self._unmix.analyse(self._table(values)))

    def _table(self, values: FloatArray) -> FloatArray:
        table = np.zeros((len(values), self.matrix.block[0] * self.matrix.block[1]))
        table[:, self.matrix.functions] = values
        return table.reshape(-1, *self.matrix.block)


coefficients = lru_cache(maxsize=4)(Coefficients)


class DiagonalPrior:
    """The posterior for a scene whose coefficients are independent, with the variances `signal` (h, w).

    The readings' variance is `levels` (blocks, 1) times the profile. Calling it gives (A C Aᵀ + noise)⁻¹ times each
    row, less the part that Aᵀ would remove.
    """

    def __init__(self, found: Coefficients, signal: FloatArray, levels: FloatArray) -> None:
        self._found, self._signal = found, found.chosen(signal)
        self._noise = levels * found.profile
        self._gains = 1 / (self._signal + levels * found.noise)
        common = levels * found.common_noise
        if not found.level_is_measured:
            common = common + _UNKNOWN * self._signal[found.is_level].sum()
        # Sherman and Morrison's formula for the inverse of a diagonal plus one outer product.
        self._direction = self._gains * found.common
        self._share = common / (1 + common * (self._direction @ found.common)[:, None])

    def __call__(self, readings: FloatArray) -> FloatArray:
        return self._found.adjoint(self._solved(readings))

    def refined(self, covariance: Operator, readings: FloatArray, rtol: float) -> FloatArray:
        """(blocks, h * w): the posterior mean C Aᵀ (A C Aᵀ + noise)⁻¹ y under another, similar `covariance` C.

        What conjugate gradients leaves of the readings is then solved under the diagonal prior. So the result agrees
        with the readings whatever `rtol` is, which only limits how well the unmeasured part is filled in.
        """
        matrix, readings = self._found.matrix, readings.astype(np.float64)
        weights = conjugate_gradients(
            lambda rows: matrix.apply(covariance(matrix.transpose(rows))) + self._noise * rows, readings, self, rtol
        )
        blocks = covariance(matrix.transpose(weights))
        left = readings - matrix.apply(blocks) - self._noise * weights
        return blocks + self._found.blocks(self._signal * self._solved(left))

    def _solved(self, readings: FloatArray) -> FloatArray:
        values = self._found.of(readings)
        common = self._share * (values * self._direction).sum(1, keepdims=True)
        return np.asarray(values * self._gains - common * self._direction)
