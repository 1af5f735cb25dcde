"""Finds the moving subject in a training clip."""

import cv2
import numpy as np
from scipy import ndimage

from ..core import BoolArray, FloatArray

_LARGEST_BODY = 12
"""The area of a whole body's box, in boxes of the part of it that moves."""


def find_subject(pictures: FloatArray, speckled: bool = False) -> FloatArray:
    """(T, 4): x, y, w, h in cells of what moves in each picture of (T, H, W), or NaN where nothing does.

    Projections through random patterns are `speckled`, and need more averaging before they are squared.
    """
    smooth = ndimage.gaussian_filter(pictures, (2, 1.5, 1.5) if speckled else (0, 0.7, 0.7))
    changes = np.nan_to_num(np.gradient(smooth, axis=0))
    # A lamp or an automatic exposure changes all of a picture alike.
    changes -= _median(changes)
    energy = ndimage.gaussian_filter(
        changes**2, (2, 3, 3) if speckled else (1.5, 0.7, 0.7), mode="constant", truncate=2.5
    )
    # Most of a picture is still, so its median is the level of the noise.
    floor = (2.5 if speckled else 5) * _median(energy)
    energy = np.maximum(energy - floor, 0)
    peaks = energy.max((1, 2))
    moving = np.flatnonzero(peaks > np.maximum(0.03 * np.quantile(peaks, 0.95), (not speckled) * floor.ravel()))
    boxes = np.full((len(pictures), 4), np.nan)
    if not len(moving):
        return boxes
    parts = [_main_part(energy[number]) for number in moving]
    contrast = np.nan_to_num(np.abs(smooth - _median(smooth)))
    bodies = np.array([_body(contrast[number], part) for number, part in zip(moving, parts, strict=True)])
    boxes[moving] = [cv2.boundingRect(part.view(np.uint8)) for part in parts]
    # A waving arm belongs to someone. That shows only against a plain ground, so the whole clip must agree.
    growth = bodies[:, 2:].prod(1) / boxes[moving, 2:].prod(1)
    plausible = (growth > 0.3) & (growth < _LARGEST_BODY) & (bodies[:, 2:].prod(1) < 0.5 * pictures[0].size)
    if plausible.mean() > 0.75 and not speckled:
        boxes[moving] = np.where(plausible[:, None], bodies, np.nan)
    return boxes


def _median(volume: FloatArray) -> FloatArray:
    return np.asarray(np.median(volume[:, ::3, ::3], (1, 2), keepdims=True))


def _main_part(energy: FloatArray) -> BoolArray:
    """The patches that hold a fair share of the energy: two arms, but not a leaf."""
    _, patches = cv2.connectedComponents((energy > 0.05 * energy.max()).view(np.uint8))
    masses = np.bincount(patches.ravel(), energy.ravel())
    masses[0] = 0
    return np.asarray((masses > 0.2 * masses.max())[patches])


def _body(contrast: FloatArray, moving: BoolArray) -> tuple[int, int, int, int]:
    """The box about all that stands out from the ground and is joined to the moving part."""
    _, patches = cv2.connectedComponents((contrast > 0.35 * contrast[moving].max()).view(np.uint8))
    joined = np.bincount(patches[moving], minlength=patches.max() + 1) > 0
    joined[0] = False
    x, y, width, height = cv2.boundingRect(joined[patches].view(np.uint8))
    return x, y, width, height
