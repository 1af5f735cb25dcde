"""Helpers for tests in every folder."""

import functools
import importlib.util
import os
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pytest
import pywt.data

ROOT = Path(__file__).resolve().parents[1]


def require(condition, reason):
    """Skip with the reason, except in CI, where nothing may be skipped."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def qt_problem():
    try:
        importlib.import_module("PySide6.QtWidgets")
    except ImportError as error:
        return str(error)
    return None


@functools.cache
def prepare_deepinv():
    """deepinv imports torchvision, whose build for CUDA stops at two missing operators beside a torch for the CPU."""
    import torch

    require(spec := importlib.util.find_spec("torchvision"), "needs deepinv")
    try:
        torch.ops.load_library(next(Path(spec.origin).parent.glob("_C*")))
    except OSError:
        for name in ("nms", "qnms"):
            torch.library.define(f"torchvision::{name}", "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor")


def photo(height=99, width=None, name="camera"):
    """A natural picture in 0..1."""
    picture = getattr(pywt.data, name)().astype(np.float32) / 255
    return cv2.resize(picture, (width or height, height), interpolation=cv2.INTER_AREA)


def psnr(estimate, truth):
    return float(-10 * np.log10(np.mean((np.clip(estimate, 0, 1) - truth) ** 2) + 1e-20))


def as_options(values):
    """A command's options, each given once."""
    return [word for pair in values.items() for word in pair]


@dataclass
class Outcome:
    """What the `cli` fixture returns."""

    status: int
    out: str
    err: str

    def succeeded(self):
        assert self.status == 0, self.err
        return self.out

    def refused(self, *words):
        """One message, with all of `words` in it."""
        assert self.status == 1, self.out + self.err
        assert sum(line.startswith("Error:") for line in self.err.splitlines()) == 1, self.err
        for word in words:
            assert word in self.err
