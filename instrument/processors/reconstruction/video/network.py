"""The recurrent network. It moves the picture before along the motion, and mends it where the readings disagree."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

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

_AREA = CELL_PX**2
_CANDIDATES, _HYPOTHESES, _NOTES = 3, 3, 6
# They bring each kind of input to about 1.
_DETAIL_GAIN, _CANDIDATE_GAIN, _CORRECTION_GAIN = 6.0, 15.0, 25.0


class Given(NamedTuple):
    """For one instant. Pictures are (height, width), and scaled so that white is about 1."""

    start: Tensor
    """The picture before, moved along the motion."""
    candidates: Tensor
    """(3, ...): the picture before as it was, an earlier estimate of this one, and one of the next, moved back."""
    notes: Tensor
    """(6, ...): how much the readings know under each hypothesis, and what kind of sweep this is."""
    correct: Callable[[Tensor], Tensor]
    """(3, ...): what the readings add to a picture, if the scene moves faster than seems likeliest, so, or slower."""


class VideoNetwork(nn.Module):
    """Each stage mixes the candidates and the corrections, pixel by pixel. Axis 0 of each parameter counts stages."""

    def __init__(self, stages: int = 4, state: int = 32, hidden: int = 64, coarse: int = 56, seed: int = 0) -> None:
        super().__init__()
        normal = partial(random_weights, torch.Generator().manual_seed(seed))
        terms = _CANDIDATES + _HYPOTHESES
        self.read = normal(stages, state, (1 + terms) * _AREA + terms + 2 + _NOTES, gain=0.7)
        self.down = normal(stages, coarse, 4 * state, gain=0.5)
        self.coarse_expand = normal(stages, 2 * coarse, 9, coarse, gain=0.3)
        self.coarse_reduce = normal(stages, coarse, 2 * coarse, gain=0.3)
        self.up = normal(stages, 4 * state, coarse, gain=0.1)
        self.expand = normal(stages, hidden, 9, state, gain=0.4)
        self.reduce = normal(stages, state, hidden, gain=0.3)
        self.write = normal(stages, (terms + 3) * _AREA, state, gain=0.01)
        self.remember = normal(1, coarse, coarse, gain=0.3)
        # It starts by taking the freshest readings whole, and a little of the earlier estimate.
        self.biases = nn.Parameter(torch.tensor([-3.0, -2.5, -3.0, 1.0, -1.5, -3.0]).repeat(stages, 1))

    @classmethod
    def load(cls, path: Path | str) -> Self:
        tensors = load_tensors(Path(path), "video")
        try:
            stages, state, hidden = tensors["reduce"].shape
            network = cls(stages, state, hidden, tensors["up"].shape[2])
        except (KeyError, IndexError, ValueError):
            network = cls()
        load_into(network.state_dict(), tensors, path)
        return network

    def forward(self, given: Given, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        """The picture, and the memory to give with the next."""
        precision, shape = precision_on(self.read.device), given.start[None].shape
        names = ("read", "down", "coarse_expand", "coarse_reduce", "up", "expand", "reduce", "write")
        stages = zip(*(getattr(self, name).to(precision).unbind() for name in names), self.biases, strict=True)
        padded = functional.pad(given.start[None], (1, 1, 1, 1), mode="replicate")[0]
        slopes = torch.stack([padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]]) / 2
        rows, cols = (-(-side // (2 * CELL_PX)) * 2 for side in shape[1:])
        picture, background, candidates, slopes = map(
            _cells, (given.start[None], local_mean(given.candidates[1:2]), given.candidates, slopes)
        )
        notes, steepness = _cells(given.notes)[..., 0], slopes.square().sum((1, 2))[:, None] + 1e-3
        state, corrections = None, _bands(given.correct(given.start))
        coarse = None if memory is None else memory.to(precision) @ self.remember[0].to(precision)
        for read, down, coarse_expand, coarse_reduce, up, expand, reduce, write, biases in stages:
            differences = candidates - picture
            terms = torch.cat([differences * _CANDIDATE_GAIN, corrections * _CORRECTION_GAIN], 1)
            with torch.no_grad():
                # How large each term is, and the shift that would explain the freshest readings (Lucas and Kanade).
                sizes = (terms.square().mean(2) + 1e-4).log() / 4 + 0.7
                shift = 3 * (slopes * corrections[:, :1]).sum(2) / steepness
            parts = [(picture - background)[:, 0] * _DETAIL_GAIN, terms.flatten(1), sizes, shift, notes]
            news = torch.cat(parts, 1).to(precision)[None] @ read.T
            state, coarse = through_coarse_grid(
                news if state is None else state + news, coarse, cols, down, coarse_expand, coarse_reduce, up
            )
            state = state + convolved(state, cols, expand) @ reduce.T
            change, shifts, gates = (
                (state[0] @ write.T).float().view(len(picture), -1, _AREA).split([1, 2, len(biases)], 1)
            )
            choices, trust = (2 * gates + biases[:, None]).sigmoid().split([_CANDIDATES, _HYPOTHESES], 1)
            # Bounded, so that no error can feed on itself from picture to picture.
            moves = torch.cat([(change / 2).tanh() / 5, shifts.tanh() * slopes, choices * differences], 1)
            picture = picture + moves.sum(1, True)
            corrections = _bands(given.correct(_pixels(picture, rows, shape)))
            picture = picture + 1.2 * (trust * corrections).sum(1, True)
        assert coarse is not None
        return _pixels(picture, rows, shape), coarse.tanh()


def _cells(planes: Tensor) -> Tensor:
    """(planes, height, width) to (cells, planes, pixels of a cell)."""
    return to_cells(planes[None], 2)[0].flatten(1).T.reshape(-1, len(planes), _AREA).contiguous()


def _pixels(picture: Tensor, rows: int, shape: torch.Size) -> Tensor:
    return from_cells(picture[:, 0].T.reshape(1, _AREA, rows, -1), shape)[0]


def _bands(corrections: Tensor) -> Tensor:
    """As cells: the first, and what each of the others adds to the one before."""
    return _cells(torch.diff(corrections, dim=0, prepend=torch.zeros_like(corrections[:1])))
