"""Teaches ReconNet."""

from collections.abc import Iterator, Mapping

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from ..arrays import FloatArray
from ..files.output import Destination
from ..processors.reconstruction.reconnet.network import convolve, first_layer, own_matrix
from ..processors.reconstruction.storage import Weights, save_tensors
from .album import Album
from .crops import crops

_SCORED_BLOCKS = 256


class ReconNetLesson:
    """Noise-free blocks through one matrix, as in the paper. `first_layer_only` keeps the convolutions as they are."""

    def __init__(
        self,
        start: Weights,
        album: Album,
        batch: int,
        first_layer_only: bool,
        first_layer_rate: float,
        device: torch.device,
    ) -> None:
        self._start = {name: tensor.to(device) for name, tensor in start.items()}
        self._block, self._pictures, self._batch = own_matrix(start).block, album.training, batch
        # Each parameter is a layer's change, over how fast that layer may change.
        rates = {name: 1.0 for name in start if name != "matrix" and not first_layer_only}
        rates |= {name: 0.05 for name in rates if name.startswith("narrow") or name.endswith("bias")}
        length = float(start["matrix"].flatten(1).norm(dim=1).mean())
        self._rates = rates | {"first": first_layer_rate / length, "first_bias": first_layer_rate}
        self.parameters = {name: torch.zeros_like(self._start[name], requires_grad=True) for name in self._rates}
        count = min(_SCORED_BLOCKS, 16 * len(album.held_out))
        self._scored = crops(album.held_out, self._block, count, 0, np.random.default_rng(0))

    @property
    def weights(self) -> dict[str, Tensor]:
        changed = {name: self._start[name].add(self.parameters[name], alpha=rate) for name, rate in self._rates.items()}
        return self._start | changed

    def losses(self, generator: Generator) -> Iterator[Tensor]:
        while True:
            # The root evens out the pull of batches that happen to be busy.
            yield self._error(crops(self._pictures, self._block, self._batch, 0, generator)).sqrt()

    @torch.no_grad()
    def scores(self) -> dict[str, float]:
        errors = [float(self._error(part)) for part in np.split(self._scored, len(self._scored) // 16)]
        return {"blocks": -10 * float(np.log10(np.mean(errors) + 1e-12))}

    def save(self, path: Destination, notes: Mapping[str, str]) -> None:
        save_tensors(path, "reconnet", self.weights, notes)

    def _error(self, blocks: FloatArray) -> Tensor:
        weights = self.weights
        truth = torch.from_numpy(blocks).to(weights["matrix"].device)
        readings = truth.flatten(1) @ weights["matrix"].flatten(1).T
        return (convolve(weights, first_layer(weights, readings)) - truth).square().mean() + 1e-12
