"""An ideal camera: exactly y = phi x, with no optics."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..core import FloatArray, Frame, InputError, Sensing
from . import PatternSet


def sense(picture: FloatArray, patterns: PatternSet, noise: float = 0.0, seed: int = 0) -> Frame:
    """The frame of one picture, (height, width) or with bands last. `noise` is each reading's standard deviation."""
    return next(sense_video([picture], patterns, noise=noise, seed=seed))


def sense_video(
    pictures: Iterable[FloatArray], patterns: PatternSet, noise: float = 0.0, seed: int = 0, fps: float = 25.0
) -> Iterator[Frame]:
    """A frame for each picture."""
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
