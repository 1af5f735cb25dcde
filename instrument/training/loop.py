"""The training loop that both networks share: schedule, progress, checkpoints and resume."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from ..core import InputError
from ..files.output import Destination
from ..files.weights import load_into, load_tensors, read_notes, save_tensors
from .optimiser import Soap
from .recipe import CurvePoint

_WARM_UP_STEPS = 60
_COOLING_SHARE = 0.8
_REPORTS = 20
_SAVE_EVERY_S = (30, 300)
_CHECKPOINT = "resuming training"


class Objective(Protocol):
    """What is being learned."""

    parameters: dict[str, Tensor]

    def losses(self, generator: Generator) -> Iterator[Tensor]:
        """An endless stream, each on a fresh batch."""

    def scores(self) -> dict[str, float]:
        """PSNR in dB on pictures that are kept out of training."""

    def save(self, path: Destination, notes: Mapping[str, str]) -> None:
        """Writes the result."""


@dataclass(frozen=True)
class TrainingSchedule:
    """Training ends at `steps` or after `minutes`, whichever comes first."""

    steps: int | None
    minutes: float | None
    learning_rate: float
    weight_decay: float
    seed: int

    def share_done(self, step: int, seconds: float) -> float:
        return max(step / self.steps if self.steps else 0, seconds / 60 / self.minutes if self.minutes else 0)


def run(
    objective: Objective,
    schedule: TrainingSchedule,
    checkpoint: Path,
    identity: str,
    watch: Callable[[CurvePoint], None],
) -> list[CurvePoint]:
    """Trains in place, from `checkpoint` if it exists, and gives the learning curve. `identity` describes the run."""
    parameters = objective.parameters
    optimiser = Soap(parameters)
    state = {**parameters, **optimiser.state}
    curve = _restore(checkpoint, state, identity) if checkpoint.exists() else [CurvePoint(0, 0, 0, objective.scores())]
    watch(curve[-1])

    def save() -> None:
        notes = {"identity": identity, "curve": json.dumps([vars(point) for point in curve])}
        save_tensors(Destination(checkpoint, force=True), _CHECKPOINT, state, notes)

    progress = curve[-1]
    try:
        for progress in _steps(objective, optimiser, schedule, curve[-1]):
            if _due(progress, curve[-1]):
                progress = replace(progress, scores=objective.scores())
                curve.append(progress)
                save()
            watch(progress)
    except KeyboardInterrupt:
        curve.append(progress)
        save()
        raise
    return curve


def _steps(objective: Objective, optimiser: Soap, schedule: TrainingSchedule, last: CurvePoint) -> Iterator[CurvePoint]:
    step, began = last.step, time.monotonic() - last.seconds
    done = schedule.share_done(step, last.seconds)
    losses = objective.losses(np.random.default_rng([schedule.seed, step]))
    while done < 1:
        next(losses).backward()  # type: ignore[no-untyped-call]
        if not torch.nn.utils.clip_grad_norm_(objective.parameters.values(), 1.0).isfinite():
            raise InputError("Training has diverged. Give a smaller `learning_rate`.")
        step += 1
        ramp = min(1, max(step / _WARM_UP_STEPS, 10 * done), (1 - done) / _COOLING_SHARE)
        optimiser.step(schedule.learning_rate * ramp, schedule.weight_decay)
        seconds = time.monotonic() - began
        done = min(1, schedule.share_done(step, seconds))
        yield CurvePoint(step, seconds, done, None)


def _due(now: CurvePoint, saved: CurvePoint) -> bool:
    unsaved_s, shortest_s, longest_s = now.seconds - saved.seconds, *_SAVE_EVERY_S
    advanced = now.share_done - saved.share_done >= 1 / _REPORTS
    return now.share_done == 1 or unsaved_s > longest_s or (advanced and unsaved_s > shortest_s)


def _restore(checkpoint: Path, state: Mapping[str, Tensor], identity: str) -> list[CurvePoint]:
    saved, notes = load_tensors(checkpoint, _CHECKPOINT), read_notes(checkpoint)
    if notes["identity"] != identity:
        raise InputError(f"{checkpoint} is from a run with other pictures or settings. Repeat them, or delete it.")
    load_into(state, saved, checkpoint)
    return [CurvePoint(**point) for point in json.loads(notes["curve"])]
