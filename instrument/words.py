"""Counts, times and flags as messages give them."""

from collections.abc import Mapping

from .frame import Flag


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.2g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def describe_flagged(flagged: Mapping[int, Flag]) -> str:
    listed = ", ".join(f"{number} ({flags.describe()})" for number, flags in list(flagged.items())[:8])
    return f"{plural(len(flagged), 'flagged frame')}: {listed}{', ...' if len(flagged) > 8 else ''}"
