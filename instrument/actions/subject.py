"""Finds the moving subject in a training clip."""

import cv2
import numpy as np
from scipy import ndimage

from ..arrays import FloatArray

SURVEY_CELLS = 96
"""Cells along the longer side of a picture that is enough to find a subject."""


def find_subject(pictures: FloatArray, blur: float = 1.0) -> FloatArray:
    """(T, 4): x, y, w, h in cells of what moves in each picture of (T, H, W), or NaN where nothing does.

    `blur`, in cells, averages away the speckle of projected readings before it is squared.
    """
    changes = np.nan_to_num(np.gradient(pictures, axis=0))
    energy = ndimage.gaussian_filter(ndimage.gaussian_filter(changes, (0, blur, blur)) ** 2, (1.5, blur, blur))
    # Most of a picture is still, so its median is the level of the noise.
    energy = np.maximum(energy - 4 * np.median(energy, (1, 2), keepdims=True), 0)
    peaks = energy.max((1, 2))
    boxes = np.full((len(pictures), 4), np.nan)
    for number in np.flatnonzero(peaks > 0.03 * np.quantile(peaks, 0.95)):
        boxes[number] = _main_part(energy[number])
    return boxes


def _main_part(energy: FloatArray) -> tuple[int, int, int, int]:
    """The box about the patches that hold a fair share of the energy: two arms, but not a leaf."""
    _, patches = cv2.connectedComponents((energy > 0.05 * energy.max()).astype(np.uint8))
    masses = np.bincount(patches.ravel(), energy.ravel())
    masses[0] = 0
    x, y, width, height = cv2.boundingRect((masses > 0.2 * masses.max())[patches].astype(np.uint8))
    return x, y, width, height
