"""Gives exactly one reading for each pattern, or says that it could not."""

import itertools
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from .arrays import BoolArray, FloatArray, IntArray, Pixels
from .bands import roles
from .errors import SettingsError, TriggerError
from .events import LOG, Flag, Progress, ignore, trace
from .interfaces import Detector, Modulator, Readings, Timing, VideoModulator
from .playlist import ALL_OFF, ALL_ON, Playlist
from .receiving import Receiver, checked_snap, no_triggers
from .sync import REFERENCES, check_references, into_uploads
from .timing import is_triggered, is_uploaded, on_video_frames
from .video import Follower, VideoCycle

Reduce = Callable[[Pixels], tuple[FloatArray, BoolArray]]
"""Turns detector frames (k, h, w) into channel values (k, channels), and says which of those are saturated."""

_MOST_BAD_PASSES = 5


@dataclass(frozen=True, eq=False)
class Pass:
    """Every exposure of one pass in the order shown, references included."""

    shown: IntArray
    """(k,) the pattern's index, or `ALL_ON` or `ALL_OFF`."""
    values: FloatArray
    """(k, channels)"""
    saturated: BoolArray
    """(k, channels)"""
    times_s: FloatArray
    """(k,) when each exposure began, from the start of playback, by the detector's own stamps if it has any."""
    fault: Flag
    all_on_frame: Pixels
    """The detector's own view of the first exposure, for display."""
    raw: Pixels | None = None
    witnesses: Mapping[int, Pixels] = field(default_factory=dict)
    """The detector's own frames at the places in `shown` that playback was asked to keep."""

    @property
    def patterns(self) -> FloatArray:
        """(patterns, channels): the values without the references."""
        return self.values[self.shown >= 0]

    @property
    def all_on(self) -> FloatArray:
        """(references, channels): the values with all mirrors on."""
        return self.values.compress(self.shown == ALL_ON, 0)

    @property
    def all_off(self) -> FloatArray:
        """(references, channels): the values with all mirrors off."""
        return self.values.compress(self.shown == ALL_OFF, 0)


@dataclass(frozen=True)
class Hooks:
    """Any of these may raise, to abandon playback; the devices are stopped."""

    progress: Progress = ignore
    """The stage is "upload" or "expose". It is called at least every 0.1 s while readings are awaited."""
    starting: Callable[[int], None] = ignore
    """Called with a pass's number when playback starts or restarts there."""


