"""The unrolled network. It has no biases, so scaling the readings scales the picture, and it never sees the matrix."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from ....files.weights import load_into, load_tensors
from ..layers import (
    CELL_PX,
    convolved,
    from_cells,
    local_mean,
    precision_on,
    random_weights,
    through_coarse_grid,
    to_cells,
)
from .blending import PREFIX
from .conditioning import DESCRIPTION_SIZE, Conditioning

KINDS = {"unrolled": 5, "unrolled-large": 12}
"""With the stages of each."""
_CODE_SIZE = 32
_CODE_SCALE = 4
_FIRST_SHARE = 0.5


class UnrolledNetwork(nn.Module):
    """It starts by leaving the linear estimate almost as it is. Axis 0 of each parameter counts layers."""

    def __init__(
        self, stages: int = 5, layers: int = 10, state: int = 32, hidden: int = 64, coarse: int = 64, seed: int = 0
    ) -> None:
        """`coarse` is the number of channels on a second grid of half the resolution, with one layer in each stage."""
        super().__init__()
        normal = partial(random_weights, torch.Generator().manual_seed(seed))
        self.describe = normal(1, _CODE_SIZE, DESCRIPTION_SIZE + 1, gain=1)
        self.layer_gains = nn.Parameter(torch.zeros(layers, hidden, _CODE_SIZE + 1))
        self.stage_gains = nn.Parameter(torch.zeros(1, stages, 5, _CODE_SIZE + 1))
        self.read = normal(stages, state, 3 * CELL_PX**2, gain=0.7)
        self.expand = normal(layers, hidden, 9, state, gain=0.4)
        self.reduce = normal(layers, state, hidden, gain=0.3)
        self.write = normal(stages, CELL_PX**2, state, gain=0.01)
        self.coarse = coarse
        if coarse:
            self.down = normal(stages, coarse, 4 * state, gain=0.5)
            self.coarse_expand = normal(stages, 2 * coarse, 9, coarse, gain=0.4)
            self.coarse_reduce = normal(stages, coarse, 2 * coarse, gain=0.3)
            self.up = normal(stages, 4 * state, coarse, gain=0.1)

    @classmethod
    def load(cls, path: Path | str) -> Self:
        return cls.among(load_tensors(Path(path), *KINDS), path)

    @classmethod
    def among(cls, saved: Mapping[str, Tensor], path: Path | str) -> Self:
        """From the tensors of the file at `path`, which may hold a blend too."""
        tensors = {name: each for name, each in saved.items() if not name.startswith(PREFIX)}
        try:
            stages, (layers, state, hidden) = len(tensors["read"]), tensors["reduce"].shape
            coarse = tensors["up"].shape[2] if "up" in tensors else 0
            network = cls(stages, layers // stages * stages, state, hidden, coarse)
        except (KeyError, ValueError, TypeError, ZeroDivisionError):
            network = cls()
        load_into(network.state_dict(), tensors, path)
        return network

    @torch.no_grad()
    def take_over(self, smaller: "UnrolledNetwork") -> None:
        """Makes this network give the same pictures as a smaller one, which has as many layers in each stage."""
        self.stage_gains[0, :, 3:, -1] = -_FIRST_SHARE * _CODE_SCALE
        for name, known in smaller.state_dict().items():
            own: Tensor = self.get_parameter(name)
            if name in ("down", "up"):
                axis = 2 if name == "down" else 1
                own, known = (torch.unflatten(each, axis, (4, -1)) for each in (own, known))
            corner = [slice(size) for size in known.shape]
            # New channels and stages may read the old ones, but add nothing to them yet.
            if not name.endswith("gains"):
                own[corner[0] if name.endswith("expand") else slice(None), *corner[1:-1]] = 0
            own[*corner] = known

    @property
    def device(self) -> torch.device:
        return self.read.device

    def forward(self, given: Conditioning) -> Tensor:
        """Pictures (batch, height, width). Each stage changes them, and then draws them back towards the readings."""
        *matrices, shares = self._modulated(given)
        precision = precision_on(self.device)
        read, reduce, write, expand = (each.to(precision).unbind() for each in (*matrices, self.expand))
        names = ("down", "coarse_expand", "coarse_reduce", "up") if self.coarse else ()
        coarse_layers = list(zip(*(getattr(self, name).to(precision).unbind() for name in names), strict=True))
        per_stage = len(expand) // len(read)

        pictures, state, coarse = given.start, None, None
        background = local_mean(pictures)
        # The first stage has no corrections to look at, so it is shown the brightness and the noise in their place.
        smooth, sharp = _brightness(pictures, background), given.noise / given.sharp_gain[:, None, None]
        for stage, (smooth_share, sharp_share) in enumerate(shares):
            cells = to_cells(torch.stack([pictures - background, smooth, sharp], 1).to(precision), 1 + bool(names))
            (batch, _, rows, cols), inputs = cells.shape, cells.flatten(2).mT
            state = inputs @ read[stage] if state is None else torch.baddbmm(state, inputs, read[stage])
            for layer in range(stage * per_stage, (stage + 1) * per_stage):
                if coarse_layers and layer % per_stage == per_stage // 2:
                    state, coarse = through_coarse_grid(state, coarse, cols, *coarse_layers[stage])
                state = torch.baddbmm(state, convolved(state, cols, expand[layer]), reduce[layer])
            change = (write[stage] @ state.mT).view(batch, -1, rows, cols)
            pictures = pictures + from_cells(change, pictures.shape)
            smooth, sharp = given.corrector(pictures)
            pictures = pictures.addcmul(smooth, smooth_share).addcmul(sharp, sharp_share)
        return pictures

    def _modulated(self, given: Conditioning) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """For each layer, each picture's own read, reduce and write matrices, and its shares of the two corrections.

        The description only sets gains. Folded into these small matrices, they cost nothing per pixel.
        """
        code = functional.silu(functional.pad(given.description, (0, 1), value=1.0) @ self.describe[0].T)
        code = functional.pad(code, (0, 1), value=1.0) / _CODE_SCALE
        layer_gains = 1 + (self.layer_gains @ code.T).mT
        smooth, sharp, output, *shares = (self.stage_gains[0] @ code.T).unbind(1)
        inputs = torch.stack([torch.ones_like(smooth), smooth.exp(), sharp.exp() * given.sharp_gain], -1)
        read = self.read.mT[:, None] * inputs.repeat_interleave(CELL_PX**2, -1)[..., None]
        reduce = self.reduce.mT[:, None] * layer_gains[..., None]
        write = self.write[:, None] * output.exp()[..., None, None]
        return read, reduce, write, _FIRST_SHARE + torch.stack(shares, 1)[..., None, None]


def _brightness(pictures: Tensor, background: Tensor) -> Tensor:
    """Never much larger than the detail around it, or it would print itself onto even areas."""
    limit = 3 * local_mean((pictures - background).abs())
    return (0.1 * background).clamp(-limit, limit)
