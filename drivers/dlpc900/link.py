"""Requests and replies over USB HID."""

import hashlib
import itertools
import sys
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import gettempdir
from time import sleep, time
from typing import NoReturn

import filelock
import hid

from ..errors import DeviceBusyError, DeviceDisconnectedError, DeviceError, DeviceNotFoundError, DeviceTimeoutError
from ..events import LOG, suppressed, trace
from .commands import ACKNOWLEDGED, ERRORS, FAILED, READ, REPORT_BYTES, SILENT, Command, message, reply_data, reports

STANDBY_S = 123.0
"""From the command until the board may be switched off, or woken."""

_VENDOR, _PRODUCT = 0x0451, 0xC900
_UDEV_RULE = 'SUBSYSTEM=="usb", ATTR{idVendor}=="0451", ATTR{idProduct}=="c900", TAG+="uaccess"'
_MOST_STALE_REPLIES = 1000
_READ_TRIES = 3
_REPORTS_IN_A_MESSAGE = 8
_WAKING_S = 5.0
_POLL_S = 0.1


class Link:
    def __init__(self, serial: str | None, usb_path: str | None, timeout_s: float) -> None:
        self._path = _choose(serial, usb_path)
        self._timeout_s = timeout_s
        self._sequence = itertools.cycle(range(1, 256))
        self._unsent: deque[bytes] = deque()
        self._awaited: int | None = None
        self._in_step = False
        stem = Path(gettempdir()) / f"muxcam-dlpc900-{hashlib.sha256(self._path).hexdigest()[:16]}"
        # A board in standby cannot be asked whether it is, so a file says since when.
        self._standby_note = stem.with_suffix(".standby")
        with ExitStack() as stack:
            # Windows lets two programs open the board, and each would take the other's images for its own.
            lock = filelock.FileLock(stem.with_suffix(".lock"), timeout=0, mode=0o666, thread_local=False)
            try:
                stack.enter_context(lock)
            except filelock.Timeout:
                raise DeviceBusyError(
                    "Another bench has the DLPC900 open, here or in another program. Close it."
                ) from None
            self._device = _open(self._path)
            stack.callback(self._device.close)
            self._held = stack.pop_all()
        self.is_open = True

    def wake(self, asked: bool) -> None:
        """Only after a standby, or if `asked`: waking can hang a board, even one that is awake."""
        if not (asked or self._standby_note.exists()):
            return
        with suppressed(OSError, ValueError):
            if (left_s := min(STANDBY_S, float(self._standby_note.read_text()) + STANDBY_S - time())) > 0:
                LOG.warning("The DLPC900 is still parking its mirrors. It wakes in %.0f s.", left_s)
                self.wait(left_s)
        self._transmit(SILENT, Command.POWER, b"\0")
        with suppressed(OSError):
            self._standby_note.unlink()
        self.wait(_WAKING_S)

    def standby(self) -> None:
        with suppressed(OSError):
            self._standby_note.write_text(str(time()))
        self.write(Command.POWER, 1)

    def wait(self, seconds: float) -> None:
        sleep(seconds)

    def wait_for(self, command: Command, wanted: Callable[[int], object], timeout_s: float) -> bool:
        """Reads a one-byte setting or status until it is as `wanted`, or the time is up."""
        for _ in range(round(timeout_s / _POLL_S)):
            if wanted(self.read(command)[0]):
                return True
            self.wait(_POLL_S)
        return False

    def read(self, command: Command) -> bytes:
        # Asked too soon, the controller answers with no data.
        for _ in range(_READ_TRIES):
            if data := reply_data(self._exchange(READ, command, b"")):
                return data
        raise DeviceError(f"The DLPC900 gives empty replies to {command.name}. Switch it off and on again.")

    def write(self, command: Command, payload: bytes | int) -> None:
        self._exchange(ACKNOWLEDGED, command, bytes([payload]) if isinstance(payload, int) else payload)

    def send(self, command: Command, payload: bytes) -> None:
        """With no acknowledgement, as image data must go. Only `check` shows whether it was taken."""
        self._send(SILENT, command, payload)

    def check(self, what: str) -> None:
        if code := self.read(Command.ERROR_CODE)[0]:
            raise DeviceError(f"The DLPC900 refused {what}: {ERRORS.get(code, 'undefined error')} (code {code}).")

    def close(self) -> None:
        self.is_open = False
        self._held.close()

    def _exchange(self, flags: int, command: Command, payload: bytes) -> bytes:
        self._send(flags, command, payload)
        if not (reply := self._reply(self._timeout_s)):
            raise DeviceTimeoutError(
                f"The DLPC900 did not answer {command.name} within {self._timeout_s:g} s. Close TI's GUI if it is "
                "open. If another program put the board in standby, set wake = true in [modulator]. Otherwise "
                "switch the board off and on again."
            )
        if reply[0] & FAILED:
            if command != Command.ERROR_CODE:
                self.check(command.name)
            raise DeviceError(f"The DLPC900 refused {command.name}, and gives no reason.")
        return reply

    def _send(self, flags: int, command: Command, payload: bytes) -> None:
        if not self.is_open:
            self._lost()
        if not self._in_step:
            self._find_place()
        self._transmit(flags, command, payload)

    def _find_place(self) -> None:
        """After a program that crashed, or a write that failed."""
        for _ in range(_MOST_STALE_REPLIES):
            if not self._receive(0.01):
                break
        # A message that was cut short swallows the reports that follow, until it is whole.
        for _ in range(_REPORTS_IN_A_MESSAGE):
            self._transmit(READ, Command.ERROR_CODE, b"")
            if self._reply(self._timeout_s / 20):
                break
        self._in_step = True

    def _transmit(self, flags: int, command: Command, payload: bytes) -> None:
        trace("> %02x %s %s (%d bytes)", flags, command.name, payload[:16].hex(" "), len(payload))
        # Ctrl-C may have cut the last exchange short, and the controller takes nothing new until that is over.
        self._flush()
        self._reply(self._timeout_s)
        self._awaited = None if flags == SILENT else next(self._sequence)
        self._unsent += reports(message(flags, self._awaited or 0, command, payload))
        self._flush()

    def _flush(self) -> None:
        while self._unsent:
            if self._device.write(self._unsent.popleft()) >= 0:
                continue
            if all(entry["path"] != self._path for entry in hid.enumerate(_VENDOR, _PRODUCT)):
                self._lost()
            # hidapi gives up after 1 s. The report may yet arrive, so sending it again could corrupt an image.
            self._unsent.clear()
            self._awaited, self._in_step = None, False
            raise DeviceTimeoutError(
                "The DLPC900 did not take a USB report in time. Try again, with its cable straight in the computer "
                "and not in a hub."
            )

    def _reply(self, timeout_s: float) -> bytes:
        """To the last request, if it wanted one. Late replies to earlier requests are passed over."""
        for _ in range(0 if self._awaited is None else _MOST_STALE_REPLIES):
            report = self._receive(timeout_s)
            trace("< %s", (report[:2] + reply_data(report)).hex(" ") or "no reply")
            if not report or report[1] == self._awaited:
                self._awaited = None
                return report
        return b""

    def _receive(self, timeout_s: float) -> bytes:
        try:
            # To hidapi, a time-out of 0 means for ever.
            return bytes(self._device.read(REPORT_BYTES, max(1, round(1e3 * timeout_s))))
        except OSError:
            self._lost()

    def _lost(self) -> NoReturn:
        self.close()
        raise DeviceDisconnectedError(
            "The DLPC900 is no longer on USB. Check its power and its USB cable, and open the bench again."
        ) from None


