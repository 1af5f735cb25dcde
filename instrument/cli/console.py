"""Messages and progress bars. Users' text is never read as markup."""

import sys
from collections.abc import Iterable, Iterator
from typing import NoReturn, TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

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
