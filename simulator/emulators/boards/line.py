"""A board's USB serial line, as a pty."""

import os
import select
import sys
import time
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..base import Emulator, require_linux, serving

if sys.platform != "win32":
    import termios
    import tty

BAUD = 1_000_000
FULL_SCALE_V = 5.0
_IDLE_S = 0.002
# The line may make up this much of the time that the emulator spent thinking.
_SLACK_S = 0.02


class BoardEmulator(Emulator):
    """A pty has no speed and no reset, so both are acted out."""

    def __init__(self, boot_s: float | None = 0.05, bands: tuple[str, ...] = ()) -> None:
        """Opening the port restarts the board, unless `boot_s` is None.

        As on a Mega, the boot loader hands over to the sketch only once the line has been silent for that long.
        """
        self.table = {"driver": "serial"}
        self.physics = {
            "photodiode": {"response": "samples", "bits": 10, "full_scale_v": FULL_SCALE_V, "timestamps": True}
        }
        if bands:
            self.table["bands"] = self.physics["photodiode"]["bands"] = bands
        self.damage: dict[int, int | None] = {}
        """Bytes to come, counted by `sent`, and the bits to flip in each. None drops the byte."""
        self.sent = 0
        self._boot_s = boot_s
        self._restart_at: float | None = None
        self._host_present = False
        self._line_free_s = 0.0

    @abstractmethod
    def _boot(self) -> None: ...

    @abstractmethod
    def _step(self, received: bytes) -> bytes:
        """Runs the board for a moment, and returns what it sent."""

    @contextmanager
    def connected(self, folder: Path) -> Iterator[None]:
        require_linux("a pty")
        self._master, slave = os.openpty()
        tty.setraw(slave)
        self.table["port"] = os.ttyname(slave)
        os.close(slave)
        os.set_blocking(self._master, False)
        self._boot()
        with ExitStack() as self._cable:
            self._cable.callback(os.close, self._master)
            with serving(self._serve):
                yield

    def restart(self, after_s: float = 0.0) -> None:
        self._restart_at = time.monotonic() + after_s

    def _serve(self) -> None:
        if not self.plugged_in:
            self._cable.close()
        if not self.plugged_in or (received := self._receive()) is None:
            time.sleep(_IDLE_S)
        elif self._restart_at is not None:
            time.sleep(_IDLE_S)
            if received and self._boot_s:
                self.restart(self._boot_s)
            if time.monotonic() >= self._restart_at:
                self._restart_at = None
                self._send(b"\x00\xa5\xff boot loader\r\n")
                self._boot()
        elif output := self._step(received):
            self._send(output)
        else:
            select.select([self._master], [], [], _IDLE_S)

    def _receive(self) -> bytes | None:
        """None while no program has the port open."""
        try:
            received = os.read(self._master, 4096)
        except BlockingIOError:
            received = b""
        except OSError:
            self._host_present = False
            return None
        if not self._host_present and self._boot_s is not None:
            self.restart(self._boot_s)
        self._host_present = True
        return received if self._same_speed() else bytes(len(received))

    def _send(self, output: bytes) -> None:
        first, self.sent = self.sent, self.sent + len(output)
        data = bytearray(output if self._same_speed() else len(output))
        for place in sorted((place for place in list(self.damage) if first <= place < self.sent), reverse=True):
            flipped, at = self.damage.pop(place), place - first
            data[at : at + 1] = b"" if flipped is None else bytes([data[at] ^ flipped])
        # What the computer has no room for is lost, as on a line with no flow control.
        with suppress(OSError):
            os.write(self._master, data)
        self._line_free_s = max(self._line_free_s, time.monotonic() - _SLACK_S) + 10 * len(output) / BAUD
        time.sleep(max(0.0, self._line_free_s - time.monotonic()))

    def _same_speed(self) -> bool:
        return bool(termios.tcgetattr(self._master)[4] == getattr(termios, f"B{BAUD}"))
