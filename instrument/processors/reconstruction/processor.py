"""The reconstruction processor: chooses the method, and keeps untrusted readings out of the picture."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...arrays import BoolArray, FloatArray
from ...frame import Frame
from ...sensing import Sensing
from ..base import Processor
from .methods import choose

_BATCH_PIXELS = 2**16


class Reconstruction(Processor[Frame, FloatArray]):
    """Gives float32 (height, width), or (height, width, 3) for colour, in the units of y = phi x.

    Pixels that were not measured are 0. Pixels whose readings cannot be trusted are NaN. `weights` is a file from
    `muxcam train`, `denoiser` is for reconnet, and `strength` scales the smoothing of tv and wavelet.
    """

    def __init__(
        self,
        method: str | None = None,
        *,
        weights: Path | str | None = None,
        denoiser: str | None = None,
        strength: float | None = None,
    ) -> None:
        self.method, self._estimator = choose(method, None if weights is None else Path(weights), denoiser, strength)

    def process(self, frame: Frame) -> FloatArray:
        return next(self.process_all([frame]))

    def process_all(self, frames: Iterable[Frame]) -> Iterator[FloatArray]:
        """The same pictures as `process` gives, in order. Small frames go through together, a few at a time."""
        for batch in _batches(frames):
            canvases = self._canvases([plane for frame in batch for plane in frame.planes()])
            for frame in batch:
                planes = [frame.sensing.crop(next(canvases)) for _ in range(3 if frame.colour else 1)]
                yield np.ascontiguousarray(np.stack(planes, -1) if frame.colour else planes[0], np.float32)

    def _canvases(self, planes: list[Frame]) -> Iterator[FloatArray]:
        masks = [plane.trusted for plane in planes]
        usable = [_patched(plane, trusted) for plane, trusted in zip(planes, masks, strict=True) if trusted.any()]
        size = max(1, _BATCH_PIXELS // _pixels(planes[0].sensing))
        found = (canvas for start in range(0, len(usable), size) for canvas in self._estimator(usable[start:][:size]))
        for plane, trusted in zip(planes, masks, strict=True):
            sensing = plane.sensing
            if not trusted.any():
                yield np.full(sensing.canvas_shape, np.nan, np.float32)
                continue
            canvas = next(found)
            if len(sensing.positions) < sensing.grid[0] * sensing.grid[1]:
                canvas = np.where(sensing.measured, canvas, 0)
            yield canvas if trusted.all() else np.where(_seen_by(sensing, ~trusted), np.nan, canvas)


def reconstruct(
    frame: Frame,
    method: str | None = None,
    *,
    weights: Path | str | None = None,
    denoiser: str | None = None,
    strength: float | None = None,
) -> FloatArray:
    """The picture of one frame; see `Reconstruction`. A flagged frame also gives a warning."""
    if not frame.good:
        message = f"Frame {frame.index} is flagged ({frame.flags.describe()}): the pixels that this affects are NaN."
        warnings.warn(message, stacklevel=2)
    return Reconstruction(method, weights=weights, denoiser=denoiser, strength=strength).process(frame)


def _batches(frames: Iterable[Frame]) -> Iterator[list[Frame]]:
    """Runs of frames with one sensing. A full batch is given at once, without waiting for the next frame."""
    batch: list[Frame] = []
    for frame in frames:
        if batch and frame.sensing is not batch[0].sensing:
            yield batch
            batch = []
        batch.append(frame)
        if (len(batch) + 1) * _pixels(frame.sensing) > _BATCH_PIXELS:
            yield batch
            batch = []
    if batch:
        yield batch


def _pixels(sensing: Sensing) -> int:
    return sensing.canvas_shape[0] * sensing.canvas_shape[1]


def _patched(frame: Frame, trusted: BoolArray) -> Frame:
    """Finite stand-ins for bad readings, so that the rest of the picture can be made."""
    if trusted.all():
        return frame
    readings = np.where(np.isfinite(frame.readings), frame.readings, frame.readings[trusted].mean(0))
    variance = np.where(trusted[:, None], frame.variance, frame.variance[trusted].max())
    return replace(frame, readings=readings, variance=variance)


def _seen_by(sensing: Sensing, channels: BoolArray) -> BoolArray:
    if sensing.footprints is not None and sensing.footprints.per_pixel:
        weights = sensing.footprints.spread(sensing.canvas_shape).T @ channels.astype(np.float32)
        return np.asarray(weights.reshape(sensing.canvas_shape) > 0.05)
    pixels = sensing.block[0] * sensing.block[1]
    return sensing.from_blocks(np.repeat(channels[:, None], pixels, 1).astype(np.float32)) > 0
