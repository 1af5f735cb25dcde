"""The DLPC900's messages, as bytes. Numbers are little-endian."""

import enum
import struct
from collections.abc import Iterator
from dataclasses import dataclass

SILENT, ACKNOWLEDGED, READ, FAILED = 0x00, 0x40, 0xC0, 0x20
REPORT_BYTES = 64
CHUNK_BYTES = 504


class Command(enum.IntEnum):
    ERROR_CODE = 0x0100
    POWER = 0x0200
    IDLE = 0x0201
    VERSIONS = 0x0205
    DMD_TYPE = 0x0206
    PARK = 0x0609
    FLIP_LONG_AXIS = 0x1008
    FLIP_SHORT_AXIS = 0x1009
    INPUT_SOURCE = 0x1A00
    RECEIVER = 0x1A01
    PIXEL_FORMAT = 0x1A02
    PIXEL_MODE = 0x1A03
    LED_ENABLES = 0x1A07
    HARDWARE_STATUS = 0x1A0A
    MAIN_STATUS = 0x1A0C
    DISPLAY_MODE = 0x1A1B
    TRIGGER_OUT_1 = 0x1A1D
    TRIGGER_OUT_2 = 0x1A1E
    RUN_CONTROL = 0x1A24
    ANNOUNCE_PRIMARY = 0x1A2A
    DATA_PRIMARY = 0x1A2B
    ANNOUNCE_SECONDARY = 0x1A2C
    DATA_SECONDARY = 0x1A2D
    INVERT = 0x1A30
    LUT_CONFIGURATION = 0x1A31
    LUT_ORDER = 0x1A32
    LUT_ENTRY = 0x1A34
    CHANNEL_SWAP = 0x1A37
    GAMMA = 0x1A3B


ERRORS = {
    1: "batch-file checksum",
    2: "device failure",
    3: "unknown command",
    4: "controller and DMD incompatible",
    5: "not allowed in this mode",
    6: "bad parameter",
    7: "referenced item absent",
    8: "out of memory",
    9: "bad compression type",
    10: "bit position out of range",
    11: "image missing from flash",
    12: "dark time out of range",
    13: "signal delay out of range",
    14: "exposure out of range",
    15: "pattern number out of range",
    16: "bad pattern definition",
    17: "image memory address out of range",
    255: "internal error",
}


@dataclass(frozen=True)
class LutEntry:
    """One line of the table that the sequencer plays."""

    index: int
    exposure_us: int
    dark_us: int
    bits: int
    image: int
    position: int
    """Of the pattern's lowest bit in the image's 24."""
    leds: int = 0
    """Red is 1, green 2 and blue 4."""
    sends_trigger: bool = True
    awaits_trigger: bool = False
    """In video pattern mode, the trigger is the next frame."""

    def __bytes__(self) -> bytes:
        options = 1 | (self.bits - 1) << 1 | self.leds << 4 | self.awaits_trigger << 7
        exposure, dark = (time.to_bytes(3, "little") for time in (self.exposure_us, self.dark_us))
        source = self.image | self.position << 11
        return struct.pack("<H3sB3sBH", self.index, exposure, options, dark, not self.sends_trigger, source)


def lut_configuration(entries: int, loop: bool) -> bytes:
    # The second number counts patterns, not passes.
    return struct.pack("<HI", entries, 0 if loop else entries)


def lut_selection(index: int) -> bytes:
    """For `LUT_ORDER`: this one entry, for ever."""
    return lut_configuration(1, loop=True) + struct.pack("<H", index)


def trigger_out(rising_us: int, falling_us: int) -> bytes:
    return struct.pack("<Bhh", 0, rising_us, falling_us)


def announcement(image: int, size: int) -> bytes:
    return struct.pack("<HI", image, size)


def chunks(data: bytes) -> Iterator[bytes]:
    for start in range(0, len(data), CHUNK_BYTES):
        chunk = data[start : start + CHUNK_BYTES]
        yield struct.pack("<H", len(chunk)) + chunk


def message(flags: int, sequence: int, command: int, payload: bytes = b"") -> bytes:
    return struct.pack("<BBHH", flags, sequence, 2 + len(payload), command) + payload


def reports(data: bytes) -> list[bytes]:
    """A message as hidapi takes it: in padded pieces, each behind the report ID 0."""
    starts = range(0, len(data), REPORT_BYTES)
    return [b"\0" + data[start : start + REPORT_BYTES].ljust(REPORT_BYTES, b"\0") for start in starts]


def reply_data(report: bytes) -> bytes:
    return report[4 : 4 + int.from_bytes(report[2:4], "little")]
