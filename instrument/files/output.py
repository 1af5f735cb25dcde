"""Where results go: checked before the work starts, and replaced only once it has succeeded."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError


def check_destination(
    path: Path | str, suffixes: Sequence[str] = (), protect: bool = False, sources: Sequence[Path | str | None] = ()
) -> Path:
    """Makes the folder if need be. `protect` refuses a file that exists, and one of the `sources` is always refused."""
    path = Path(path)
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {path}: its name must end in {', '.join(suffixes)}.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file name.")
    if path.exists() and any(source and Path(source).exists() and path.samefile(source) for source in sources):
        raise InputError(f"{path} is also an input. Choose another name for the output.")
    if protect and path.exists():
        raise InputError(f"{path} already exists. Choose another name, or give --force to replace it.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name with the same suffix, which becomes `path` if the block succeeds."""
    partial = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
