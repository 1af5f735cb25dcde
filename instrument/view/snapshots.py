"""Names for what the window saves, and snapshots."""

import glob
import itertools
import time
from pathlib import Path

from ..core import FloatArray
from ..files.pictures import save_image, save_pictures, to_bytes


def fresh_name(folder: Path, kind: str, suffix: str, *beside: str, name: str = "") -> Path:
    """The `name`, or else the kind with the date and time. It is numbered if it is taken, with any of these endings.

    Those `beside` may have wildcards.
    """
    wanted = name or f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}"
    stems = itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2)))
    free = (stem for stem in stems if not any(any(folder.glob(glob.escape(stem) + end)) for end in (suffix, *beside)))
    return folder / f"{next(free)}{suffix}"


def save_snapshot(folder: Path, picture: FloatArray, levels: tuple[float, float]) -> Path:
    """A PNG at these levels, whose path is returned, and a TIFF of the values beside it."""
    path = fresh_name(folder, "snapshot", ".png", ".tif")
    save_pictures([picture], 1, path.with_suffix(".tif"))
    save_image(to_bytes(picture, levels), path)
    return path
