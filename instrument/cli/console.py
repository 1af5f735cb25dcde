"""Messages and progress bars. Users' text is never read as markup."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NoReturn, TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from .. import core

T = TypeVar("T")
_FLAGS = {"kind": "readings", "start": "from", "initialisation": "init", "processes": "workers"}
"""Where an option has another name than its Python parameter."""


def say(message: str) -> None:
    print(message, flush=True)


def note(message: str) -> None:
    """For warnings and asides, which stay out of piped output."""
    print(as_flags(message), file=sys.stderr, flush=True)


def fail(message: str) -> NoReturn:
    note(f"Error: {message}")
    sys.exit(1)


def progress_bar() -> Progress:
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


@contextmanager
def showing_progress() -> Iterator[core.Progress]:
    with progress_bar() as bar:
        task = bar.add_task("starting", total=None)
        yield lambda stage, done, total: bar.update(task, description=stage, completed=done, total=total or None)


def track(items: Iterable[T], total: int | None, description: str) -> Iterator[T]:
    with progress_bar() as bar:
        yield from bar.track(items, total, description=description)


def as_flags(message: str) -> str:
    """The library names options as Python does, such as `bits=1`. Here that becomes --bits 1."""

    def flag(found: re.Match[str]) -> str:
        name, value = _FLAGS.get(found[1], found[1]).replace("_", "-"), (found[2] or "True").strip("'")
        return {"True": f"--{name}", "False": f"--no-{name}"}.get(value, f"--{name} {value}")

    return re.sub(r"`([a-z_]+)(?:=([^`]+))?`", flag, message)
