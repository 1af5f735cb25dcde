"""Complete sets of block-sized functions with a fast transform. Function 0 is all ones, and all lie in -1..1."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
from scipy import fft, sparse
from scipy.linalg import cholesky, hadamard, inv

from ...drivers.arrays import FloatArray, IntArray, Shape
from . import prior

BasisName = Literal["walsh", "cosine", "fourier"]


@dataclass(frozen=True, eq=False)
class SeparableBasis:
    """Function `u * width + v` is the outer product of `down[u]` and `across[v]`."""

    down: FloatArray
    across: FloatArray

    def analyse(self, blocks: FloatArray) -> FloatArray:
        """Inner products of blocks (k, h, w) with every function, shaped (k, h, w)."""
        down, across = self._single if blocks.dtype == np.float32 else (self.down, self.across)
        return down @ blocks @ across.T

    def synthesise(self, weights: FloatArray) -> FloatArray:
        """The transpose of `analyse`."""
        down, across = self._single if weights.dtype == np.float32 else (self.down, self.across)
        return down.T @ weights @ across

    @cached_property
    def _single(self) -> tuple[FloatArray, FloatArray]:
        return self.down.astype(np.float32), self.across.astype(np.float32)

    def subset(self, functions: IntArray) -> "Subset":
        return Subset.of(self, *np.divmod(functions[None], len(self.across)), np.ones((1, len(functions))))

    def function(self, index: int) -> FloatArray:
        u, v = divmod(index, len(self.across))
        return np.outer(self.down[u].astype(np.float32), self.across[v].astype(np.float32))

    @cached_property
    def energies(self) -> FloatArray:
        """Squared norm of each function, (h, w)."""
        return np.outer((self.down**2).sum(1), (self.across**2).sum(1))

    @cached_property
    def prior_variances(self) -> FloatArray:
        """Variance of each inner product over natural pictures, (h, w)."""
        return prior.variances_along(self.down, self.across)

    @cached_property
    def orthogonalised(self) -> tuple["SeparableBasis", "SeparableBasis | None"]:
        """The Gram-Schmidt basis, and one whose `analyse` turns these coefficients into its own, if they differ.

        Each new function needs only those of no higher frequency, so this holds for a low-frequency part as well.
        """
        factors = [cholesky(rows @ rows.T, lower=True) for rows in (self.down, self.across)]
        down, across = (np.diag(factor)[:, None] * inv(factor) for factor in factors)
        if all(np.allclose(rows, np.eye(len(rows))) for rows in (down, across)):
            return self, None
        return SeparableBasis(down @ self.down, across @ self.across), SeparableBasis(down, across)

    @cached_property
    def squared(self) -> "SeparableBasis":
        """Its `analyse` gives the variances of this one's results, from those of independent inputs."""
        return SeparableBasis(self.down**2, self.across**2)


@dataclass(frozen=True, eq=False)
class Subset:
    """k functions, each a sum of a few from a separable `box`. At a low rate the box is far smaller than the block."""

    box: SeparableBasis
    terms: sparse.csr_array
    """(k, functions of the box)"""
    places: tuple[IntArray, IntArray]
    """Which functions of the whole basis the box has, down and across."""

    @classmethod
    def of(cls, whole: SeparableBasis, u: IntArray, v: IntArray, signs: FloatArray) -> "Subset":
        """Each argument is (terms, k)."""
        (down, u), (across, v) = (np.unique(each.T.ravel(), return_inverse=True) for each in (u, v))
        parts = signs.T.ravel().astype(np.float32), u * len(across) + v, np.arange(0, signs.size + 1, len(signs))
        terms = sparse.csr_array(parts, (signs.shape[1], len(down) * len(across)))
        return cls(SeparableBasis(whole.down[down], whole.across[across]), terms, (down, across))

    def analyse(self, blocks: FloatArray) -> FloatArray:
        """Inner products of blocks (n, h, w) with each function, (n, k)."""
        return self.chosen(self.box.analyse(blocks))

    def synthesise(self, weights: FloatArray) -> FloatArray:
        """The transpose of `analyse`."""
        return self.box.synthesise(self.table(weights))

    def chosen(self, tables: FloatArray) -> FloatArray:
        """From a value for each function of the box to (n, k)."""
        return np.asarray((self.terms @ tables.reshape(len(tables), -1).T).T)

    def table(self, values: FloatArray) -> FloatArray:
        """The transpose of `chosen`."""
        tables = np.ascontiguousarray((self._transposed @ values.T).T)
        return tables.reshape(len(values), len(self.box.down), len(self.box.across))

    def in_box(self, down: FloatArray, across: FloatArray) -> "Subset":
        return Subset(SeparableBasis(down, across), self.terms, self.places)

    @cached_property
    def in_cosines(self) -> "Subset":
        """The same functions, for blocks that are given by their orthonormal cosine transform."""
        return self.in_box(*(fft.dct(rows, norm="ortho") for rows in (self.box.down, self.box.across)))

    @cached_property
    def _transposed(self) -> sparse.csc_array:
        return self.terms.T


