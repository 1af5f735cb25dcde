"""A Flame-S in place of a pyusb device. seabreeze runs unchanged on top."""

import errno
import struct
from array import array
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from usb.core import USBError, USBTimeoutError

from ..base import Emulator, require

_PIXELS, _COVERED, _SATURATION = 2048, 21, 60000
_COMMANDS, _ANSWERS, _SPECTRA = 0x01, 0x81, 0x82


class OceanEmulator(Emulator):
    """Its other public names are those of pyusb's `Device`."""

    idVendor, idProduct, bus, address, backend, default_timeout = 0x2457, 0x101E, 1, 5, None, 1000
    busy = False

    def __init__(self) -> None:
        self.table = {"driver": "ocean"}
        self.physics = {"spectrometer": {"pixels": _PIXELS, "full_scale_dn": _SATURATION}}
        self.trigger_mode = 3
        """As another program may leave it."""
        self._exposure_us = 6000
        self._answers: dict[int, bytes] = {}
        # It runs free, so a finished spectrum and one that is under way come before any of the present light.
        self._begun = deque([(self._exposure_us, bytes(2 * _PIXELS + 1))] * 2)
        self._wait_us = 0

    @contextmanager
    def connected(self, folder: Path) -> Iterator[None]:
        def find(custom_match: Callable[[Any], bool], **_: object) -> list[Any]:
            return [self] if self.plugged_in and custom_match(self) else []

        with patch("usb.core.find", find):
            yield

    def is_kernel_driver_active(self, interface: int) -> bool:
        return False

    def set_configuration(self) -> None:
        if self.busy:
            raise USBError("Resource busy", errno=errno.EBUSY)

    def get_active_configuration(self) -> list[Any]:
        return []

    def reset(self) -> None:
        self._answers.clear()

    def write(self, endpoint: int, data: bytes, timeout: int | None = None) -> int:
        self._check_present()
        require(endpoint == _COMMANDS, "commands go to endpoint 1")
        match data[0]:
            case 0x02:
                (self._exposure_us,) = struct.unpack("<xI", data)
            case 0x0A:
                (self.trigger_mode,) = struct.unpack("<xH", data)
            case 0x05:
                self._answers[_ANSWERS] = (data + self._stored(data[1])).ljust(17, b"\0")
            case 0x6B:
                self._answers[_ANSWERS] = struct.pack("<BH", 4, 0x3010)
            case 0xFE:
                self._answers[_ANSWERS] = bytes(14) + b"\x80\0"
            case 0x09 if self.trigger_mode == 0:
                self._begun.append((self._exposure_us, self._spectrum()))
                self._wait_us, self._answers[_SPECTRA] = self._begun.popleft()
            case code:
                require(code in (0x01, 0x09), f"the command {code:#x} is not emulated")
        return len(data)

    def read(self, endpoint: int, size: int, timeout: int | None = None) -> "array[int]":
        self._check_present()
        late = endpoint == _SPECTRA and self._wait_us > 1000 * (timeout or self.default_timeout)
        if late or endpoint not in self._answers:
            raise USBTimeoutError("Operation timed out", errno=errno.ETIMEDOUT)
        return array("B", self._answers.pop(endpoint)[:size])

    def _stored(self, slot: int) -> bytes:
        first, second = np.array(self.rig.detector.limits.bands[:2], float)
        texts = {0: "FLMS01234", 1: f"{first:.6f}", 2: f"{second - first:.11f}"}
        return struct.pack("<4xH", _SATURATION) if slot == 17 else texts.get(slot, "0").encode()

    def _spectrum(self) -> bytes:
        counts = self.rig.detector.snap(self._exposure_us / 1e6)[0].astype("<u2")
        counts[:_COVERED] = 800
        return bytes(counts) + b"\x69"

    def _check_present(self) -> None:
        if not self.plugged_in:
            raise USBError("No such device", errno=errno.ENODEV)
