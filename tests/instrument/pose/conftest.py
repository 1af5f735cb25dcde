"""One short simulated sequence for every pose test, and a small copy of it for those that must be quick."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from muxcam.instrument import pose
from muxcam.instrument.processors.pose import PoseTracker, Settings
from muxcam.instrument.processors.pose.pictures import binned


@dataclass
class Film:
    """A sequence in memory, at a third of the size: 218x163."""

    cameras: list
    backgrounds: list
    frames: list
    truth: np.ndarray

    def tracker(self, likelihood="full", backgrounds=None, **options):
        options = {"settings": Settings(particles=60, layers=6), "strip": 2} | options
        return PoseTracker(self.cameras, backgrounds or self.backgrounds, self.truth[0], likelihood, **options)

    def error_mm(self, result, number=-1):
        return np.linalg.norm(result.joints_mm - self.truth[number], axis=1).mean()


@pytest.fixture(scope="session")
def clip():
    return Path(__file__).with_name("stride.bvh")


@pytest.fixture(scope="session")
def simulated(clip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pose") / "séance 1"
    pose.simulate(clip, folder, frames=8)
    return folder


@pytest.fixture
def folder(simulated, tmp_path):
    """A copy that a test may change."""
    return shutil.copytree(simulated, tmp_path / simulated.name)


@pytest.fixture(scope="session")
def film(simulated):
    with pose.open_sequence(simulated) as sequence:
        film = Film(
            [camera.binned(3) for camera in sequence.cameras],
            [binned(picture, 3) for picture in sequence.backgrounds],
            [tuple(binned(picture, 3) for picture in pictures) for pictures in sequence],
            pose.read_joints(simulated / "truth.csv"),
        )
    assert np.linalg.norm(film.truth[-1] - film.truth[0], axis=1).mean() > 110, "standing still must score badly"
    return film
