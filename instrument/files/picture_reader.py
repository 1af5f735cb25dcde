"""Picture files as linear float32 in 0..1."""

import re
import struct
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import tifffile
from PIL import Image, UnidentifiedImageError
from tifffile import PHOTOMETRIC

from ...drivers.errors import SceneError
from ..core import FloatArray, Pixels

TIFF_SUFFIXES = (".tif", ".tiff")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".ppm", ".webp", *TIFF_SUFFIXES)
_MAX_PIXELS = 2**26
# For each value of the TIFF tag: whether the stored rows are the picture's columns, and then the steps down and across.
_ORIENTATIONS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
_GREY_OR_RGB = (
    PHOTOMETRIC.MINISBLACK,
    PHOTOMETRIC.MINISWHITE,
    PHOTOMETRIC.RGB,
    PHOTOMETRIC.CFA,
    PHOTOMETRIC.LINEAR_RAW,
)


def read_picture(path: Path) -> FloatArray:
    """One file, as grey."""
    return linear_reader(lambda _: read_values(path), 1, False, str(path))(0)


def read_values(path: Path) -> Pixels:
    """Grey or RGB, upright. A file that states fewer bits than its type has is stretched to 16."""
    if path.suffix.lower() in TIFF_SUFFIXES:
        return TiffPages(path)[0]
    try:
        # Pillow reads just the header, and OpenCV keeps 16-bit colour.
        with warnings.catch_warnings(action="ignore"), Image.open(path) as header:
            _check_size(header.width * header.height, path)
            codec, _, _, arguments = header.tile[0] if header.tile else ("", 0, 0, ())
        # Not imread, which cannot open paths with accents on Windows.
        values = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    except (cv2.error, UnidentifiedImageError, Image.DecompressionBombError):
        values = None
    if values is None:
        raise _unreadable(path)
    # A PGM or PPM states its white level, which OpenCV applies only to 8-bit text.
    if codec == "ppm" or (codec == "ppm_plain" and values.dtype == np.uint16):
        values = _stretched(values, int(arguments[-1]))  # type: ignore[index]
    return np.asarray(cv2.cvtColor(values, cv2.COLOR_BGR2RGB) if values.ndim == 3 else values)


