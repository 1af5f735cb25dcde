"""Learns how much of an unrolled network's change to keep, from how it fares on many scenes and cameras."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from ..core import FloatArray, Posterior, Sensing
from ..files.output import Destination
from ..files.weights import read_notes, save_tensors
from ..patterns import PatternSet
from ..processors.reconstruction.unrolled import Unrolled, made_positive
from ..processors.reconstruction.unrolled.blending import DESCRIPTORS, MEMBERS, PREFIX, Blend, describe
from ..processors.reconstruction.unrolled.network import KINDS
from . import cameras
from .crops import crops
from .training_set import TrainingSet

_SYNTHETIC_SHARE, _BLURRED_SHARE = 0.45, 0.15
_SIDES_PX = (32, 64, 99, 99, 132, 132, 198)
_PER_SHAPE, _SHAPES = 6, 4
_TRIALS_PER_STEP, _BATCH, _MOST_FIRST_TRIALS = 4, 512, 1500
# A decibel that is lost to the linear estimate, beyond the first few hundredths, weighs as much as this many gained.
_HARM_WEIGHT, _HARMLESS_DB = 60.0, 0.03
_INVISIBLE_ERROR = 1e-8


class BlendObjective:
    """Every step adds a few trials to those that it draws its batch from."""

    def __init__(self, weights: Path, data: TrainingSet, patterns: PatternSet | None, steps: int, seed: int) -> None:
        kind = read_notes(weights)["muxcam"]
        self._kind = kind if kind in KINDS else "unrolled"
        self._method, self._blend = Unrolled(self._kind, weights), Blend(seed)
        self._pictures, self._kinds = data.training, cameras.kinds(patterns)
        self.parameters: dict[str, Tensor] = dict(self._blend.named_parameters())
        count, generator = min(_MOST_FIRST_TRIALS, _TRIALS_PER_STEP * steps), np.random.default_rng(seed)
        self._scored, self._first = (
            torch.stack(list(islice(trials(self._method, pictures, self._kinds, generator), count)))
            for pictures in (data.held_out, data.training)
        )
        self._blend.limits.copy_(self._first[:, :DESCRIPTORS].quantile(torch.tensor([0.005, 0.995]), 0))

    def losses(self, generator: Generator) -> Iterator[Tensor]:
        known, more = self._first, trials(self._method, self._pictures, self._kinds, generator)
        while True:
            known = torch.vstack([known, *islice(more, _TRIALS_PER_STEP)])
            # Each member leaves out trials of its own.
            places = generator.integers(len(known), size=(MEMBERS, _BATCH))
            rows = known[places - (places % MEMBERS == np.arange(MEMBERS)[:, None])]
            gains = _gains_db(self._blend.by_member(rows[..., :DESCRIPTORS]), rows)
            yield (_HARM_WEIGHT * (-gains - _HARMLESS_DB).relu() - gains).mean()

    @torch.no_grad()
    def scores(self) -> dict[str, float]:
        gains = _gains_db(self._blend(self._scored[:, :DESCRIPTORS]), self._scored)
        return {"mean gain over linear": float(gains.mean()), "worst hundredth": float(gains.quantile(0.01))}

    def save(self, path: Destination, notes: Mapping[str, str]) -> None:
        blend = {PREFIX + name: each for name, each in self._blend.state_dict().items()}
        save_tensors(path, self._kind, self._method.network.state_dict() | blend, notes)


def _gains_db(shares: Tensor, rows: Tensor) -> Tensor:
    cross, power = rows[..., DESCRIPTORS:].unbind(-1)
    gains: Tensor = -10 * (1 - 2 * shares * cross + shares**2 * power).clamp(1e-3).log10()
    return gains


def trials(
    method: Unrolled, pictures: Sequence[FloatArray], kinds: Sequence[cameras.Kind], generator: Generator
) -> Iterator[Tensor]:
    """Each holds its descriptors, and then ⟨e, d⟩ and ⟨d, d⟩ over ⟨e, e⟩, for the linear error e and the change d."""
    for place in cycle(generator.permutation(len(kinds))):
        camera = cameras.draw_camera(kinds[place], generator)
        for side in generator.choice(_SIDES_PX, _SHAPES):
            height, width = (length * max(1, round(side / length)) for length in camera.sensing.block)
            sized = replace(camera, sensing=Sensing.ideal(camera.sensing.matrix, (height, width)))
            scenes = [
                _softened(each, generator)
                for each in crops(pictures, (height, width), _PER_SHAPE, _SYNTHETIC_SHARE, generator)
            ]
            signs, found = zip(
                *(made_positive(Posterior(sized.frame(each, generator))) for each in scenes), strict=True
            )
            for sign, scene, posterior, change in zip(signs, scenes, found, method.changes(found), strict=True):
                error = sign * scene - posterior.canvas
                moments = np.array([np.mean(error * change), np.mean(change**2)]) / (
                    np.mean(error**2) + _INVISIBLE_ERROR
                )
                yield torch.tensor([*describe(posterior, change), *moments], dtype=torch.float32)


def _softened(scene: FloatArray, generator: Generator) -> FloatArray:
    """Scenes with no edges are where the network does harm, so more of them are needed than it learns from."""
    if generator.random() > _BLURRED_SHARE:
        return scene
    return np.asarray(cv2.GaussianBlur(scene, (0, 0), float(np.exp(generator.uniform(0, 2.5)))))
