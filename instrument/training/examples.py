"""Training batches for the unrolled network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from ..core import FloatArray, Posterior
from ..processors.reconstruction.unrolled.conditioning import Conditioning, coverage_of
from ..processors.reconstruction.unrolled.network import UnrolledNetwork
from .cameras import Camera, Kind, draw_camera
from .crops import crops

_SYNTHETIC_SHARE = 0.14
_SCORED_CROPS = 24


@dataclass(frozen=True)
class Example:
    posterior: Posterior
    truth: FloatArray
    linear_error: float
    """The mean squared error of the estimate that the network starts from."""
    importance: float
    """Makes easy cameras and scenes count about as much as hard ones."""


def batches(
    pictures: Sequence[FloatArray], kinds: Sequence[Kind], size: int, per_camera: int, generator: Generator
) -> Iterator[list[Example]]:
    """Takes the kinds in turn. A camera is slow to set up, so each makes about `per_camera` batches at once."""
    waiting: list[list[list[Example]]] = [[] for _ in kinds]
    while True:
        for place in generator.permutation(len(kinds)):
            if not waiting[place]:
                camera, count = (
                    draw_camera(kinds[place], generator),
                    generator.integers(per_camera // 2, 3 * per_camera // 2 + 1),
                )
                truths = crops(pictures, camera.sensing.shape, (int(count) + 1) * size, _SYNTHETIC_SHARE, generator)
                waiting[place] = _in_batches(_examples(camera, truths, generator), size)
            yield waiting[place].pop()


def scored_batches(held_out: Sequence[FloatArray], camera: Camera) -> list[list[Example]]:
    """The same at every call."""
    generator = np.random.default_rng(0)
    truths = crops(held_out, camera.sensing.shape, min(_SCORED_CROPS, 2 * len(held_out)), 0, generator)
    return _in_batches(_examples(camera, truths, generator), 8)


def squared_errors(network: UnrolledNetwork, batch: Sequence[Example]) -> Tensor:
    """The network's mean for each example."""
    pictures: Tensor = network(Conditioning.of([example.posterior for example in batch], network.device))
    truths = torch.from_numpy(np.stack([example.truth for example in batch])).to(pictures.device)
    return (pictures - truths).square().mean((1, 2))


@torch.no_grad()
def psnr(network: UnrolledNetwork, scored: Sequence[Sequence[Example]]) -> float:
    return -10 * float((torch.cat([squared_errors(network, batch) for batch in scored]).mean() + 1e-12).log10())


def _examples(camera: Camera, truths: FloatArray, generator: Generator) -> list[Example]:
    found = [Posterior(camera.frame(truth, generator)) for truth in truths]
    errors = np.array([np.mean((each.canvas - truth) ** 2) for each, truth in zip(found, truths, strict=True)])
    importance = 1 / (errors + 0.5 * np.median(errors) + 1e-5)
    return [Example(*parts) for parts in zip(found, truths, errors.tolist(), importance.tolist(), strict=True)]


def _in_batches(examples: list[Example], size: int) -> list[list[Example]]:
    """A batch must share one model, and a dark scene's noise can call for another."""
    by_model: dict[object, list[Example]] = {}
    for example in examples:
        by_model.setdefault(coverage_of(example.posterior), []).append(example)
    return [alike[start : start + size] for alike in by_model.values() for start in range(0, len(alike), size)]
