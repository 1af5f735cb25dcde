"""Random, augmented crops of the training pictures."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from ..core import FloatArray, Shape
from .synthetic_targets import synthetic_target


def crops(
    pictures: Sequence[FloatArray], shape: Shape, count: int, synthetic_share: float, generator: Generator
) -> FloatArray:
    """(count, height, width) float32. `synthetic_share` is the share that is drawn, not photographed."""
    batch = np.empty((count, *shape), np.float32)
    areas = np.array([picture.size for picture in pictures], float)
    for crop, choice in zip(batch, generator.choice(len(pictures), count, p=areas / areas.sum()), strict=True):
        drawn = generator.random() < synthetic_share
        source = synthetic_target(generator, max(160, *shape)) if drawn else pictures[choice]
        crop[:] = _cut(source, shape, 1.0 if drawn else _zoom(generator), generator)
        _vary(crop, generator)
    return batch


def _zoom(generator: Generator) -> float:
    """Enlarging stands in for softer optics."""
    return 1.0 if generator.random() < 0.5 else float(np.exp(generator.uniform(-0.35, 0.55)))


def _cut(picture: FloatArray, shape: Shape, zoom: float, generator: Generator) -> FloatArray:
    picture = np.rot90(picture.T if generator.random() < 0.5 else picture, int(generator.integers(4)))
    zoom = max(zoom, shape[0] / picture.shape[0], shape[1] / picture.shape[1])
    height, width = (max(1, round(side / zoom)) for side in shape)
    top, left = generator.integers(picture.shape[0] - height + 1), generator.integers(picture.shape[1] - width + 1)
    piece = np.ascontiguousarray(picture[top : top + height, left : left + width], np.float32)
    return np.asarray(cv2.resize(piece, shape[::-1], interpolation=cv2.INTER_LANCZOS4).clip(0))


def _vary(crop: FloatArray, generator: Generator) -> None:
    # A scene out of focus has no edges, and the network must not invent any.
    if generator.random() < 0.05:
        crop[:] = cv2.GaussianBlur(crop, (0, 0), float(np.exp(generator.uniform(0, 2.1))))
    if generator.random() < 0.3:
        crop **= np.exp(generator.uniform(-0.4, 0.6))
    if generator.random() < 0.15:
        crop[:] = max(1.0, crop.max()) - crop
    # Padding to whole blocks, and the edge of a lit field, are black.
    for view in (crop, crop.T):
        if generator.random() < 0.15:
            dark = generator.integers(1, max(2, len(view) // 3))
            (view if generator.random() < 0.75 else view[::-1])[-dark:] = 0
    if generator.random() < 0.03:
        crop -= generator.uniform(0, 1.5) * crop.mean()
