"""The reconstruction processor: chooses the method, and keeps untrusted readings out of the picture."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module

import numpy as np

from ...arrays import BoolArray, FloatArray
from ...errors import InputError
from ...frame import Frame
from ...sensing import Sensing
from ..base import Processor

METHODS = ("linear",)
"""Each is a module here with `estimate(frame) -> canvas`, for a grey frame of finite readings."""


class Reconstruction(Processor[Frame, FloatArray]):
    """Gives float32 (height, width), or (height, width, 3) for colour, in the units of y = phi x.

    Pixels that were not measured are 0. Pixels whose readings cannot be trusted are NaN.
    """

    def __init__(self, method: str | None = None) -> None:
        self.method = method or "linear"
        if self.method not in METHODS:
            raise InputError(f"There is no reconstruction method '{method}'. Choose from {', '.join(METHODS)}.")
        # Imported on demand, because the networks load torch.
        self._estimate: Callable[[Frame], FloatArray] = import_module(f"{__package__}.{self.method}").estimate

    def process(self, frame: Frame) -> FloatArray:
        planes = [frame.sensing.crop(self._canvas(plane)) for plane in frame.planes()]
        return np.ascontiguousarray(np.stack(planes, -1) if frame.colour else planes[0], np.float32)

    def _canvas(self, frame: Frame) -> FloatArray:
        sensing, trusted = frame.sensing, frame.trusted
        if not trusted.any():
            return np.full(sensing.canvas_shape, np.nan, np.float32)
        canvas = self._estimate(frame if trusted.all() else _patched(frame, trusted))
        if len(sensing.positions) < sensing.grid[0] * sensing.grid[1]:
            canvas = canvas * sensing.measured
        return canvas if trusted.all() else np.where(_seen_by(sensing, ~trusted), np.nan, canvas)


def reconstruct(frame: Frame, method: str | None = None) -> FloatArray:
    """The picture of one frame; see `Reconstruction`. A flagged frame also gives a warning."""
    if not frame.good:
        message = f"Frame {frame.index} is flagged ({frame.flags.describe()}): the pixels that this affects are NaN."
        warnings.warn(message, stacklevel=2)
    return Reconstruction(method).process(frame)


def _patched(frame: Frame, trusted: BoolArray) -> Frame:
    """Finite stand-ins for bad readings, so that the rest of the picture can be made."""
    readings = np.where(np.isfinite(frame.readings), frame.readings, frame.readings[trusted].mean(0))
    variance = np.where(trusted[:, None], frame.variance, frame.variance[trusted].max())
    return replace(frame, readings=readings, variance=variance)


def _seen_by(sensing: Sensing, channels: BoolArray) -> BoolArray:
    if sensing.footprints is not None and sensing.footprints.per_pixel:
        weights = sensing.footprints.spread(sensing.canvas_shape).T @ channels.astype(np.float32)
        return np.asarray(weights.reshape(sensing.canvas_shape) > 0.05)
    pixels = sensing.block[0] * sensing.block[1]
    return sensing.from_blocks(np.repeat(channels[:, None], pixels, 1).astype(np.float32)) > 0
