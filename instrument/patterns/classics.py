"""Patterns from the single-pixel literature that are stored as a matrix: phase steps, S-matrices, raster, wavelets."""

import math
import warnings

import numpy as np
import pywt
import scipy
from scipy.linalg import hadamard

from ..core import BoolArray, DenseMatrix, FloatArray, InputError, IntArray, Shape
from .orders import half_plane
from .pattern_set import Block, PatternSet, block_shape, check_dense, count_for, dense_size

WAVELET_NAMES = {"legall": "bior2.2", "cdf53": "bior2.2", "cdf97": "bior4.4"} | {
    name: name for name in pywt.wavelist(kind="discrete")
}


def fourier_3step(block: Block = 32, count: int | None = None, *, rate: float | None = None) -> PatternSet:
    """Masks (1 + cos(θ + φ)) / 2 at phases φ of 0, 120 and 240 degrees, for each frequency from low to high."""
    return _phase_steps(3, block_shape(block), count, rate)


def fourier_4step(block: Block = 32, count: int | None = None, *, rate: float | None = None) -> PatternSet:
    """The same at 0, 90, 180 and 270 degrees."""
    return _phase_steps(4, block_shape(block), count, rate)


def _phase_steps(steps: int, shape: Shape, count: int | None, rate: float | None) -> PatternSet:
    """A rate counts two readings for each frequency, as for `fourier`, so that 1 is a full scan."""
    frequencies = half_plane(shape)[0]
    wanted = -(-count // steps) if count else len(frequencies) if rate == 1 else -(-count_for(shape, None, rate) // 2)
    if not 0 < wanted <= len(frequencies) or (count and rate):
        raise InputError(f"Give a rate, or a count of up to {steps * len(frequencies)} masks.")
    check_dense(steps * wanted, shape)
    (u, v), (rows, cols) = np.divmod(frequencies[:wanted, None], shape[1]), np.indices(shape).reshape(2, -1)
    turns = (u * rows / shape[0] + v * cols / shape[1])[:, None] + np.arange(steps)[:, None] / steps
    masks = (1 + np.cos(2 * np.pi * turns, dtype=np.float32)) / 2
    return PatternSet(f"fourier-{steps}step", DenseMatrix(masks.reshape(steps * wanted, -1), shape))


def raster(block: Block = 32, count: int | None = None, *, rate: float | None = None) -> PatternSet:
    """One pixel at a time, by row. With no count, all of them."""
    shape, count = dense_size(block, count, rate or (None if count else 1))
    return PatternSet("raster", DenseMatrix(np.eye(count, shape[0] * shape[1], dtype=np.float32), shape))


def s_matrix(block: Block = (31, 33), count: int | None = None, *, rate: float | None = None) -> PatternSet:
    """Masks with half the pixels on (Harwit and Sloane, 1979). With no count, all of them.

    They are cyclic shifts of one sequence, or for a power of two, Sylvester's rows, which miss the first pixel.
    """
    pixels = math.prod(shape := block_shape(block))
    sylvester = not pixels & (pixels - 1)
    count = min(count_for(shape, count, rate or (None if count else 1)), pixels - sylvester)
    check_dense(count, shape)
    if sylvester:
        masks = hadamard(pixels, np.int8)[1 : count + 1] < 0
    else:
        masks = np.lib.stride_tricks.sliding_window_view(np.tile(_cyclic_sequence(pixels), 2), pixels)[:count]
    return PatternSet("s-matrix", DenseMatrix(masks.astype(np.float32), shape))


def _cyclic_sequence(length: int) -> BoolArray:
    """By maximal-length shift register, quadratic residues or twin primes."""
    places, low = np.arange(length), math.isqrt(length + 1) - 1
    if not length & (length + 1):
        return np.asarray(scipy.signal.max_len_seq(length.bit_length())[0] > 0)
    if length % 4 == 3 and _is_prime(length):
        return _legendre(places, length) >= 0
    if low * (low + 2) == length and _is_prime(low) and _is_prime(low + 2):
        return np.asarray((_legendre(places, low) * _legendre(places, low + 2) < 1) & (places % (low + 2) > 0))
    raise InputError(
        "An S-matrix needs a number of pixels that is a power of two or one less, a prime of the form 4n + 3, or the "
        f"product of twin primes, such as 41x43. This block has {length}."
    )


def _is_prime(number: int) -> bool:
    return number > 1 and all(number % factor for factor in range(2, math.isqrt(number) + 1))


def _legendre(places: IntArray, prime: int) -> IntArray:
    return np.asarray(np.where(np.isin(places % prime, np.arange(prime) ** 2 % prime), 1, -1) * (places % prime > 0))


def haar(block: Block = 32, count: int | None = None, *, rate: float | None = None) -> PatternSet:
    """Haar wavelets, from coarse to fine."""
    return wavelet(block, count, rate=rate, name="haar")


def wavelet(block: Block = 32, count: int | None = None, *, rate: float | None = None, name: str = "db2") -> PatternSet:
    """Any discrete wavelet of PyWavelets, periodic, from coarse to fine."""
    if name not in WAVELET_NAMES:
        raise InputError(f"There is no wavelet '{name}'. Choose one of PyWavelets', such as haar, db2 or bior2.2.")
    shape, count = dense_size(block, count, rate)
    pyramid = Pyramid(pywt.Wavelet(WAVELET_NAMES[name]), shape, most_levels(shape))
    return PatternSet(name, pyramid.rows(pyramid.coarse_to_fine()[:count]))


def most_levels(shape: Shape) -> int:
    return min((side & -side).bit_length() - 1 for side in shape)


class Pyramid:
    """Wavelet coefficients in one table, with the coarsest at the top left."""

    def __init__(self, filters: pywt.Wavelet, shape: Shape, levels: int) -> None:
        self._filters, self._shape, self._levels = filters, shape, levels

    def coarse_to_fine(self) -> IntArray:
        """Flat places in the table: level by level, and within each the three quarters in turn."""
        rows, cols = np.indices(self._shape)
        level = self._level(rows, cols)
        quarter = 2 * (rows >= self._shape[0] >> level) + (cols >= self._shape[1] >> level)
        return np.argsort((quarter - 4 * level).ravel(), kind="stable")

    def rows(self, places: IntArray) -> DenseMatrix:
        """The patterns that measure these coefficients."""
        check_dense(len(places), self._shape)
        rows, cols = np.divmod(places, self._shape[1])
        levels, values = self._level(rows, cols), np.empty((len(places), *self._shape), np.float32)
        for level in np.unique(levels).tolist():
            down, across = (self._analysis(side, level) for side in self._shape)
            values[levels == level] = down[rows[levels == level], :, None] * across[cols[levels == level], None]
        return DenseMatrix(values.reshape(len(places), -1), self._shape)

    def picture(self, table: FloatArray) -> FloatArray:
        table = table.astype(float)
        for level in range(self._levels, 0, -1):
            part = table[: self._shape[0] >> (level - 1), : self._shape[1] >> (level - 1)]
            for axis in range(2):
                part[:] = pywt.idwt(*np.split(part, 2, axis), self._filters, "periodization", axis)
        return table

    def _level(self, rows: IntArray, cols: IntArray) -> IntArray:
        inside = [(rows < self._shape[0] >> n) & (cols < self._shape[1] >> n) for n in range(self._levels)]
        return np.asarray(sum(inside, np.zeros_like(rows)))

    def _analysis(self, side: int, level: int) -> FloatArray:
        """(2 side / 2^level, side): the smooth functions of that level, and then the detailed ones."""
        with warnings.catch_warnings(action="ignore"):  # that the filter is longer than a coarse level
            parts = pywt.wavedec(np.eye(side), self._filters, "periodization", level, axis=0)
        return np.concatenate(parts[:2], dtype=np.float32)
