"""The objective of ReconNet."""

from collections.abc import Iterator, Mapping

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from ..core import FloatArray
from ..files.output import Destination
from ..files.weights import save_tensors
from ..processors.reconstruction.reconnet.network import ReconNet
from .crops import crops
from .training_set import TrainingSet

_SCORED_BLOCKS = 256


class ReconNetObjective:
    """Noise-free blocks through one matrix, as in the paper. `first_layer_only` keeps the convolutions as they are."""

    def __init__(
        self,
        network: ReconNet,
        data: TrainingSet,
        batch: int,
        first_layer_only: bool,
        first_layer_rate: float,
        device: torch.device,
    ) -> None:
        self._network = network.to(device)
        self._start = start = dict(network.state_dict())
        self._block, self._pictures, self._batch = network.own_matrix.block, data.training, batch
        # Each parameter is a layer's change, over how fast that layer may change.
        rates = {name: 1.0 for name in start if name != "matrix" and not first_layer_only}
        rates |= {name: 0.05 for name in rates if name.startswith("narrow") or name.endswith("bias")}
        length = float(start["matrix"].flatten(1).norm(dim=1).mean())
        self._rates = rates | {"first": first_layer_rate / length, "first_bias": first_layer_rate}
        self.parameters = {name: torch.zeros_like(self._start[name], requires_grad=True) for name in self._rates}
        count = min(_SCORED_BLOCKS, 16 * len(data.held_out))
        self._scored = crops(data.held_out, self._block, count, 0, np.random.default_rng(0))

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
        found: Tensor = torch.func.functional_call(self._network, weights, readings)
        return (found - truth).square().mean() + 1e-12
