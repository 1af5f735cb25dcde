"""The built-in pattern families, and a user's own matrix. Each takes a count or a rate."""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.linalg import cholesky, solve_triangular

from ..core import (
    DenseMatrix,
    FloatArray,
    InputError,
    IntArray,
    Registry,
    Shape,
    TransformMatrix,
)
from ..core.bases import BasisName, basis
from .classics import WAVELET_NAMES, fourier_3step, fourier_4step, haar, raster, s_matrix, wavelet
from .eigenvectors import leading_eigenvectors
from .orders import by_frequency, hadamard_order
from .pattern_set import Block, PatternSet, block_shape, check_dense, count_for, dense_size
from .refine_design import READY_BLOCK, at_rank, ready_published, whole_frame_design

LARGEST_EIGENPROBLEM = 64 * 64


def designed(block: Block = 33, count: int | None = None, *, rate: float | None = None) -> PatternSet:
    """Orthonormal eigenvectors of the natural-picture prior; above 64x64, the cosines that they tend to."""
    shape, count = block_shape(block), count_for(block, count, rate)
    if shape[0] * shape[1] <= LARGEST_EIGENPROBLEM:
        return PatternSet("designed", DenseMatrix(leading_eigenvectors(shape, count), shape))
    functions = by_frequency(shape)[:count]
    scales = basis("cosine", shape).energies.ravel()[functions] ** -0.5
    return PatternSet("designed", _transform("cosine", shape, functions, scales))


def designed_coarse(block: Block = 33, count: int | None = None, *, rate: float | None = None) -> PatternSet:
    """Designed patterns on the coarsest grid of cells that has room for them. They upload far faster to a DLPC900."""
    shape, count = dense_size(block, count, rate)
    share = 1.14 * math.sqrt(count / (shape[0] * shape[1]))
    height, width = (min(side, math.ceil(share * side)) for side in shape)
    cells = designed((height, width), count).matrix.dense().reshape(count, height, width)
    rows, cols = np.arange(shape[0]) * height // shape[0], np.arange(shape[1]) * width // shape[1]
    values = cells[:, rows][:, :, cols].reshape(count, -1)
    return PatternSet("designed-coarse", DenseMatrix(values / np.linalg.norm(values, axis=1, keepdims=True), shape))


def gaussian(block: Block = 33, count: int | None = None, *, rate: float | None = None, seed: int = 0) -> PatternSet:
    """Random orthonormal rows. A smaller count gives the first rows of a larger one."""
    shape, count = dense_size(block, count, rate)
    # NumPy keeps this generator's stream fixed for ever, and trained weights depend on it.
    generator = np.random.RandomState(seed)
    values = np.empty((count, shape[0] * shape[1]), np.float32)
    for row in values:
        row[:] = generator.standard_normal(row.size)
    if 4 * count > values.shape[1]:
        columns, triangle = np.linalg.qr(values.T.astype(np.float64))
        values = np.ascontiguousarray((columns * np.sign(np.diag(triangle))).T, np.float32)
    else:
        # The same rows without QR's copies, which a whole-frame matrix has no room for.
        triangle = cholesky(values @ values.T, lower=True)
        for part in np.array_split(values, 16, axis=1):
            part[:] = solve_triangular(triangle, part, lower=True)
    return PatternSet("gaussian", DenseMatrix(values, shape))


def bernoulli(block: Block = 33, count: int | None = None, *, rate: float | None = None, seed: int = 0) -> PatternSet:
    """Random ±1."""
    shape, count = dense_size(block, count, rate)
    on = np.random.RandomState(seed).randint(0, 2, (count, shape[0] * shape[1]), bool)
    return PatternSet("bernoulli", DenseMatrix(np.where(on, np.float32(1), np.float32(-1)), shape))


def hadamard(
    block: Block = 33, count: int | None = None, *, rate: float | None = None, order: str = "frequency"
) -> PatternSet:
    """Square waves of ±1, orthogonal when the sides are powers of two and independent otherwise."""
    shape, count = block_shape(block), count_for(block, count, rate)
    return PatternSet("hadamard", _transform("walsh", shape, hadamard_order(shape, order)[:count], np.ones(count)))


