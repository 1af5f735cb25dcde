"""Saves a run of pictures, one at a time."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
import tifffile
from PIL import Image

from ..arrays import ByteArray, FloatArray
from ..errors import InputError
from .output import check_destination, replacing

SUFFIXES = (".npy", ".tif", ".tiff", ".png", ".mp4")
_PREVIEW_FRAMES = 8


def save_pictures(pictures: Iterable[FloatArray], count: int, path: Path | str, fps: float = 25.0) -> None:
    """.npy and .tif keep the float32 values. .png and .mp4 are stretched for viewing; several PNGs are numbered."""
    path = check_destination(path, SUFFIXES)
    suffix = path.suffix.lower()
    if suffix == ".png":
        for number, picture in enumerate(_for_viewing(pictures)):
            name = path if count == 1 else path.with_stem(f"{path.stem}_{number:0{len(str(count))}d}")
            Image.fromarray(picture).save(name)
    elif suffix == ".mp4":
        save_video(_for_viewing(pictures), path, fps)
    elif suffix == ".npy":
        save_stack(pictures, count, path)
    else:
        first, stream = _peek(_same_size(pictures))
        with replacing(path) as partial:
            kind = "rgb" if first.ndim == 3 else "minisblack"
            shape, big = (count, *first.shape), count * first.nbytes > 2**31
            tifffile.imwrite(partial, stream, shape=shape, dtype=np.float32, photometric=kind, bigtiff=big)


def save_stack(arrays: Iterable[FloatArray], count: int, path: Path) -> None:
    """One .npy file of `count` arrays, in their own type."""
    first, stream = _peek(_same_size(arrays))
    with replacing(path) as partial, partial.open("wb") as file:
        header = {"descr": first.dtype.str, "fortran_order": False, "shape": (count, *first.shape)}
        np.lib.format.write_array_header_1_0(file, header)
        for array in stream:
            file.write(array.tobytes())


def save_video(pictures: Iterable[ByteArray], path: Path, fps: float) -> None:
    """Grey or RGB bytes as MP4."""
    with replacing(path) as partial:
        video = None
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
        finally:
            if video is not None:
                video.release()


def viewing_range(pictures: FloatArray) -> tuple[float, float]:
    """Black and white levels: zero is black unless much of the picture lies below it."""
    values = pictures[np.isfinite(pictures)]
    if not values.size:
        return 0.0, 1.0
    low, high = np.percentile(values, (0.5, 99.8))
    low = low if low < -0.2 * high else 0.0
    return float(low), float(high) if high > low else float(low) + 1.0


def to_bytes(picture: FloatArray, levels: tuple[float, float]) -> ByteArray:
    low, high = levels
    return np.asarray(np.rint(np.nan_to_num((picture - low) / (high - low)).clip(0, 1) * 255), np.uint8)


def _for_viewing(pictures: Iterable[FloatArray]) -> Iterator[ByteArray]:
    """One stretch for the whole run, so that a change of brightness still shows."""
    stream = _same_size(pictures)
    first = list(itertools.islice(stream, _PREVIEW_FRAMES))
    levels = viewing_range(np.stack(first))
    return (to_bytes(picture, levels) for picture in itertools.chain(first, stream))


def _same_size(pictures: Iterable[FloatArray]) -> Iterator[FloatArray]:
    first, stream = _peek(iter(pictures))
    for number, picture in enumerate(stream):
        if picture.shape != first.shape:
            raise InputError(f"The pictures change size at frame {number}. Save one segment at a time with --segment.")
        yield picture


def _peek(stream: Iterator[FloatArray]) -> tuple[FloatArray, Iterator[FloatArray]]:
    first = next(stream)
    return first, itertools.chain([first], stream)
