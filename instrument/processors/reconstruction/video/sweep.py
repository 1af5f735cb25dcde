"""A recurrent cell's passage through a run of instants, forwards or backwards in time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ....core import BoolArray, Estimate, FloatArray, Sensing
from .flow import flow, warped
from .network import Given, VideoNetwork

_DARK, _TYPICAL_BRIGHTNESS, _BRIGHTEST = 0.05, 0.6, 10.0
# The RMS distance from the guide at which a picture is given up.
_RUNAWAY = 0.3
# Flow is found on blurred pictures, since the newest readings show only coarse detail.
_FIRST_BLUR_PX, _LATER_BLUR_PX = 1.5, 0.8


Region = tuple[slice, slice]
Cell = Callable[[Given, Tensor | None], tuple[Tensor, Tensor]]
"""Gives a picture, and the memory to pass with the next."""


@dataclass(eq=False)
class Sweep:
    cell: Cell
    live: bool
    picture: Tensor | None = None
    """The latest, on the canvas."""
    memory: Tensor | None = None
    motion: FloatArray | None = None
    lit: Region | None = None
    """The part of the canvas that the cell works on. It only grows."""

    def step(self, estimate: Estimate, earlier: tuple[FloatArray, ...] | None = None) -> Tensor:
        """The next picture. `earlier` is what the sweep before made of the last instant, of this, and of the next."""
        sensing, device = estimate.sensing, self.cell.read.device if isinstance(self.cell, VideoNetwork) else "cpu"
        guide = estimate.canvas() if earlier is None else earlier[1]
        unit, is_first = _unit(guide), self.picture is None
        if (lit := _lit_region(sensing, np.abs(guide) > _DARK * abs(unit), self.lit)) != self.lit:
            self.lit, self.memory, self.motion = lit, None, None

        def scaled(canvas: Any) -> Tensor:
            return torch.as_tensor(canvas[lit], dtype=torch.float32, device=device) / unit

        def correct(picture: Tensor) -> Tensor:
            found: Tensor = _Corrections.apply(picture, estimate, guide, lit, unit)  # type: ignore[no-untyped-call]
            return found

        here = following = scaled(guide)
        start = before = here if is_first else scaled(self.picture).clamp(-_BRIGHTEST, _BRIGHTEST)
        if earlier is not None:
            last, own, coming = (each[lit] / unit for each in earlier)
            start = before if is_first else warped(before, flow(own, last, _LATER_BLUR_PX))
            following = warped(scaled(earlier[2]), flow(own, coming, _LATER_BLUR_PX))
        elif not is_first:
            with torch.no_grad():
                expected = before if self.motion is None else warped(before, self.motion)
                expected = expected + correct(expected)[0]
            self.motion = flow(expected.cpu().numpy(), before.detach().cpu().numpy(), _FIRST_BLUR_PX)
            start = warped(before, self.motion)
        known = np.log(estimate.known / np.prod(sensing.block) + 1e-3).astype(np.float32) / 2 + 1.5
        notes = [sensing.from_blocks(np.repeat(each[:, None], np.prod(sensing.block), 1))[lit] for each in known]
        notes += [np.full_like(notes[0], each) for each in (self.live - 0.5, earlier is not None, 1 - 2 * is_first)]
        candidates, notes_here = torch.stack([before, here, following]), torch.from_numpy(np.stack(notes)).to(device)
        picture, self.memory = self.cell(Given(start, candidates, notes_here, correct), self.memory)
        if not torch.is_grad_enabled() and not (picture - here).square().mean() < _RUNAWAY**2:
            # Patterns unlike any in training could make an error grow from picture to picture.
            picture, self.memory = here, None
        self.picture = torch.tensor(guide, device=device)
        self.picture[lit] = picture * torch.from_numpy(sensing.measured[lit] * np.float32(unit)).to(device)
        return self.picture

    @torch.inference_mode()
    def picture_of(self, estimate: Estimate, earlier: tuple[FloatArray, ...] | None = None) -> FloatArray:
        return self.step(estimate, earlier).cpu().numpy()

    def guided(self, estimates: Sequence[Estimate], guides: list[FloatArray]) -> list[FloatArray]:
        return [self.picture_of(estimate, neighbours(guides, place)) for place, estimate in enumerate(estimates)]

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


def _lit_region(sensing: Sensing, bright: BoolArray, so_far: Region | None) -> Region:
    """The blocks with any light, and one more all round. A small scene in a large field is then quick."""
    places = (
        sensing.positions[sensing.to_blocks(bright.astype(np.float32)).mean(1) > 0.005] if sensing.channels > 1 else []
    )
    lows, highs = (np.min(places, 0) - 1, np.max(places, 0) + 2) if len(places) else ((0, 0), sensing.grid)
    rows, cols = (
        slice(min(max(0, int(low) * side), old.start), max(min(int(high) * side, full), old.stop))
        for low, high, side, full, old in zip(
            lows, highs, sensing.block, bright.shape, so_far or (slice(2**31, 0),) * 2, strict=True
        )
    )
    return rows, cols


class _Corrections(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, picture: Tensor, estimate: Estimate, guide: FloatArray, lit: Region, unit: float
    ) -> Tensor:
        context.given, canvas = (estimate, lit), guide.copy()
        canvas[lit] = picture.detach().cpu().numpy() * np.float32(unit)
        return torch.from_numpy(estimate.corrections(canvas)[:, *lit]).to(picture.device) / unit

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        estimate, lit = context.given
        canvases = np.zeros((3, *estimate.sensing.canvas_shape), np.float32)
        canvases[:, *lit] = gradients[0].cpu().numpy()
        blocks = estimate.adjoint(np.array(list(map(estimate.sensing.to_blocks, canvases))))
        return torch.from_numpy(estimate.sensing.from_blocks(blocks)[lit]).to(gradients[0]), None, None, None, None
