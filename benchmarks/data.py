"""The public data. docs/benchmarks.md says where each set comes from."""

import os
import tempfile
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from muxcam.instrument.files.matrices import read_matrix
from muxcam.instrument.files.picture_reader import read_picture
from muxcam.instrument.files.scenes import picture_files
from muxcam.instrument.patterns import PatternSet

from . import ROOT

COUNTS = (10, 43, 109, 272)
RATES = ("1%", "4%", "10%", "25%")
_scratch = cache(tempfile.TemporaryDirectory)


class MissingDataError(Exception):
    pass


def path(*parts: str) -> Path:
    if not (found := Path(os.environ.get("MUXCAM_DATA", ROOT / "data"), *parts)).exists():
        raise MissingDataError(f"There is no {found}. Set MUXCAM_DATA to the folder that docs/benchmarks.md describes.")
    return found


def scratch() -> Path:
    """It lasts until the run ends, so that tables can share their work."""
    return Path(_scratch().name)


@cache
def pictures(folder: str) -> dict[str, np.ndarray]:
    return {file.stem.lower(): read_picture(file) for file in picture_files(path(folder))}


def reconnet_matrix(count: int) -> PatternSet:
    """The Gaussian measurement matrices that were published with ReconNet."""
    rate = int(RATES[COUNTS.index(count)].rstrip("%"))
    return read_matrix(path("phi", f"phi_0_{rate:02}_1089.mat"), order="F")


def middle_square(picture: np.ndarray, side: int) -> np.ndarray:
    top, left = (np.subtract(picture.shape, short := min(picture.shape)) // 2).tolist()
    return cv2.resize(picture[top : top + short, left : left + short], (side, side), interpolation=cv2.INTER_AREA)
