"""Pictures of a moving scene, from the instants that the core makes of its readings."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING

import cv2

from ....core import Estimate, FloatArray, Instant

if TYPE_CHECKING:
    from .sweep import Cell, Sweep

SHIPPED = Path(__file__).parents[1] / "weights" / "video.safetensors"
# The backward sweep starts this many instants beyond those that it is to give.
_CHUNK, _OVERLAP = 48, 8
# As a share of the spacing that the known features could resolve.
_BLUR = 0.5
_ROUNDS = 2


def linear(estimate: Estimate) -> FloatArray:
    """One large block is blurred and corrected in turn, which takes out the edges of its patterns."""
    canvas, sensing = estimate.canvas(), estimate.sensing
    blur_px = _BLUR * (canvas.size / (1 + estimate.known[1, 0])) ** 0.5
    for _ in range(_ROUNDS * (sensing.channels == 1)):
        canvas = cv2.GaussianBlur(canvas, (0, 0), blur_px)
        canvas += estimate.corrections(canvas)[1]
    return canvas


class Sweeps:
    """Runs a recurrent cell over instants that all have estimates. Each band has sweeps of its own."""

    def __init__(self, cell: "Cell") -> None:
        self._cell, self._live = cell, list["Sweep"]()

    def live(self, instant: Instant) -> list[FloatArray]:
        """One step forwards."""
        if instant.is_cut or not self._live:
            self._live = self._fresh(instant, True)
        return [sweep.picture_of(estimate) for sweep, estimate in zip(self._live, instant.estimates, strict=True)]

    def whole(self, shot: Iterator[Instant]) -> Iterator[list[FloatArray]]:
        """Forwards, backwards and forwards again, each sweep guided by the one before."""
        instants = list(islice(shot, _CHUNK + _OVERLAP))
        firsts, lasts = self._fresh(instants[0], False), self._fresh(instants[0], False)
        guides: list[list[FloatArray]] = [[] for _ in firsts]
        while instants:
            count, bands = _CHUNK if len(instants) == _CHUNK + _OVERLAP else len(instants), []
            for band, (first, back, last) in enumerate(
                zip(firsts, self._fresh(instants[0], False), lasts, strict=True)
            ):
                estimates = [instant.estimates[band] for instant in instants]
                guides[band] += map(first.picture_of, estimates[len(guides[band]) :])
                second = back.guided(estimates[::-1], guides[band][::-1])[::-1]
                third = last.guided(estimates[:count], second)
                bands.append([(one + other) / 2 for one, other in zip(second, third, strict=False)])
                del guides[band][:count]
            yield from map(list, zip(*bands, strict=True))
            instants = [*instants[count:], *islice(shot, _CHUNK)]

    def _fresh(self, instant: Instant, live: bool) -> list["Sweep"]:
        from .sweep import Sweep  # It loads torch.

        return [Sweep(self._cell, live) for _ in instant.estimates]


def shots(
    instants: Iterable[Instant], can_sweep: Callable[[Instant], bool]
) -> Iterator[tuple[bool, Iterator[Instant]]]:
    """Runs with no cut in them, and whether they can be swept."""
    cuts = 0

    def key(instant: Instant) -> tuple[int, bool]:
        nonlocal cuts
        return (cuts := cuts + instant.is_cut), can_sweep(instant)

    return ((swept, run) for (_, swept), run in groupby(instants, key))


def has_blocks(instant: Instant) -> bool:
    """A coarse sensor's channels are no blocks, and an instant may have no estimate at all."""
    return bool(instant.estimates) and not instant.source.sensing.coarse
