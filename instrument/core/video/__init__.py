"""Frames in, and the scene at evenly spaced instants out: from each reading at its own time, across passes.

It extends the assessment's model of a moving scene beyond one pass. docs/video.md gives the method.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from ....drivers.arrays import FloatArray
from ....drivers.errors import InputError
from ....drivers.events import Flag
from ..assessment import assess, assessed, unflagged
from ..frame import LUMA, Frame
from ..matrices import DenseMatrix
from ..sensing import Sensing
from ..spectra import Spectra, usable_bands
from .cuts import CutDetector
from .joint import MOST_EXPOSURES, JointShot
from .separate import SeparateShot, feature_series, is_separable
from .shot import Estimate, Series, Shot, Snapshot

__all__ = ["Estimate", "Instant", "Instants", "check_fps", "count_instants", "resampled", "span_s"]

_USUAL_FPS = 25.0
# Of a picture period, for times that should be equal.
_SLACK = 1e-4
_BATCH = 32
_MOST_COMPONENTS = 8
_MOST_JOINT_ROWS = 1400


@dataclass(frozen=True, eq=False)
class Instant:
    index: int
    times_s: tuple[float, float]
    """The instant itself, and the next."""
    source: Frame
    """The frame that was being taken. Its flags, and the channels that it cannot trust, are the instant's too."""
    estimates: list[Estimate]
    """One for each band. There are none if nothing is known yet."""
    is_cut: bool
    """Whether it is the first of a new shot."""
    spectra: Spectra | None = None
    """If the estimates are of components, and not of the bands themselves."""

    def snapshot(self, move_px: float) -> Snapshot | None:
        """Of the luminance, or the mean of the bands, with NaN where it is unknown. A coarse sensor gives none."""
        source, usable = self.source, self.source.trusted_by_band.any(1)
        if not self.estimates or source.sensing.coarse or not usable.any():
            return None
        parts = [each.snapshot(self.times_s[1] - self.times_s[0], move_px) for each in self.estimates]
        canvas, trusted = parts[0].canvas, np.asarray(source.trusted_by_band[usable].all(0))
        if source.bands:
            bands = np.array([part.canvas for part in parts])
            bands = self.spectra.bands(bands) if self.spectra else bands
            usable &= np.isfinite(bands[:, 0, 0])
            canvas = np.average(bands[usable], 0, np.compress(usable, LUMA) if source.colour else None).astype("f")
        canvas = canvas if trusted.all() else np.where(source.sensing.seen_by(~trusted), np.nan, canvas)
        moving = [part.moving for part in parts if part.moving is not None]
        return Snapshot(canvas, parts[0].detail_px, np.any(moving, 0) if moving else None)

    def frame(self) -> Frame:
        """As if the whole pattern bank had been shown in this instant, with the noise that would say as much."""
        source = self.source
        sensing = self.estimates[0].sensing if self.estimates else source.sensing.bank
        shape = (*source.readings.shape[:-1], sensing.exposures)
        readings: FloatArray = np.zeros(shape)
        variance, flags = readings + np.inf, source.flags or Flag.MISSING_READINGS
        if self.estimates:
            readings, variance = np.stack([each.still() for each in self.estimates], 1)
            if self.spectra:
                readings, variance = self.spectra.bands(readings), self.spectra.bands(variance, 2)
            variance = np.where(source.trusted_by_band[..., None] & ~np.isnan(variance), variance, np.inf)
            readings, variance, flags = readings.reshape(shape), variance.reshape(shape), source.flags
        kept = {name: getattr(source, name) for name in ("bands", "run_start", "coordinates", "findings")}
        return Frame(sensing, readings, variance, np.array(self.times_s), flags, self.index, **kept)


class _Clock:
    """Gives every frame a length, and a place after the one before, as frames that were made apart may lack."""

    def __init__(self) -> None:
        self.origin_s, self.latest_s, self._shift_s = math.nan, (-math.inf, -math.inf), 0.0

    def place(self, start_s: float, end_s: float) -> bool:
        """Returns whether its time had gone back."""
        if went_back := start_s + self._shift_s <= self.latest_s[0]:
            self._shift_s = self.latest_s[1] - start_s
        self.latest_s = start_s + self._shift_s, max(end_s, start_s + (end_s <= start_s) / _USUAL_FPS) + self._shift_s
        self.origin_s = start_s if math.isnan(self.origin_s) else self.origin_s
        return went_back


