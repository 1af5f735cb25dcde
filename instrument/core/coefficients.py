"""Solves for matrix-free patterns, in the coefficients of their basis.

Readings are y = M c + noise, where M is the matrix's `mix`. Solving for c first keeps these solves well conditioned
even without noise, and keeps the masks' pedestal from drowning their detail.
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from ...drivers.arrays import FloatArray, IntArray, Shape
from . import prior
from .bases import Basis, Subset
from .solvers import Operator


class LeastSquares:
    """The weighted least-squares estimate of c, for readings whose variance is `profiles`, (1 or blocks, exposures).

    Its covariance is diag(`variance`) + `common_variance` v vᵀ, with v = `common`. The second term is the error of the
    mean level, which every mask shares.
    """

    def __init__(self, mix: sparse.csr_array, is_level: FloatArray, profiles: FloatArray) -> None:
        self._mix, self.mix_t, self._weights = mix, sparse.csr_array(mix.T), 1 / profiles
        information = (self.mix_t.power(2) @ self._weights.T).T
        with_level = (self.mix_t @ (self._weights * (mix @ is_level)).T).T
        self.missing = (information == 0) & (is_level == 0)
        self.variance = np.divide(1 - is_level, information, np.zeros_like(information), where=information > 0)
        self.common = is_level - with_level * self.variance
        left = (with_level * self.common).sum(1, keepdims=True)
        self.has_level = left > 1e-9 * (information @ is_level)[:, None]
        """False for masks with no all-on exposure, which cannot tell the level from an offset of every coefficient."""
        self.common_variance = np.divide(1, left, np.zeros_like(left), where=self.has_level)

    def of(self, readings: FloatArray) -> FloatArray:
        """(blocks, exposures) to (blocks, k)."""
        return self._covariance_times((self.mix_t @ (readings * self._weights).T).T)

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
        self.block, self.functions, self.mix = block, functions, mix
        basis, unmix = patterns.orthogonalised
        self.patterns = self.basis = patterns.subset(functions)
        self.orthogonal, self._unmix = unmix is None, None
        if unmix is not None:
            self.basis, (down, across) = basis.subset(functions), self.patterns.places
            self._unmix = self.basis.in_box(unmix.down[np.ix_(down, down)], unmix.across[np.ix_(across, across)]).box
        self.is_level = (functions == 0).astype(float)
        self.energies, self.prior_variances = (
            each.ravel()[functions] for each in (basis.energies, basis.prior_variances)
        )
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
        return np.asarray(self.basis.analyse(blocks.reshape(-1, *self.block)) * self._scales[0])

    def blocks(self, values: FloatArray) -> FloatArray:
        return self.basis.synthesise(values * self._scales[1]).reshape(len(values), -1)

    @cached_property
    def _scales(self) -> FloatArray:
        return np.array([self.prior_variances**-0.5, self.prior_variances**0.5 / self.energies], np.float32)

    def separated(self, values: FloatArray) -> FloatArray:
        """From the patterns' own coefficients, (blocks, k), to the orthogonal ones."""
        return values if self._unmix is None else self._in_box(self._unmix.analyse, values)

    def mixed(self, values: FloatArray) -> FloatArray:
        """The adjoint of `separated`."""
        return values if self._unmix is None else self._in_box(self._unmix.synthesise, values)

    def separated_variance(self, variance: FloatArray) -> FloatArray:
        return variance if self._unmix is None else self._in_box(self._unmix.squared.analyse, variance)

    @cached_property
    def spectrum(self) -> FloatArray:
        return prior.cosine_variances(self.block).astype(np.float32)

    @cached_property
    def modes(self) -> tuple[Subset, FloatArray]:
        """Mixes of the box's functions that natural pictures leave all but uncorrelated, and the variance of each.

        They are the eigenvectors of the prior along each axis. `synthesise` gives their amounts from c / `energies`.
        """
        spectrum, cosines, axes, shares = prior.cosine_variances(self.block), self.basis.in_cosines.box, [], []
        for rows, variances in ((cosines.down, spectrum.mean(1)), (cosines.across, spectrum.mean(0))):
            lengths = np.linalg.norm(rows, axis=1, keepdims=True)
            vectors = np.linalg.eigh(rows / lengths * variances @ (rows / lengths).T)[1]
            axes.append(lengths * vectors)
            shares.append(np.square((vectors / lengths).T @ rows))
        return self.basis.in_box(*axes), shares[0] @ spectrum @ shares[1].T

    def _in_box(self, linear_map: Operator, values: FloatArray) -> FloatArray:
        return self.basis.chosen(linear_map(self.basis.table(values)))
