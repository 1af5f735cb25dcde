"""Packs patterns into the DLPC900's 24-bit images, and compresses those with TI's enhanced run-length code."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import BoolArray, ByteArray, IntArray, Shape
from ..playlist import Playlist

PLANES = 24
_UNCOMPRESSED, _ENHANCED_RLE = 0, 2
_END_OF_IMAGE = b"\0\1\0"


@dataclass(frozen=True, eq=False)
class Image:
    """Tiled and enlarged patterns repeat their rows, so each row is kept, and later encoded, only once."""

    rows: IntArray
    """(n, width): a 24-bit word for each mirror."""
    order: IntArray
    """(height,): which of them each row of mirrors shows."""

    def split(self, parts: int) -> list["Image"]:
        """Side by side, one for each controller."""
        return [Image(part, self.order) for part in np.hsplit(self.rows, parts)]


def pack_tiles(playlist: Playlist, indices: Sequence[int]) -> ByteArray:
    """(3, height, width): up to 24 binary or 3 grey patterns, from bit 0 of the first byte upwards."""
    planes = np.zeros((3, *playlist.placement.tile_shape), np.uint8)
    for place, index in enumerate(indices):
        byte, bit = divmod(place * playlist.bits, 8)
        tile = playlist.tile(index)
        planes[byte] |= tile if playlist.bits == 8 else tile & np.uint8(1 << bit)
    return planes


def pack(playlist: Playlist, indices: Sequence[int], shape: Shape) -> Image:
    placement, planes = playlist.placement, pack_tiles(playlist, indices)
    height, width = placement.tile_shape
    changes = np.append(True, (planes[:, 1:] != planes[:, :-1]).any((0, 2)))
    low, middle, high = planes[:, changes].astype(np.uint32)
    down, across = placement.area
    tile_rows, tile_columns = (
        np.arange(part.stop - part.start) // placement.scale % side for part, side in ((down, height), (across, width))
    )
    # Row 0 is the dark one, for mirrors above and below the tiles.
    rows, order = np.zeros((1 + len(low), shape[1]), np.uint32), np.zeros(shape[0], int)
    rows[1:, across] = (low | middle << 8 | high << 16)[:, tile_columns]
    order[down] = np.cumsum(changes)[tile_rows]
    return Image(rows, order)


def encode(image: Image) -> bytes:
    """The header and the body, which is left uncompressed where that is shorter."""
    height, width = len(image.order), image.rows.shape[1]
    compression, body = _ENHANCED_RLE, compress(image)
    if len(body) > 3 * height * width:
        rows = _wire_bytes(image.rows).reshape(len(image.rows), -1)
        compression, body = _UNCOMPRESSED, np.pad(rows, ((0, 0), (0, -3 * width % 16)))[image.order].tobytes()
    return header(width, height, len(body), compression) + body


def header(width: int, height: int, size: int, compression: int = _ENHANCED_RLE) -> bytes:
    return struct.pack("<4sHHI8s4xBBB2xB18x", b"Spld", width, height, size, b"\xff" * 8, 1, compression, 1, 1)


def compress(image: Image) -> bytes:
    """The same bytes as TI's own encoder gives."""
    # A row's code depends on the row above, and the first has none: a word that no mirror can have stands in.
    rows = np.vstack([image.rows, np.full_like(image.rows[:1], 1 << PLANES)])
    above = np.append(len(image.rows), image.order[:-1])
    # Every row that repeats the one above has the same code, whatever it holds.
    pairs = np.where(above == image.order, 0, above * len(rows) + image.order)
    pairs, order = np.unique(pairs, return_inverse=True)
    codes = _row_codes(rows[pairs % len(rows)], rows[pairs // len(rows)])
    return b"".join([codes[number] for number in order.tolist()]) + _END_OF_IMAGE


def _row_codes(rows: IntArray, above: IntArray) -> list[bytes]:
    """Copy from above if that goes as far as repeating does; otherwise repeat; otherwise spell the pixels out."""
    same_as_next = np.zeros(rows.shape, bool)
    same_as_next[:, :-1] = rows[:, :-1] == rows[:, 1:]
    repeats, copies = 1 + _run_lengths(same_as_next), _run_lengths(rows == above)
    lengths = np.maximum(repeats, copies)
    copied = copies >= repeats
    spelt = ~copied & (repeats == 1)
    lengths = np.where(spelt, _run_lengths(spelt), lengths)
    starts = _run_starts(lengths)
    counts, copy = lengths.ravel()[starts], copied.ravel()[starts]
    # A literal of one pixel would read as a copy, so it goes as a repeat of one.
    literal = spelt.ravel()[starts] & (counts > 1)

    # One line for each run, and for each further pixel of a literal: 00, 01, two bytes of count and a pixel.
    spans = np.where(literal, counts, 1)
    heads = np.cumsum(spans, dtype=int) - spans
    places = np.repeat(starts - heads, spans) + np.arange(heads[-1] + spans[-1])
    lines, kept = np.zeros((len(places), 7), np.uint8), np.zeros((len(places), 7), bool)
    long = counts >= 128
    lines[:, 4:], kept[:, 4:] = _wire_bytes(rows.ravel()[places]), True
    lines[heads, 1], lines[heads, 2], lines[heads, 3] = 1, counts & 0x7F | long * 0x80, counts >> 7
    kept[heads] = np.column_stack([copy | literal, copy, np.ones_like(copy), long, *[~copy] * 3])

    sizes = 1 + long + np.where(copy, 2, literal + 3 * spans.astype(int))
    ends = np.cumsum(np.bincount(starts // rows.shape[1], sizes), dtype=int).tolist()
    data = lines[kept].tobytes()
    return [data[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _run_lengths(holds: BoolArray) -> IntArray:
    """For how many columns, from each one on, the condition holds."""
    columns = np.arange(holds.shape[1], dtype=np.int16)
    breaks = np.where(holds, np.int16(len(columns)), columns)
    return np.minimum.accumulate(breaks[:, ::-1], 1)[:, ::-1] - columns


def _run_starts(lengths: IntArray) -> IntArray:
    """Flat indices, found by stepping along all the rows at once."""
    width, steps = lengths.shape[1], lengths.ravel()
    reached, places = np.zeros(lengths.size, bool), np.arange(0, lengths.size, width)
    while len(places):
        reached[places] = True
        places = places + steps[places]
        places = places[places % width > 0]
    return np.flatnonzero(reached)


def _wire_bytes(words: IntArray) -> ByteArray:
    """(..., 3), high byte first."""
    return words.astype(">u4", order="C").view(np.uint8).reshape(*words.shape, 4)[..., 1:]
