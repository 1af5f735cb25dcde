"""The frames that pass between the computer and the board. Each ends in a CRC-16/XMODEM of all before it."""

import struct
from binascii import crc_hqx
from typing import NamedTuple

VERSION = 1
START = b"\xa5"
IDENTIFY, ARM, SNAP, STOP = b"IASX"
"""Commands. The board answers each with a frame of the same kind, whose number is the command's tag."""
READING, BOOTED = b"RB"
OTHER_INPUTS = b"12345"
"""The kinds of the frames that come before a reading or a snap, with the values of A1 onwards."""
STEPS_IN_A_COUNT = 16
"""A reading is the mean of several conversions, so it is sent in fractions of one count."""

_FRAME = struct.Struct("<xBHIH")
FRAME_BYTES = _FRAME.size + 2


class Packet(NamedTuple):
    kind: int
    number: int
    """For a reading, how many triggers came before its own, modulo 65536."""
    time_us: int
    """The trigger's time. In the answer to IDENTIFY, the protocol's version, and 256 for each input after A0."""
    value: int
    """In the answer to IDENTIFY, the highest that a reading can be."""
    others: tuple[int, ...] = ()
    """The values of the inputs after A0."""


def command(kind: int, tag: int, delay_us: int = 0, exposure_us: int = 0) -> bytes:
    """IDENTIFY gives the number of inputs in place of the delay."""
    body = START + struct.pack("<BHII", kind, tag, delay_us, exposure_us)
    return body + crc_hqx(body, 0).to_bytes(2)


def take_frames(received: bytearray) -> list[Packet]:
    """Removes the whole frames from `received`, and any damaged bytes among them."""
    frames, place = [], 0
    while 0 <= (place := received.find(START, place)) <= len(received) - FRAME_BYTES:
        # The checksum goes high byte first, which makes that of a whole frame zero.
        if crc_hqx(received[place : place + FRAME_BYTES], 0):
            place += 1
        else:
            frames.append(Packet(*_FRAME.unpack_from(received, place)))
            place += FRAME_BYTES
    del received[: len(received) if place < 0 else place]
    return frames


def join_inputs(frames: list[Packet], waiting: list[Packet], others: int) -> list[Packet]:
    """Gives each reading its other inputs, and drops one that lacks any. `waiting` keeps those that came last."""
    whole = []
    for frame in frames:
        if frame.kind in OTHER_INPUTS:
            waiting.append(frame)
            continue
        own = [each for each in waiting if each.number == frame.number]
        waiting.clear()
        if frame.kind not in (READING, SNAP) or bytes(each.kind for each in own) == OTHER_INPUTS[:others]:
            whole.append(frame._replace(others=tuple(each.value for each in own)))
    return whole
