"""What a DLPC900 needs in any display mode: finding out its DMD, a known state, and rest."""

from abc import abstractmethod
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Literal

from ..arrays import Shape
from ..errors import DeviceError
from ..events import suppressed
from ..interfaces import Modulator
from .commands import Command, lut_configuration, trigger_out
from .link import STANDBY_S, Link

Leds = tuple[Literal["red", "green", "blue"], ...]

VIDEO, VIDEO_PATTERN, ON_THE_FLY = 0, 2, 3
_STOP, _START = 0, 2
_INITIALISED, _SECONDARY_READY = 0x01, 0x10
# Bit 6, "sequencer aborted", is no fault: every stop sets it.
_FAULTS = {
    0x02: "its firmware does not match the DMD",
    0x04: "the DMD failed to reset",
    0x80: "the sequencer met an error",
}
_LEDS = {"red": 1, "green": 2, "blue": 4}
_LEDS_BY_SEQUENCER = 0x08
_IDLE_S = 3.0


@dataclass(frozen=True)
class Dmd:
    name: str
    shape: Shape
    controllers: int
    binary_us: int = 105
    """The shortest 1-bit exposure, and the shortest dark time other than none."""
    grey_us: int = 4046


_DMDS = {
    1: Dmd("DLP6500", (1080, 1920), 1),
    2: Dmd("DLP9000", (1600, 2560), 2),
    3: Dmd("DLP670S", (1600, 2716), 2),
    4: Dmd("DLP500YX", (1200, 2048), 2, 62, 2263),
    5: Dmd("DLP5500", (768, 1024), 1, 94, 3753),
}


class Board(Modulator):
    """TRIG_OUT_2 pulses at the start of each pattern, and TRIG_OUT_1 is high while one is shown."""

    _remedy = "Check its flex cable, and switch it off and on again."

    def __init__(self, link: Link, leds: Leds, wake: bool) -> None:
        self._link, self._leds = link, sum(_LEDS[colour] for colour in set(leds))
        with ExitStack() as on_failure:
            on_failure.callback(self._release)
            link.wake(wake)
            self._dmd = self._identify()
            patch_low, patch_high, minor, major = link.read(Command.VERSIONS)[:4]
            self._firmware = major, minor, patch_low | patch_high << 8
            # From whatever state the board was left in.
            if (mode := link.read(Command.DISPLAY_MODE)[0]) != VIDEO:
                self._halt()
                link.write(Command.IDLE, 0)
            self._enter_mode(mode)
            self._restore_settings()
            on_failure.pop_all()
        self.identity = f"DLPC900 with {self._dmd.name}"

    @abstractmethod
    def _enter_mode(self, present: int) -> None:
        """From the `present` display mode, with the sequencer stopped. It leaves it stopped."""

    def stop(self) -> None:
        if self._link.is_open:
            self._halt()

    def standby(self) -> float:
        with ExitStack() as stack:
            stack.callback(self._release)
            self._go_dark()
            self._link.standby()
        return STANDBY_S

    def close(self) -> None:
        """Idle mode keeps the mirrors flipping, since a static image shortens their life."""
        with ExitStack() as stack, suppressed(DeviceError):
            stack.callback(self._release)
            self._go_dark()
            self._link.write(Command.IDLE, 1)
            # It must stay on for this long, however soon the next program starts.
            self._link.wait(_IDLE_S)

    def _release(self) -> None:
        self._link.close()

    def _go_dark(self) -> None:
        self._halt()
        if self._leds:
            # Idle mode can leave them lit.
            self._link.write(Command.LED_ENABLES, 0)

    def _halt(self) -> None:
        self._link.write(Command.RUN_CONTROL, _STOP)

    def _configure(self, entries: int, loop: bool) -> None:
        self._halt()
        self._link.write(Command.LUT_CONFIGURATION, lut_configuration(entries, loop))

    def _run(self) -> None:
        self._link.write(Command.RUN_CONTROL, _START)
        self._check_status(self._link.read(Command.HARDWARE_STATUS)[0])

    def _change_mode(self, mode: int, name: str) -> None:
        self._link.write(Command.DISPLAY_MODE, mode)
        self._confirm_mode(mode, name)

    def _confirm_mode(self, mode: int, name: str) -> None:
        if not self._link.wait_for(Command.DISPLAY_MODE, mode.__eq__, 1.0):
            raise DeviceError(f"The DLPC900 does not change to {name} mode. Check the flex cable to the DMD.")

    def _identify(self) -> Dmd:
        code, status = self._link.read(Command.DMD_TYPE)[0], self._link.read(Command.HARDWARE_STATUS)[0]
        if code not in _DMDS:
            known = ", ".join(dmd.name for dmd in _DMDS.values())
            raise DeviceError(
                f"The DLPC900 reports DMD type {code}, which is none of these: {known}. Check its firmware."
            )
        dmd = _DMDS[code]
        if not status & _INITIALISED or bool(status & _SECONDARY_READY) != (dmd.controllers == 2):
            raise DeviceError(
                f"The DLPC900 has firmware for a {dmd.name}, but has not started as one (status {status:#04x}). "
                "Check that this is the DMD's own firmware, and switch the board off and on again."
            )
        # A sequencer fault that an earlier program left behind ends with the next start.
        self._check_status(status & 0x0F)
        return dmd

    def _restore_settings(self) -> None:
        link = self._link
        if (4, 1, 0) <= self._firmware <= (5, 0, 0):
            # This firmware can leave a band of mirrors frozen after a wake or a change of mode.
            link.write(Command.PARK, 1)
        if self._firmware >= (4, 1, 0):
            link.write(Command.PARK, 0)
        link.write(Command.INVERT, 0)
        link.write(Command.FLIP_SHORT_AXIS, 0)
        if self._dmd.controllers == 1:
            link.write(Command.FLIP_LONG_AXIS, 0)
        link.write(Command.TRIGGER_OUT_1, trigger_out(0, 0))
        link.write(Command.TRIGGER_OUT_2, trigger_out(0, 20))
        if self._leds:
            link.write(Command.LED_ENABLES, _LEDS_BY_SEQUENCER)

    def _check_status(self, status: int) -> None:
        for bit, fault in _FAULTS.items():
            if status & bit:
                raise DeviceError(f"The DLPC900 reports that {fault}. {self._remedy}")