@dataclass(frozen=True, eq=False)
class FourierBasis:
    """Of each pair of opposite frequencies, the lower index is the cosine and the higher the sine."""

    block: Shape

    @cached_property
    def _is_sine(self) -> IntArray:
        height, width = self.block
        u, v = np.indices(self.block)
        return np.asarray(u * width + v > (-u % height) * width + (-v % width))

    @cached_property
    def _waves(self) -> SeparableBasis:
        """Along each axis: cosines up to the highest frequency, and then sines back down."""
        angles = (2 * np.pi / n * (np.outer(np.arange(n), np.arange(n)) % n) for n in self.block)
        return SeparableBasis(
            *(np.vstack([np.cos(a[: len(a) // 2 + 1]), np.sin(a[len(a) // 2 + 1 :])]) for a in angles)
        )

    def subset(self, functions: IntArray) -> Subset:
        """By cos(a + b) = cos a cos b - sin a sin b, and sin(a + b) = cos a sin b + sin a cos b."""
        is_sine, axes = self._is_sine.ravel()[functions], []
        for index, side in zip(np.divmod(functions, self.block[1]), self.block, strict=True):
            cosine = np.minimum(index, side - index)
            axes.append((cosine, -cosine % side, np.sign(2 * index - side) * (index > 0)))
        (cos_a, sin_a, sign_a), (cos_b, sin_b, sign_b) = axes
        across = np.where(is_sine, [sin_b, cos_b], [cos_b, sin_b])
        signs = np.where(is_sine, [sign_b, sign_a], [np.ones_like(sign_a), -sign_a * sign_b])
        return Subset.of(self._waves, np.array([cos_a, sin_a]), across, signs)

    def function(self, index: int) -> FloatArray:
        height, width = self.block
        u, v = divmod(index, width)
        down, across = (2 * np.pi * k * np.arange(n) / n for k, n in ((u, height), (v, width)))
        down = down - np.pi / 2 * self._is_sine[u, v]
        # cos(a + b) as a product of thin matrices, because each exposure of a large block is made when it is shown.
        first = np.array([np.cos(down), -np.sin(down)], np.float32)
        return np.asarray(first.T @ np.array([np.cos(across), np.sin(across)], np.float32))

    @cached_property
    def energies(self) -> FloatArray:
        u, v = np.indices(self.block)
        unpaired = (2 * u % self.block[0] == 0) & (2 * v % self.block[1] == 0)
        return np.where(unpaired, 1.0, 0.5) * u.size

    @cached_property
    def prior_variances(self) -> FloatArray:
        """The mean of the cosine's and the sine's, which is close enough for a preconditioner."""
        down, across = (1 - np.abs(fft.fftfreq(2 * n, 1 / (2 * n))) / n for n in self.block)
        spectrum = fft.fft2(prior.by_lag(self.block) * np.outer(down, across))[::2, ::2].real
        return np.asarray(spectrum * self.energies)

    @property
    def orthogonalised(self) -> tuple["FourierBasis", None]:
        return self, None


Basis = SeparableBasis | FourierBasis


@lru_cache(maxsize=4)
def basis(name: BasisName, block: Shape) -> Basis:
    if name == "fourier":
        return FourierBasis(block)
    functions = walsh_functions if name == "walsh" else _cosines
    return SeparableBasis(functions(block[0]), functions(block[1]))


def walsh_functions(size: int) -> FloatArray:
    """Independent rows of ±1 in order of their sign changes; orthogonal when `size` is a power of two."""
    bits = (size - 1).bit_length()
    # Every leading square of a Sylvester matrix is invertible. Bit-reversed columns make its rows square waves.
    reversed_index = [int(f"{i:0{bits}b}"[::-1], 2) for i in range(size)]
    rows = hadamard(2**bits, dtype=float)[:size, np.argsort(reversed_index)]
    return np.asarray(rows[np.argsort(sign_changes(rows), kind="stable")])


def sign_changes(rows: FloatArray) -> IntArray:
    return np.asarray(np.count_nonzero(np.diff(rows, axis=1), axis=1))


def _cosines(size: int) -> FloatArray:
    return np.asarray(np.cos(np.pi * np.outer(np.arange(size), np.arange(size) + 0.5) / size))
