"""The DLPC900's commands and its state rules."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ....drivers import Placement, Playlist
from ....drivers.arrays import ByteArray, Shape
from ..base import require
from .decoder import BadImage, decode

UNKNOWN, WRONG_MODE, BAD_PARAMETER, ABSENT, NO_ROOM, BAD_COMPRESSION, BAD_POSITION = 3, 5, 6, 7, 8, 9, 10
BAD_DARK_TIME, BAD_DELAY, BAD_EXPOSURE, BAD_ENTRY, BAD_IMAGE_INDEX = 12, 13, 14, 15, 17


class Board(NamedTuple):
    shape: Shape
    controllers: int
    shortest_us: tuple[int, ...]
    """For 1 to 8 bits."""


BOARDS = {
    1: Board((1080, 1920), 1, (105, 304, 394, 823, 1215, 1487, 1998, 4046)),
    2: Board((1600, 2560), 2, (105, 304, 380, 733, 1215, 1487, 1998, 4046)),
    3: Board((1600, 2716), 2, (105, 343, 438, 768, 1299, 1488, 2000, 4046)),
    4: Board((1200, 2048), 2, (62, 184, 269, 458, 682, 807, 1083, 2263)),
    # Only its 1-bit and 8-bit times are known.
    5: Board((768, 1024), 1, (94, *[3753] * 7)),
}
_INVERT, _FLIP_LONG, _FLIP_SHORT = 0x1A30, 0x1008, 0x1009
# Healthy boards show these two bits of the hardware status, from the start and after every stop.
_RESERVED_AND_ABORTED = 0x60

Commands = dict[int, tuple[int, tuple[int, ...], Callable[[], object]]]
"""Each command's payload size, the modes that allow it, and its action."""


class Refused(Exception):
    """With the error code."""


class Entry(NamedTuple):
    exposure_us: int
    dark_us: int
    bits: int
    triggers: bool
    image: int
    position: int
    waits: bool


@dataclass
class _Transfer:
    image: int
    size: int
    data: bytearray = field(default_factory=bytearray)