def fourier(block: Block = 33, count: int | None = None, *, rate: float | None = None) -> PatternSet:
    """Cosines and sines of amplitude 1, from low spatial frequency to high."""
    shape, count = block_shape(block), count_for(block, count, rate)
    functions = by_frequency(shape, periodic=True)[:count]
    return PatternSet("fourier", _transform("fourier", shape, functions, np.ones(count)))


def refine(block: Block = 32, count: int | None = None, *, rate: float | None = None) -> PatternSet:
    """The mean, then the orthonormal rows that give the least error over a whole frame's integral image."""
    shape, count = block_shape(block), count_for(block, count, rate)
    return PatternSet("refine", DenseMatrix(whole_frame_design(shape, count).patterns.astype(np.float32), shape))


def refine_published(block: Block = 32, count: int | None = None, *, rate: float | None = None) -> PatternSet:
    """ReFInE as published, which limits the error of each block's own integral image."""
    shape, count = block_shape(block), count_for(block, count, rate)
    if shape != READY_BLOCK:
        raise InputError(
            f"refine-published patterns are ready for 32x32 blocks only. For {shape[0]}x{shape[1]}, use refine, "
            "or make them from your own pictures with muxcam design --method published."
        )
    values = at_rank(ready_published(), count).patterns.astype(np.float32)
    return PatternSet("refine-published", DenseMatrix(values, shape))


def from_matrix(values: ArrayLike, block: Block | None = None, order: Literal["C", "F"] = "C") -> PatternSet:
    """A user's (m, h * w) matrix, or (m, h, w) stack. `order="F"` says that blocks were flattened by column."""
    matrix: FloatArray = np.atleast_2d(np.asarray(values, np.float32))
    if matrix.ndim == 3:
        block, order = (matrix.shape[1], matrix.shape[2]), "C"
        matrix = matrix.reshape(len(matrix), -1)
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"A measurement matrix has one row for each pattern, but this one is shaped {matrix.shape}.")
    shape = block_shape(math.isqrt(matrix.shape[1]) if block is None else block)
    if matrix.shape[1] != shape[0] * shape[1]:
        wanted = "a square block" if block is None else f"a {shape[0]}x{shape[1]} block"
        raise InputError(
            f"The matrix has rows of {matrix.shape[1]} values, which is not {wanted}. Give `block` as height and width."
        )
    check_dense(len(matrix), shape)
    if not np.isfinite(matrix).all():
        raise InputError("The measurement matrix holds NaN or infinite values.")
    if not matrix.any():
        raise InputError("The measurement matrix is all zeros.")
    # A copy, because the caller may reuse the array.
    stored = DenseMatrix(np.array(matrix, order="C"), shape)
    return PatternSet("matrix", stored.by_column() if order == "F" else stored)


_CLASSICS = (fourier_3step, fourier_4step, raster, s_matrix, haar)
_BUILT_IN = (designed, designed_coarse, gaussian, bernoulli, hadamard, fourier, refine, refine_published, *_CLASSICS)
FAMILIES = Registry[PatternSet](
    "pattern family", "muxcam.families", {family.__name__.replace("_", "-"): family for family in _BUILT_IN}
)


def is_family(name: str) -> bool:
    return name in FAMILIES or name in WAVELET_NAMES


def named(
    family: str, block: Block | None = None, count: int | None = None, rate: float | None = None, **options: object
) -> PatternSet:
    """A family or a wavelet by its name, with its own `options`. Each has a default block."""
    if family not in FAMILIES and family in WAVELET_NAMES:
        return wavelet(block or 32, count, rate=rate, name=family)
    return FAMILIES.bind(family, options)(count=count, rate=rate, **({} if block is None else {"block": block}))


def _transform(name: BasisName, block: Shape, functions: IntArray, scales: FloatArray) -> TransformMatrix:
    return TransformMatrix(name, block, functions, sparse.diags_array(scales, format="csr"))
