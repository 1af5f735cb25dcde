"""Optical flow by dense inverse search (Kroeger et al., 2016), and warping along it."""

import threading

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ....core import ByteArray, FloatArray

_SMALLEST_PX = 32
_local = threading.local()


def flow(picture: FloatArray, other: FloatArray, blur_px: float) -> FloatArray:
    """(height, width, 2): across and down from each pixel of `picture` to its place in `other`. White is about 1."""

    def prepared(values: FloatArray) -> ByteArray:
        values = np.pad(values, [(0, max(0, _SMALLEST_PX - side)) for side in values.shape], "edge")
        return np.asarray(cv2.convertScaleAbs(cv2.GaussianBlur(values, (0, 0), blur_px), alpha=200))

    # A search object keeps buffers for one size, and serves one thread.
    if getattr(_local, "shape", None) != picture.shape:
        _local.shape, _local.search = picture.shape, cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        _local.search.setFinestScale(1)
        _local.search.setVariationalRefinementIterations(10)
        _local.search.setVariationalRefinementAlpha(10)
    return np.asarray(_local.search.calc(prepared(picture), prepared(other), None)[: len(picture), : picture.shape[1]])


def warped(picture: Tensor, by: FloatArray) -> Tensor:
    """What `picture` (height, width) shows at the far end of each arrow."""
    height, width = picture.shape
    grid = by * np.array([2 / width, 2 / height], np.float32)
    grid[..., 0] += np.linspace(1 / width - 1, 1 - 1 / width, width, dtype=np.float32)
    grid[..., 1] += np.linspace(1 / height - 1, 1 - 1 / height, height, dtype=np.float32)[:, None]
    places = torch.from_numpy(grid)[None].to(picture.device)
    return functional.grid_sample(picture[None, None], places, "bicubic", "border", False)[0, 0]
