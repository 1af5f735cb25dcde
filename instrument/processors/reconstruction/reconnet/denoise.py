"""ReconNet's second stage, which removes the seams between blocks."""

from collections.abc import Callable
from importlib.util import find_spec

import cv2
import numpy as np

from ....core import FloatArray, InputError

Denoiser = Callable[[FloatArray, float], FloatArray]
"""Takes a picture in about 0..1, and the standard deviation of its noise."""

_NLM_STRENGTH = 0.6
_SMALLEST_BM3D_PX = 16


def denoiser(name: str) -> Denoiser:
    if name == "bm3d" and find_spec("bm3d") is None:
        raise InputError("BM3D is not installed. It is free for non-commercial use only: pip install muxcam[bm3d]")
    known: dict[str, Denoiser] = {"nlm": _non_local_means, "bm3d": _bm3d, "none": lambda picture, _: picture}
    if name not in known:
        raise InputError(f"There is no denoiser '{name}'. Choose from {', '.join(known)}.")
    return known[name]


def _non_local_means(picture: FloatArray, sigma: float) -> FloatArray:
    # OpenCV's quick form takes bytes. Only its change is used, so the picture keeps its finer steps.
    low, step = picture.min(), max(float(np.ptp(picture)), 1e-6) / 255
    levels = np.rint((picture - low) / step).astype(np.uint8)
    cleaned = cv2.fastNlMeansDenoising(levels, None, _NLM_STRENGTH * sigma / step, 7, 21)
    return np.asarray(picture + np.float32(step) * (cleaned.astype(np.float32) - levels))


def _bm3d(picture: FloatArray, sigma: float) -> FloatArray:
    from bm3d import bm3d

    padded = np.pad(picture, [(0, max(0, _SMALLEST_BM3D_PX - side)) for side in picture.shape], "edge")
    return np.asarray(bm3d(padded, max(sigma, 1e-4))[: picture.shape[0], : picture.shape[1]], np.float32)
