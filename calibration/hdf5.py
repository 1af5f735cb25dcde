"""What every HDF5 file of muxcam's shares: checksums, its format, and the errors that damage gives."""

import io
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..drivers.errors import MuxcamError, check_version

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


def check_format(
    attributes: Mapping[str, Any], kinds: Sequence[str], newest: int, name: object, error: type[MuxcamError]
) -> int:
    """The version of a file that is one of these `kinds`, such as "muxcam calibration". Any other is refused."""
    if (kind := str(attributes.get("format", ""))) not in kinds:
        raise error(f"{name} is not a {' or '.join(kinds)}." + f" It is a {kind}." * kind.startswith("muxcam"))
    return check_version(int(attributes["format_version"]), newest, name, error)


@contextmanager
def opened(path: Path | str, what: str, error: type[MuxcamError]) -> Iterator[h5py.File]:
    """For reading a small file, with any sign of damage turned into `error`."""
    try:
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except MuxcamError:
        raise
    except DAMAGE as damage:
        raise error(f"{path} is damaged, cut short, or not a {what}: {damage}") from damage
