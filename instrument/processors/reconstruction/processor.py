"""The reconstruction processor: chooses the method, and keeps untrusted channels out of the picture."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import tee
from pathlib import Path
from typing import Any

import numpy as np

from ...core import (
    COMPLEX,
    BoolArray,
    DenseMatrix,
    FloatArray,
    Frame,
    InputError,
    Instant,
    Instants,
    Posterior,
    Processor,
    Sensing,
    assessed,
    corrected,
)
from ...core.spectra import Spectra, usable_bands
from . import video
from .errors import standard_errors
from .methods import DEFAULT_METHOD, METHODS, linear
from .points import restored_spectra
from .stacking import Estimator
from .threads import ONE_BLAS_THREAD, with_one_blas_thread
from .video import Sweeps

_UNROLLED = ("unrolled", "unrolled-large")
# In values. Factorising a larger one gains from all of NumPy's threads.
_LARGE_MATRIX = 2**22
# Chosen on validation clips.
_STILL_SHARE = 0.6
_BATCH_PIXELS = 2**16
# Weaker components hold little, and get the linear estimate.
_MOST_COMPONENTS = 10


class Reconstruction(Processor[Frame, FloatArray]):
    """Makes pictures from frames, by one `method`.

    A picture is float32 (height, width), with any bands on a last axis, in the units of x in y = Φx. Complex readings
    give complex64. Pixels that were not measured are 0. Pixels with too few readings that can be trusted are NaN.

    The `options` are the method's own. With no method named, it is the one that the `weights` are for, or else
    "unrolled". `anyway` gives a picture of a flagged frame too. Without `corrections`, the readings are used as they
    were measured.
    """

    def __init__(
        self, method: str | None = None, *, anyway: bool = False, corrections: bool = True, **options: Any
    ) -> None:
        kind = ""
        if options.get("weights") is not None and (method or "unrolled").lower() == "unrolled":
            from ...files.weights import read_notes

            kind = read_notes(Path(options["weights"]))["muxcam"]
        self.method = (method or (kind if kind in METHODS else DEFAULT_METHOD)).lower()
        self._anyway, self._corrections, self._options = anyway, corrections, options
        self._for_video = kind == "video" and self.method == "unrolled"
        self._estimator = METHODS.bind(self.method, options | ({"weights": None} if self._for_video else {}))()

    def process(self, frame: Frame) -> FloatArray:
        """The picture of one frame, float32 (height, width), with any bands on a last axis."""
        return next(self.process_all([frame]))

    def process_all(self, frames: Iterable[Frame]) -> Iterator[FloatArray]:
        """The same pictures as `process` gives, in order. Small frames go through together, a few at a time."""
        if self._for_video:
            raise InputError("These weights are for video. Give `fps` too.")
        return self._stills(frames)

    def video(self, frames: Iterable[Frame], fps: float | None = None, live: bool = False) -> Iterator[FloatArray]:
        """Picture k is the scene k / `fps` seconds after the first exposure. By default `fps` is the frames' own.

        With `live`, a picture uses no reading that is more than one period later. The frames are taken as needed.
        """
        instants = Instants(fps, live, self._corrections, self._anyway).all(frames)
        return with_one_blas_thread(self._video(instants, live))

    def _video(self, instants: Iterator[Instant], live: bool) -> Iterator[FloatArray]:
        for can_sweep, shot in video.shots(instants, self._can_sweep):
            if live or not can_sweep:
                yield from map(self.process_instant, shot)
            else:
                ahead, behind = tee(shot)
                yield from map(self._swept, behind, self._sweeps.whole(ahead))

    @ONE_BLAS_THREAD
    def process_instant(self, instant: Instant) -> FloatArray:
        if video.has_blocks(instant) and self.method == "linear":
            return _finished(instant, list(map(video.linear, instant.estimates)))
        if self._can_sweep(instant):
            return self._swept(instant, self._sweeps.live(instant))
        return next(self._stills([instant.frame()]))

    def _swept(self, instant: Instant, canvases: list[FloatArray]) -> FloatArray:
        """Small blocks show little of the motion, and there the network for stills draws what holds still better."""
        picture = _finished(instant, canvases)
        if self.method not in _UNROLLED or self._for_video or instant.source.sensing.channels == 1:
            return picture
        return picture + _STILL_SHARE * (next(self._stills([instant.frame()])) - picture)

    def _can_sweep(self, instant: Instant) -> bool:
        """Otherwise the method for stills gets each instant by itself, as does a user's network for stills."""
        if self.method == "tv":
            # Small blocks show too little of the motion for it to follow.
            return video.has_blocks(instant) and instant.source.sensing.channels == 1
        is_ours = self._for_video or not self._options.get("weights")
        return video.has_blocks(instant) and self.method in _UNROLLED and is_ours

    @cached_property
    def _sweeps(self) -> Sweeps:
        # Imported on demand, because they load torch.
        from .video.network import VideoNetwork
        from .video.variation import total_variation

        if self.method == "tv":
            return Sweeps(partial(total_variation, float(self._options.get("strength") or 1)))
        return Sweeps(VideoNetwork.load(self._options.get("weights") or video.SHIPPED))

    def _stills(self, frames: Iterable[Frame]) -> Iterator[FloatArray]:
        for batch in _batches(frames):
            matrix, pictures = batch[0].sensing.matrix, self._batch(batch)
            is_large = isinstance(matrix, DenseMatrix) and matrix.values.size > _LARGE_MATRIX
            takes_turns = self.method in (*_UNROLLED, "reconnet") and not is_large
            yield from with_one_blas_thread(pictures) if takes_turns else pictures

    def _batch(self, batch: list[Frame]) -> Iterator[FloatArray]:
        batch = list(map(self._corrected, batch))
        canvases = self._canvases([frame for frame in batch if not frame.bands], self._estimator)
        for frame in batch:
            yield _picture(frame, self._bands(frame) if frame.bands else [next(canvases)])

    def _bands(self, frame: Frame) -> FloatArray:
        """Through the few spectra that the scene has, which gathers each one's light from all the bands."""
        usable = usable_bands(frame)
        if self.method == "direct" or frame.bands == COMPLEX or usable.sum() < 2:
            return np.array(list(self._canvases(frame.planes(), self._estimator)))
        spectra = Spectra.of(frame)
        planes = spectra.components(frame).planes()
        found = [
            *self._canvases(planes[:_MOST_COMPONENTS], self._estimator),
            *self._canvases(planes[_MOST_COMPONENTS:], linear()),
        ]
        restored_spectra(frame, canvases := spectra.bands(np.array(found)), usable)
        for band in np.flatnonzero(frame.trusted_by_band.any(1) & ~usable):
            canvases[band] = next(self._canvases([frame.plane(int(band))], self._estimator))
        return canvases

    def errors(self, frame: Frame, picture: FloatArray) -> FloatArray:
        """The standard error of each pixel of `picture`, which this made of `frame`. It is NaN where unknown."""
        sensing, canvases = frame.sensing, []
        parts = [picture.real, picture.imag] if frame.bands == COMPLEX else np.moveaxis(np.atleast_3d(picture), -1, 0)
        for plane, found in zip(self._corrected(frame).planes(), parts, strict=True):
            canvas = np.full(sensing.canvas_shape, np.nan, np.float32)
            if plane.trusted.any():
                posterior = Posterior(_patched(plane, plane.trusted))
                found = np.pad(
                    found, [(0, full - side) for full, side in zip(canvas.shape, found.shape, strict=True)], "edge"
                )
                known = np.isfinite(found)
                errors = standard_errors(posterior, np.where(known, found, posterior.canvas), self.method == "direct")
                canvas = np.where(known & sensing.measured, errors, canvas)
            canvases.append(canvas)
        return _picture(frame, canvases)

    def _corrected(self, frame: Frame) -> Frame:
        return corrected(frame if self._corrections else frame.frozen(), self._anyway)

    @staticmethod
    def _canvases(planes: list[Frame], estimator: Estimator) -> Iterator[FloatArray]:
        if not planes:
            return
        sensing, masks = planes[0].sensing, [plane.trusted for plane in planes]
        usable = [_patched(plane, trusted) for plane, trusted in zip(planes, masks, strict=True) if trusted.any()]
        size = max(1, _BATCH_PIXELS // _pixels(sensing))
        groups = ([Posterior(plane) for plane in usable[start:][:size]] for start in range(0, len(usable), size))
        found = (canvas for group in groups for canvas in estimator(group))
        for trusted in masks:
            unknown = np.full(sensing.canvas_shape, np.nan, np.float32)
            yield _masked(sensing, next(found), trusted) if trusted.any() else unknown


class StandardErrors(Processor[Frame, FloatArray]):
    """Of each pixel of the picture that `Reconstruction` gives with the same arguments."""

    def __init__(self, method: str | None = None, **options: Any) -> None:
        self._reconstruction = Reconstruction(method, **options)

    def process(self, frame: Frame) -> FloatArray:
        return self._reconstruction.errors(frame, self._reconstruction.process(frame))


def reconstruct(frame: Frame, method: str | None = None, **options: Any) -> FloatArray:
    """The picture of one frame, float32 (height, width), with any bands on a last axis.

    The method and its options are those of `Reconstruction`. A flagged frame also gives a warning.
    """
    frame = assessed(frame) if options.get("corrections", True) else frame
    if not frame.good and not options.get("anyway"):
        message = f"Frame {frame.index} is flagged ({frame.flags.describe()}): pixels with too few readings are NaN."
        warnings.warn(message, stacklevel=2)
    return Reconstruction(method, **options).process(frame)


def _masked(sensing: Sensing, canvas: FloatArray, trusted: BoolArray) -> FloatArray:
    if len(sensing.positions) < sensing.grid[0] * sensing.grid[1]:
        canvas = np.where(sensing.measured, canvas, 0)
    return canvas if trusted.all() else np.where(sensing.seen_by(~trusted), np.nan, canvas)


def _finished(instant: Instant, canvases: list[FloatArray]) -> FloatArray:
    source = instant.source
    bands = instant.spectra.bands(np.array(canvases)) if instant.spectra else canvases
    return _picture(source, list(map(partial(_masked, source.sensing), bands, source.trusted_by_band)))


def _picture(frame: Frame, canvases: FloatArray | list[FloatArray]) -> FloatArray:
    planes = frame.sensing.reflectance(np.asarray(canvases))
    if frame.bands == COMPLEX:
        return np.asarray(planes[0] + 1j * planes[1], np.complex64)
    return np.ascontiguousarray(np.moveaxis(planes, 0, -1) if frame.bands else planes[0], np.float32)


def _batches(frames: Iterable[Frame]) -> Iterator[list[Frame]]:
    """Runs of frames with one sensing. A full batch is given at once, without waiting for the next frame."""
    batch: list[Frame] = []
    for frame in frames:
        if batch and frame.sensing != batch[0].sensing:
            yield batch
            batch = []
        batch.append(frame)
        if (len(batch) + 1) * _pixels(frame.sensing) > _BATCH_PIXELS or frame.bands:
            yield batch
            batch = []
    if batch:
        yield batch


def _pixels(sensing: Sensing) -> int:
    return sensing.canvas_shape[0] * sensing.canvas_shape[1]


def _patched(frame: Frame, trusted: BoolArray) -> Frame:
    """Stand-ins for the untrusted channels, whose neighbours lean on them. A saturated reading is better than none."""
    if trusted.all():
        return frame
    known = np.isfinite(frame.variance) & trusted[:, None]
    typical = frame.readings.sum(0, where=known) / np.maximum(known.sum(0), 1)
    readings = np.where(np.isfinite(frame.readings), frame.readings, typical)
    noisiest = np.where(known.any(0), frame.variance.max(0, where=known, initial=0), np.inf)
    return replace(frame, readings=readings, variance=np.where(trusted[:, None], frame.variance, noisiest))
