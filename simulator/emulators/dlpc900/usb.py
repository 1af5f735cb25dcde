"""The DLPC900's HID reports, in place of hidapi's `enumerate` and `device`."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal
from unittest.mock import patch

from ..base import Emulator, require
from .controller import BOARDS, Controller

ReplyFault = Literal["empty", "missing", "late"]


class Dlpc900Emulator(Emulator):
    """It is its own `hid.device`. Nothing waits here: a reply that is not there is a time-out at once."""

    _kind = Controller

    def __init__(self, dmd_type: int = 1, firmware: tuple[int, int, int] = (6, 0, 0)) -> None:
        board = BOARDS[dmd_type]
        self.table = {"driver": "dlpc900"}
        self.physics = {
            "dmd": {
                "shape": board.shape,
                "binary_capacity": 400,
                "grey_capacity": 50,
                "binary_shortest_s": board.shortest_us[0] / 1e6,
                "grey_shortest_s": board.shortest_us[7] / 1e6,
            }
        }
        self.controller = self._kind(
            dmd_type, firmware, self._project, lambda: self.rig.modulator.close(), lambda: self.rig.clock.now_s()
        )
        self.is_open = False
        """It refuses no second opening, because on Windows any number of programs can share the board."""
        self.others: list[bytes] = []
        """The USB paths of further boards, which are listed but take no commands."""
        self.stalled_writes: deque[bool] = deque()
        """Which of the next writes outlast hidapi's limit, and are lost."""
        self.permitted = True
        """False acts out a missing udev rule."""
        self.reply_faults: deque[ReplyFault | None] = deque()
        """What befalls the next replies. A late one comes once the next request has been sent."""
        self.messages: list[bytes] = []
        """All but image data."""
        self.replies: deque[bytes] = deque()
        self._late: list[bytes] = []
        self._message = bytearray()
        self._awaited = False

    @contextmanager
    def connected(self, folder: Path) -> Iterator[None]:
        def sleep(seconds: float) -> None:
            self.rig.clock.wait_until(self.rig.clock.now_s() + seconds)

        # Waits are taken, and checked, by the rig's clock. The board's lock and notes belong to this rig alone.
        with (
            patch("hid.enumerate", self.enumerate),
            patch("hid.device", lambda: self),
            patch("muxcam.drivers.dlpc900.link.sleep", sleep),
            patch("muxcam.drivers.dlpc900.link.time", self.rig.clock.now_s),
            patch("muxcam.drivers.dlpc900.link.gettempdir", lambda: folder),
        ):
            yield

    def enumerate(self, vendor_id: int, product_id: int) -> list[dict[str, Any]]:
        found = self.plugged_in and (vendor_id, product_id) == (0x0451, 0xC900)
        interfaces = [(b"1", 1), (b"0", 0), *((path, 0) for path in self.others)] if found else []
        return [{"path": path, "interface_number": number, "serial_number": "C900"} for path, number in interfaces]

    def open_path(self, path: bytes) -> None:
        require(path == b"0", "only interface 0 takes commands")
        if not self.permitted:
            raise OSError("open failed")
        self.is_open, self._awaited = True, False

    def close(self) -> None:
        self.is_open = False

    def write(self, report: bytes) -> int:
        if not self.is_open:
            raise ValueError("not open")
        if not self.plugged_in or (self.stalled_writes and self.stalled_writes.popleft()):
            return -1
        require(len(report) == 65 and report[0] == 0, "a write is the report ID 0 and 64 bytes")
        require(not self._awaited, "a new command while a reply is unread")
        self._message += report[1:]
        size = 4 + self._message[2] + 256 * self._message[3]
        require(6 <= size <= 512, "a message has 6 to 512 bytes")
        if len(self._message) >= size:
            message, self._message = bytes(self._message[:size]), bytearray()
            self._handle(message)
        return len(report)

    def read(self, max_length: int, timeout_ms: int = 0) -> list[int]:
        if not self.is_open:
            raise ValueError("not open")
        if not self.plugged_in:
            raise OSError("read error")
        require(timeout_ms > 0, "a read with no time-out can hang")
        self._awaited &= len(self.replies) > 1
        return list(self.replies.popleft()[:max_length]) if self.replies else []

    def _handle(self, message: bytes) -> None:
        flags, command = message[0], message[4] + 256 * message[5]
        require(flags in (0x00, 0x40, 0xC0), "unknown flags")
        if command in (0x1A2B, 0x1A2D):
            require(not flags, "the reply bit on image data corrupts the image")
        else:
            require(not flags or command != 0x1A32, "TI's software never asks for a reply to a reordering")
            self.messages.append(message)
        data = self.controller.execute(command, message[6:], read=flags == 0xC0)
        self.replies += self._late
        self._late = []
        if not flags:
            return
        fault = self.reply_faults.popleft() if self.reply_faults else None
        body = b"" if data is None or fault == "empty" else data
        reply = bytes([flags | 0x20 * (data is None), message[1], len(body), 0, *body]).ljust(64, b"\xee")
        if fault != "missing":
            (self._late if fault == "late" else self.replies).append(reply)
        self._awaited = True
