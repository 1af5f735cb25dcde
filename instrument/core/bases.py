"""Complete sets of block-sized functions with a fast transform. Function 0 is all ones, and all lie in -1..1."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
from scipy import fft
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
class FourierBasis:
    """Of each pair of opposite frequencies, the lower index is the cosine and the higher the sine."""

    block: Shape

    @cached_property
    def _is_sine(self) -> IntArray:
        height, width = self.block
        u, v = np.indices(self.block)
        return np.asarray(u * width + v > (-u % height) * width + (-v % width))

    def analyse(self, blocks: FloatArray) -> FloatArray:
        spectrum = fft.fft2(blocks)
        return np.asarray(np.where(self._is_sine, -spectrum.imag, spectrum.real))

    def synthesise(self, weights: FloatArray) -> FloatArray:
        return np.asarray(fft.ifft2(weights * np.where(self._is_sine, -1j, 1), norm="forward").real)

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
