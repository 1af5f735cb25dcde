"""Mirrors cannot show negative numbers: turn a signed matrix into exposures, and say what they really display."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from PIL import Image
from scipy import sparse

from ..core import ByteArray, DenseMatrix, FloatArray, Matrix, TransformMatrix, prior
from .pattern_set import Encoding, PatternSet

Kind = Literal["signed", "pairs", "masks"]
"""A reading is phi x; or one of a positive and negative pair; or is taken through the mask (1 + phi) / 2."""

LINEAR_GREY = np.linspace(0, 1, 256)


@dataclass(frozen=True, eq=False)
class Exposures:
    """`offset` gives an all-on exposure and then one for each pattern; `differential` gives a pair for each."""

    encoding: Encoding
    bits: int
    tile: Callable[[int], ByteArray]
    """The mirror values of one exposure, (h, w); made on demand when the patterns are matrix-free."""
    displayed: Matrix
    """The share of the light that each exposure passes, after quantizing and the grey response."""
    quantizing_error: float = 0.0
    """What `displayed` leaves out, as a share of a typical reading."""

    def __len__(self) -> int:
        return len(self.displayed)


def exposure_count(patterns: PatternSet, encoding: Encoding) -> int:
    return patterns.count + 1 if encoding == "offset" else 2 * patterns.count


def encode(
    patterns: PatternSet, grey_response: FloatArray = LINEAR_GREY, passed: FloatArray | None = None
) -> Exposures:
    """`grey_response` (256,) is the light passed at each mirror value. Open choices become differential and 8 bits.

    `passed` is a later measurement of that, for mirror values that were chosen by the earlier one.
    """
    encoding, bits = patterns.encoding or "differential", patterns.bits or 8
    matrix = patterns.matrix.stored_if_small()
    if isinstance(matrix, TransformMatrix):
        return _encode_transform(matrix, encoding, bits, grey_response)
    wanted = _offset(matrix.dense(), bits) if encoding == "offset" else _differential(matrix.dense(), bits)
    tiles = _nearest_values(wanted, grey_response)
    displayed = DenseMatrix((grey_response if passed is None else passed).astype(np.float32)[tiles], matrix.block)
    return Exposures(encoding, bits, lambda index: tiles[index].reshape(matrix.block), displayed)


def _nearest_values(wanted: FloatArray, grey_response: FloatArray) -> ByteArray:
    # Through a fine table, because a measured response need not rise at every step.
    table = np.abs(np.linspace(0, 1, 4096)[:, None] - grey_response).argmin(1).astype(np.uint8)
    table[[0, -1]] = 0, 255
    return np.asarray(table[(wanted * 4095 + 0.5).astype(np.int16)])


def _stretched(rows: FloatArray, bits: int) -> FloatArray:
    """Each row over the whole range 0..1, for the most contrast. A constant row is all on."""
    low, high = rows.min(1, keepdims=True), rows.max(1, keepdims=True)
    varies = high - low > 1e-6 * np.abs(high)
    if bits == 1:
        return np.where(varies, rows > rows.mean(1, keepdims=True), True).astype(np.float32)
    return np.where(varies, (rows - low) / np.where(varies, high - low, 1), 1)


def _offset(rows: FloatArray, bits: int) -> FloatArray:
    return np.concatenate([np.ones_like(rows[:1]), _stretched(rows, bits)])


def _differential(rows: FloatArray, bits: int) -> FloatArray:
    """The positive and the negative part of each row, which together say more than their difference does."""
    halves = np.stack([np.maximum(rows, 0), np.maximum(-rows, 0)], 1)
    peaks = halves.max(2, keepdims=True)
    halves /= np.where(peaks > 0, peaks, 1)
    if bits == 1:
        halves = (halves > 0.5 * halves.sum(2, keepdims=True) / np.maximum((halves > 0).sum(2, keepdims=True), 1)) * 1.0
    # A row of one sign has no second part, so it is paired with its complement.
    one_sign = (peaks == 0).any((1, 2))
    halves[one_sign, 0] = _stretched(rows[one_sign], bits)
    halves[one_sign, 1] = 1 - halves[one_sign, 0]
    return halves.reshape(-1, rows.shape[1])


def half_on(matrix: TransformMatrix, encoding: Encoding) -> TransformMatrix:
    """Exposures of (1 ± function) / 2, which keep the fast transform."""
    functions, columns = np.unique(np.append(0, matrix.functions[matrix.mix.indices]), return_inverse=True)
    if encoding == "offset":
        signs = np.ones(len(columns))
    else:
        columns, signs = np.repeat(columns[1:], 2), np.tile([1.0, -1.0], len(matrix))
    rows = np.arange(len(columns))
    entries = np.append(np.ones(len(rows)), signs) / 2, (np.tile(rows, 2), np.append(0 * columns, columns))
    return TransformMatrix(matrix.basis_name, matrix.block, functions, sparse.csr_array(entries))


def measured_matrix(matrix: Matrix, kind: Kind) -> Matrix:
    """What another program's readings of these patterns measure. Pairs are subtracted, and add up to all on."""
    if kind == "masks" and matrix.is_masks:
        return matrix
    if isinstance(matrix, DenseMatrix):
        if kind == "masks":
            return DenseMatrix((1 + matrix.values / np.abs(matrix.values).max()) / 2, matrix.block)
        if kind == "pairs" and matrix.is_masks:
            # Each mask and its complement.
            matrix = DenseMatrix(2 * matrix.values / matrix.values.max() - 1, matrix.block)
        if kind == "pairs" and np.all(np.abs(matrix.values) == 1) and matrix.values.min(1).max() < 1:
            return DenseMatrix(np.concatenate([matrix.values, np.ones_like(matrix.values[:1])]), matrix.block)
        return matrix
    assert isinstance(matrix, TransformMatrix)
    if kind == "masks":
        masks = half_on(matrix, "offset")
        matrix = replace(masks, mix=masks.mix[1:])
    elif kind == "pairs" and 0 not in matrix.functions:
        matrix = replace(
            matrix,
            functions=np.append(matrix.functions, 0),
            mix=sparse.csr_array(sparse.block_diag([matrix.mix, sparse.eye_array(1)])),
        )
    return matrix


def binary_tile(displayed: Matrix, index: int) -> ByteArray:
    return np.asarray((displayed.row(index) > 0.5).view(np.uint8) * np.uint8(255))


def _encode_transform(matrix: TransformMatrix, encoding: Encoding, bits: int, grey_response: FloatArray) -> Exposures:
    displayed = half_on(matrix, encoding)
    levels = _nearest_values(np.linspace(0, 1, 4096), grey_response)

    def tile(index: int) -> ByteArray:
        if matrix.basis_name == "walsh":
            return binary_tile(displayed, index)
        wanted = displayed.row(index)
        if bits == 1:
            # Error diffusion moves the error to fine detail, where a scene has little power.
            dithered = Image.fromarray(np.rint(wanted.clip(0, 1) * 255).astype(np.uint8)).convert("1")
            return np.asarray(dithered.convert("L"))
        return np.asarray(levels.take((wanted * 4095 + 0.5).astype(np.int16), mode="clip"))

    sample = np.linspace(0, len(displayed) - 1, 12).astype(int)
    errors = np.stack([grey_response[tile(index)] - displayed.row(index) for index in sample])
    variance = np.mean((errors * prior.apply(errors)).sum((1, 2)) + (prior.MEAN * errors.sum((1, 2))) ** 2)
    return Exposures(encoding, bits, tile, displayed, float(np.sqrt(variance) / (0.5 * prior.MEAN * errors[0].size)))
