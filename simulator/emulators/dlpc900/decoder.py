"""Reads the DLPC900's three image formats, strictly."""

import numpy as np

from ....drivers.arrays import ByteArray

HEADER_BYTES = 48


class BadImage(ValueError):
    pass


def decode(data: bytes) -> ByteArray:
    """(height, width, 3): each mirror's bytes as they came, with bits 23 to 16 first."""
    if data[:4] != b"Spld" or len(data) < HEADER_BYTES:
        raise BadImage("no header")
    width, height, size = (int.from_bytes(data[a:b], "little") for a, b in ((4, 6), (6, 8), (8, 12)))
    body = data[HEADER_BYTES:]
    if size != len(body):
        raise BadImage("the header gives another size than the body has")
    if data[25] > 2:
        raise BadImage("unknown compression")
    try:
        pixels = (_uncompressed, _plain, _enhanced)[data[25]](body, 3 * width, height)
    except IndexError:
        raise BadImage("the body stops short of its end marker") from None
    if len(pixels) != 3 * width * height:
        raise BadImage("the body does not fill the image exactly")
    return np.frombuffer(pixels, np.uint8).reshape(height, width, 3)


def _uncompressed(body: bytes, row: int, height: int) -> bytes:
    stride = (row + 15) // 16 * 16
    return b"".join(body[start : start + row] for start in range(0, len(body), stride))


def _plain(body: bytes, row: int, height: int) -> bytes:
    pixels, at, row_end = bytearray(), 0, row
    while True:
        first, second = body[at], body[at + 1]
        if first:
            pixels += body[at + 1 : at + 4] * first
            at += 4
        elif second > 1:
            pixels += body[at + 2 : at + 2 + 3 * second]
            at += 2 + 3 * second
        elif len(pixels) != row_end:
            raise BadImage("a row is not exactly full")
        elif second:
            return _ended(pixels, body[at + 2 :])
        else:
            at, row_end = (at + 2 + 3) // 4 * 4, row_end + row


def _enhanced(body: bytes, row: int, height: int) -> bytes:
    pixels, at = bytearray(), 0
    while True:
        filled = len(pixels)
        escaped = body[at] == 0
        copy = escaped and body[at + 1] == 1
        at += escaped + copy
        count = body[at]
        at += 1
        if count > 127:
            count += (body[at] - 1) * 128
            at += 1
        if filled % row + 3 * count > row:
            raise BadImage("a run crosses the end of a row")
        if not escaped:
            pixels += body[at : at + 3] * count
            at += 3
        elif copy and not count:
            return _ended(pixels, body[at:])
        elif copy:
            if filled < row:
                raise BadImage("the first row copies from above")
            pixels += pixels[filled - row : filled - row + 3 * count]
        elif count:
            pixels += body[at : at + 3 * count]
            at += 3 * count
        elif filled % row:
            raise BadImage("a row is not exactly full")


def _ended(pixels: bytearray, rest: bytes) -> bytes:
    if any(rest):
        raise BadImage("data follows the end marker")
    return bytes(pixels)
