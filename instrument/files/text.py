"""Text files, however they were saved."""

import re
import tomllib
from pathlib import Path
from typing import Any

import webencodings

from ..core import MAX_TEXT_BYTES, check_limit


def read_text(path: Path, remedy: str = "Check that it is the right file.") -> str:
    """UTF-8, or what a byte-order mark says. Another code page's accents are lost, and its numbers are not."""
    check_limit(f"The size of {path} in bytes", path.stat().st_size, MAX_TEXT_BYTES, remedy)
    return str(webencodings.decode(path.read_bytes(), "utf-8")[0])


def read_toml(path: Path) -> dict[str, Any]:
    """Lines that were pasted from a page may have no-break spaces. Raises `tomllib.TOMLDecodeError`."""
    return tomllib.loads(re.sub("\u00a0*=\u00a0*", "=", "\n".join(read_text(path).splitlines())))
