"""ReconNet (Kulkarni et al., 2016): a fully connected layer, then six convolutions within each block."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .... import prior
from ....arrays import FloatArray
from ....sensing import DenseMatrix, Matrix
from ..linear.spectrum import spectrum
from ..statistics import feature_pictures
from ..storage import Weights, check_shapes, load_tensors

REACH_PX = 16
"""How far the convolutions look."""


def initial_weights(matrix: DenseMatrix, initialisation: str = "linear", seed: int = 0) -> dict[str, Tensor]:
    """The first layer is "linear", the least-squares estimate; the matrix's "transpose"; or "random".

    The convolutions start by passing their input on. Axis 0 of their tensors is the network's first or second half.
    """
    generator = torch.Generator().manual_seed(seed)

    def normal(*shape: int, deviation: float) -> Tensor:
        return torch.randn(shape, generator=generator).mul_(deviation)

    rows = torch.tensor(matrix.values).reshape(-1, *matrix.block)
    if initialisation == "linear":
        first, bias = (torch.tensor(each, dtype=torch.float32) for each in _least_squares(matrix))
    else:
        first = rows.clone() if initialisation == "transpose" else normal(*rows.shape, deviation=0.01)
        bias = torch.zeros(matrix.block)
    window = torch.hann_window(13, periodic=False)[1:-1] ** 2
    window = torch.outer(window, window)
    wide = normal(2, 64, 11, 11, deviation=0.3) * window
    wide -= window * wide.sum((2, 3), keepdim=True) / window.sum()
    point, narrow = normal(2, 32, 64, deviation=0.15), normal(2, 32, 7, 7, deviation=1e-4)
    for kernels in (wide, point, narrow):
        kernels[:, 0] = 0
    point[:, :, 0] = 0
    wide[:, 0, 5, 5] = point[:, 0, 0] = narrow[:, 0, 3, 3] = 1
    biases = {"wide_bias": torch.zeros(2, 64), "point_bias": torch.zeros(2, 32), "narrow_bias": torch.zeros(2, 1)}
    return {
        "matrix": rows,
        "first": first.reshape(1, *rows.shape),
        "first_bias": bias.reshape(1, *matrix.block),
        "wide": wide,
        "point": point,
        "narrow": narrow,
        **biases,
    }


def _least_squares(matrix: DenseMatrix) -> tuple[FloatArray, FloatArray]:
    even = np.ones(len(matrix)).tobytes()
    features, pictures = spectrum(matrix, even), feature_pictures(matrix, even)
    return features.to_features @ pictures, prior.MEAN * (1 - features.flat @ pictures)


def load_weights(path: Path) -> dict[str, Tensor]:
    weights = load_tensors(path, "reconnet")
    rows = weights.get("matrix", torch.zeros(0))
    matrix = own_matrix({"matrix": rows if rows.ndim == 3 else torch.ones(1, 1, 1)})
    check_shapes(path, weights, initial_weights(matrix, "transpose"))
    return weights


def own_matrix(weights: Weights) -> DenseMatrix:
    """The one that the network was trained for."""
    rows = weights["matrix"].float()
    return DenseMatrix(rows.flatten(1).numpy(), (rows.shape[1], rows.shape[2]))


def is_for(weights: Weights, matrix: Matrix) -> bool:
    own = own_matrix(weights)
    alike = isinstance(matrix, DenseMatrix) and (matrix.block, len(matrix)) == (own.block, len(own))
    return alike and bool(np.abs(matrix.dense() - own.values).max() <= 1e-3 * np.abs(own.values).max())


def first_layer(weights: Weights, readings: Tensor) -> Tensor:
    """(blocks, m) to (blocks, h, w)."""
    return torch.einsum("bm,mhw->bhw", readings, weights["first"][0]) + weights["first_bias"]


def convolve(weights: Weights, blocks: Tensor) -> Tensor:
    """The six convolutions, 11x11 to 64 maps, 1x1 to 32 and 7x7 to 1, twice over, on (blocks, h, w)."""
    for half in range(2):
        # As matrix products, because convolution routines are slow with one map in or one map out.
        patches = functional.pad(blocks, (5,) * 4).unfold(1, 11, 1).unfold(2, 11, 1).permute(3, 4, 0, 1, 2)
        maps = patches.reshape(121, -1)
        for layer in ("wide", "point"):
            maps = torch.addmm(weights[f"{layer}_bias"][half, :, None], weights[layer][half].flatten(1), maps).relu_()
        taps = weights["narrow"][half].flip(1, 2).flatten(1).T @ maps
        blocks = _sum_taps(taps.view(-1, *blocks.shape)) + weights["narrow_bias"][half]
        blocks = blocks if half else blocks.relu()
    return blocks


def _sum_taps(taps: Tensor) -> Tensor:
    """(49, blocks, h, w) to (blocks, h, w): each tap of a 7x7 kernel, moved to where it lands."""
    return functional.fold(taps.transpose(0, 1).flatten(2), taps.shape[2:], 7, padding=3)[:, 0]
