"""The objective of the unrolled network."""

from collections.abc import Iterator, Mapping

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from ..files.output import Destination
from ..files.weights import save_tensors
from ..patterns import PatternSet
from ..processors.reconstruction.unrolled.network import UnrolledNetwork
from . import cameras, examples
from .training_set import TrainingSet

_MOST_BATCHES_PER_CAMERA = 80
_HARM_WEIGHT = 0.5
_INVISIBLE_ERROR = 1e-5


class UnrolledObjective:
    """Over every kind of camera, or over `patterns` alone. `expected_steps` need only be rough."""

    def __init__(
        self,
        kind: str,
        network: UnrolledNetwork,
        data: TrainingSet,
        patterns: PatternSet | None,
        batch: int,
        expected_steps: int,
        device: torch.device,
    ) -> None:
        self._kind, self._network = kind, network.to(device)
        self.parameters: dict[str, Tensor] = dict(network.named_parameters())
        self._pictures, self._kinds, self._batch = data.training, cameras.kinds(patterns), batch
        self._per_camera = min(_MOST_BATCHES_PER_CAMERA, expected_steps // (4 * len(self._kinds)), 256 // batch)
        self._scored = {
            name: examples.scored_batches(data.held_out, cameras.draw_camera(kind, np.random.default_rng(0)), device)
            for name, kind in cameras.scored_kinds(patterns).items()
        }

    def losses(self, generator: Generator) -> Iterator[Tensor]:
        network = self._network
        for batch in examples.batches(
            self._pictures, self._kinds, self._batch, self._per_camera, generator, network.device
        ):
            errors = batch.squared_errors(network)
            # Without this, a smooth scene may lose many decibels, since its errors are small either way.
            harm = ((errors + _INVISIBLE_ERROR) / (batch.linear_errors + _INVISIBLE_ERROR)).log().relu()
            yield (batch.importance * errors + _HARM_WEIGHT * harm).mean()

    def scores(self) -> dict[str, float]:
        return {name: examples.psnr(self._network, scored) for name, scored in self._scored.items()}

    def save(self, path: Destination, notes: Mapping[str, str]) -> None:
        save_tensors(path, self._kind, self.parameters, notes)
