"""A DLPC900 with its video input. It needs Xvfb, Mesa's OpenGL and gcc."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

import numpy as np

from ....drivers import Placement, Playlist
from ....drivers.arrays import ByteArray
from ..base import require, serving
from .controller import BAD_PARAMETER, UNKNOWN, WRONG_MODE, Commands, Controller, Entry, check
from .display import Display
from .usb import Dlpc900Emulator

_RECEIVER, _SOURCE, _FORMAT, _PIXEL_MODE, _SWAP, _GAMMA = 0x1A01, 0x1A00, 0x1A02, 0x1A03, 0x1A37, 0x1A3B
# The slowest that has been reported.
_LOCKING_S = 3.6
_BLACK_BEFORE_A_WAIT_US = 105
_ENDLESS, _RECENT = 2**20, 4
_IDLE_S = 0.04


class VideoController(Controller):
    stream: Callable[[list[Entry]], None]
    cable = 1
    """The receiver that has a cable: 1 for HDMI, 2 for DisplayPort, or 0."""
    frame_us = 1e6 / 60

    def __post_init__(self) -> None:
        super().__post_init__()
        # As another program might leave them.
        self.video = {_RECEIVER: 0, _SOURCE: 0, _FORMAT: 1, _PIXEL_MODE: 1, _GAMMA: int(self.firmware >= (6, 0, 0))}
        self.swaps = [0, 0]
        self._pixel_mode, self._switched_s = 1, -np.inf

    @property
    def locked(self) -> bool:
        return self.cable == self.video[_RECEIVER] != 0 and self.now_s() - self._switched_s >= _LOCKING_S

    def _read(self, command: int) -> bytes:
        reply = super()._read(command)
        return bytes([reply[0] | 0x18 * self.locked]) if command == 0x1A0C else reply

    def _commands(self, command: int, payload: bytes) -> Commands:
        def remember() -> None:
            check(command != _GAMMA or self.firmware >= (6, 0, 0), UNKNOWN)
            self.video[command] = payload[0]

        return super()._commands(command, payload) | {
            **dict.fromkeys((_SOURCE, _FORMAT, _PIXEL_MODE), (1, (0,), remember)),
            _GAMMA: (2, (0,), remember),
            _RECEIVER: (1, (0,), lambda: self._power_receiver(payload[0])),
            _SWAP: (1, (0,), lambda: self.swaps.__setitem__(payload[0] & 1, payload[0] >> 1)),
        }

    def _power_receiver(self, state: int) -> None:
        check(state < 3, BAD_PARAMETER)
        if not self.video[_RECEIVER] and self.now_s() - self._switched_s > 0.499:
            self._pixel_mode = self.video[_PIXEL_MODE]
        self.video[_RECEIVER], self._switched_s = state, self.now_s()

    def _change_mode(self, mode: int) -> None:
        check(mode != 2 or (self.mode == 0 and self.locked), WRONG_MODE)
        super()._change_mode(mode)
        if mode == 2:
            self._deaf_until_s = self.now_s() + 1.999

    def _play(self, entries: list[Entry], shown: int) -> None:
        if self.mode != 2:
            super()._play(entries, shown)
            return
        dual = self.board.controllers == 2 and self.cable == 2
        require(self._pixel_mode == 2 * dual, "the wrong pixel mode gives a picture of half the width")
        require([self.video[key] for key in (_SOURCE, _FORMAT, _GAMMA)] == [0x08, 0, 0], "the planes would be changed")
        require(self.swaps == [4, 4] and not any(self.switches.values()), "the simulator knows only BAC, unturned")
        require(entries[0].waits and not shown, "a table starts with a frame, and repeats for ever")
        times_us = [entry.exposure_us + entry.dark_us for entry in entries]
        frames_us = np.add.reduceat(times_us, np.flatnonzero([entry.waits for entry in entries]))
        require(frames_us.min() > 0.5 * self.frame_us, "a table that leaves most of the frame empty can freeze")
        # The black before a wait may be added to the time.
        overrun = frames_us.max() + _BLACK_BEFORE_A_WAIT_US > self.frame_us
        self.faults = self.faults & 0x7F | 0x80 * bool(overrun)
        if self.locked and not overrun:
            self.stream(entries)


class Dlpc900VideoEmulator(Dlpc900Emulator):
    """The mirrors show what the driver's window has drawn on a real X server, and never the caller's arrays."""

    _kind = VideoController
    controller: VideoController

    def __init__(self, dmd_type: int = 1, firmware: tuple[int, int, int] = (6, 0, 0)) -> None:
        super().__init__(dmd_type, firmware)
        # The X server's one screen is its primary, and no frame waits in a queue.
        self.table = {"driver": "dlpc900-video", "screen": 0, "latency_s": 0.03}
        self.physics["dmd"] |= {"binary_capacity": _ENDLESS, "grey_capacity": _ENDLESS}
        self.display = Display()
        self.controller.stream = self._stream
        self._held: Entry | None = None
        # So that no frame of a run goes by unseen.
        self._starting = Lock()

    @contextmanager
    def connected(self, folder: Path) -> Iterator[None]:
        with (
            super().connected(folder),
            self.display.connected(self.controller.board.shape, folder),
            self._before_each_snap(self._look),
            serving(self._idle),
        ):
            yield

    def _idle(self) -> None:
        """With no triggers to keep time with, frames go by at any pace."""
        with self._starting:
            if self.rig.modulator.run is None:
                self.display.swap()
        time.sleep(_IDLE_S)

    def _look(self) -> None:
        if self._held and self.controller.running:
            self.rig.modulator.held = Playlist.of([_cut(self.display.next_frame(), self._held)], self._held.bits)

    def _stream(self, entries: list[Entry]) -> None:
        lit = [entry for entry in entries if entry.triggers]
        self._held = None if lit else entries[0]
        if not lit:
            return
        frames_each, shape = sum(entry.waits for entry in entries), self.controller.board.shape
        period_us = self.controller.frame_us * frames_each / len(lit)
        require(lit == entries[: len(lit)] and len({(e.exposure_us, e.bits) for e in lit}) == 1, "unequal patterns")
        require(
            all(abs(e.exposure_us + e.dark_us - period_us) < 0.005 * period_us for e in lit[:-1]), "uneven triggers"
        )
        require(lit[-1].dark_us >= _BLACK_BEFORE_A_WAIT_US, "the black before a wait may cut the last exposure short")
        received: dict[int, ByteArray] = {}

        def mirrors(index: int) -> ByteArray:
            picture, place = divmod(index, len(lit))
            # A photodiode asks what lingers from before the start, which is the far end of the list.
            if index > _ENDLESS - 1000 or self.rig.modulator.run is not run:
                return np.zeros(shape, np.uint8)
            for number in range(max(received, default=-1) + 1, picture + 1):
                received[number], *_ = (self.display.next_frame() for _ in range(frames_each))
                received.pop(number - _RECENT, None)
            return _cut(received[max(picture, min(received))], lit[place])

        with self._starting:
            endless = Playlist(_ENDLESS, mirrors, Placement(shape), lit[0].bits)
            self._project(endless, lit[0].exposure_us, period_us, loop=False)
        run = self.rig.modulator.run


def _cut(pixels: ByteArray, entry: Entry) -> ByteArray:
    """With the swap BAC, the planes run green, red, blue."""
    byte, bit = divmod(entry.position, 8)
    require(bit + entry.bits <= 8, "the simulator cannot play a pattern that spans two bytes")
    colour = pixels[..., (1, 2, 0)[byte]]
    return colour if entry.bits == 8 else colour & np.uint8(1 << bit)
