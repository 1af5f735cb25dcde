"""Messages and progress bars. Users' text is never read as markup."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import NoReturn, TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from ..frame import Flag

T = TypeVar("T")


def say(message: str) -> None:
    print(message, flush=True)


def note(message: str) -> None:
    """For warnings and asides, which stay out of piped output."""
    print(message, file=sys.stderr, flush=True)


def fail(message: str) -> NoReturn:
    note(f"Error: {message}")
    sys.exit(1)


def progress_bar() -> Progress:
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def track(items: Iterable[T], total: int | None, description: str) -> Iterator[T]:
    with progress_bar() as bar:
        yield from bar.track(items, total, description=description)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.2g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def describe_flagged(flagged: Mapping[int, Flag]) -> str:
    listed = ", ".join(f"{number} ({flags.describe()})" for number, flags in list(flagged.items())[:8])
    return f"{plural(len(flagged), 'flagged frame')}: {listed}{', ...' if len(flagged) > 8 else ''}"
