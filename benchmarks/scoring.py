"""Scores for pictures that came through a bench, real or simulated."""

from pathlib import Path

import numpy as np
from common import DATA, psnr

from muxcam.drivers.arrays import FloatArray
from muxcam.instrument import Bench, Frame
from muxcam.instrument.compare import registered, score
from muxcam.instrument.files.picture_reader import read_picture
from muxcam.instrument.files.scenes import picture_files

SCENES = ("Monarch", "cameraman", "house")


def set11_file(name: str) -> Path:
    return next(path for path in picture_files(DATA / "set11") if path.stem.lower() == name.lower())


def registered_psnr(picture: FloatArray, original: Path) -> float:
    """As muxcam compare gives it."""
    return score(*registered(picture, read_picture(original)))[0]


def direct_psnr(picture: FloatArray, bench: Bench, frame: Frame) -> float:
    """Against the scene where the simulator put it, with nothing fitted."""
    assert bench.rig is not None
    scene, corner = bench.rig.stage.picture()
    top, left = np.subtract(corner, frame.sensing.origin)
    return psnr(picture[top : top + scene.shape[0], left : left + scene.shape[1]], scene)