@dataclass(eq=False)
class Controller:
    """It starts as the boards do, playing its stored patterns."""

    dmd_type: int
    firmware: tuple[int, int, int]
    project: Callable[[Playlist, int, int, bool, bool], None]
    halt: Callable[[], None]
    now_s: Callable[[], float]
    mode: int = 1
    running: bool = True
    standby: bool = False
    idle_since_s: float | None = None
    parked: bool = False
    faults: int = 0
    """Bits of the hardware status."""
    switches: dict[int, int] = field(default_factory=lambda: dict.fromkeys((_INVERT, _FLIP_LONG, _FLIP_SHORT), 0))
    leds: int = 0x08
    """The LED enables. Idle mode leaves lit whatever they allow."""
    uploads: int = 0
    """Of images, or of their halves."""

    def __post_init__(self) -> None:
        self.board = BOARDS[self.dmd_type]
        self._error = 0
        self._frozen_band = False
        self._standby_since_s = self._deaf_until_s = -np.inf
        self._order: list[int] = []
        self._entries: dict[int, Entry] = {}
        self._configured: tuple[int, int] | None = None
        self._images: dict[tuple[int, int], ByteArray] = {}
        self._transfers: dict[int, _Transfer] = {}
        self._last_announced: dict[int, int] = {}
        self._uploaded_for: list[tuple[int, ...]] = []

    def execute(self, command: int, payload: bytes, read: bool) -> bytes | None:
        """The reply's data, or None if the command was refused."""
        require(not self.standby or (command, payload, read) == (0x0200, b"\0", False), "traffic in standby")
        require(command >= 0x0100 and command != 0x3001, "a command that alters flash")
        require(not read or self.now_s() >= self._deaf_until_s, "a read this soon can hang the controller")
        if read and command == 0x0100:
            return bytes([self._error])
        try:
            check(not (read and payload), BAD_PARAMETER)
            data = self._read(command) if read else self._write(command, payload)
        except Refused as refusal:
            self._error = refusal.args[0]
            return None
        self._error = 0
        return data

    def _read(self, command: int) -> bytes:
        major, minor, patch = self.firmware
        replies = {
            0x1A0A: bytes([0x01 | 0x10 * (self.board.controllers == 2) | _RESERVED_AND_ABORTED | self.faults]),
            0x1A0B: b"\1",
            0x1A0C: bytes([self.parked | self.running << 1]),
            0x0205: (patch.to_bytes(2, "little") + bytes([minor, major])) * 4,
            0x0206: bytes([self.dmd_type]) + b"emulator".ljust(32, b"\0"),
            0x0201: bytes([self.idle_since_s is not None]),
            0x1A1B: bytes([self.mode]),
        }
        check(command in replies, UNKNOWN)
        return replies[command]

    def _commands(self, command: int, payload: bytes) -> Commands:
        anywhere, patterns = (0, 1, 2, 3), (1, 2, 3)
        return {
            0x0200: (1, anywhere, lambda: self._power(payload[0])),
            0x0201: (1, patterns, lambda: self._idle(payload[0])),
            0x0609: (1, anywhere, lambda: self._park(payload[0])),
            0x1A07: (1, anywhere, lambda: self._light(payload[0])),
            0x1A1B: (1, anywhere, lambda: self._change_mode(payload[0])),
            0x1A24: (1, patterns, lambda: self._run(payload[0])),
            0x1A1D: (5, patterns, lambda: self._trigger_out(payload, 0)),
            0x1A1E: (5, patterns, lambda: self._trigger_out(payload, 20)),
            0x1A34: (12, patterns, lambda: self._define(payload)),
            0x1A31: (6, patterns, lambda: self._configure(_number(payload[:2]), _number(payload[2:]))),
            0x1A32: (6 + 2 * _number(payload[:2]), (1, 3), lambda: self._reorder(payload)),
            0x1A2A: (6, (3,), lambda: self._announce(0, payload)),
            0x1A2C: (6, (3,), lambda: self._announce(1, payload)),
            0x1A2B: (2 + _number(payload[:2]), (3,), lambda: self._receive(0, payload[2:])),
            0x1A2D: (2 + _number(payload[:2]), (3,), lambda: self._receive(1, payload[2:])),
            **dict.fromkeys(self.switches, (1, anywhere, lambda: self._switch(command, payload[0]))),
        }

    def _write(self, command: int, payload: bytes) -> bytes:
        commands = self._commands(command, payload)
        check(command in commands, UNKNOWN)
        size, modes, action = commands[command]
        check(len(payload) == size, BAD_PARAMETER)
        check(self.mode in modes, WRONG_MODE)
        require(not (self.running and command == 0x1A1B), "a change of mode while running can hang the controller")
        check(not self.running or command in (0x0200, 0x1A07, 0x1A24), WRONG_MODE)
        action()
        return b""

    def _power(self, state: int) -> None:
        check(state < 2, BAD_PARAMETER)
        self._frozen_band |= self.standby and self._freezes
        require(state or self.now_s() - self._standby_since_s > 122.9, "a wake before the mirrors have been parked")
        self.standby = state == 1
        if self.standby:
            self._standby_since_s = self.now_s()
        else:
            # Even a board that was awake.
            self._deaf_until_s = self.now_s() + 4.999

    def _light(self, enables: int) -> None:
        check(enables < 16, BAD_PARAMETER)
        self.leds = enables

    def _idle(self, on: int) -> None:
        check(on < 2, BAD_PARAMETER)
        require(on or self.idle_since_s is None or self.now_s() - self.idle_since_s > 2.999, "idle for less than 3 s")
        self.idle_since_s = self.now_s() if on else None

    def _park(self, on: int) -> None:
        check(self.firmware >= (4, 1, 0), UNKNOWN)
        self._frozen_band &= not self.parked
        self.parked, self._configured = bool(on), None

    def _change_mode(self, mode: int) -> None:
        check(mode < 4, BAD_PARAMETER)
        self.mode, self._images, self._frozen_band = mode, {}, self._freezes

    @property
    def _freezes(self) -> bool:
        return (4, 1, 0) <= self.firmware <= (5, 0, 0)

    def _switch(self, command: int, on: int) -> None:
        check(on < 2 and not (command == _FLIP_LONG and self.board.controllers == 2), BAD_PARAMETER)
        self.switches[command] = on

    def _trigger_out(self, payload: bytes, narrowest_us: int) -> None:
        rising, falling = (int.from_bytes(part, "little", signed=True) for part in (payload[1:3], payload[3:]))
        check(min(rising, falling) >= -20 and max(rising, falling) <= 20000, BAD_DELAY)
        check((rising - falling if payload[0] else falling - rising) >= narrowest_us, BAD_DELAY)

    def _define(self, payload: bytes) -> None:
        index, options, source = _number(payload[:2]), payload[5], _number(payload[10:])
        bits = (options >> 1 & 7) + 1
        times_us = _number(payload[2:5]), _number(payload[6:9])
        entry = Entry(*times_us, bits, not payload[9], source % 2048, source >> 11, options >= 128)
        check(index < 400, BAD_ENTRY)
        check(payload[9] < 2, BAD_PARAMETER)
        check(entry.exposure_us >= self.board.shortest_us[bits - 1], BAD_EXPOSURE)
        check(entry.dark_us == 0 or entry.dark_us >= self.board.shortest_us[0], BAD_DARK_TIME)
        check(entry.position + bits <= 24, BAD_POSITION)
        check(entry.image < 18, BAD_IMAGE_INDEX)
        require(self.mode == 2 or not entry.waits, "an entry waits for TRIG_IN_1, to which nothing is wired")
        self._entries[index], self._configured, self._last_announced = entry, None, {}

    def _configure(self, entries: int, shown: int) -> None:
        check(0 < entries <= 400 and all(index in self._entries for index in range(entries)), BAD_ENTRY)
        check(sum(self._entries[index].bits for index in range(entries)) <= 400, NO_ROOM)
        self._configured, self._order = (entries, shown), list(range(entries))

    def _reorder(self, payload: bytes) -> None:
        check(self.firmware >= (5, 0, 0), UNKNOWN)
        order = [_number(payload[start : start + 2]) for start in range(6, len(payload), 2)]
        if self._configured is None or not order or max(order) >= self._configured[0]:
            raise Refused(BAD_ENTRY)
        self._configured, self._order = (self._configured[0], _number(payload[2:6])), order

    def _announce(self, side: int, payload: bytes) -> None:
        image = _number(payload[:2])
        check(side < self.board.controllers, BAD_PARAMETER)
        check(image < 18, BAD_IMAGE_INDEX)
        require(self._configured, "an image before the LUT configuration")
        require(image < self._last_announced.get(side, 18), "images must come in descending order")
        if not self._last_announced:
            self._images, self._uploaded_for = {}, self._layout()
        self._last_announced[side] = image
        self._transfers[side] = _Transfer(image, _number(payload[2:]))

    def _receive(self, side: int, chunk: bytes) -> None:
        transfer = self._transfers.get(side)
        if transfer is None or not 0 < len(chunk) <= transfer.size - len(transfer.data):
            raise Refused(BAD_PARAMETER)
        transfer.data += chunk
        if len(transfer.data) < transfer.size:
            return
        del self._transfers[side]
        try:
            pixels = decode(bytes(transfer.data))
        except BadImage:
            raise Refused(BAD_COMPRESSION) from None
        height, width = self.board.shape
        require(pixels.shape[:2] == (height, width // self.board.controllers), "an image that is not the DMD's size")
        # Stripes are kept one mirror wide, which spares the simulator most of a photodiode's calibration.
        if self.board.controllers == 1 and np.array_equal(pixels[:, 1:], pixels[:, :-1]):
            pixels = pixels[:, :1]
        self._images[transfer.image, side] = np.ascontiguousarray(pixels.transpose(2, 0, 1)[::-1])
        self.uploads += 1

    def _layout(self) -> list[tuple[int, ...]]:
        entries = [self._entries[index] for index in range(self._configured[0] if self._configured else 0)]
        return [(entry.bits, entry.image, entry.position) for entry in entries]

    def _run(self, action: int) -> None:
        check(action < 3, BAD_PARAMETER)
        self.halt()
        self.running = False
        if action == 2:
            self._start()
            self.running = True

    def _start(self) -> None:
        check(self.idle_since_s is None and not self.parked, WRONG_MODE)
        if self._configured is None:
            raise Refused(ABSENT)
        require(not self._frozen_band, "this firmware needs a park and an unpark after a wake or a change of mode")
        self._play([self._entries[index] for index in self._order], self._configured[1])

    def _play(self, entries: list[Entry], shown: int) -> None:
        count, images, switches = len(entries), self._images, dict(self.switches)
        sides = range(self.board.controllers)
        require(all((entry.image, side) in images for entry in entries for side in sides), "an image is missing")
        require(self._layout() == self._uploaded_for, "the LUT's layout has changed since the images were uploaded")
        require(shown in (0, count), "the list would end part of the way through")
        exposure_us, dark_us, bits, triggers = entries[0][:4]
        require(len({entry[:4] for entry in entries}) == 1 and bits in (1, 8), "the simulator cannot play this list")
        height, width = self.board.shape
        tile_width = self.board.controllers * max(image.shape[2] for image in images.values())

        def mirrors(index: int) -> ByteArray:
            byte, bit = divmod(entries[index].position, 8)
            require(bit + bits <= 8, "the simulator cannot play a pattern that spans two bytes")
            plane = np.hstack([images[entries[index].image, side][byte] for side in sides])
            plane = ~plane if switches[_INVERT] else plane
            plane = plane[:: -1 if switches[_FLIP_SHORT] else 1, :: -1 if switches[_FLIP_LONG] else 1]
            return np.broadcast_to(plane if bits == 8 else plane & np.uint8(1 << bit), (height, tile_width))

        playlist = Playlist(count, mirrors, Placement((height, tile_width), repeats=(1, width // tile_width)), bits)
        self.project(playlist, exposure_us, exposure_us + dark_us, shown == 0, triggers)


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little")


def check(allowed: bool, code: int) -> None:
    if not allowed:
        raise Refused(code)
