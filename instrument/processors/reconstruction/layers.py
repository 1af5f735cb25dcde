"""What the networks for stills and for video are built of."""

from contextlib import suppress
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional

CELL_PX = 3
"""They work on a grid of cells of this size, which is far cheaper than working on pixels."""
_BACKGROUND_PX = 15


def random_weights(generator: torch.Generator, *shape: int, gain: float) -> nn.Parameter:
    return nn.Parameter(torch.randn(shape, generator=generator).mul_(gain / shape[-1] ** 0.5))


@cache
def best_device() -> torch.device:
    """A CUDA GPU, if there is one that this build of torch can use."""
    with suppress(RuntimeError):
        if torch.cuda.is_available():
            return (torch.ones(1, device="cuda") + 1).device
    return torch.device("cpu")


def precision_on(device: torch.device) -> torch.dtype:
    """Where the hardware has bfloat16, training takes half the time. Pictures are always made in float32."""
    has = torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if has and torch.is_grad_enabled() else torch.float32


def convolved(state: Tensor, cols: int, kernels: Tensor) -> Tensor:
    """(batch, cells, channels) through 3x3 `kernels` (hidden, 9, channels) and a rectifier."""
    maps = state.view(len(state), -1, cols, state.shape[2]).permute(0, 3, 1, 2)
    hidden = functional.conv2d(maps, torch.unflatten(kernels, 1, (3, 3)).permute(0, 3, 1, 2), padding=1).relu_()
    return hidden.permute(0, 2, 3, 1).flatten(1, 2)


def through_coarse_grid(
    state: Tensor, coarse: Tensor | None, cols: int, down: Tensor, expand: Tensor, reduce: Tensor, up: Tensor
) -> tuple[Tensor, Tensor]:
    """Groups of 2x2 cells feed a second state, which sees twice as far, and feeds back."""
    batch, _, channels = state.shape
    groups = state.view(batch, -1, 2, cols // 2, 2 * channels).transpose(2, 3).reshape(batch, -1, 4 * channels)
    coarse = groups @ down.T if coarse is None else coarse + groups @ down.T
    coarse = coarse + convolved(coarse, cols // 2, expand) @ reduce.T
    groups = groups + coarse @ up.T
    return groups.view(batch, -1, cols // 2, 2, 2 * channels).transpose(2, 3).reshape(state.shape), coarse


def local_mean(pictures: Tensor) -> Tensor:
    padded = functional.pad(pictures[:, None], (_BACKGROUND_PX // 2,) * 4, mode="replicate")[:, 0]
    for _ in range(2):
        padded = padded.unfold(1, _BACKGROUND_PX, 1).mean(-1).mT.contiguous()
    return padded


def to_cells(planes: Tensor, multiple: int) -> Tensor:
    """(batch, planes, height, width) to (batch, planes * pixels of a cell, rows, cols), with a `multiple` of each."""
    (height, width), step = planes.shape[2:], multiple * CELL_PX
    if height % step or width % step:
        planes = functional.pad(planes, (0, -width % step, 0, -height % step), mode="replicate")
    return functional.pixel_unshuffle(planes, CELL_PX)


def from_cells(cells: Tensor, shape: torch.Size) -> Tensor:
    pictures = functional.pixel_shuffle(cells, CELL_PX).squeeze(1)
    return pictures if pictures.shape == shape else pictures[:, : shape[1], : shape[2]]
