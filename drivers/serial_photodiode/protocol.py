"""The frames that pass between the computer and the board. Each ends in a CRC-16/XMODEM of all before it."""

import struct
from binascii import crc_hqx
from typing import NamedTuple

VERSION = 1
START = b"\xa5"
IDENTIFY, ARM, SNAP, STOP = b"IASX"
"""Commands. The board answers each with a frame of the same kind, whose number is the command's tag."""
READING, BOOTED = b"RB"
STEPS_IN_A_COUNT = 16
"""A reading is the mean of several conversions, so it is sent in fractions of one count."""

_FRAME = struct.Struct("<xBHIH")
FRAME_BYTES = _FRAME.size + 2


class Frame(NamedTuple):
    kind: int
    number: int
    """For a reading, how many triggers came before its own, modulo 65536."""
    time_us: int
    """The trigger's time. In the answer to IDENTIFY, the protocol's version."""
    value: int
    """In the answer to IDENTIFY, the highest that a reading can be."""


def command(kind: int, tag: int, delay_us: int = 0, exposure_us: int = 0) -> bytes:
    body = START + struct.pack("<BHII", kind, tag, delay_us, exposure_us)
    return body + crc_hqx(body, 0).to_bytes(2)


def take_frames(received: bytearray) -> list[Frame]:
    """Removes the whole frames from `received`, and any damaged bytes among them."""
    frames, place = [], 0
    while 0 <= (place := received.find(START, place)) <= len(received) - FRAME_BYTES:
        # The checksum goes high byte first, which makes that of a whole frame zero.
        if crc_hqx(received[place : place + FRAME_BYTES], 0):
            place += 1
        else:
            frames.append(Frame._make(_FRAME.unpack_from(received, place)))
            place += FRAME_BYTES
    del received[: len(received) if place < 0 else place]
    return frames
