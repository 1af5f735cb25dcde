"""Users' text files."""

from pathlib import Path

import charset_normalizer

from ..errors import InputError
from ..limits import MAX_TEXT_BYTES, check_limit


def read_text(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"There is no file at {path}.")
    check_limit(f"The size of {path} in bytes", path.stat().st_size, MAX_TEXT_BYTES, "Cut it down to what is needed.")
    return str(charset_normalizer.from_path(path).best() or "")


def plain(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return "".join(filter(str.isalnum, name.lower()))
