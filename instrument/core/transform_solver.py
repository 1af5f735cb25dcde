"""Solves for matrix-free patterns, by conjugate gradients that are preconditioned in their basis's coefficients."""

from functools import cached_property

import numpy as np
from scipy import fft

from ...drivers.arrays import FloatArray
from .coefficients import Coefficients, LeastSquares
from .noise import Noise
from .solvers import Operator, conjugate_gradients

# The variance that stands for "not measured", as a multiple of the signal's.
_UNKNOWN = 100.0
_NOISE_FLOOR = 1e-9
# Of what is filled in between the readings. The readings themselves are met regardless.
_RTOL, _NATURAL_RTOL, _ROUGH_RTOL = 3e-3, 0.01, 0.08


class TransformSolver:
    """A `BlockSolver`. Its `weights` take the coefficients as independent, which makes K diagonal plus rank one.

    The covariance of natural pictures is taken as diagonal in cosines, which differs only at the block's border.
    """

    factors = None

    def __init__(self, found: Coefficients, noise: Noise, natural: bool, seen: float) -> None:
        self._found, self._natural, self._seen, self._signal = found, natural, seen, found.prior_variances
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
        self._variance = levels * found.separated_variance(usual)
        self._gains = gains = 1 / (self._signal + self._variance)
        self._common = found.separated(self._fit.common)
        self._shared = np.where(
            self._fit.has_level, levels * self._fit.common_variance, _UNKNOWN * self._signal @ found.is_level
        )
        self._independent = self._with_common(lambda values: values * gains)

    @cached_property
    def noise(self) -> FloatArray:
        return self._noise.masked(self._noise.variance())

    def weights(self, residual: FloatArray) -> FloatArray:
        return self._fit.adjoint(self._solved(residual, self._independent)[1])

    def __call__(self, residual: FloatArray, rough: bool = False) -> FloatArray:
        """What conjugate gradients leave of the readings is then solved with independent coefficients."""
        found, residual = self._found, self._noise.masked(residual).astype(np.float64)
        blocks: FloatArray | float = 0.0
        if self._natural or not (self.exact or rough):
            weights = conjugate_gradients(
                lambda rows: self._read(self._spread(rows)) + self.noise * rows,
                residual,
                lambda rows: self._fit.adjoint(self._solved(rows, self._correlated)[1]),
                _ROUGH_RTOL if rough else _NATURAL_RTOL if self._natural else _RTOL,
            )
            residual -= self._read(cosines := self._spread(weights)) + self.noise * weights
            blocks = fft.idctn(cosines, axes=(1, 2), norm="ortho", overwrite_x=True)
        rest = self._signal * self._solved(residual, self._independent)[0] / found.energies
        return np.asarray(blocks + found.basis.synthesise(rest.astype(np.float32))).reshape(len(residual), -1)

    def _spread(self, weights: FloatArray) -> FloatArray:
        """C Aᵀ, in cosines."""
        cosines = self._found.patterns.in_cosines.synthesise((self._fit.mix_t @ weights.T).T.astype(np.float32))
        cosines *= self._found.spectrum if self._natural else self._seen
        return cosines

    def _read(self, cosines: FloatArray) -> FloatArray:
        return np.asarray((self._found.mix @ self._found.patterns.in_cosines.analyse(cosines).T.astype(float)).T)

    @cached_property
    def _correlated(self) -> Operator:
        """It is exact if the patterns fill their box. A disc of low frequencies takes three or four steps."""
        if not self._natural:
            return self._independent
        (modes, variances), energies = self._found.modes, self._found.energies
        gains = 1 / (variances + np.mean(self._variance / energies, 1)[:, None, None])
        return self._with_common(lambda values: modes.analyse(modes.synthesise(values / energies) * gains) / energies)

    def _with_common(self, inverse: Operator) -> Operator:
        """Adds the error of the mean level to a covariance, by Sherman and Morrison's formula."""
        direction = inverse(np.broadcast_to(self._common, self._gains.shape))
        scaled = direction * self._shared / (1 + self._shared * np.vecdot(direction, self._common)[:, None])
        return lambda values: inverse(values) - np.vecdot(values, direction)[:, None] * scaled

    def _solved(self, residual: FloatArray, inverse: Operator) -> tuple[FloatArray, FloatArray]:
        """K⁻¹ ĉ, on the orthogonal coefficients and on the patterns' own. `inverse` knows of no outliers."""

        def inverse_times(values: FloatArray) -> tuple[FloatArray, FloatArray]:
            return (solved := inverse(self._found.separated(values))), self._found.mixed(solved)

        values = self._fit.of(self._noise.masked(residual))
        if self._excess is None:
            return inverse_times(values)
        # The likeliest extra errors e of the outliers solve (E⁻¹ + Uᵀ K⁻¹ U) e = Uᵀ K⁻¹ ĉ.
        outlying = self._excess > 0
        precisions = np.divide(1, self._excess, np.zeros_like(self._excess), where=outlying)
        diagonal = outlying / (precisions + self._gains)
        errors = values * self._gains * diagonal
        errors += conjugate_gradients(
            lambda rows: inverse_times(rows)[1] + precisions * rows,
            inverse_times(values - errors)[1] - precisions * errors,
            lambda rows: rows * diagonal,
            1e-5,
        )
        orthogonal, own = inverse_times(values - errors)
        return orthogonal, np.where(outlying, precisions * errors, own)
