"""Training batches for the unrolled network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from ..arrays import FloatArray
from ..processors.reconstruction.storage import Weights
from ..processors.reconstruction.unrolled.guide import Evidence, guide
from ..processors.reconstruction.unrolled.network import refine
from .crops import crops
from .tasks import Kind, Task, draw_task

_CHART_SHARE = 0.14
_SCORED_CROPS = 24


@dataclass(frozen=True)
class Example:
    evidence: Evidence
    truth: FloatArray
    linear_error: float
    """The mean squared error of the estimate that the network starts from."""
    importance: float
    """Makes easy cameras and scenes count about as much as hard ones."""


def batches(
    pictures: Sequence[FloatArray], kinds: Sequence[Kind], size: int, per_task: int, generator: Generator
) -> Iterator[list[Example]]:
    """Takes the kinds in turn. A camera is slow to set up, so each makes about `per_task` batches at once."""
    waiting: list[list[list[Example]]] = [[] for _ in kinds]
    while True:
        for place in generator.permutation(len(kinds)):
            if not waiting[place]:
                task, count = (
                    draw_task(kinds[place], generator),
                    generator.integers(per_task // 2, 3 * per_task // 2 + 1),
                )
                truths = crops(pictures, task.sensing.shape, (int(count) + 1) * size, _CHART_SHARE, generator)
                waiting[place] = _in_batches(_examples(task, truths, generator), size)
            yield waiting[place].pop()


def scored_batches(held_out: Sequence[FloatArray], task: Task) -> list[list[Example]]:
    """The same at every call."""
    generator = np.random.default_rng(0)
    truths = crops(held_out, task.sensing.shape, min(_SCORED_CROPS, 2 * len(held_out)), 0, generator)
    return _in_batches(_examples(task, truths, generator), 8)


def squared_errors(weights: Weights, batch: Sequence[Example]) -> Tensor:
    """The network's mean for each example."""
    pictures = refine(weights, guide([example.evidence for example in batch], weights["read"].device))
    truths = torch.from_numpy(np.stack([example.truth for example in batch])).to(pictures.device)
    return (pictures - truths).square().mean((1, 2))


@torch.no_grad()
def psnr(weights: Weights, scored: Sequence[Sequence[Example]]) -> float:
    return -10 * float((torch.cat([squared_errors(weights, batch) for batch in scored]).mean() + 1e-12).log10())


def _examples(task: Task, truths: FloatArray, generator: Generator) -> list[Example]:
    found = [Evidence.of(task.frame(truth, generator)) for truth in truths]
    errors = np.array([np.mean((each.start.picture - truth) ** 2) for each, truth in zip(found, truths, strict=True)])
    importance = 1 / (errors + 0.5 * np.median(errors) + 1e-5)
    return [Example(*parts) for parts in zip(found, truths, errors.tolist(), importance.tolist(), strict=True)]


def _in_batches(examples: list[Example], size: int) -> list[list[Example]]:
    """A batch must share one model, and a dark scene's noise can call for another."""
    by_model: dict[object, list[Example]] = {}
    for example in examples:
        by_model.setdefault(example.evidence.model, []).append(example)
    return [alike[start : start + size] for alike in by_model.values() for start in range(0, len(alike), size)]
