"""A serial port that is emptied as fast as it fills."""

import errno
import queue
import threading
from contextlib import suppress

import serial

from ..errors import DeviceBusyError, DeviceDisconnectedError, DeviceNotFoundError
from ..events import suppressed, trace
from .protocol import Packet, take_frames

_BLOCK_BYTES = 4096
_BLOCK_S = 0.005


class Port:
    """The system's own buffer holds a tenth of a second of readings, so a thread drains it while the caller works."""

    def __init__(self, name: str, baud: int) -> None:
        self.name = name
        try:
            self._serial = serial.Serial(name, baud, timeout=_BLOCK_S, write_timeout=2, exclusive=True)
        except (OSError, ValueError) as error:
            raise _not_opened(name, error) from None
        # The blocks end with None once the port has gone.
        self._blocks: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._received = bytearray()
        self.is_open = True
        self._reader = threading.Thread(target=self._drain, name=f"read {name}", daemon=True)
        self._reader.start()

    def write(self, data: bytes) -> None:
        trace("> %s", data.hex(" "))
        try:
            self._serial.write(data)
        except OSError:
            raise self._lost() from None

    def frames(self, timeout_s: float) -> list[Packet]:
        """Those that have arrived, waiting up to `timeout_s` if no byte has."""
        with suppress(queue.Empty):
            while self.is_open and (block := self._blocks.get(timeout=timeout_s)) is not None:
                trace("< %s (%d bytes)", block[:24].hex(" "), len(block))
                self._received += block
                timeout_s = 0
            raise self._lost()
        return take_frames(self._received)

    def close(self) -> None:
        self.is_open = False
        self._reader.join()
        self._serial.close()

    def _drain(self) -> None:
        with suppressed(OSError):
            while self.is_open:
                if block := self._serial.read(_BLOCK_BYTES):
                    self._blocks.put(block)
        self._blocks.put(None)

    def _lost(self) -> DeviceDisconnectedError:
        self.close()
        return DeviceDisconnectedError(
            f"The board on {self.name} is no longer connected. Check its USB cable, and open the bench again."
        )


def _not_opened(name: str, error: Exception) -> DeviceBusyError | DeviceNotFoundError:
    code = getattr(error, "errno", None)
    if code == errno.EACCES:
        return DeviceBusyError(f"You may not open {name}. Join its group, usually 'dialout', and log in again.")
    # On Windows, pyserial gives the cause only in words.
    if code in (errno.EAGAIN, errno.EBUSY) or "PermissionError" in str(error):
        return DeviceBusyError(f"Another program is using {name}. Close it; the Arduino Serial Monitor is one.")
    return DeviceNotFoundError(
        f"{name} cannot be opened as a serial port: {error}. Check the USB cable, and list the ports with: "
        "python -m serial.tools.list_ports"
    )