def _choose(serial: str | None, usb_path: str | None) -> bytes:
    found = [entry for entry in hid.enumerate(_VENDOR, _PRODUCT) if entry["interface_number"] <= 0]
    if not found:
        raise DeviceNotFoundError("No DLPC900 is on USB. Check the board's power and its USB cable.")
    paths = {entry["path"].decode(errors="replace"): entry for entry in found}
    chosen = [
        entry for path, entry in paths.items() if usb_path in (None, path) and serial in (None, entry["serial_number"])
    ]
    if len(chosen) != 1:
        boards = ", ".join(f"'{path}' (serial '{entry['serial_number']}')" for path, entry in paths.items())
        raise DeviceNotFoundError(
            f"In [modulator], set usb_path to that of one of the DLPC900 boards on USB: {boards}."
        )
    return bytes(chosen[0]["path"])


def _open(path: bytes) -> "hid.device":
    device = hid.device()
    try:
        device.open_path(path)
    except OSError:
        advice = "Close TI's GUI, and any other program that uses it."
        if sys.platform == "linux":
            advice += (
                " If it has never opened here, a udev rule is missing: put this line in "
                f"/etc/udev/rules.d/60-dlpc900.rules, and plug the board in again: {_UDEV_RULE}"
            )
        raise DeviceBusyError(f"The DLPC900 is on USB but cannot be opened. {advice}") from None
    return device
