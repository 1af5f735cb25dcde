"""Names for what the window saves, and snapshots."""

import itertools
import time
from pathlib import Path

from ..core import FloatArray
from ..files.pictures import save_image, save_pictures, to_bytes


def fresh_name(folder: Path, kind: str, *suffixes: str) -> Path:
    """From the date and time, with the first suffix. No file has its stem with any of them."""
    stamp = f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}"
    stems = itertools.chain([stamp], (f"{stamp}-{number}" for number in itertools.count(2)))
    free = (stem for stem in stems if not any((folder / f"{stem}{suffix}").exists() for suffix in suffixes))
    return folder / f"{next(free)}{suffixes[0]}"


def save_snapshot(folder: Path, picture: FloatArray, levels: tuple[float, float]) -> Path:
    """A PNG at these levels, whose path is returned, and a TIFF of the values beside it."""
    path = fresh_name(folder, "snapshot", ".png", ".tif")
    save_pictures([picture], 1, path.with_suffix(".tif"))
    save_image(to_bytes(picture, levels), path)
    return path
