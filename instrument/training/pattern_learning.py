"""Learns patterns that a DMD can show, for the least error after the unrolled network, which is left as it is."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from ..core import DenseMatrix, Posterior, Sensing, Shape, prior
from ..files.output import Destination
from ..patterns import PatternSet
from ..processors.reconstruction.unrolled.conditioning import Conditioning
from ..processors.reconstruction.unrolled.corrections import SHARP_VARIANCE, Corrector, from_blocks, to_blocks
from ..processors.reconstruction.unrolled.network import UnrolledNetwork
from . import examples
from .cameras import TrainingCamera
from .crops import crops
from .training_set import TrainingSet

_GRID = (2, 2)
_DESCRIBE_EVERY = 25


class PatternObjective:
    """Values lie in -1..1, in steps of 1/255 or, with 1 bit, at ±1. `sigma` is the noise of each reading."""

    def __init__(
        self,
        network: UnrolledNetwork,
        data: TrainingSet,
        start: PatternSet,
        sigma: float,
        batch: int,
        device: torch.device,
    ) -> None:
        self._network = network.to(device).requires_grad_(False)
        self._data, self._sigma, self._batch, self._device = data, sigma, batch, device
        self._block, self._binary = start.block, start.bits == 1
        self._shape = (_GRID[0] * self._block[0], _GRID[1] * self._block[1])
        rows = torch.tensor(start.matrix.dense(), device=device)
        rows = rows / rows.abs().amax(1, keepdim=True).clamp_min(1e-30)
        self.parameters = {"patterns": rows.reshape(1, -1, *self._block).requires_grad_()}
        down, across = (np.fft.fftfreq(2 * side, 1 / (2 * side)) for side in self._shape)
        self._power = torch.fft.rfft2(torch.tensor(prior.covariance(down[:, None], across), device=device)).real

    def losses(self, generator: Generator) -> Iterator[Tensor]:
        while True:
            # What the network is told of the patterns changes slowly, and takes long to work out.
            typical = crops(self._data.training, self._shape, 1, 0, generator)[0]
            told = Conditioning.of([Posterior(self._camera().frame(typical, generator))] * self._batch, self._device)
            for _ in range(_DESCRIBE_EVERY):
                truths = torch.from_numpy(crops(self._data.training, self._shape, self._batch, 0, generator))
                truths, rows = truths.to(self._device), self._shown()
                readings = to_blocks(truths, self._block) @ rows.T
                readings = readings + readings.new_tensor(self._sigma * generator.standard_normal(readings.shape))
                start, corrector = self._linear_steps(rows, readings)
                pictures = self._network(replace(told, start=start, corrector=corrector))
                yield ((pictures - truths).square().mean() + 1e-12).sqrt()

    def scores(self) -> dict[str, float]:
        scored = examples.scored_batches(self._data.held_out, self._camera(), self._device)
        return {"patterns": examples.psnr(self._network, scored)}

    def save(self, path: Destination, notes: Mapping[str, str]) -> None:
        with path.writing() as partial, partial.open("wb") as file:
            np.save(file, self._shown().detach().cpu().numpy())

    def _shown(self) -> Tensor:
        """(m, h * w). Gradients pass the rounding as if it were not there."""
        wanted = self.parameters["patterns"][0].flatten(1)
        # Clipped in place: a value that had run far past the limit could never come back.
        wanted.data.clamp_(-1, 1)
        rounded = torch.where(wanted >= 0, 1.0, -1.0) if self._binary else (255 * wanted).round() / 255
        return rounded.detach() + (wanted - wanted.detach())

    def _camera(self) -> TrainingCamera:
        matrix = DenseMatrix(self._shown().detach().cpu().numpy(), self._block)
        return TrainingCamera(Sensing.ideal(matrix, self._shape), self._sigma, shot_noise=False)

    def _linear_steps(self, rows: Tensor, readings: Tensor) -> tuple[Tensor, Corrector]:
        """The linear estimate and the two corrections, as functions of the patterns that gradients can follow."""
        count, block, exact = len(rows), self._block, rows.double()
        with_pixels = self._covariances(exact, block)
        joint = (to_blocks(with_pixels, block) @ exact.T).reshape(len(with_pixels), -1)
        noise = self._sigma**2 * torch.eye(len(joint), device=self._device)
        centred = (readings - prior.MEAN * exact.sum(1)).reshape(self._batch, -1)
        start = prior.MEAN + torch.tensordot(torch.linalg.solve(joint + noise, centred.T).T, with_pixels, 1)

        own, noise = with_pixels[:count, : block[0], : block[1]].flatten(1), noise[:count, :count]
        smooth = torch.linalg.solve(joint[:count, :count] + noise, own).float()
        sharp = torch.linalg.solve(exact @ exact.T + noise / SHARP_VARIANCE, exact).float()

        def correct(pictures: Tensor) -> tuple[Tensor, Tensor]:
            misfit = readings - to_blocks(pictures, block) @ rows.T
            return from_blocks(misfit @ smooth, _GRID, block), from_blocks(misfit @ sharp, _GRID, block)

        return start.float(), correct

    def _covariances(self, rows: Tensor, block: Shape) -> Tensor:
        """Of every reading of a crop with each of its pixels: (blocks * m, height, width)."""
        height, width = self._shape
        size = (2 * height, 2 * width)
        spread = torch.fft.irfft2(torch.fft.rfft2(rows.view(-1, *block), size) * self._power, size)
        corners = ((row * block[0], col * block[1]) for row, col in np.ndindex(_GRID))
        return torch.cat([spread.roll(corner, (1, 2))[:, :height, :width] for corner in corners])
