"""Scores for pictures that came through a bench, real or simulated."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import DATA, psnr

from muxcam.drivers.arrays import FloatArray
from muxcam.instrument import Bench, Frame
from muxcam.instrument.files.scenes import picture_files

SCENES = ("Monarch", "cameraman", "house")


def set11_file(name: str) -> Path:
    return next(path for path in picture_files(DATA / "set11") if path.stem.lower() == name.lower())


def registered_psnr(picture: FloatArray, original: Path) -> float:
    """By score_scene.py, which lies beside the data. It fits orientation, position, tone and shading first."""
    with tempfile.TemporaryDirectory() as folder:
        np.save(saved := Path(folder, "picture.npy"), picture)
        command = [sys.executable, DATA.parent / "tools" / "score_scene.py", saved, original]
        return float(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[0])


def direct_psnr(picture: FloatArray, bench: Bench, frame: Frame) -> float:
    """Against the scene where the simulator put it, with nothing fitted."""
    assert bench.rig is not None
    scene, corner = bench.rig.stage.picture()
    top, left = np.subtract(corner, frame.sensing.origin)
    return psnr(picture[top : top + scene.shape[0], left : left + scene.shape[1]], scene)
