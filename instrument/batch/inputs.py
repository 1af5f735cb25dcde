"""The recordings that a batch is given."""

from collections.abc import Iterable
from glob import glob
from pathlib import Path

from natsort import natsorted

from ..core import InputError
from ..files.suffixes import RECORDING_SUFFIXES


def find_files(sources: Iterable[Path | str], suffixes: tuple[str, ...] = RECORDING_SUFFIXES) -> dict[Path, Path]:
    """Each file, and its name below the folder that was given. `sources` are files, wildcards, or folders to search."""
    found: dict[Path, Path] = {}
    for source in map(Path, sources):
        # A Windows shell leaves wildcards to the program.
        paths = [source] if source.exists() else natsorted(map(Path, glob(str(source))))  # noqa: PTH207
        if not paths:
            raise InputError(f"There is no file or folder at {source}.")
        for path in paths:
            if not path.is_dir():
                found.setdefault(path, Path(path.name))
                continue
            for file in natsorted(path.rglob("*")):
                name = file.relative_to(path)
                if file.suffix.lower() in suffixes and file.is_file() and not any(p[0] == "." for p in name.parts):
                    found.setdefault(file, name)
    if not found:
        raise InputError(f"No files that end in {', '.join(suffixes)} were found there.")
    return found
