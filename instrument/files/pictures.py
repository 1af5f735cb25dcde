"""Saves a run of pictures, one at a time."""

import errno
import itertools
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
import tifffile
from PIL import Image

from ..core import BoolArray, ByteArray, FloatArray, InputError
from .output import Target, destination
from .writers import save_stack

SUFFIXES = (".npy", ".tif", ".tiff", ".png", ".mp4")
_PERCENTILES = (0.5, 99.8)


def save_pictures(pictures: Iterable[FloatArray], count: int, path: Target, fps: float = 25.0) -> None:
    """.npy and .tif keep the float32 values. .png and .mp4 are stretched for viewing; several PNGs are numbered."""
    output = destination(path)
    if output.suffix == ".png":
        stems = (f"{output.path.stem}_{number:0{len(str(count))}d}" for number in range(count))
        files = [output.claim()] if count == 1 else [output.beside(stem + output.path.suffix).claim() for stem in stems]
        for picture, file in zip(for_viewing(_same_size(pictures), output.path.parent), files, strict=True):
            save_image(picture, file)
    elif output.claim(SUFFIXES).suffix == ".mp4":
        save_video(for_viewing(_same_size(pictures), output.path.parent), output, fps)
    elif output.suffix == ".npy":
        save_stack(pictures, output)
    else:
        first, stream = _peek(_same_size(pictures))
        with output.writing() as partial:
            kind = "rgb" if first.shape[2:] == (3,) else "minisblack"
            planar = "contig" if first.ndim == 3 else None
            shape, big = (count, *first.shape), count * first.nbytes > 2**31
            tifffile.imwrite(
                partial, stream, shape=shape, dtype=first.dtype, photometric=kind, planarconfig=planar, bigtiff=big
            )


def save_image(picture: ByteArray | BoolArray, path: Target) -> None:
    """As it is, in the format that the suffix names."""
    with destination(path).writing() as partial:
        Image.fromarray(picture).save(partial, compress_level=1)


def save_video(pictures: Iterable[ByteArray], path: Target, fps: float) -> None:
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


def _frames_in(video: Path) -> int:
    capture = cv2.VideoCapture(str(video), cv2.CAP_FFMPEG)
    try:
        return sum(1 for _ in iter(capture.grab, False))
    finally:
        capture.release()


def viewable(picture: FloatArray) -> FloatArray:
    """Grey or RGB: the modulus of a complex picture, and the mean of any number of bands but three."""
    picture = np.abs(picture) if picture.dtype.kind == "c" else picture
    return picture.mean(2) if picture.ndim == 3 and picture.shape[2] != 3 else picture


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
