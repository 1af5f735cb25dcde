"""A meter's socket, its parser and its error queue."""

import select
import socket
import struct
import sys
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from ....drivers.arrays import FloatArray
from ..base import Emulator, require, serving

Handler = Callable[..., str | bytes | float | None]
"""Takes a command's arguments as text, and returns the reply if it is a query."""

RANGES_V = (0.1, 1, 10, 100, 1000)
OVERLOAD = 9.9e37
_PIECE_BYTES = 997
_LINGER = "HH" if sys.platform == "win32" else "ii"


class ScpiError(Exception):
    """With the entry for the error queue."""


class MeterEmulator(Emulator):
    """It knows only the short form of each command. An unknown query gets an error in the queue, and no reply."""

    def __init__(self, driver: str, commands: dict[str, Handler]) -> None:
        self.table = {"driver": driver}
        self.physics = {"photodiode": {"full_scale_v": 15.0, "bits": 24, "timestamps": True}}
        self.errors: deque[str] = deque(maxlen=20)
        self.received: list[str] = []
        self.unanswered = 0
        """Packets that got no reply. TCP acknowledges each 40 ms late, and the sender's next one waits for that."""
        self.answer_late: set[str] = set()
        """The next reply to each of these is held back until another command comes."""
        self.polarity = 1
        """-1 for an amplifier that inverts."""
        self._commands = {
            "*RST": self._reset,
            "*CLS": self._clear,
            "ABOR": self._abort,
            "SYST:ERR?": lambda: self.errors.popleft() if self.errors else '+0,"No error"',
            **commands,
        }
        self._client: socket.socket | None = None
        self._input = self._held = b""
        self._range_v = 10.0
        self._running = False

    @contextmanager
    def connected(self, folder: Path) -> Iterator[None]:
        self._reset()
        with socket.create_server(("127.0.0.1", 0)) as self._listener:
            self.table["resource"] = f"TCPIP::127.0.0.1::{self._listener.getsockname()[1]}::SOCKET"
            try:
                with serving(self._serve):
                    yield
            finally:
                self._hang_up()

    @abstractmethod
    def _reset(self) -> None: ...

    def _clear(self) -> None:
        self.errors.clear()

    def _abort(self) -> None:
        self._running = False
        self.rig.detector.stop()

    def _set_range(self, volts: str) -> None:
        self._range_v = next(top for top in RANGES_V if top >= number(volts, 0, 1000))

    def _displayed(self, volts: FloatArray) -> FloatArray:
        return self.polarity * np.where(volts > 1.2 * self._range_v, OVERLOAD, volts).ravel()

    def _serve(self) -> None:
        # It serves one program at a time, and leaves any other waiting.
        if not select.select([self._client or self._listener], [], [], 0.02)[0]:
            return
        if self._client is None:
            self._client, _ = self._listener.accept()
            self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return
        with suppress(ConnectionError):
            data = self._client.recv(65536)
            if data and self.plugged_in:
                *lines, self._input = (self._input + data).split(b"\n")
                output = b"".join(self._answer(line.decode("ascii")) for line in lines)
                self.unanswered += not output
                for start in range(0, len(output), _PIECE_BYTES):
                    self._client.sendall(output[start : start + _PIECE_BYTES])
                return
        self._hang_up()

    def _hang_up(self) -> None:
        if self._client:
            self._client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack(_LINGER, 1, 0))
            self._client.close()
        self._client, self._input = None, b""

    def _answer(self, line: str) -> bytes:
        self.received.append(line)
        header, _, rest = line.strip().lstrip(":").partition(" ")
        header = header.upper()
        require(not self._running or header not in ("READ?", "FETC?", "*OPC?", "*WAI"), f"{header} can wait for ever")
        late, self._held = self._held, b""
        try:
            if header not in self._commands:
                raise ScpiError('-113,"Undefined header"')
            reply = self._commands[header](*(part.strip().strip('"') for part in rest.split(",") if part))
        except ScpiError as error:
            self.errors.append(error.args[0])
            return late
        if reply is None:
            return late
        text = f"{reply:+.8E}" if isinstance(reply, float) else f"{reply:+d}" if isinstance(reply, int) else reply
        output = (text.encode("ascii") if isinstance(text, str) else text) + b"\n"
        if header in self.answer_late:
            self.answer_late.remove(header)
            self._held, output = output, b""
        return late + output


def number(text: str, low: float, high: float) -> float:
    try:
        value = float(text)
    except ValueError:
        raise ScpiError('-104,"Data type error"') from None
    if not low * (1 - 1e-6) <= value <= high * (1 + 1e-6):
        raise ScpiError('-222,"Data out of range"')
    return value


def word(text: str, *choices: str) -> str:
    if text.upper() not in (choice.upper() for choice in choices):
        raise ScpiError('-224,"Illegal parameter value"')
    return text.upper()
