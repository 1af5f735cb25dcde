"""Counts, times and flags as messages give them."""

from collections.abc import Mapping, Sequence
from itertools import islice

from .frame import Flag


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
