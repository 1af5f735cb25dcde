"""Saves a run of pictures, one at a time."""

import errno
import itertools
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from ..core import BoolArray, ByteArray, FloatArray, InputError
from .annotated import About, append_stamp, save_envi, save_hdf5, save_mat, save_ome
from .output import Destination, Target, destination
from .writers import StackWriter

SUFFIXES = (".npy", ".tif", ".tiff", ".h5", ".mat", ".hdr", ".png", ".mp4")
_PERCENTILES = (0.5, 99.8)


def save_pictures(
    pictures: Iterable[FloatArray], count: int, path: Target, fps: float = 25.0, about: About | None = None
) -> None:
    """.png and .mp4 are stretched for viewing, and the rest keep the values. PNG and ENVI files are numbered."""
    output, about = destination(path), about or About()
    if output.suffix == ".png":
        files, notes = _numbered(output, count), PngInfo()
        notes.add_text("Comment", about.stamp)
        for picture, file in zip(for_viewing(_same_size(pictures), output.path.parent), files, strict=True):
            save_image(picture, file, pnginfo=notes)
    elif output.suffix == ".hdr":
        save_envi(_same_size(pictures), _numbered(output, count), about)
    elif output.claim(SUFFIXES).suffix == ".mp4":
        save_video(for_viewing(_same_size(pictures), output.path.parent), output, fps, about)
    elif output.suffix == ".npy":
        with output.writing() as partial:
            with partial.open("wb") as opened:
                deque(map(StackWriter(opened).write, pictures), 0)
            append_stamp(partial, about)
    else:
        is_ome = output.path.stem.lower().endswith(".ome")
        save = {".h5": save_hdf5, ".mat": save_mat}.get(output.suffix, save_ome if is_ome else _save_tiff)
        save(*_peek(_same_size(pictures)), count, output, about)


def _numbered(output: Destination, count: int) -> list[Destination]:
    stems = (f"{output.path.stem}_{number:0{len(str(count))}d}" for number in range(count))
    return [output.claim()] if count == 1 else [output.beside(stem + output.path.suffix).claim() for stem in stems]


def _save_tiff(
    first: FloatArray, pictures: Iterator[FloatArray], count: int, output: Destination, about: About
) -> None:
    with output.writing() as partial:
        tifffile.imwrite(
            partial,
            pictures,
            shape=(count, *first.shape),
            dtype=first.dtype,
            photometric="rgb" if first.shape[2:] == (3,) else "minisblack",
            planarconfig="contig" if first.ndim == 3 else None,
            bigtiff=count * first.nbytes > 2**31,
            software=about.stamp,
        )


def save_image(picture: ByteArray | BoolArray, path: Target, **options: Any) -> None:
    """As it is, in the format that the suffix names."""
    with destination(path).writing() as partial:
        Image.fromarray(picture).save(partial, compress_level=1, **options)


def save_video(pictures: Iterable[ByteArray], path: Target, fps: float, about: About | None = None) -> None:
    """Grey or RGB bytes as MP4."""
    with destination(path).writing() as partial:
        video, count = None, 0
        try:
            for picture in pictures:
                # The codec drops an odd last row or column.
                picture = cv2.copyMakeBorder(
                    picture, 0, len(picture) % 2, 0, picture.shape[1] % 2, cv2.BORDER_REPLICATE
                )
                if video is None:
                    codec, rate = cv2.VideoWriter.fourcc(*"mp4v"), float(np.clip(round(fps, 2), 1, 120))
                    video = cv2.VideoWriter(str(partial), codec, rate, picture.shape[1::-1])
                if not video.isOpened():
                    raise InputError(f"OpenCV cannot write the video {path}. Save .npy or .tif instead.")
                video.write(cv2.cvtColor(picture, cv2.COLOR_RGB2BGR if picture.ndim == 3 else cv2.COLOR_GRAY2BGR))
                count += 1
        finally:
            if video is not None:
                video.release()
        # OpenCV reports no failed write.
        if _frames_in(partial) != count:
            raise OSError(errno.EIO, "The video could not be written whole. The disk may be full")
        append_stamp(partial, about or About())


def _frames_in(video: Path) -> int:
    capture = cv2.VideoCapture(str(video), cv2.CAP_FFMPEG)
    try:
        return sum(1 for _ in iter(capture.grab, False))
    finally:
        capture.release()


def viewable(picture: FloatArray) -> FloatArray:
    """Grey or RGB: the modulus of a complex picture, and for any number of bands but three, the mean of those known."""
    picture = np.abs(picture) if picture.dtype.kind == "c" else picture
    if picture.ndim < 3 or picture.shape[2] == 3:
        return picture
    known = np.isfinite(picture).any((0, 1))
    return np.asarray(picture[..., known | ~known.any()].mean(2))


def viewing_range(pictures: FloatArray) -> tuple[float, float]:
    """Black and white levels."""
    values = pictures[np.isfinite(pictures)]
    return _levels(*np.percentile(values, _PERCENTILES)) if values.size else (0.0, 1.0)


def _levels(low: float, high: float) -> tuple[float, float]:
    """Zero is black unless much of the picture lies below it."""
    low = low if low < -0.2 * high else 0.0
    return float(low), float(high) if high > low else float(low) + 1.0


def to_bytes(picture: FloatArray, levels: tuple[float, float]) -> ByteArray:
    low, high = levels
    return np.asarray(np.rint(np.nan_to_num((picture - low) / (high - low)).clip(0, 1) * 255), np.uint8)


def for_viewing(pictures: Iterable[FloatArray], folder: Path) -> Iterator[ByteArray]:
    """One stretch that suits the whole run, so that a change of brightness shows and no picture is washed out.

    That is known only after the last picture. Until then they wait in a temporary file in `folder`.
    """
    with tempfile.TemporaryFile(dir=folder) as waiting:
        scales, lows, highs = [], [], []
        for picture in map(viewable, pictures):
            values = picture[np.isfinite(picture)]
            if values.size:
                low, high = np.percentile(values, _PERCENTILES)
                lows.append(low)
                highs.append(high)
            scales.append((picture.shape, np.abs(values).max(initial=0) / 2**15 or 1))
            waiting.write((picture / scales[-1][1]).astype(np.float16).tobytes())
        levels = _levels(min(lows, default=0), max(highs, default=1))
        waiting.seek(0)
        for shape, scale in scales:
            halves = np.frombuffer(waiting.read(2 * int(np.prod(shape))), np.float16)
            yield to_bytes(halves.reshape(shape).astype(np.float32) * scale, levels)


def _same_size(pictures: Iterable[FloatArray]) -> Iterator[FloatArray]:
    first, stream = _peek(iter(pictures))
    for number, picture in enumerate(stream):
        if picture.shape != first.shape:
            raise InputError(f"The pictures change size at frame {number}. Save one segment at a time with `segment`.")
        yield picture


def _peek(stream: Iterator[FloatArray]) -> tuple[FloatArray, Iterator[FloatArray]]:
    first = next(stream)
    return first, itertools.chain([first], stream)
