import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from muxcam.instrument import InputError, pose
from muxcam.instrument.pose.room import pixel_rays, place_cameras

SQUARE_MM = 170
CAMERAS = place_cameras(np.array([(-900.0, -900, -1500), (900, 900, 500)]))


def view(camera, rays, turn, middle):
    """A board of 6x5 squares, whose back is blank."""
    place, rays = (-camera.rotation.T @ camera.translation_mm - middle) @ turn, rays @ turn
    squares = (place[:2] - place[2] * rays[..., :2] / rays[..., 2:]) / SQUARE_MM + (3, 2.5)
    inside = ((squares > 0) & (squares < (6, 5))).all(2) & (place[2] > 0)
    picture = np.where(inside & (np.floor(squares).sum(2) % 2 == 0), 0.1, 0.8).astype(np.float32)
    return cv2.GaussianBlur(picture, (0, 0), 0.8)


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    """The board faces each pair of neighbours in turn, so opposite cameras never share a frame."""
    folder, random, boards = tmp_path_factory.mktemp("board"), np.random.default_rng(0), []
    for bearing in np.repeat([85, 175, 265, 355], 5):
        angles = np.array([random.uniform(0, 360), 75, bearing]) + random.normal(0, (0, 12, 5))
        boards.append((Rotation.from_euler("zyz", angles, True).as_matrix(), random.normal((0, 0, -500), 250)))
    for camera in CAMERAS:
        rays = pixel_rays(camera).astype(np.float32)
        np.save(folder / f"{camera.name}.npy", [view(camera, rays, *board) for board in boards])
    return folder


def test_the_cameras_are_found_where_they_stand(filmed, cli, tmp_path):
    cli(
        "pose", "calibrate", filmed, "--corners", "5x4", "--square-mm", SQUARE_MM, "-o", tmp_path / "c.toml"
    ).succeeded()
    found = pose.read_cameras(tmp_path / "c.toml")
    assert [camera.name for camera in found] == [camera.name for camera in CAMERAS]
    truth = np.random.default_rng(1).uniform((-700, -700, -1200), (700, 700, 300), (30, 3))
    points = pose.clicks.triangulate(found, np.array([camera.project(truth) for camera in CAMERAS]))
    _, miss = Rotation.align_vectors(points - points.mean(0), truth - truth.mean(0))
    assert miss / np.sqrt(len(truth)) < 8


def test_boards_and_films_that_cannot_work_are_refused(filmed, tmp_path):
    with pytest.raises(InputError, match="turned round"):
        pose.calibrate_cameras(filmed, (6, 4), SQUARE_MM)
    for name, shift in (("cam01.npy", 0), ("cam02.npy", 2)):
        np.save(tmp_path / name, np.roll(np.load(filmed / name), shift, 0))
    with pytest.raises(InputError, match="synchronised"):
        pose.calibrate_cameras(tmp_path, (5, 4), SQUARE_MM)
