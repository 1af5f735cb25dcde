"""The network's passage through a run of instants, forwards or backwards in time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ....core import Estimate, FloatArray
from .flow import flow, warped
from .network import Given, VideoNetwork

_TYPICAL_BRIGHTNESS = 0.6
# Flow is found on blurred pictures, since the newest readings show only coarse detail.
_FIRST_BLUR_PX, _LATER_BLUR_PX = 1.5, 0.8


@dataclass(eq=False)
class Sweep:
    network: VideoNetwork
    live: bool
    picture: Tensor | None = None
    """The latest, on the canvas."""
    memory: Tensor | None = None
    motion: FloatArray | None = None

    def step(self, estimate: Estimate, earlier: tuple[FloatArray, ...] | None = None) -> Tensor:
        """The next picture. `earlier` is what the sweep before made of the last instant, of this, and of the next."""
        sensing, device = estimate.sensing, self.network.read.device
        guide = sensing.from_blocks(estimate.linear()) if earlier is None else earlier[1]
        unit = _unit(guide)

        def scaled(values: Any) -> Tensor:
            return torch.as_tensor(values, dtype=torch.float32, device=device) / unit

        def correct(picture: Tensor) -> Tensor:
            found: Tensor = _Corrections.apply(picture, estimate, unit)  # type: ignore[no-untyped-call]
            return found

        is_first, following = self.picture is None, scaled(guide)
        start = before = scaled(guide if self.picture is None else self.picture)
        if earlier is not None:
            start = before if is_first else warped(before, flow(guide / unit, earlier[0] / unit, _LATER_BLUR_PX))
            following = warped(scaled(earlier[2]), flow(guide / unit, earlier[2] / unit, _LATER_BLUR_PX))
        elif not is_first:
            with torch.no_grad():
                expected = before if self.motion is None else warped(before, self.motion)
                expected = expected + correct(expected)[0]
            self.motion = flow(expected.cpu().numpy(), before.detach().cpu().numpy(), _FIRST_BLUR_PX)
            start = warped(before, self.motion)
        known = np.log(estimate.known / np.prod(sensing.block) + 1e-3).astype(np.float32) / 2 + 1.5
        notes = [sensing.from_blocks(np.repeat(each[:, None], np.prod(sensing.block), 1)) for each in known]
        notes += [np.full_like(guide, each) for each in (self.live - 0.5, earlier is not None, 1 - 2 * is_first)]
        candidates = torch.stack([before, scaled(guide), following])
        given = Given(start, candidates, torch.from_numpy(np.stack(notes)).to(device), correct)
        picture, self.memory = self.network(given, self.memory)
        self.picture = picture * torch.from_numpy(sensing.measured * np.float32(unit)).to(device)
        return self.picture

    def detach(self) -> None:
        """Gradients go no further back than this."""
        self.picture, self.memory = (None if each is None else each.detach() for each in (self.picture, self.memory))


def neighbours(pictures: list[FloatArray], place: int) -> tuple[FloatArray, ...]:
    """For `Sweep.step`. At either end, the picture stands for its missing neighbour."""
    return tuple(pictures[min(max(near, 0), len(pictures) - 1)] for near in (place - 1, place, place + 1))


def _unit(picture: FloatArray) -> float:
    """Brings the lit part of a scene to the usual brightness. It is negative where an amplifier inverts."""
    squares = np.square(picture[::2, ::2], dtype=float)
    size = float(np.sqrt(np.sum(squares**2) / squares.sum())) if squares.any() else _TYPICAL_BRIGHTNESS
    return float(np.copysign(size, picture.mean() + 0.3 * picture.std())) / _TYPICAL_BRIGHTNESS


class _Corrections(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, picture: Tensor, estimate: Estimate, unit: float) -> Tensor:
        context.estimate, sensing = estimate, estimate.sensing
        blocks = estimate.corrections(sensing.views(picture.detach().cpu().numpy() * np.float32(unit)))
        return torch.from_numpy(np.array(list(map(sensing.from_blocks, blocks)), np.float32)).to(picture.device) / unit

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        sensing = context.estimate.sensing
        blocks = context.estimate.adjoint(np.array(list(map(sensing.to_blocks, gradients[0].cpu().numpy()))))
        return torch.from_numpy(sensing.from_blocks(blocks)).to(gradients[0]), None, None
