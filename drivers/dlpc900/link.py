"""Requests and replies over USB HID."""

import itertools
import sys
from collections import deque
from typing import NoReturn

import hid

from ..errors import DeviceBusyError, DeviceDisconnectedError, DeviceError, DeviceNotFoundError, DeviceTimeoutError
from .commands import ACKNOWLEDGED, ERRORS, FAILED, READ, REPORT_BYTES, SILENT, Command, message, reply_data, reports

_VENDOR, _PRODUCT = 0x0451, 0xC900
_UDEV_RULE = 'SUBSYSTEM=="usb", ATTR{idVendor}=="0451", ATTR{idProduct}=="c900", TAG+="uaccess"'
_MOST_STALE_REPLIES = 1000
_READ_TRIES = 3
_REPORTS_IN_A_MESSAGE = 8


class Link:
    def __init__(self, serial: str | None, timeout_s: float) -> None:
        found = [entry for entry in hid.enumerate(_VENDOR, _PRODUCT) if entry["interface_number"] <= 0]
        serials = ", ".join(repr(entry["serial_number"]) for entry in found)
        chosen = [entry for entry in found if serial in (None, entry["serial_number"])]
        if not found:
            raise DeviceNotFoundError("No DLPC900 is on USB. Check the board's power and its USB cable.")
        if len(chosen) != 1:
            raise DeviceNotFoundError(f"Set `serial` in [modulator] to one of the DLPC900 boards on USB: {serials}.")
        self._timeout_s = timeout_s
        self._sequence = itertools.cycle(range(1, 256))
        self._unsent: deque[bytes] = deque()
        self._awaited: int | None = None
        self._device = hid.device()
        try:
            self._device.open_path(chosen[0]["path"])
        except OSError:
            advice = "Close TI's GUI, and any other program that uses it."
            if sys.platform == "linux":
                advice += (
                    " If it has never opened here, a udev rule is missing: put this line in "
                    f"/etc/udev/rules.d/60-dlpc900.rules, and plug the board in again: {_UDEV_RULE}"
                )
            raise DeviceBusyError(f"The DLPC900 is on USB but cannot be opened. {advice}") from None
        self.is_open = True

    def wake(self) -> None:
        """The one command that a board in standby takes. It also clears up after a program that crashed."""
        for _ in range(_MOST_STALE_REPLIES):
            if not self._receive(0.01):
                break
        # A message that was cut short swallows the reports that follow, until it is whole.
        for _ in range(_REPORTS_IN_A_MESSAGE):
            self._send(ACKNOWLEDGED, Command.POWER, b"\0")
            if self._reply(self._timeout_s / 20):
                return
        self.write(Command.POWER, 0)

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
        self._device.close()

    def _exchange(self, flags: int, command: Command, payload: bytes) -> bytes:
        self._send(flags, command, payload)
        if not (reply := self._reply(self._timeout_s)):
            raise DeviceTimeoutError(
                f"The DLPC900 did not answer {command.name} within {self._timeout_s:g} s. Close TI's GUI if it is "
                "open, or switch the board off and on again."
            )
        if reply[0] & FAILED:
            if command != Command.ERROR_CODE:
                self.check(command.name)
            raise DeviceError(f"The DLPC900 refused {command.name}, and gives no reason.")
        return reply

    def _send(self, flags: int, command: Command, payload: bytes) -> None:
        if not self.is_open:
            self._lost()
        # Ctrl-C may have cut the last exchange short, and the controller takes nothing new until that is over.
        self._flush()
        self._reply(self._timeout_s)
        self._awaited = None if flags == SILENT else next(self._sequence)
        self._unsent += reports(message(flags, self._awaited or 0, command, payload))
        self._flush()

    def _flush(self) -> None:
        while self._unsent:
            if self._device.write(self._unsent.popleft()) < 0:
                self._lost()

    def _reply(self, timeout_s: float) -> bytes:
        """To the last request, if it wanted one. Late replies to earlier requests are passed over."""
        for _ in range(0 if self._awaited is None else _MOST_STALE_REPLIES):
            report = self._receive(timeout_s)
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