def span_s(times_s: FloatArray) -> float:
    """From the start of the first of these frames, (frames, 2), to the end of the last."""
    clock = _Clock()
    for start_s, end_s in times_s.tolist():
        clock.place(start_s, end_s)
    return clock.latest_s[1] - clock.origin_s


class Instants:
    """Instant k lies k / `fps` after the first exposure. By default `fps` is that of the schedule, or of the frames.

    With `live`, an instant uses only frames that end within one period of it. Its memory is bounded either way.
    """

    def __init__(
        self, fps: float | None = None, live: bool = False, corrections: bool = True, anyway: bool = False
    ) -> None:
        self.fps, self._live, self._corrections = None if fps is None else check_fps(fps), live, corrections
        self._anyway = anyway
        self._next, self._clock, self._wanted = 0, _Clock(), True
        self._frames = deque[Frame]()
        """From the one that holds the next instant."""
        self._shots: list[Shot] = []
        self._bank: Sensing | None = None
        self._spectra: Spectra | None = None
        self._cuts, self._is_cut = CutDetector(), True
        self._suspect: Frame | None = None

    def add(self, frame: Frame) -> Iterator[Instant]:
        """Those that are now ready. They must all be taken before the next frame is added."""
        frame = self._placed(unflagged(frame) if self._anyway else frame)
        frame = assessed(frame) if self._corrections and not self._anyway else frame.with_gaps_flagged()
        assert self.fps
        start_s, end_s = frame.times_s
        known_s = start_s if frame.offsets_s is None else end_s
        if self._live and self._frames:
            yield from self._until(known_s - 1 / self.fps)
        if self._frames and (self._bank_of(frame) != self._bank or frame.bands != self._frames[-1].bands):
            yield from self._ended(start_s)
            self._spectra = None
        if len(frame.bands or ()) > _MOST_COMPONENTS // 2 and usable_bands(frame).any():
            known, most = self._spectra, _MOST_COMPONENTS
            if (spectra := known.extended(frame, most) if known else Spectra.of(frame, most)) is not known:
                yield from self._ended(start_s)
                self._spectra = spectra
        self._bank = self._bank_of(frame)
        self._frames.append(frame)
        if usable_bands(frame).any() if self._spectra else frame.trusted_by_band.any():
            yield from self._taken(frame)
        if self._live:
            # The next frame will be too late for these.
            yield from self._until(min(end_s, known_s + (end_s - start_s) - 1 / self.fps))
        elif len(self._frames) > (lead := self._shots[0].lead if self._shots else 1) + min(lead, _BATCH):
            yield from self._until(self._frames[-lead].times_s[0])

    def skip(self, frame: Frame) -> None:
        """Takes its readings, but leaves out the instants that it completes, to save time."""
        self._wanted = False
        deque(self.add(frame), 0)
        self._wanted = True

    def flush(self) -> Iterator[Instant]:
        """The rest, up to the end of the last frame."""
        return self._until(self._frames[-1].times_s[1]) if self._frames else iter(())

    def all(self, frames: Iterable[Frame]) -> Iterator[Instant]:
        yield from chain.from_iterable(map(self.add, frames))
        yield from self.flush()

    def _placed(self, frame: Frame) -> Frame:
        if self._clock.place(*frame.times_s):
            self._bank = None
        times_s = np.array(self._clock.latest_s)
        self.fps = self.fps or frame.schedule_fps or 1 / float(np.ptp(times_s))
        return frame if np.allclose(times_s, frame.times_s, 0, 1e-9) else replace(frame, times_s=times_s)

    def _taken(self, frame: Frame) -> Iterator[Instant]:
        """A frame that comes as a surprise is left out. If the next does too, the scene has changed for good."""
        bands, suspect, self._suspect = self._series(frame), self._suspect, None
        if self._shots and self._cuts.is_surprised([a.forecast(b) for a, b in zip(self._shots, bands, strict=True)]):
            if suspect is None:
                self._suspect = frame
                return
            # A frame that was taken in an instant cannot straddle the cut.
            is_whole = suspect.offsets_s is None
            yield from self._ended(suspect.times_s[0] if is_whole else suspect.times_s.mean())
            if is_whole:
                self._add(suspect, self._series(suspect))
        self._add(frame, bands)

    def _add(self, frame: Frame, bands: list[Series]) -> None:
        self._shots = self._shots or [self._new_shot(frame) for _ in bands]
        for shot, series in zip(self._shots, bands, strict=True):
            shot.add(series)

    def _ended(self, time_s: float) -> Iterator[Instant]:
        yield from self._until(time_s)
        self._shots, self._cuts, self._is_cut, self._suspect = [], CutDetector(), True, None

    def _until(self, time_s: float) -> Iterator[Instant]:
        """The instants before this time."""
        if not self._frames:
            return
        assert self.fps
        count = count_instants(time_s - self._clock.origin_s, self.fps)
        self._next = self._next if self._wanted else max(self._next, count)
        while indices := range(self._next, min(count, self._next + _BATCH)):
            times_s = [self._clock.origin_s + index / self.fps for index in indices]
            self._next, by_band = indices.stop, [shot.at(times_s) for shot in self._shots]
            for index, at_s, *estimates in zip(indices, times_s, *by_band, strict=True):
                while len(self._frames) > 1 and self._frames[1].times_s[0] <= at_s + _SLACK / self.fps:
                    self._frames.popleft()
                source = self._frames[0]
                # A schedule leaves no gaps, unless readings were lost.
                is_lost = source.schedule_fps and at_s > source.times_s[1] + 2 * np.ptp(source.times_s) + 1 / self.fps
                estimates = [] if is_lost else estimates
                yield Instant(index, (at_s, at_s + 1 / self.fps), source, estimates, self._is_cut, self._spectra)
                self._is_cut &= not estimates

    @staticmethod
    def _bank_of(frame: Frame) -> Sensing:
        bank = frame.sensing.bank
        return bank if is_separable(bank) or _is_joint(frame) else frame.sensing

    def _new_shot(self, frame: Frame) -> Shot:
        bank, length_s = self._bank_of(frame), float(np.ptp(frame.times_s))
        if _is_joint(frame):
            return JointShot(bank, frame.sensing.exposures, length_s, self._live)
        return SeparateShot(bank, length_s)

    def _series(self, frame: Frame) -> list[Series]:
        found, joint = assess(frame if self._corrections else frame.frozen()), _is_joint(frame)
        readings, variance = (found.steady, frame.variance) if joint else (found.readings, found.variance)
        frame = replace(frame, readings=readings, variance=variance, references=None).with_gaps_flagged()
        planes = (self._spectra.components(frame) if self._spectra else frame).planes()
        if not joint:
            return [feature_series(plane, self._bank_of(frame)) for plane in planes]
        order = np.argsort(times_s := frame.exposure_times_s, kind="stable")
        return [Series(frame.sensing.rows, times_s, each.readings, each.uncertainty()).select(order) for each in planes]


def _is_joint(frame: Frame) -> bool:
    matrix = frame.sensing.bank.matrix
    return (
        isinstance(matrix, DenseMatrix)
        and frame.sensing.exposures <= MOST_EXPOSURES
        and len(matrix) <= _MOST_JOINT_ROWS
    )


def check_fps(fps: float) -> float:
    if not 0 < fps < math.inf:
        raise InputError(f"`fps` is a number of pictures a second above 0, not {fps:g}.")
    return fps


def count_instants(seconds: float, fps: float) -> int:
    """How many lie before this time, from the first."""
    return math.ceil(seconds * fps - _SLACK)


def resampled(frames: Iterable[Frame], fps: float | None = None, live: bool = False) -> Iterator[Frame]:
    """A still frame for every instant, which any processor takes."""
    return (instant.frame() for instant in Instants(fps, live).all(frames))
