"""Training batches for the unrolled network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from ..core import FloatArray, Posterior, completed
from ..processors.reconstruction.unrolled.conditioning import Conditioning, coverage_of
from ..processors.reconstruction.unrolled.corrections import passes_gradients
from ..processors.reconstruction.unrolled.network import UnrolledNetwork
from .cameras import Kind, TrainingCamera, draw_camera
from .crops import crops

_SYNTHETIC_SHARE = 0.14
_SCORED_CROPS = 24


@dataclass(frozen=True)
class Batch:
    """It holds its camera's factorisations, which would otherwise leave the cache before it is used."""

    conditioning: Conditioning
    truths: Tensor
    linear_errors: Tensor
    """The mean squared error of each estimate that the network starts from."""
    importance: Tensor
    """Makes easy cameras and scenes count about as much as hard ones."""

    def squared_errors(self, network: UnrolledNetwork) -> Tensor:
        pictures: Tensor = network(self.conditioning)
        return (pictures - self.truths).square().mean((1, 2))


def batches(
    pictures: Sequence[FloatArray],
    kinds: Sequence[Kind],
    size: int,
    per_camera: int,
    generator: Generator,
    device: torch.device,
) -> Iterator[Batch]:
    """Takes the kinds in turn. A camera is slow to set up, so each makes about `per_camera` batches at once."""
    waiting: list[list[Batch]] = [[] for _ in kinds]
    while True:
        for place in generator.permutation(len(kinds)):
            while not waiting[place]:
                camera = draw_camera(kinds[place], generator)
                count = int(generator.integers(per_camera // 2, 3 * per_camera // 2 + 1)) + 1
                truths = crops(pictures, camera.sensing.shape, count * size, _SYNTHETIC_SHARE, generator)
                waiting[place] = _batches_of(camera, truths, size, generator, device)
            yield waiting[place].pop()


def scored_batches(held_out: Sequence[FloatArray], camera: TrainingCamera, device: torch.device) -> list[Batch]:
    """The same at every call."""
    generator = np.random.default_rng(0)
    truths = crops(held_out, camera.sensing.shape, min(_SCORED_CROPS, 2 * len(held_out)), 0, generator)
    return _batches_of(camera, truths, 8, generator, device)


@torch.no_grad()
def psnr(network: UnrolledNetwork, scored: Sequence[Batch]) -> float:
    return -10 * float((torch.cat([batch.squared_errors(network) for batch in scored]).mean() + 1e-12).log10())


def _batches_of(
    camera: TrainingCamera, truths: FloatArray, size: int, generator: Generator, device: torch.device
) -> list[Batch]:
    # Gradients pass only through solves that have no outliers.
    found = [Posterior(completed(camera.frame(truth, generator))) for truth in truths]
    errors = np.array([np.mean((each.canvas - truth) ** 2) for each, truth in zip(found, truths, strict=True)])
    columns = [
        torch.from_numpy(each).to(device) for each in (truths, errors, 1 / (errors + np.median(errors) / 2 + 1e-5))
    ]
    # A batch must share one model, and a dark scene's noise can call for another.
    by_model: dict[object, list[int]] = {}
    for place, posterior in enumerate(found):
        if passes_gradients(posterior):
            by_model.setdefault(coverage_of(posterior), []).append(place)
    groups = [alike[start : start + size] for alike in by_model.values() for start in range(0, len(alike), size)]
    return [
        Batch(Conditioning.of([found[place] for place in group], device), *(column[group] for column in columns))
        for group in groups
    ]
