"""Counts, times, flags and errors as messages give them."""

import traceback
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path

from ...drivers.errors import MuxcamError
from ...drivers.events import Flag


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.2g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def listed(items: Sequence[object]) -> str:
    return ", ".join(map(str, [*items[:8], *["..."] * (len(items) > 8)]))


def describe_flagged(flagged: Mapping[int, Flag]) -> str:
    first = [f"{number} ({flags.describe()})" for number, flags in islice(flagged.items(), 9)]
    return f"{plural(len(flagged), 'flagged frame')}: {listed(first)}"


def explain(error: BaseException | None) -> str:
    """An expected failure's own message. For a bug, the exception and the line that raised it."""
    if isinstance(error, MuxcamError):
        return str(error)
    if isinstance(error, MemoryError):
        return "This needs more memory than the computer has. Use a smaller block or fewer patterns."
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
    places = traceback.extract_tb(error.__traceback__ if error else None)[-1:]
    where = "".join(f" ({Path(place.filename).name}, line {place.lineno})" for place in places)
    return f"{type(error).__name__}: {error}{where}"
