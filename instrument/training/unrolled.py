"""Teaches the unrolled network."""

from collections.abc import Iterator, Mapping

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from ..files.output import Destination
from ..patterns import PatternSet
from ..processors.reconstruction.storage import Weights, save_tensors
from . import examples, tasks
from .album import Album

_MOST_BATCHES_PER_TASK = 80
_HARM_WEIGHT = 0.5
_INVISIBLE_ERROR = 1e-5


class UnrolledLesson:
    """Over every kind of camera, or over `patterns` alone. `expected_steps` need only be rough."""

    def __init__(
        self,
        start: Weights,
        album: Album,
        patterns: PatternSet | None,
        batch: int,
        expected_steps: int,
        device: torch.device,
    ) -> None:
        self.parameters = {name: tensor.to(device, copy=True).requires_grad_() for name, tensor in start.items()}
        self._pictures, self._kinds, self._batch = album.training, tasks.kinds(patterns), batch
        self._per_task = min(_MOST_BATCHES_PER_TASK, expected_steps // (4 * len(self._kinds)), 256 // batch)
        self._scored = {
            name: examples.scored_batches(album.held_out, tasks.draw_task(kind, np.random.default_rng(0)))
            for name, kind in tasks.scored_kinds(patterns).items()
        }

    def losses(self, generator: Generator) -> Iterator[Tensor]:
        for batch in examples.batches(self._pictures, self._kinds, self._batch, self._per_task, generator):
            errors = examples.squared_errors(self.parameters, batch)
            linear, importance = errors.new_tensor([(each.linear_error, each.importance) for each in batch]).T
            # Without this, a smooth scene may lose many decibels, since its errors are small either way.
            harm = ((errors + _INVISIBLE_ERROR) / (linear + _INVISIBLE_ERROR)).log().relu()
            yield (importance * errors + _HARM_WEIGHT * harm).mean()

    def scores(self) -> dict[str, float]:
        return {name: examples.psnr(self.parameters, scored) for name, scored in self._scored.items()}

    def save(self, path: Destination, notes: Mapping[str, str]) -> None:
        save_tensors(path, "unrolled", self.parameters, notes)
