"""Readings that were saved as a picture of coefficients, or as phase steps of a Fourier scan."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pywt
from scipy import fft, sparse

from ...core import BoolArray, FloatArray, InputError, IntArray, Shape, TransformMatrix
from ...core.bases import BasisName
from ...patterns import PatternSet, hadamard
from ...patterns.classics import WAVELET_NAMES, Pyramid, most_levels
from ...patterns.orders import by_frequency, half_plane
from .evidence import judge


class Listed(NamedTuple):
    readings: FloatArray
    patterns: PatternSet
    note: str


def from_table(table: FloatArray, family: str, sequence: str | None) -> Listed | None:
    """None if the family has no such table. Zeros beyond a part that was measured are left out."""
    measured = _measured(table)
    if family in WAVELET_NAMES:
        return _pyramid(table, measured, family)
    if family.startswith("fourier") and table.dtype.kind == "c":
        return _spectrum(table)
    if family != "hadamard":
        return None
    places = np.flatnonzero(measured)
    readings, options = table.ravel()[places], {}
    for order in ("walsh", "natural") if sequence not in ("walsh", "natural") else (sequence,):
        options[order] = hadamard(table.shape, rate=1, order=order).select(places)
    costs = {
        order: judge(each.matrix).costs(
            np.abs(readings[None, None]) if table.dtype.kind == "c" else readings[None, None].astype(float)
        )[0]
        for order, each in options.items()
    }
    best = min(costs, key=costs.__getitem__)
    if len(costs) > 1 and np.ptp(list(costs.values())) < 10:
        raise InputError("The table does not show whether its order is walsh or natural. Give `sequence`.")
    return Listed(readings, options[best], f"a table of coefficients in {best} order")


def from_steps(readings: FloatArray, steps: int) -> FloatArray:
    """(..., steps) at even phases φ, to the z for which they are a constant plus Re(z exp(iφ))."""
    return np.asarray(readings @ np.exp(-2j * np.pi * np.arange(steps) / steps) * 2 / steps)


def from_spectrum(values: FloatArray, block: Shape, frequencies: IntArray, family: str = "fourier") -> Listed:
    """`values` (..., k) are sums of the scene times exp(iθ), at these flat places of its spectrum."""
    u, v = np.divmod(frequencies, block[1])
    opposite = -u % block[0] * block[1] + -v % block[1]
    # The basis has the cosine of the lower index at that index, and the sine of the higher at the higher.
    low, high = np.minimum(frequencies, opposite), np.maximum(frequencies, opposite)
    sines = np.where(frequencies == high, values.imag, -values.imag)
    functions, readings = (
        np.column_stack([low, high]).ravel(),
        np.stack([values.real, sines], -1).reshape(*values.shape[:-1], -1),
    )
    kept = np.sort(np.unique(functions, return_index=True)[1])
    return Listed(readings[..., kept], PatternSet(family, _matrix("fourier", block, functions[kept])), "")


def from_fourier_steps(readings: FloatArray, block: Shape, steps: int) -> Listed:
    """(..., steps k), in the order of the family."""
    frequencies = half_plane(block)[0]
    if readings.shape[-1] % steps or readings.shape[-1] > steps * len(frequencies):
        raise InputError(
            f"{readings.shape[-1]} readings are not {steps} for each frequency of a {block[0]}x{block[1]} block."
        )
    values = 2 * from_steps(readings.reshape(*readings.shape[:-1], -1, steps), steps)
    return from_spectrum(values, block, frequencies[: values.shape[-1]])


def _matrix(name: BasisName, block: Shape, functions: IntArray) -> TransformMatrix:
    return TransformMatrix(name, block, functions, sparse.eye_array(len(functions), format="csr"))


def _measured(table: FloatArray) -> BoolArray:
    """A zero among other values was measured. Zeros in a patch of their own were not."""
    empty = (table == 0) | np.isnan(table)
    beyond = np.minimum.accumulate(np.minimum.accumulate(empty[::-1, ::-1], 0), 1)[::-1, ::-1]
    scattered = table.dtype.kind != "i" and np.any(table[~empty].real % 1) and empty.mean() > 0.2
    return np.asarray(~(empty if scattered else beyond) & ~np.isnan(table))


def _spectrum(table: FloatArray) -> Listed:
    """As from fft2, with the zero frequency first or in the middle."""
    centred = abs(table[len(table) // 2, table.shape[1] // 2]) > abs(table[0, 0])
    table = fft.ifftshift(table) if centred else table
    places = by_frequency(table.shape, periodic=True)
    places = places[np.nan_to_num(table.ravel()[places]) != 0]
    note = f"a table of Fourier coefficients with zero frequency {'in the middle' if centred else 'first'}"
    return from_spectrum(table.ravel()[places].conj(), table.shape, places)._replace(note=note)


def _pyramid(table: FloatArray, measured: BoolArray, family: str) -> Listed:
    """Programs differ in their levels, and in the details' sign and alignment. The smoothest picture wins."""
    low, high, back_low, back_high = (np.array(each) for each in pywt.Wavelet(WAVELET_NAMES[family]).filter_bank)
    options = {}
    for levels, sign, shift in product(range(1, most_levels(table.shape) + 1), (1, -1), (0, 2, -2)):
        moved = np.roll(np.pad(high, 2), shift), np.roll(np.pad(back_high, 2), -shift)
        bank = (np.pad(low, 2), sign * moved[0], np.pad(back_low, 2), sign * moved[1])
        pyramid = Pyramid(pywt.Wavelet(family, filter_bank=bank), table.shape, levels)
        picture = pyramid.picture(np.nan_to_num(table))
        curves = sum(np.abs(np.diff(picture, 2, axis)).sum() for axis in range(2) if picture.shape[axis] > 2)
        # Too few levels leave the coarse ones as a small bright picture in one corner.
        options[curves / (np.abs(picture).sum() or 1)] = pyramid, levels, sign
    pyramid, levels, sign = options[min(options)]
    places = pyramid.coarse_to_fine()
    places = places[measured.ravel()[places]]
    note = f"a pyramid of {levels} levels{', with details of the opposite sign to PyWavelets' * (sign < 0)}"
    return Listed(table.ravel()[places], PatternSet(family, pyramid.rows(places)), note)
