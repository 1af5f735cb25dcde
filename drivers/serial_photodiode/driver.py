"""The computer's side of the microcontroller photodiode."""

import itertools
import secrets
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from ..arrays import Pixels
from ..bands import checked_labels
from ..errors import DeviceError, DeviceNotFoundError, DeviceTimeoutError, SettingsError
from ..events import suppressed
from ..interfaces import Detector, DetectorLimits, Readings, Timing
from ..polling import armed, poll
from ..timing import check_exposure, unwrapped
from .port import Port
from .protocol import (
    ARM,
    BOOTED,
    FRAME_BYTES,
    IDENTIFY,
    OTHER_INPUTS,
    READING,
    SNAP,
    STEPS_IN_A_COUNT,
    STOP,
    VERSION,
    Packet,
    command,
    join_inputs,
)

_RETRY_S = 0.25
_BOOT_LOADER_S = 2.0
# What an ATmega328P at 16 MHz takes for one conversion, and then to send the reading.
_CONVERSION_S, _SENDING_S = 70e-6, 70e-6
# And for each further input.
_NEXT_CONVERSION_S, _NEXT_SENDING_S = 100e-6, 160e-6
_LINE_IN_USE = 0.9


@dataclass
class _Run:
    left: float
    next_number: int = 0
    last_time_us: int = 0


class SerialPhotodiode(Detector):
    """Readings are in the converter's counts. The board numbers its triggers, so a lost reading keeps its place."""

    def __init__(
        self,
        port: str,
        baud: PositiveInt = 1_000_000,
        fastest_hz: PositiveFloat = 4000,
        timeout_s: PositiveFloat = 5.0,
        bands: tuple[str | float, ...] = (),
    ) -> None:
        if len(bands) > 1 + len(OTHER_INPUTS):
            raise SettingsError(f"The sketch reads A0 to A{len(OTHER_INPUTS)}, and `bands` has {len(bands)} names.")
        labels, self._inputs = checked_labels(bands), max(1, len(bands))
        self._timeout_s = timeout_s
        # From a random start, so that no answer to an earlier program is taken for one to this.
        self._tags = itertools.count(secrets.randbelow(2**16))
        self._unread: list[Packet] = []
        self._waiting: list[Packet] = []
        self._run: _Run | None = None
        self._port = Port(port, baud)
        with ExitStack() as on_failure:
            on_failure.callback(self._port.close)
            # Opening restarts most boards, and a Mega's boot loader does not hand over while bytes arrive.
            poll(lambda: any(frame.kind == BOOTED for frame in self._frames(_RETRY_S / 5)), _BOOT_LOADER_S, 0)
            try:
                about = self._request(IDENTIFY, self._inputs)
            except DeviceTimeoutError:
                raise DeviceNotFoundError(
                    f"Nothing on {port} answers as a muxcam photodiode at {baud} baud. Check the port, and upload the "
                    "sketch that this writes: muxcam sketch"
                ) from None
            if about.time_us != VERSION + 256 * (self._inputs - 1):
                raise DeviceError(
                    f"The board on {port} has another version's sketch. Upload the one from: muxcam sketch"
                )
            on_failure.pop_all()
        # A byte takes ten bits on the line.
        period_s = max(1 / fastest_hz, 10 * FRAME_BYTES * self._inputs / baud / _LINE_IN_USE)
        shortest_s = _CONVERSION_S + (self._inputs - 1) * _NEXT_CONVERSION_S
        gap_s = _SENDING_S + (self._inputs - 1) * _NEXT_SENDING_S
        full_scale = about.value / STEPS_IN_A_COUNT
        self.limits = DetectorLimits(
            (1, self._inputs), full_scale, "samples", shortest_s, 1.0, period_s, gap_s, bands=labels
        )
        self.identity = "serial photodiode"

    def arm(self, timing: Timing, count: int | None) -> None:
        check_exposure(self.limits, timing.exposure_s)
        self._run = None
        self._request(ARM, round(1e6 * timing.delay_s), timing.exposure_s)
        self._run = _Run(count or np.inf)

    def read(self, timeout_s: float) -> Readings:
        run, self._run = armed(self._run), None
        batch = poll(lambda: self._place(run, self._frames(min(timeout_s, _RETRY_S))), timeout_s, 0)
        self._run = run
        return batch

    def snap(self, exposure_s: float) -> Pixels:
        check_exposure(self.limits, exposure_s)
        self._run = None
        answer = self._request(SNAP, 0, exposure_s)
        return np.asarray(np.divide([[answer.value, *answer.others]], STEPS_IN_A_COUNT))

    def stop(self) -> None:
        run, self._run = self._run, None
        if run and self._port.is_open:
            self._request(STOP)

    def close(self) -> None:
        with closing(self._port), suppressed(DeviceError):
            self.stop()

    def _request(self, kind: int, delay_us: int = 0, exposure_s: float = 0.0) -> Packet:
        """Repeated until answered: opening the port restarts many boards, and a command can be damaged too."""
        retry_s = _RETRY_S + (exposure_s if kind == SNAP else 0)
        deadline_s = time.monotonic() + self._timeout_s + retry_s
        while time.monotonic() < deadline_s:
            tag = next(self._tags) % 2**16
            self._port.write(command(kind, tag, delay_us, round(1e6 * exposure_s)))
            if answer := poll(lambda tag=tag: self._answer(kind, tag), retry_s, 0):  # type: ignore[misc]
                return answer
            # A slow adapter gets more time with each try.
            retry_s *= 1.3
        raise DeviceTimeoutError(f"The board on {self._port.name} does not answer. Unplug it and plug it in again.")

    def _answer(self, kind: int, tag: int) -> Packet | None:
        """Everything before it belongs to an earlier run."""
        frames = self._frames(_RETRY_S / 5)
        for place, frame in enumerate(frames):
            if (frame.kind, frame.number) == (kind, tag):
                self._unread = frames[place + 1 :]
                return frame
        return None

    def _frames(self, timeout_s: float) -> list[Packet]:
        frames, self._unread = self._unread, []
        return frames or join_inputs(self._port.frames(timeout_s), self._waiting, self._inputs - 1)

    def _place(self, run: _Run, frames: list[Packet]) -> Readings:
        """Each reading at its trigger's place, with a stand-in for every number that was skipped."""
        if any(frame.kind == BOOTED for frame in frames):
            raise DeviceError(f"The board on {self._port.name} restarted during the run. Check its power supply.")
        if not (readings := [frame for frame in frames if frame.kind == READING]):
            return Readings.none(self.limits.shape)
        table = np.array([(each.number, each.time_us, each.value, *each.others) for each in readings])
        numbers, times_us, steps = table[:, 0], table[:, 1], table[:, 2:]
        places = np.cumsum((np.diff(numbers, prepend=run.next_number - 1) - 1) % 2**16 + 1) - 1
        # The board's clock comes round every 72 minutes.
        times_us = unwrapped(times_us, run.last_time_us)
        values, times_s = np.zeros((places[-1] + 1, self._inputs)), np.full(places[-1] + 1, np.nan)
        values[places], times_s[places] = steps / STEPS_IN_A_COUNT, times_us / 1e6
        count = int(min(len(values), run.left))
        run.left, run.next_number, run.last_time_us = run.left - count, int(numbers[-1]) + 1, int(times_us[-1])
        return Readings(values[:count, None], times_s[:count], np.isnan(times_s[:count]))