class TiffPages:
    """Read on demand, with no file left open. OpenCV misreads some of the layouts that lab software writes."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._opened() as file:
            self._offsets = [page.offset for page in file.pages if not page.aspage().is_reduced]
            stated = re.search(r'SignificantBits="(\d+)"', file.ome_metadata or "")
            self._bits = stated and int(stated[1])
            # ImageJ describes only the first picture of a large stack.
            self._mapped = None
            if file.is_imagej and file.series[0].is_truncated:
                self._mapped = tifffile.memmap(path, mode="r").reshape(-1, *file.pages.first.shape)
        if not self._offsets:
            raise _unreadable(path)

    def __len__(self) -> int:
        return len(self._offsets if self._mapped is None else self._mapped)

    def __getitem__(self, index: int) -> Pixels:
        if self._mapped is not None:
            return np.asarray(self._mapped[index])
        with self._opened() as file:
            file.filehandle.seek(self._offsets[index])
            page = tifffile.TiffPage(file, int(index))
            _check_size(page.size // page.samplesperpixel, self._path)
            values = _grey_or_rgb(page, _stated_white(page, self._bits), self._path)
            turned, down, across = _ORIENTATIONS.get(page.tags.valueof("Orientation"), (False, 1, 1))
        return np.asarray((values.swapaxes(0, 1) if turned else values)[::down, ::across])

    @contextmanager
    def _opened(self) -> Iterator[tifffile.TiffFile]:
        try:
            with tifffile.TiffFile(self._path) as file:
                yield file
        except (ValueError, IndexError, KeyError, RuntimeError, struct.error):
            raise _unreadable(self._path) from None


def _stated_white(page: tifffile.TiffPage, significant_bits: int | None) -> int:
    bits = int(np.max(page.bitspersample))
    highest = int(np.max(page.tags.valueof("MaxSampleValue", 0)))
    # Some programs put the picture's own brightest value there, which is no depth.
    if highest in (2**10 - 1, 2**12 - 1, 2**14 - 1):
        return highest
    return int(2 ** min(bits, significant_bits or bits) - 1)


def _grey_or_rgb(page: tifffile.TiffPage, white: int, path: Path) -> Pixels:
    values, kind = page.asarray(), page.photometric
    if kind == PHOTOMETRIC.PALETTE and page.colormap is not None:
        return np.asarray(page.colormap.T[values])
    values = np.moveaxis(values, page.axes.index("S"), -1) if "S" in page.axes else values
    if values.dtype.kind == "u" and values.itemsize <= 2 and values.max() <= white:
        values = _stretched(values, white)
    if kind == PHOTOMETRIC.SEPARATED and values.dtype.kind == "u" and values.shape[2:] in ((4,), (5,)):
        paper = np.invert(values)
        return np.asarray(np.rint(paper[..., :3] * (paper[..., 3:4] / np.iinfo(values.dtype).max)), values.dtype)
    if kind == PHOTOMETRIC.YCBCR and values.dtype == np.uint8 and values.shape[2:] == (3,):
        # A JPEG's own decoder has made it RGB already.
        return values if page.compression in (6, 7) else cv2.cvtColor(values[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)
    if kind not in _GREY_OR_RGB:
        raise SceneError(f"{path} has its colours as {getattr(kind, 'name', kind)}. Save it as grey or RGB.")
    values = values[..., 0] if values.shape[2:] == (2,) else values
    return np.invert(values) if kind == PHOTOMETRIC.MINISWHITE and values.dtype.kind in "bu" else values


def _stretched(values: Pixels, white: int) -> Pixels:
    if white >= np.iinfo(values.dtype).max:
        return values
    return np.asarray(np.rint(values.clip(0, white) * (65535 / white)), np.uint16)


def linear_reader(read: Callable[[int], Pixels], count: int, colour: bool, name: str) -> Callable[[int], FloatArray]:
    """From a reader of `count` pictures of any type, one whose pictures are all scaled alike, so that white is 1."""
    guessed_white = cache(lambda: _guess_white(map(read, range(count)), name))

    def linear(index: int) -> FloatArray:
        values = read(index)
        _check_size(values.shape[0] * values.shape[1], name)
        return _coloured(np.divide(values, _type_white(values) or guessed_white(), dtype=np.float32), colour)

    return linear


def _coloured(picture: FloatArray, colour: bool) -> FloatArray:
    """(height, width), or (height, width, 3) in RGB order with `colour`. Alpha is ignored."""
    if picture.ndim == 2:
        return np.repeat(picture[..., None], 3, -1) if colour else picture
    if colour:
        return picture[..., :3]
    # As differences from green, so that a grey picture stored in colour comes out exactly the same.
    red, green, blue = np.moveaxis(picture[..., :3], -1, 0)
    return np.asarray(green + np.float32(0.299) * (red - green) + np.float32(0.114) * (blue - green))


def _type_white(values: Pixels) -> float | None:
    return float(np.iinfo(values.dtype).max) if values.dtype.kind in "ui" and values.dtype.itemsize <= 2 else None


def _guess_white(pictures: Iterable[Pixels], source: str) -> float:
    """From all the pictures together, or a dark one would be taken to have fewer bits than a bright one."""
    peak, whole = 0.0, True
    for values in pictures:
        if _type_white(values) is None:
            if not np.isfinite(values).all():
                raise SceneError(f"{source} holds NaN or infinite values.")
            peak, whole = max(peak, float(values.max())), whole and np.array_equal(values, np.rint(values))
    if peak < 2:
        return 1.0
    if peak <= 65535 and whole:
        return 255.0 if peak <= 255 else 65535.0
    raise SceneError(f"{source} holds values up to {peak:g}, so its white level is ambiguous. Scale it to 0..1.")


def _check_size(pixels: int, source: object) -> None:
    if pixels > _MAX_PIXELS:
        raise SceneError(f"{source} has {pixels:,} pixels, and the limit is {_MAX_PIXELS:,}. Use a smaller picture.")


def _unreadable(path: Path) -> SceneError:
    return SceneError(f"{path} cannot be read as a picture. It may be damaged, too large, or of another format.")
