"""Calibration's only way to the bench: show patterns, and get frames back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from ..drivers import (
    Detector,
    Flag,
    Hooks,
    LightError,
    Modulator,
    Pass,
    Placement,
    Playback,
    Playlist,
    Timing,
    exposure_range_s,
    fastest_timing,
)
from ..drivers.arrays import BoolArray, ByteArray, FloatArray, Pixels, Shape
from ..drivers.playback import Reduce
from ..drivers.playlist import from_bit_planes
from ..drivers.timing import is_triggered, takes_greys

Ask = Callable[[str], object]
"""Called with "dark" or "white", and returns once the light is blocked or the white card is in place."""

NO_MODULATION = (
    "The detector sees no difference between all mirrors on and all off. Check that the lamp is on, the lens cap off, "
    "the detector in the beam of the mirrors that are on, and its amplifier DC-coupled."
)


@dataclass(eq=False)
class Probe:
    modulator: Modulator
    detector: Detector
    hooks: Hooks = field(default_factory=Hooks)
    delay_s: float = 0.0
    """From showing a pattern until the exposure starts."""
    exposures: int = 0
    """Taken so far."""

    @property
    def shape(self) -> Shape:
        return self.modulator.limits.shape

    @property
    def full_scale(self) -> float:
        return self.detector.limits.full_scale

    @property
    def triggered(self) -> bool:
        return is_triggered(self.modulator.limits, self.detector.limits)

    @property
    def shows_greys(self) -> bool:
        """If not, each grey image is shown as its eight bit planes, which are weighted afterwards."""
        return takes_greys(self.modulator.limits, self.detector.limits)

    def range_s(self, bits: int) -> tuple[float, float]:
        return exposure_range_s(
            self.modulator.limits, self.detector.limits, bits if self.shows_greys else 1, self.delay_s
        )

    def timing(self, bits: int, exposure_s: float, delay_s: float | None = None, period_s: float = 0.0) -> Timing:
        """The nearest that the devices can do."""
        delay_s = self.delay_s if delay_s is None else delay_s
        limits, bits = (self.modulator.limits, self.detector.limits), bits if self.shows_greys else 1
        exposure_s = float(np.clip(exposure_s, *exposure_range_s(*limits, bits, delay_s)))
        fastest = fastest_timing(*limits, bits, exposure_s, delay_s)
        return replace(fastest, period_s=max(period_s, fastest.period_s))

    def uniform(self, on: bool, timing: Timing, count: int = 1) -> FloatArray:
        """(count, height, width) with all mirrors on or off. It expects nothing of the light."""
        playlist = self.playlist([np.full((1, 1), 255 * on, np.uint8)] * count, bits=1)
        return self._play(playlist, timing, verify=False).values.reshape(count, *self.detector.limits.shape)

    def measure(self, playlist: Playlist, timing: Timing, compact: bool = False) -> Pass:
        """One pass that is lit and in step. A `compact` one keeps the detector's own number type, and marks nothing."""
        if playlist.bits == 8 and not self.shows_greys:
            return self._by_planes(playlist, timing)
        result = self._play(playlist, timing, verify=True, reduce=_as_read if compact else None)
        if result.fault is Flag.DARK:
            raise LightError(NO_MODULATION)
        return result

    def frames(self, values: FloatArray) -> FloatArray:
        return values.reshape(len(values), *self.detector.limits.shape).astype(np.float32, copy=False)

    def playlist(self, images: Sequence[ByteArray], bits: int = 8) -> Playlist:
        """Of images that broadcast to the modulator's shape."""
        height, width = np.broadcast_shapes((1, 1), *(image.shape for image in images))
        placement = Placement((height, width), repeats=(self.shape[0] // height, self.shape[1] // width))
        return Playlist(len(images), lambda index: np.broadcast_to(images[index], (height, width)), placement, bits)

    def _by_planes(self, playlist: Playlist, timing: Timing) -> Pass:
        """A few images at a time, since whole frames are kept. The references are those of the first and last few."""
        parts: list[tuple[Any, ...]] = []
        for first in range(0, len(playlist), 3):
            some = self.measure(playlist.select(range(first, min(first + 3, len(playlist)))).bit_planes(), timing)
            kept = (some.shown < 0) & (first == 0 or first + 3 >= len(playlist))
            greys, clipped = from_bit_planes(some.patterns), from_bit_planes(some.saturated[some.shown >= 0]) > 0
            parts.append(
                (first + np.arange(len(greys)), greys, clipped, from_bit_planes(some.times_s[some.shown >= 0]))
            )
            parts.append((some.shown[kept], some.values[kept], some.saturated[kept], some.times_s[kept]))
        shown, values, saturated, times_s = map(np.concatenate, zip(*parts, strict=True))
        return Pass(shown, values, saturated, times_s, Flag.NONE, some.all_on_frame)

    def _play(self, playlist: Playlist, timing: Timing, verify: bool, reduce: Reduce | None = None) -> Pass:
        playback = Playback(self.modulator, self.detector, playlist, timing, reduce, verify=verify, hooks=self.hooks)
        result = playback.once()
        self.exposures += len(result.shown)
        return result


def _as_read(frames: Pixels) -> tuple[FloatArray, BoolArray]:
    return cast(FloatArray, frames.reshape(len(frames), -1).copy()), np.zeros((len(frames), 0), bool)