@dataclass(eq=False)
class Playback:
    """Plays a list between reference exposures, splitting it across uploads or looping it as its length allows."""

    modulator: Modulator
    detector: Detector
    playlist: Playlist
    timing: Timing
    reduce: Reduce | None = None
    """Applied as frames arrive, since a pass of whole frames can take gigabytes. The default keeps every pixel."""
    keep_raw: bool = False
    verify: bool = True
    """False leaves out the references, for work that expects darkness or saturation."""
    hooks: Hooks = field(default_factory=Hooks)
    variance: Callable[[FloatArray], FloatArray] | None = None
    """Of channel values. With it the references are judged by their noise, and not by the detector's range."""
    close_start: bool = False
    """More references among the first patterns, for readings with no pair and no other channel to check them."""
    witnesses: frozenset[int] = frozenset()
    """Places in `shown` whose frames each pass keeps."""

    def __post_init__(self) -> None:
        self.playlist.placement.check_fits(self.modulator.limits.shape)
        self._triggered = is_triggered(self.modulator.limits, self.detector.limits)
        if self._triggered:
            self.timing = on_video_frames(self.modulator.limits, self.playlist.bits, self.timing)
        self._uploaded = is_uploaded(self.modulator.limits, self.detector.limits)
        count, capacity = len(self.playlist), self.modulator.limits.depths[self.playlist.bits].capacity
        capacity = min(capacity, self.detector.limits.capacity) if self._uploaded else 2**31
        if not self.verify:
            self.uploads = [list(range(start, min(start + capacity, count))) for start in range(0, count, capacity)]
        elif capacity > REFERENCES:
            self.uploads = into_uploads(count, capacity, self.close_start)
        else:
            raise SettingsError("The modulator has no room for a pattern beside the reference exposures.")
        self.shown = np.concatenate(self.uploads)
        self.signals = roles(bands)[0] if (bands := self.detector.limits.bands) else slice(None)
        """The channels that follow the mirrors, as the references must."""

    def upload_s(self) -> float:
        """Spent once if there is one upload, and otherwise in every pass."""
        return self.modulator.upload_s(self.playlist.select(self.shown.tolist())) if self._uploaded else 0.0

    def exposing_s(self) -> float:
        """The seconds that the exposures of one pass take."""
        if not self._triggered:
            return len(self.shown) * (self.timing.period_s + self._stepping_s)
        if isinstance(self.modulator, VideoModulator):
            return VideoCycle.of(self.modulator.limits, self.playlist.bits, len(self.shown), self.timing).cycle_s
        return len(self.shown) * self.timing.period_s

    @cached_property
    def _stepping_s(self) -> float:
        """What each step takes beside its exposure."""
        return self.modulator.hold_s(self.playlist.select(self.uploads[0])) + self.detector.snap_overhead_s

    def once(self) -> Pass:
        """One pass that is in step, trying up to three times. It may be dark."""
        with closing(self.passes(3, loop=False)) as passes:
            for result in passes:
                if result.fault in (Flag.NONE, Flag.DARK):
                    return result
        raise self._out_of_step()

    def passes(self, count: int | None = None, loop: bool = True) -> Generator[Pass, None, None]:
        """`count` passes, or no end of them. After a faulty pass the devices restart, so that the next is right.

        Close the generator to stop early. The devices are stopped however it ends.
        """
        self._started = time.perf_counter()
        self._clock_s = 0.0
        self._loaded: int | None = None
        self._running = False
        looped = loop and self._triggered and len(self.uploads) == 1 and count != 1
        bad = 0
        try:
            for number in itertools.count() if count is None else range(count):
                if not self._running:
                    self.hooks.starting(number)
                result = self._one_pass(looped)
                if result.fault:
                    LOG.info("Pass %d is %s, so the devices restart.", number, result.fault.describe())
                if result.fault or number + 1 == count:
                    self._stop()
                yield result
                bad = bad + 1 if result.fault & ~Flag.DARK else 0
                if bad == _MOST_BAD_PASSES:
                    raise self._out_of_step()
        finally:
            self._stop()

    def _one_pass(self, looped: bool) -> Pass:
        collected = Collector(self)
        for number, indices in enumerate(self.uploads):
            if self._triggered:
                self._begin(number, looped)
                self._receive(collected, len(indices))
                if not looped or self._receiver.room < len(indices):
                    self._stop()
            else:
                self._step(collected, number)
            collected.check(indices)
        return collected.result()

    def _load(self, upload: int) -> None:
        if self._loaded == upload:
            return
        self._loaded = None
        playlist, progress = self.playlist.select(self.uploads[upload]), partial(self.hooks.progress, "upload")
        trace("%d patterns of %d bits, %s, %s", len(playlist), playlist.bits, playlist.placement, self.timing)
        if self._triggered:
            self.modulator.load(playlist, self.timing, progress)
        else:
            self.modulator.store(playlist, progress)
        if self._triggered and isinstance(self.modulator, VideoModulator):
            self._follower = Follower(self.modulator, self.detector, playlist, self.timing, self._now_s)
        self._loaded = upload

    def _begin(self, upload: int, looped: bool) -> None:
        if self._running:
            return
        self._load(upload)
        if isinstance(self.modulator, VideoModulator):
            self._receiver: Receiver | Follower = self._follower.rewound()
        else:
            self.detector.arm(self.timing, None if looped else len(self.uploads[upload]))
            self.modulator.start(loop=looped)
            self._receiver = Receiver(self.detector, self.timing, self._now_s())
        self._running, self._clock_s = True, self._receiver.clock_s

    def _receive(self, collected: "Collector", count: int) -> None:
        end = collected.count + count
        for batch in self._receiver.take(count, partial(self._report, collected)):
            collected.add_readings(batch)
        if collected.count + count == end and not self._receiver.fault:
            raise no_triggers()
        collected.fault |= self._receiver.fault
        self._clock_s = self._receiver.clock_s + (end - collected.count) * self.timing.period_s
        collected.fill_to(end, self._clock_s)

    def _step(self, collected: "Collector", upload: int) -> None:
        self._load(upload)
        for index in range(len(self.uploads[upload])):
            self.modulator.hold(index)
            time.sleep(self.timing.delay_s)
            now_s = time.perf_counter() - self._started
            collected.add(checked_snap(self.detector, self.timing.exposure_s)[None], np.array([now_s]))
            self._report(collected)

    def _now_s(self) -> float:
        """From the start of playback. A virtual clock moves only with the readings."""
        return max(self._clock_s, (time.perf_counter() - self._started) * (not self.detector.can_wait))

    def _report(self, collected: "Collector") -> None:
        self.hooks.progress("expose", collected.count, len(self.shown))

    def _stop(self) -> None:
        self._running = False
        try:
            self.modulator.stop()
        finally:
            self.detector.stop()

    def _out_of_step(self) -> TriggerError:
        if not self._triggered:
            return TriggerError(
                "The readings do not follow the patterns. The camera may be returning stale frames, or the display "
                "may lag: make show() and snap() wait until they are done."
            )
        if isinstance(self.modulator, VideoModulator):
            return TriggerError(
                "The frame numbers in the light cannot be followed. The display may be dropping many frames or "
                "changing their colours, or the triggers may be too fast for the detector. Run muxcam check."
            )
        return TriggerError(
            f"Readings keep falling out of step with the patterns at {1 / self.timing.period_s:.0f} per second. The "
            "triggers may be too fast for the detector, or the trigger cable loose or noisy."
        )


