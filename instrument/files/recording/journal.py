"""All-or-nothing updates for an HDF5 file, which HDF5 itself leaves unreadable if a write is cut short."""

import io
import os
import struct
import zlib
from typing import Any, BinaryIO

_PATCH = struct.Struct("<QQ")
_TRAILER = struct.Struct("<QI8s")
_MAGIC = b"muxcamJ1"
_SUPERBLOCK = b"\x89HDF\r\n\x1a\n\0"
_STEP = 2**16
_END_FIELD = slice(40, 48)
"""Where that version of HDF5's superblock gives the length of the file."""


class JournaledFile(io.RawIOBase):
    """A file object for h5py that holds writes back until `commit`.

    A commit first appends new data, then a log of the changes to old data, and only then makes those changes. A full
    disk thus stops it before any harm, and after a kill the log at the file's end lets a reader finish it in memory.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.stored = self._size = file.seek(0, os.SEEK_END)
        """The length of the file on the disk."""
        self.data_end = self.stored
        """Where the zeros that end the file begin, once `ignore_lost_tail` has looked. A power cut can leave those."""
        self._position = 0
        self._pending = self._unfinished_log()

    def ignore_lost_tail(self) -> None:
        """For reading. HDF5 refuses a file that is shorter than it says, so the rest is given as zeros."""
        for low in reversed(range(0, self.stored, _STEP)):
            self._file.seek(low)
            self.data_end = low + len(self._file.read(min(_STEP, self.stored - low)).rstrip(b"\0"))
            if self.data_end > low:
                break
        self.seek(0)
        start = self.read(_END_FIELD.stop) or b""
        if start.startswith(_SUPERBLOCK):
            self._size = max(self._size, min(int.from_bytes(start[_END_FIELD], "little"), 2**62))
            self._pending.append((_END_FIELD.start, self._size.to_bytes(8, "little")))

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        view, start = memoryview(buffer).cast("B"), self._position
        self._file.seek(min(start, self.stored))
        count = self._file.readinto(view[: max(0, self.stored - start)])  # type: ignore[attr-defined]
        view[count:] = bytes(len(view) - count)
        for offset, data in self._pending:
            low, high = max(start, offset), min(start + len(view), offset + len(data))
            if low < high:
                view[low - start : high - start] = data[low - offset : high - offset]
        self._position += len(view)
        return len(view)

    def write(self, buffer: Any) -> int:
        data = bytes(buffer)
        self._pending.append((self._position, data))
        self._position += len(data)
        self._size = max(self._size, self._position)
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        self._size = max(self._size, size or 0)
        return self._size

    def move_to(self, file: BinaryIO) -> None:
        """`file` holds all that has been committed."""
        self._file = file

    def commit(self) -> None:
        changes = [(offset, data[: self.stored - offset]) for offset, data in self._pending if offset < self.stored]
        log = b"".join(_PATCH.pack(offset, len(data)) + data for offset, data in changes)
        try:
            for offset, data in self._pending:
                old = max(0, self.stored - offset)
                self._put(offset + old, data[old:])
            self._put(self._size, log + _TRAILER.pack(len(log), zlib.crc32(log), _MAGIC))
        except OSError:
            self._file.truncate(self.stored)
            raise
        for offset, data in changes:
            self._put(offset, data)
        self._file.truncate(self._size)
        self.stored, self._pending = self._size, []

    def _put(self, offset: int, data: bytes) -> None:
        self._file.seek(offset)
        rest = memoryview(data)
        while rest:
            rest = rest[self._file.write(rest) :]

    def _unfinished_log(self) -> list[tuple[int, bytes]]:
        self._file.seek(max(0, self._size - _TRAILER.size))
        length, checksum, magic = _TRAILER.unpack(self._file.read(_TRAILER.size).rjust(_TRAILER.size))
        if magic != _MAGIC or length > self._size - _TRAILER.size:
            return []
        self._file.seek(self._size - _TRAILER.size - length)
        log = io.BytesIO(self._file.read(length))
        if zlib.crc32(log.getbuffer()) != checksum:
            return []
        patches = []
        while header := log.read(_PATCH.size):
            offset, size = _PATCH.unpack(header)
            patches.append((offset, log.read(size)))
        return patches
