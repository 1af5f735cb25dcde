"""A segment's datasets that have a row for each frame, read so that damage costs only the rows that it touches.

HDF5 refuses a whole chunk of rows for one bad bit, and gives zeros for a chunk that it cannot find. So chunks are
taken as they are stored, and checked here.
"""

import math
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import h5py
import imagecodecs
import numpy as np

from ....calibration.hdf5 import DAMAGE
from ...core import suppressed
from .layout import PACKED, Description, row_checksum, rows_per_chunk
from .source import Source

FLETCHER_BYTES = 4
"""HDF5's own checksum, which ends each chunk."""


@dataclass(frozen=True, eq=False)
class Chunk:
    address: int
    stored: bytes
    rows: Any
    """Those that lie wholly within the file."""
    before_tail: int | None
    """If the file's data ends within it, the number of rows before that end."""

    @cached_property
    def sound(self) -> bool:
        """HDF5's checksum of zeros is zero, which proves nothing where the data may never have reached the disk."""
        expected = int.from_bytes(self.stored[-FLETCHER_BYTES:], "little")
        matches = imagecodecs.h5checksum_fletcher32(self.stored[:-FLETCHER_BYTES]) == expected
        return bool(matches and (expected or self.before_tail is None))

    @property
    def trusted(self) -> int:
        """How many of its first rows need no checksums of their own. A lost tail changes nothing before it."""
        return len(self.rows) if self.sound else self.before_tail or 0


class Column:
    def __init__(
        self, source: Source, group: h5py.Group, name: str, form: tuple[str, tuple[int, ...]], found: Mapping[int, int]
    ) -> None:
        """`found` gives the addresses of chunks that HDF5's index has lost."""
        self.name, self.type, self.row_shape = name, np.dtype(form[0]), form[1]
        self.row_bytes = math.prod(self.row_shape) * self.type.itemsize
        self.per_chunk = rows_per_chunk(self.row_bytes)
        self.chunk_bytes = self.per_chunk * self.row_bytes + FLETCHER_BYTES
        self._source, self._found = source, found
        self._dataset: h5py.Dataset | None = None
        with suppressed(*DAMAGE):
            self._dataset = group[name]
        self._latest: tuple[int, Chunk | None] = -1, None

    def chunk(self, number: int) -> Chunk | None:
        if self._latest[0] != number or self._latest[1] is None:
            self._latest = number, self._read(number)
        return self._latest[1]

    def row(self, number: int) -> tuple[Any, Chunk] | None:
        """Not yet checked."""
        chunk, place = self.chunk(number // self.per_chunk), number % self.per_chunk
        return None if chunk is None or place >= len(chunk.rows) else (chunk.rows[place], chunk)

    def chunk_at(self, address: int) -> Chunk:
        """One that is not compressed."""
        self._source.journal.seek(address)
        return self._decoded(address, self._source.journal.read(self.chunk_bytes) or b"")

    def _read(self, number: int) -> Chunk | None:
        if number in self._found:
            return self.chunk_at(self._found[number])
        if self._dataset is None:
            return None
        try:
            _, stored = self._dataset.id.read_direct_chunk((number * self.per_chunk, *[0] * len(self.row_shape)))
        except (*DAMAGE, MemoryError):
            return None
        return self._decoded(self._source.journal.tell() - len(stored), stored)

    def _decoded(self, address: int, stored: bytes) -> Chunk:
        def unpacked(end: int) -> bytes:
            present, size = stored[: max(0, end - address)], self.chunk_bytes - FLETCHER_BYTES
            values = present[:size] if len(stored) == self.chunk_bytes else b""
            if self.name in PACKED:
                with suppress(zlib.error):
                    return zlib.decompressobj().decompress(present, size) or values
            return values

        values, end = unpacked(self._source.journal.stored), self._source.journal.data_end
        count = len(values) // self.row_bytes
        rows = np.frombuffer(values, self.type, count * math.prod(self.row_shape)).reshape(count, *self.row_shape)
        return Chunk(
            address, stored, rows, len(unpacked(end)) // self.row_bytes if address + len(stored) > end else None
        )


class ColumnSet:
    """Every column of one segment, for as long as `file` stays open."""

    def __init__(
        self, source: Source, place: str | int, description: Description, found: Mapping[str, Mapping[int, int]]
    ) -> None:
        self.file, self.group = source.file, source.group(place)
        self._checked, self._has_checksums = [*description.columns, "raw"], "description" in self.group
        forms = {**description.columns, "checksums": ("<u4", (len(self._checked),))}
        self.columns = {name: Column(source, self.group, name, form, found[name]) for name, form in forms.items()}

    def row(self, name: str, number: int) -> Any:
        """None if it is lost or has changed."""
        if (found := self.columns[name].row(number)) is None:
            return None
        values, chunk = found
        if (matches := self.matches(name, number, values)) is not None:
            return values if matches else None
        chunk_number, place = divmod(number, self.columns[name].per_chunk)
        if chunk_number == 0 and name in ("times_s", "flags", "index") and not any(chunk.stored):
            # These may well be all zero, and so end a healthy file.
            return values if self._ends_with_readings else None
        # After a power cut, what never reached the disk reads as zeros.
        return (
            values if place < chunk.trusted and (values.any() or name == "flags" or not self._has_checksums) else None
        )

    @cached_property
    def _ends_with_readings(self) -> bool:
        return all(self.row(name, len(self.group["readings"]) - 1) is not None for name in ("readings", "variance"))

    def matches(self, name: str, number: int, *values: Any) -> bool | None:
        """Whether a row has the checksum that it was written with. None if that is not known."""
        if (found := self.columns["checksums"].row(number)) is None:
            return None
        expected = found[0][self._checked.index(name)]
        if expected == row_checksum(number, *values):
            return True
        return False if expected and number % self.columns["checksums"].per_chunk < found[1].trusted else None

    def whole(self, name: str, count: int) -> tuple[Any, Any]:
        """A small column's first rows, and which of them are known."""
        column = self.columns[name]
        values, known = np.zeros((count, *column.row_shape), column.type), np.zeros(count, bool)
        for start in range(0, count, column.per_chunk):
            if (chunk := column.chunk(start // column.per_chunk)) is None:
                continue
            rows = chunk.rows[: count - start]
            numbers = range(start, start + len(rows))
            values[start : numbers.stop] = rows
            known[start : numbers.stop] = chunk.sound or [self.row(name, number) is not None for number in numbers]
        return values, known