class Collector:
    """The readings of one pass, reduced as they arrive."""

    def __init__(self, playback: Playback) -> None:
        self._playback = playback
        self._full_scale = playback.detector.limits.full_scale
        self._bands = playback.signals
        self._parts: list[tuple[FloatArray, BoolArray, FloatArray]] = []
        self._raw: list[Pixels] = []
        self._witnesses: dict[int, Pixels] = {}
        self.brightness, self.noise = np.zeros((2, len(playback.shown)))
        self.count = 0
        self.fault = Flag.NONE

    def add(self, frames: Pixels, times_s: FloatArray) -> None:
        if frames.dtype.kind == "f" and not np.isfinite(frames).all():
            self.fault |= Flag.MISSING_READINGS
            frames = np.nan_to_num(frames, posinf=0, neginf=0)
        values, saturated = (self._playback.reduce or self._every_pixel)(frames)
        self._parts.append((values, saturated, times_s))
        if self._playback.keep_raw or not self._raw:
            self._raw.append(frames)
        places = slice(self.count, self.count + len(frames))
        self._witnesses |= {
            n: frames[n - self.count] for n in self._playback.witnesses if places.start <= n < places.stop
        }
        if self._playback.variance is None:
            self.brightness[places] = frames[..., self._bands].mean((1, 2), dtype=np.float32)
        else:
            self.brightness[places] = values[:, self._bands].sum(1)
            self.noise[places] = np.sqrt(self._playback.variance(values)[:, self._bands].sum(1))
        self.count += len(frames)

    def add_readings(self, batch: Readings) -> None:
        assert batch.times_s is not None
        self.add(batch.values, batch.times_s)
        if batch.failed is not None and batch.failed.any():
            self.fault |= Flag.MISSING_READINGS

    def fill_to(self, count: int, time_s: float) -> None:
        """With blanks, for readings that never came."""
        while self.count < count:
            self.fault |= Flag.OUT_OF_STEP
            self.add(np.zeros((1, *self._playback.detector.limits.shape), np.uint16), np.array([time_s]))

    def check(self, shown: list[int]) -> None:
        if self._playback.verify and not self.fault:
            places = slice(self.count - len(shown), self.count)
            noise = None if self._playback.variance is None else self.noise[places]
            self.fault |= check_references(self.brightness[places], shown, self._full_scale, noise)

    def result(self) -> Pass:
        values, saturated, times_s = (np.concatenate(arrays) for arrays in zip(*self._parts, strict=True))
        raw = np.concatenate(self._raw) if self._playback.keep_raw else None
        return Pass(self._playback.shown, values, saturated, times_s, self.fault, self._raw[0][0], raw, self._witnesses)

    def _every_pixel(self, frames: Pixels) -> tuple[FloatArray, BoolArray]:
        values = frames.reshape(len(frames), -1).astype(np.float32)
        return values, values >= self._full_scale
