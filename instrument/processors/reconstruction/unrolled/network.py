"""The unrolled network. It has no biases, so scaling the readings scales the picture, and it never sees the matrix."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from ..storage import Weights, check_shapes, load_tensors
from .guide import DESCRIPTION_SIZE, Guide

CELL_PX = 3
"""The network works on a grid of cells of this size, which is far cheaper than working on pixels."""
_BACKGROUND_PX = 15
_CODE_SIZE = 32


@dataclass(frozen=True)
class Size:
    stages: int = 7
    layers_per_stage: int = 2
    state: int = 32
    hidden: int = 64


def initial_weights(size: Size, seed: int = 0) -> dict[str, Tensor]:
    """Weights that leave the linear estimate almost as it is. Axis 0 of each tensor counts layers."""
    generator = torch.Generator().manual_seed(seed)
    layers = size.stages * size.layers_per_stage

    def normal(*shape: int, gain: float) -> Tensor:
        return torch.randn(shape, generator=generator).mul_(gain / shape[-1] ** 0.5)

    return {
        "describe": normal(1, _CODE_SIZE, DESCRIPTION_SIZE + 1, gain=1),
        "layer_gains": torch.zeros(layers, size.hidden, _CODE_SIZE + 1),
        "stage_gains": torch.zeros(1, size.stages, 5, _CODE_SIZE + 1),
        "read": normal(size.stages, size.state, 3 * CELL_PX**2, gain=0.7),
        "expand": normal(layers, size.hidden, 9, size.state, gain=0.4),
        "reduce": normal(layers, size.state, size.hidden, gain=0.3),
        "write": normal(size.stages, CELL_PX**2, size.state, gain=0.01),
    }


def load_weights(path: Path) -> dict[str, Tensor]:
    weights = load_tensors(path, "unrolled")
    try:
        stages, (layers, state, hidden) = len(weights["read"]), weights["reduce"].shape
        size = Size(stages, layers // stages, state, hidden)
    except (KeyError, ValueError, TypeError, ZeroDivisionError):
        size = Size()
    check_shapes(path, weights, initial_weights(size))
    return weights


def refine(weights: Weights, guide: Guide) -> Tensor:
    """Pictures (batch, height, width). Each stage changes them, and then draws them back towards the readings."""
    read, reduce, write, shares = _tuned(weights, guide)
    expand = torch.unflatten(weights["expand"], 2, (3, 3)).permute(0, 1, 4, 2, 3).unbind()
    per_stage = len(expand) // len(read)

    pictures, state = guide.start, None
    background = _local_mean(pictures)
    # The first stage has no corrections to look at, so it is shown the brightness and the noise in their place.
    smooth, sharp = _brightness(pictures, background), guide.noise / guide.sharp_gain[:, None, None]
    for stage, (smooth_share, sharp_share) in enumerate(shares):
        cells = _to_cells(torch.stack([pictures - background, smooth, sharp], 1))
        (batch, _, rows, cols), inputs = cells.shape, cells.flatten(2).mT
        state = inputs @ read[stage] if state is None else torch.baddbmm(state, inputs, read[stage])
        for layer in range(stage * per_stage, (stage + 1) * per_stage):
            maps = state.view(batch, rows, cols, -1).permute(0, 3, 1, 2)
            hidden = functional.conv2d(maps, expand[layer], padding=1).relu_()
            state = torch.baddbmm(state, hidden.permute(0, 2, 3, 1).flatten(1, 2), reduce[layer])
        pictures = pictures + _from_cells((write[stage] @ state.mT).view(batch, -1, rows, cols), pictures.shape)
        smooth, sharp = guide.corrector(pictures)
        pictures = pictures.addcmul(smooth, smooth_share).addcmul(sharp, sharp_share)
    return pictures


def _tuned(weights: Weights, guide: Guide) -> list[tuple[Tensor, ...]]:
    """For each layer, each picture's own read, reduce and write matrices, and its shares of the two corrections.

    The description only sets gains. Folded into these small matrices, they cost nothing per pixel.
    """
    code = functional.silu(functional.pad(guide.description, (0, 1), value=1.0) @ weights["describe"][0].T)
    code = functional.pad(code, (0, 1), value=1.0) / 4
    layer_gains = 1 + (weights["layer_gains"] @ code.T).mT
    smooth, sharp, output, *shares = (weights["stage_gains"][0] @ code.T).unbind(1)
    inputs = torch.stack([torch.ones_like(smooth), smooth.exp(), sharp.exp() * guide.sharp_gain], -1)
    read = weights["read"].mT[:, None] * inputs.repeat_interleave(CELL_PX**2, -1)[..., None]
    reduce = weights["reduce"].mT[:, None] * layer_gains[..., None]
    write = weights["write"][:, None] * output.exp()[..., None, None]
    return [each.unbind() for each in (read, reduce, write, 0.5 + torch.stack(shares, 1)[..., None, None])]


def _brightness(pictures: Tensor, background: Tensor) -> Tensor:
    """Never much larger than the detail around it, or it would print itself onto even areas."""
    limit = 3 * _local_mean((pictures - background).abs())
    return (0.1 * background).clamp(-limit, limit)


def _local_mean(pictures: Tensor) -> Tensor:
    padded = functional.pad(pictures[:, None], (_BACKGROUND_PX // 2,) * 4, mode="replicate")[:, 0]
    for _ in range(2):
        padded = padded.unfold(1, _BACKGROUND_PX, 1).mean(-1).mT.contiguous()
    return padded


def _to_cells(planes: Tensor) -> Tensor:
    """(batch, planes, height, width) to (batch, planes * pixels of a cell, rows, cols)."""
    height, width = planes.shape[2:]
    if height % CELL_PX or width % CELL_PX:
        planes = functional.pad(planes, (0, -width % CELL_PX, 0, -height % CELL_PX), mode="replicate")
    return functional.pixel_unshuffle(planes, CELL_PX)


def _from_cells(cells: Tensor, shape: torch.Size) -> Tensor:
    pictures = functional.pixel_shuffle(cells, CELL_PX).squeeze(1)
    return pictures if pictures.shape == shape else pictures[:, : shape[1], : shape[2]]
