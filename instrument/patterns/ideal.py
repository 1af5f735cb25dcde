"""An ideal camera: exactly y = phi x, with no optics."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import cycle, pairwise

import numpy as np

from ..core import FloatArray, Frame, InputError, Sensing, Shape
from . import PatternSet
from .schedules import Schedule, multiplexed

_SLOW_PARTS, _SLOW_EXPOSURES = 50, 4


def sense(picture: FloatArray, patterns: PatternSet, noise: float = 0.0, seed: int = 0) -> Frame:
    """Measure a picture exactly as y = Φx, block by block.

    The picture is (height, width), with any bands on a last axis. `noise` is the standard deviation of each reading.
    """
    return next(sense_video([picture], patterns, noise=noise, seed=seed))


def sense_video(
    pictures: Iterable[FloatArray], patterns: PatternSet, noise: float = 0.0, seed: int = 0, fps: float = 25.0
) -> Iterator[Frame]:
    """A frame for each picture, as from `sense`. The frames are timed at `fps`."""
    if not 0 <= noise < np.inf:
        raise InputError(f"Noise is a standard deviation, so it cannot be {noise:g}.")
    generator = np.random.default_rng(seed)
    sensing = None
    for index, picture in enumerate(pictures):
        if picture.ndim not in (2, 3) or not np.isfinite(picture).all():
            raise InputError("A picture is an array of finite numbers, (height, width) or (height, width, bands).")
        shape = (picture.shape[0], picture.shape[1])
        if sensing is None:
            sensing = Sensing.ideal(patterns.matrix.stored_if_small(), shape)
        if shape != sensing.shape:
            raise InputError(f"Picture {index} is {shape[0]}x{shape[1]}, but the first is of another size.")
        planes = np.moveaxis(np.atleast_3d(picture).astype(np.float32), -1, 0)
        readings = np.stack([sensing.forward(sensing.pad(plane)) for plane in planes])
        readings = readings if picture.ndim == 3 else readings[0]
        if noise:
            readings += noise * generator.standard_normal(readings.shape, np.float32)
        yield Frame(
            sensing, readings, np.full_like(readings, noise**2), np.array([index, index + 1]) / fps, index=index
        )


def sense_schedule(pictures: Sequence[FloatArray], block: Shape, fps: float, noise: float = 0.003) -> Iterator[Frame]:
    """A grey video as a slow camera reads it: four multiplexed exposures for each picture, each at its own time.

    `noise` is a share of a typical reading.
    """
    schedule, generator = _slow_schedule(block), np.random.default_rng(0)
    bank = Sensing.ideal(schedule.exposures.displayed, (pictures[0].shape[0], pictures[0].shape[1]))
    shares = (np.arange(_SLOW_EXPOSURES, dtype=np.float32) + 0.5) / _SLOW_EXPOSURES
    for index, (pair, shown) in enumerate(zip(pairwise([*pictures, pictures[-1]]), cycle(schedule.parts))):
        sensing = bank.select(schedule.rows(shown))
        before, after = (sensing.forward(bank.pad(picture)) for picture in pair)
        sigma = noise * float(np.abs(pictures[0]).max()) * block[0] * block[1] / 4
        readings = before + shares * (after - before) + sigma * generator.standard_normal(before.shape)
        times_s = np.array([index, index + 1]) / fps
        yield Frame(
            sensing,
            readings,
            np.full(readings.shape, sigma**2),
            times_s,
            index=index,
            offsets_s=shares / fps,
            schedule_fps=fps,
        )


@cache
def _slow_schedule(block: Shape) -> Schedule:
    return multiplexed(block, _SLOW_PARTS, _SLOW_EXPOSURES)
