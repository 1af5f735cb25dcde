"""What every HDF5 file of muxcam's shares: checksums, and the errors that damage gives."""

import io
import zlib
from collections.abc import Callable
from typing import Any

import h5py
import numpy as np

DAMAGE = (OSError, KeyError, ValueError, TypeError, RuntimeError, IndexError, OverflowError, AttributeError)
"""What h5py, and code that trusts what it gives, may raise for a damaged file."""

_MAX_BYTES = 2**32


def image(write: Callable[[h5py.Group], None]) -> bytes:
    """A small file, built in memory, because HDF5 does not survive a full disk."""
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        write(file)
    return buffer.getvalue()


def seal(item: h5py.Group | h5py.Dataset) -> None:
    """Adds the attribute `checksum`, which covers every name and value in and below the item."""
    item.attrs["checksum"] = np.uint32(_checksum(item))


def verify(item: h5py.Group | h5py.Dataset) -> None:
    """Raises ValueError if it has changed since `seal`. Files from muxcam 0.1.0 were not sealed."""
    if "checksum" in item.attrs and item.attrs["checksum"] != _checksum(item):
        raise ValueError(f"{item.name.rpartition('/')[2] or 'its content'} does not match its checksum")


def _checksum(item: h5py.Group | h5py.Dataset, total: int = 0) -> int:
    for name in sorted(set(item.attrs) - {"checksum"}):
        total = _add(item.attrs[name], _add(name, total))
    if isinstance(item, h5py.Dataset):
        if item.nbytes > _MAX_BYTES:
            raise ValueError(f"{item.name} is past the limit of 4 GiB")
        return _add(item[()], total)
    for name in sorted(item):
        total = _checksum(item[name], _add(name, total))
    return total


def _add(value: Any, total: int) -> int:
    if isinstance(value, str | bytes):
        return zlib.crc32(value.encode() if isinstance(value, str) else value, total)
    values = np.asarray(value)
    total = zlib.crc32(f"{values.dtype.str}{values.shape}".encode(), total)
    return zlib.crc32(np.ascontiguousarray(values).data, total)
