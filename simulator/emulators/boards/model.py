"""What the sketch does, in Python."""

from collections import deque

from ....drivers.arrays import Pixels
from .line import FULL_SCALE_V, BoardEmulator

_TOP = 1023 * 16
_COMMAND_BYTES = 14
_MOST_FRAMES_AT_ONCE = 64


def _shifted(crc: int) -> int:
    for _ in range(8):
        crc = (crc << 1 ^ (0x1021 if crc & 0x8000 else 0)) & 0xFFFF
    return crc


_CRC_TABLE = [_shifted(byte << 8) for byte in range(256)]


class SerialEmulator(BoardEmulator):
    version = 1
    most_inputs = 6
    clock_offset_us = 0
    """Added to the board's clock, to bring it near its wrap."""

    def _boot(self) -> None:
        self.rig.detector.stop()
        self._window = b""
        self._outbox = deque([_frame("B", 0, self.version, 0)])
        self._triggers, self._inputs = 0, 1

    def _step(self, received: bytes) -> bytes:
        for byte in received:
            self._window = (self._window + bytes([byte]))[-_COMMAND_BYTES:]
            if len(self._window) == _COMMAND_BYTES and self._window[0] == 0xA5 and not _crc(self._window):
                self._obey(self._window)
        if not self._outbox and self.rig.detector.armed and (batch := self._arrived()):
            assert batch.times_s is not None
            assert batch.failed is not None
            for volts, time_s, failed in zip(batch.values[:, 0], batch.times_s, batch.failed, strict=True):
                if not failed:
                    time_us = round(time_s * 1e6) + self.clock_offset_us
                    self._outbox.append(self._reading("R", self._triggers, time_us, volts))
                self._triggers += 1
        return b"".join(self._outbox.popleft() for _ in range(min(len(self._outbox), _MOST_FRAMES_AT_ONCE)))

    def _obey(self, command: bytes) -> None:
        tag, delay_us, exposure_us = (int.from_bytes(command[a:b], "little") for a, b in ((2, 4), (4, 8), (8, 12)))
        kind = chr(command[1])
        if kind == "I":
            self._inputs = min(max(delay_us, 1), self.most_inputs)
        answer = _frame(kind, tag, self.version + 256 * (self._inputs - 1), _TOP)
        self.rig.detector.stop()
        if kind == "A":
            self._arm(delay_us / 1e6, exposure_us / 1e6)
        if kind == "S":
            answer = self._reading(kind, tag, self.version, self.rig.detector.snap(exposure_us / 1e6)[0])
        # A few old readings are still on their way.
        self._outbox = deque([*list(self._outbox)[:5], answer])
        self._triggers = 0

    def _reading(self, kind: str, number: int, time_us: int, volts: Pixels) -> bytes:
        order = [*range(1, self._inputs), 0]
        return b"".join(_frame(str(pin) if pin else kind, number, time_us, _steps(volts[pin])) for pin in order)


def _steps(volts: float) -> int:
    return round(volts / FULL_SCALE_V * _TOP)


def _frame(kind: str, number: int, time_us: int, value: int) -> bytes:
    fields = 0xA5 | ord(kind) << 8 | number % 2**16 << 16 | time_us % 2**32 << 32 | value << 64
    body = fields.to_bytes(10, "little")
    return body + _crc(body).to_bytes(2, "big")


def _crc(data: bytes) -> int:
    crc = 0
    for byte in data:
        crc = (crc << 8 & 0xFFFF) ^ _CRC_TABLE[crc >> 8 ^ byte]
    return crc
