"""Readings as they come from a detector: checked, timed, and cut to length."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from .arrays import FloatArray, IntArray, Pixels
from .errors import DeviceError, TriggerError
from .events import Flag, ignore, trace
from .interfaces import Detector, Readings, Timing
from .sync import check_times

_PATIENCE_S = 1.0
_POLL_S = 0.1


class Receiver:
    """Of one run, from its first trigger. Its readings always have `times_s` and `failed`."""

    evenly_spaced = True

    def __init__(self, detector: Detector, timing: Timing, start_s: float) -> None:
        self._detector, self._period_s = detector, timing.period_s
        self._spare: Readings | None = None
        self._stamp_lag_s = np.nan
        self.room = detector.limits.capacity
        """The readings that the detector can still give."""
        self.clock_s = start_s
        """When the next trigger is due, on the clock of `start_s`."""
        self.fault = Flag.NONE
        """What the times of the last `take` showed."""

    @property
    def sees_slips(self) -> bool:
        """Whether a lost or added trigger shows with no reference exposure."""
        return bool(np.isfinite(self._stamp_lag_s))

    def take(self, count: int, waiting: Callable[[], object] = ignore) -> Iterator[Readings]:
        """`count` readings, or fewer if the detector falls silent. `waiting` is called at least every 0.1 s."""
        silent_s, times_s = 0.0, list[FloatArray]([np.zeros(0)])
        while count and silent_s < _PATIENCE_S + 3 * self._period_s:
            batch = self._spare or self._read()
            batch, self._spare = part_of(batch, slice(count)), part_of(batch, slice(count, None))
            silent_s = 0.0 if batch else silent_s + _POLL_S
            if batch:
                count, self.room = count - len(batch), self.room - len(batch)
                times_s += [] if batch.times_s is None else [batch.times_s]
                yield self._timed(batch)
            waiting()
        self.fault = check_times(np.concatenate(times_s))

    def _read(self) -> Readings:
        batch = checked_read(self._detector, _POLL_S)
        if batch:
            trace("%d readings, of which the first pixel starts %s", len(batch), batch.values[:4, 0, 0].tolist())
        return batch

    def _timed(self, batch: Readings) -> Readings:
        """By the detector's own stamps where it has them, and by counting periods elsewhere."""
        times_s = np.full(len(batch), np.nan) if batch.times_s is None else batch.times_s
        places = np.arange(len(batch))
        if np.isnan(self._stamp_lag_s):
            self._stamp_lag_s = self.clock_s - times_s[0]
        times_s = times_s + self._stamp_lag_s
        times_s = np.where(np.isfinite(times_s), times_s, self.clock_s + places * self._period_s)
        self.clock_s = float(times_s[-1]) + self._period_s
        return Readings(batch.values, times_s, np.zeros(len(batch), bool) if batch.failed is None else batch.failed)


def checked_read(detector: Detector, timeout_s: float) -> Readings:
    """`detector.read`, refusing what breaks its contract. The arrays are copies, since libraries reuse theirs."""
    batch, name = detector.read(timeout_s), f"{_name(detector)}.read"
    if not isinstance(batch, Readings):
        raise DeviceError(f"{name} returned {type(batch).__name__}, but must return Readings, even if there are none.")
    if not np.size(batch.values):
        return Readings.none(detector.limits.shape)
    values = np.array(batch.values)
    if values.dtype.kind not in "uif" or values.shape[1:] != tuple(detector.limits.shape):
        sides = ", ".join(map(str, detector.limits.shape))
        raise DeviceError(
            f"{name} returned {values.dtype} values of shape {values.shape}, but must return numbers of shape "
            f"(readings, {sides})."
        )
    for key, each in (("times_s", batch.times_s), ("failed", batch.failed)):
        if each is not None and np.shape(each) != (len(values),):
            raise DeviceError(f"{name} returned {len(values)} readings, but {key} of shape {np.shape(each)}.")
    times_s = None if batch.times_s is None else np.array(batch.times_s, float)
    return Readings(values, times_s, None if batch.failed is None else np.array(batch.failed, bool))


def checked_snap(detector: Detector, exposure_s: float) -> Pixels:
    """The same for `detector.snap`."""
    frame = as_frame(detector.snap(exposure_s), detector.limits.shape, f"{_name(detector)}.snap")
    trace("snap of %g s: the first pixel is %s", exposure_s, frame[0, 0])
    return frame


def as_frame(returned: object, shape: tuple[int, ...], name: str) -> Pixels:
    """A copy, of `shape`. Axes of length 1 may be left out, so a photodiode may return a plain number."""
    frame = np.array(returned)
    if frame.dtype.kind not in "uif" or frame.squeeze().shape != tuple(side for side in shape if side > 1):
        raise DeviceError(
            f"{name} returned {frame.dtype} of shape {frame.shape}, but must return numbers of shape {shape}, in rows "
            "and columns."
        )
    return frame.reshape(shape)


def part_of(batch: Readings, part: slice | IntArray) -> Readings:
    times_s, failed = batch.times_s, batch.failed
    return Readings(
        batch.values[part], None if times_s is None else times_s[part], None if failed is None else failed[part]
    )


def joined(batches: Sequence[Readings]) -> Readings:
    """Of a `Receiver`'s."""
    return Readings(*(np.concatenate([getattr(b, key) for b in batches]) for key in ("values", "times_s", "failed")))


def no_triggers() -> TriggerError:
    return TriggerError(
        "No reading arrived while the patterns played. Check the cable from the modulator's trigger output to the "
        "detector's trigger input."
    )


def _name(detector: Detector) -> str:
    return type(getattr(detector, "device", detector)).__name__
