"""One network for any patterns, block size, rate and noise. It refines the linear estimate in a few stages."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path

import torch

from ....core import FloatArray, Posterior
from ....files.weights import load_tensors
from ..layers import best_device
from .blending import Blend, describe
from .conditioning import Conditioning, coverage_of
from .network import KINDS, UnrolledNetwork

SHIPPED = {kind: Path(__file__).parents[1] / "weights" / f"{kind}.safetensors" for kind in KINDS}
# About what the network adds to a picture of ordinary contrast that was already right. Chosen on training photographs.
_NETWORK_ERROR = 0.01


def _load(path: Path) -> tuple[UnrolledNetwork, Blend | None]:
    saved = load_tensors(path, *KINDS)
    return UnrolledNetwork.among(saved, path).to(best_device()), Blend.among(saved, path)


_shipped = cache(lambda kind: _load(SHIPPED[kind]))


class Unrolled:
    """The large kind also looks at the picture mirrored about its other diagonal, and takes the mean of the two."""

    def __init__(self, kind: str, weights: Path | None = None) -> None:
        self.network, blend = _shipped(kind) if weights is None else _load(weights)
        self._blend, self._twice = blend or _shipped("unrolled")[1], kind == "unrolled-large"

    def __call__(self, posteriors: Sequence[Posterior]) -> list[FloatArray]:
        signs, upright = zip(*map(made_positive, posteriors), strict=True)
        canvases = []
        assert self._blend is not None
        for sign, posterior, change in zip(signs, upright, self.changes(upright), strict=True):
            with torch.inference_mode():
                share = float(self._blend(torch.from_numpy(describe(posterior, change)[None])))
            canvases.append(sign * (posterior.canvas + share * change))
        return canvases

    def changes(self, posteriors: Sequence[Posterior]) -> list[FloatArray]:
        """What the network adds to each linear estimate."""
        found: list[FloatArray] = []
        for _, alike in groupby(posteriors, coverage_of):
            batch = list(alike)
            with torch.inference_mode():
                pictures = self.network(given := Conditioning.of(batch, self.network.device))
                if self._twice:
                    pictures = (pictures + _mirrored(self.network(given.seen_through(_mirrored)))) / 2
            found += map(_change, pictures.cpu().numpy(), batch)
        return found


def made_positive(posterior: Posterior) -> tuple[int, Posterior]:
    """The network takes light to be positive, and some amplifiers invert."""
    if posterior.statistics.level >= 0:
        return 1, posterior
    return -1, Posterior(replace(posterior.frame, readings=-posterior.frame.readings))


def _mirrored(pictures: torch.Tensor) -> torch.Tensor:
    return pictures.flip(1, 2).mT.contiguous()


def _change(refined: FloatArray, posterior: Posterior) -> FloatArray:
    change, sensing = refined - posterior.canvas, posterior.blocks.sensing
    if posterior.fitted is posterior.blocks:
        # What the readings fix more finely than the network can stays as the linear estimate has it.
        change -= sensing.from_blocks(posterior.statistics.smallest_change(sensing.forward(change), _NETWORK_ERROR**2))
    return change
