"""Where the network cannot help, its picture fades into the linear estimate. A small model has learnt where that is."""

from collections.abc import Mapping
from functools import partial
from typing import Self

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ....core import FloatArray, Posterior
from ....files.weights import load_into
from ..layers import random_weights
from .conditioning import coverage_of

PREFIX = "blend_"
DESCRIPTORS = 16
MEMBERS, _HIDDEN = 8, 32
_TINY = 1e-12
# Larger pictures are described by evenly spread rows.
_MOST_PIXELS = 2**15


class Blend(nn.Module):
    """From `describe`'s values to the share of the network's change that is kept.

    It is the least of several models' answers, so that it keeps to the linear estimate where they disagree.
    """

    limits: Tensor
    """(2, DESCRIPTORS): the lowest and highest that it has learnt from. Others count as these."""

    def __init__(self, seed: int = 0) -> None:
        super().__init__()
        normal = partial(random_weights, torch.Generator().manual_seed(seed))
        self.first, self.second = (normal(MEMBERS, _HIDDEN, inputs + 1, gain=1) for inputs in (DESCRIPTORS, _HIDDEN))
        self.last = normal(MEMBERS, 1, _HIDDEN + 1, gain=0.1)
        self.register_buffer("limits", torch.zeros(2, DESCRIPTORS))

    @classmethod
    def among(cls, tensors: Mapping[str, Tensor], path: object) -> Self | None:
        """The one that is stored with a network, if any."""
        own = {name.removeprefix(PREFIX): each for name, each in tensors.items() if name.startswith(PREFIX)}
        if not own:
            return None
        load_into((blend := cls()).state_dict(), own, path)
        return blend

    def forward(self, descriptors: Tensor) -> Tensor:
        """(n, DESCRIPTORS) to (n,), from 0 to 1."""
        return self.by_member(descriptors).amin(0)

    def by_member(self, descriptors: Tensor) -> Tensor:
        """(MEMBERS, n). Each may be given descriptors of its own."""
        low, high = self.limits
        values = 6 * (descriptors.clamp(low, high) - low) / (high - low + _TINY) - 3
        for layer in (self.first, self.second):
            values = functional.silu(values @ layer[..., :-1].mT + layer[:, None, :, -1])
        odds = values @ self.last[..., :-1].mT + self.last[..., -1:]
        # It reaches both ends, so that either picture can be given exactly.
        return (1.1 * torch.sigmoid(odds[..., 0]) - 0.05).clamp(0, 1)


def describe(posterior: Posterior, change: FloatArray) -> FloatArray:
    """(DESCRIPTORS,): the readings, the linear estimate and the network's `change` to it, free of units."""
    statistics, sensing = posterior.statistics, posterior.blocks.sensing
    pixels, count = sensing.block[0] * sensing.block[1], len(statistics.features.noise)
    useful = np.average(statistics.gains.sum(1), weights=statistics.contrast)
    linear, change = (each / np.float32(statistics.spread) for each in (posterior.canvas, change))
    rows = slice(None, None, 1 + linear.size // _MOST_PIXELS)
    measured = sensing.measured[rows] if sensing.measured[rows].any() else slice(None)

    def sample(picture: FloatArray) -> FloatArray:
        return np.asarray(picture[rows][measured], float).ravel()

    def slopes(picture: FloatArray) -> FloatArray:
        down, across = (sample(cv2.Sobel(picture, -1, *axis, ksize=1)) for axis in ((0, 1), (1, 0)))
        return down**2 + across**2 + _TINY

    before, after, added = slopes(linear), slopes(linear + change), slopes(change)
    curves, changes = sample(cv2.Laplacian(linear, -1)), sample(change)
    powers = changes**2 + _TINY
    logged = (
        useful,
        useful / count,
        count / pixels,
        statistics.gains.sum(),
        # A coarse sensor's block sums come from the linear estimate, and cannot show how much detail there is.
        statistics.detail if posterior.fitted is posterior.blocks else 1,
        coverage_of(posterior).balance,
        before.mean(),
        np.mean(curves**2) / before.mean(),
        powers.mean() / before.mean(),
        added.mean() / before.mean(),
        np.sqrt(after).mean() / np.sqrt(before).mean(),
        # Kurtoses. The linear estimate is the best there is for a Gaussian texture.
        *(np.mean(each**2) / each.mean() ** 2 for each in (before, after, powers)),
        np.mean(np.sqrt(before)) ** 2 / before.mean(),
    )
    sharpening = -np.mean(curves * changes) / np.sqrt(np.mean(curves**2) * powers.mean() + _TINY**2)
    return np.array([*np.log(np.add(logged, _TINY)), sharpening], np.float32)
