"""An ideal camera: exactly y = phi x, with no optics."""

from collections.abc import Iterable, Iterator

import numpy as np

from .arrays import FloatArray
from .errors import InputError
from .frame import Frame
from .limits import MAX_FRAME_READINGS, MAX_PICTURE_PIXELS, check_limit
from .patterns import PatternSet
from .sensing import Sensing
from .sensing.matrices import stored_if_small


def sense(picture: FloatArray, patterns: PatternSet, noise: float = 0.0, seed: int = 0) -> Frame:
    """The frame of one picture, (height, width) or (height, width, 3). `noise` is each reading's standard deviation."""
    return next(sense_video([picture], patterns, noise=noise, seed=seed))


def sense_video(
    pictures: Iterable[FloatArray], patterns: PatternSet, noise: float = 0.0, seed: int = 0, fps: float = 25.0
) -> Iterator[Frame]:
    """A frame for each picture. They share one `Sensing`, so processors set up once."""
    if not 0 <= noise < np.inf:
        raise InputError(f"Noise is a standard deviation, so it cannot be {noise:g}.")
    generator = np.random.default_rng(seed)
    sensing = None
    for index, picture in enumerate(pictures):
        if picture.ndim < 2 or picture.shape[2:] not in ((), (3,)) or not np.isfinite(picture).all():
            raise InputError("A picture is an array of finite numbers, (height, width) or (height, width, 3).")
        shape = (picture.shape[0], picture.shape[1])
        if sensing is None:
            check_limit("The number of pixels", shape[0] * shape[1], MAX_PICTURE_PIXELS, "Use a smaller picture.")
            sensing = Sensing.ideal(stored_if_small(patterns.matrix), shape)
            size = sensing.channels * sensing.exposures
            check_limit("The number of readings in a frame", size, MAX_FRAME_READINGS, "Use a lower rate.")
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
