"""ReconNet (Kulkarni et al., 2016): a fully connected layer, then six convolutions within each block."""

from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ....core import DenseMatrix, Matrix, prior
from ....files.weights import load_into, load_tensors

REACH_PX = 16
"""How far the convolutions look."""


class ReconNet(nn.Module):
    """The first layer starts as "linear", the least-squares estimate; as the matrix's "transpose"; or "random".

    The convolutions start by passing their input on. Axis 0 of their parameters is the network's first or second half.
    """

    matrix: Tensor

    def __init__(self, matrix: Matrix, initialisation: str = "linear", seed: int = 0) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(seed)

        def normal(*shape: int, deviation: float) -> Tensor:
            return torch.randn(shape, generator=generator).mul_(deviation)

        self.register_buffer("matrix", rows := torch.tensor(matrix.dense()).reshape(-1, *matrix.block))
        if initialisation == "linear":
            features = matrix.stored().features()
            layer = features.single[0] @ features.pictures, prior.MEAN * (1 - features.flat @ features.pictures)
            first, bias = (torch.tensor(each, dtype=torch.float32) for each in layer)
        else:
            first = rows.clone() if initialisation == "transpose" else normal(*rows.shape, deviation=0.01)
            bias = torch.zeros(matrix.block)
        self.first, self.first_bias = map(nn.Parameter, (first.reshape(1, *rows.shape), bias.reshape(1, *matrix.block)))
        window = torch.hann_window(13, periodic=False)[1:-1] ** 2
        window = torch.outer(window, window)
        wide = normal(2, 64, 11, 11, deviation=0.3) * window
        wide -= window * wide.sum((2, 3), keepdim=True) / window.sum()
        point, narrow = normal(2, 32, 64, deviation=0.15), normal(2, 32, 7, 7, deviation=1e-4)
        wide[:, 0] = point[:, 0] = narrow[:, 0] = point[:, :, 0] = 0
        wide[:, 0, 5, 5] = point[:, 0, 0] = narrow[:, 0, 3, 3] = 1
        self.wide, self.point, self.narrow = map(nn.Parameter, (wide, point, narrow))
        self.wide_bias, self.point_bias, self.narrow_bias = (nn.Parameter(torch.zeros(2, maps)) for maps in (64, 32, 1))

    @classmethod
    def load(cls, path: Path | str) -> Self:
        tensors = load_tensors(Path(path), "reconnet")
        rows = tensors.get("matrix", torch.zeros(0))
        network = cls(_as_matrix(rows.float() if rows.ndim == 3 else torch.ones(1, 1, 1)), "transpose")
        load_into(network.state_dict(), tensors, path)
        return network

    @property
    def own_matrix(self) -> Matrix:
        """The one that it was trained for."""
        return _as_matrix(self.matrix.cpu())

    def is_for(self, matrix: Matrix) -> bool:
        own = self.own_matrix.dense()
        alike = (len(matrix), *matrix.block) == self.matrix.shape
        return alike and bool(np.abs(matrix.stored().values - own).max() <= 1e-3 * np.abs(own).max())

    def forward(self, readings: Tensor) -> Tensor:
        """(blocks, m) to (blocks, h, w)."""
        return self.convolve(self.first_layer(readings))

    def first_layer(self, readings: Tensor) -> Tensor:
        return torch.einsum("bm,mhw->bhw", readings, self.first[0]) + self.first_bias

    def convolve(self, blocks: Tensor) -> Tensor:
        """The six convolutions, 11x11 to 64 maps, 1x1 to 32 and 7x7 to 1, twice over, on (blocks, h, w)."""
        for half in range(2):
            # As matrix products, because convolution routines are slow with one map in or one map out.
            patches = functional.pad(blocks, (5,) * 4).unfold(1, 11, 1).unfold(2, 11, 1).permute(3, 4, 0, 1, 2)
            maps = patches.reshape(121, -1)
            for kernels, bias in ((self.wide, self.wide_bias), (self.point, self.point_bias)):
                maps = torch.addmm(bias[half, :, None], kernels[half].flatten(1), maps).relu_()
            taps = (self.narrow[half].flip(1, 2).flatten(1).T @ maps).view(49, len(blocks), -1).transpose(0, 1)
            # Each tap of the 7x7 kernel is moved to where it lands.
            blocks = functional.fold(taps, blocks.shape[1:], 7, padding=3)[:, 0] + self.narrow_bias[half]
            blocks = blocks if half else blocks.relu()
        return blocks


def _as_matrix(rows: Tensor) -> Matrix:
    return DenseMatrix(rows.flatten(1).numpy(), (rows.shape[1], rows.shape[2]))
