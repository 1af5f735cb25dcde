"""Picture files as linear float32 in 0..1."""

from pathlib import Path

import cv2
import numpy as np
import tifffile

from ..drivers import BenchError
from ..drivers.arrays import FloatArray, Pixels

TIFF_SUFFIXES = (".tif", ".tiff")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".ppm", ".webp", *TIFF_SUFFIXES)
_AS_STORED = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR

# OpenCV would print its own complaints about a bad file ahead of ours.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


class SceneError(BenchError):
    """A picture, video or folder cannot be used as a scene."""


def page_count(path: Path) -> int:
    if path.suffix.lower() not in TIFF_SUFFIXES:
        return 1
    try:
        with tifffile.TiffFile(path) as file:
            return len(file.pages)
    except (tifffile.TiffFileError, IndexError):
        raise _unreadable(path) from None


def read_picture(path: Path, colour: bool = False, page: int = 0) -> FloatArray:
    """(height, width), or (height, width, 3) in RGB order with `colour`. Alpha is ignored."""
    if not path.stat().st_size:
        raise _unreadable(path)
    # Not imread, which cannot open paths with accents on Windows.
    data = np.memmap(path, mode="r")
    try:
        pages = (
            cv2.imdecodemulti(data, _AS_STORED, range=(page, page + 1))[1] if page else [cv2.imdecode(data, _AS_STORED)]
        )
    except cv2.error:
        raise _unreadable(path) from None
    if not pages or pages[0] is None:
        raise _unreadable(path)
    return to_linear(pages[0][..., 2::-1] if pages[0].ndim == 3 else pages[0], colour, path)


def to_linear(values: Pixels, colour: bool, source: object) -> FloatArray:
    """Grey or RGB values of any type, scaled so that white is 1."""
    picture = np.divide(values, _white(values, source), dtype=np.float32)
    if picture.ndim == 2:
        return np.repeat(picture[..., None], 3, -1) if colour else picture
    if colour:
        return picture[..., :3]
    # As differences from green, so that a grey picture stored in colour comes out exactly the same.
    red, green, blue = np.moveaxis(picture[..., :3], -1, 0)
    return np.asarray(green + np.float32(0.299) * (red - green) + np.float32(0.114) * (blue - green))


def _white(values: Pixels, source: object) -> float:
    if values.dtype.kind in "ui" and values.dtype.itemsize <= 2:
        return float(np.iinfo(values.dtype).max)
    if not np.isfinite(values).all():
        raise SceneError(f"{source} holds NaN or infinite values.")
    peak = float(values.max())
    if peak < 2:
        return 1.0
    if peak <= 65535 and np.array_equal(values, np.rint(values)):
        return 255.0 if peak <= 255 else 65535.0
    raise SceneError(f"{source} holds values up to {peak:g}, so its white level is ambiguous. Scale it to 0..1.")


def _unreadable(path: Path) -> SceneError:
    return SceneError(f"{path} cannot be read as a picture. It may be damaged, too large, or of another format.")
