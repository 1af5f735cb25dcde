"""The lens, the skeleton and the rasteriser."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from muxcam.instrument import InputError
from muxcam.instrument.processors.pose import BONES, Camera
from muxcam.instrument.processors.pose.raster import Rasteriser
from muxcam.instrument.processors.pose.skeleton import HIGHEST, LOWEST, RESTING, fit_skeleton

MATRIX = np.array([[500.0, 0, 320], [0, 510, 240], [0, 0, 1]])
TURN, SHIFT = np.array([0.2, -0.4, 0.1]), np.array([100.0, -50, 3000])
POINTS = np.random.default_rng(0).uniform(-900, 900, (50, 3))


def camera(distortions, fisheye=False):
    return Camera(
        "a", (480, 640), MATRIX, np.array(distortions), Rotation.from_rotvec(TURN).as_matrix(), SHIFT, fisheye
    )


@pytest.mark.parametrize("count", [4, 5, 8])
def test_the_lens_is_opencvs(count):
    distortions = np.array([-0.2, 0.07, 0.002, -0.001, 0.01, 0.03, -0.01, 0.02])[:count]
    expected = cv2.projectPoints(POINTS, TURN, SHIFT, MATRIX, distortions)[0][:, 0]
    np.testing.assert_allclose(camera(distortions).project(POINTS), expected, atol=1e-6)


def test_the_fisheye_is_opencvs():
    distortions = np.array([0.1, -0.03, 0.01, 0.002])
    expected = cv2.fisheye.projectPoints(POINTS[None], TURN, SHIFT, MATRIX, distortions)[0][0]
    np.testing.assert_allclose(camera(distortions, True).project(POINTS), expected, atol=1e-6)


def test_points_behind_or_far_beside_the_camera_are_not_folded_into_its_picture():
    lens = camera([-0.3, 0, 0, 0])
    behind, beside, ahead = (np.array([[0, 0, -1000], [1800, 0, 1000], [0, 0, 1000]]) - SHIFT) @ lens.rotation
    assert np.isnan(lens.project(behind)).all()
    assert lens.sees(np.array([behind, beside, ahead])).tolist() == [False, False, True]


def test_binned_and_reframed_cameras_keep_pixel_centres():
    lens = camera([-0.1, 0, 0, 0])
    np.testing.assert_allclose(lens.binned(4).project(POINTS), (lens.project(POINTS) - 1.5) / 4)
    np.testing.assert_allclose(lens.reframed((9, 9), (2, -7)).project(POINTS), lens.project(POINTS) + np.array([-7, 2]))


@settings(max_examples=6)
@given(st.integers(0, 1000), st.floats(0.5, 1.2))
def test_a_first_pose_of_any_size_and_any_way_up_is_fitted(film, seed, scale):
    generator = np.random.default_rng(seed)
    skeleton, pose = fit_skeleton(film.truth[0])
    assert len(pose) == 25
    pose[6:] = RESTING[6:] + 0.6 * (generator.uniform(LOWEST[6:], HIGHEST[6:]) - RESTING[6:])
    joints = scale * Rotation.from_rotvec(generator.normal(size=3)).apply(skeleton.joints(pose[None])[0])
    fitted, pose = fit_skeleton(joints)
    assert np.linalg.norm(fitted.joints(pose[None])[0] - joints, axis=1).max() < 15
    assert np.all((pose >= LOWEST) & (pose <= HIGHEST))


def test_limbs_keep_their_lengths(film):
    skeleton, _ = fit_skeleton(film.truth[0])
    joints = np.concatenate([film.truth[:1], skeleton.joints(np.random.default_rng(0).normal(size=(9, 25)))])
    lengths = np.linalg.norm(joints[:, BONES[6:, 0]] - joints[:, BONES[6:, 1]], axis=2)
    assert np.ptp(lengths, axis=0).max() < 1e-6


def test_impossible_first_poses_are_refused(film):
    joints = film.truth[0].copy()
    with pytest.raises(InputError, match="15 rows"):
        fit_skeleton(joints[:12])
    with pytest.raises(InputError, match="coincide"):
        fit_skeleton(np.zeros((15, 3)))
    joints[[9, 10, 11, 12, 13, 14]] = joints[[12, 13, 14, 9, 10, 11]]
    with pytest.raises(InputError, match="left and right"):
        fit_skeleton(joints)


@given(st.integers(0, 10_000), st.sampled_from([1, 2, 3]))
def test_runs_are_the_pixels_of_the_nearest_capsule(seed, strip):
    outline = np.random.default_rng(seed).uniform((-20, -10, 4, 1), (160, 50, 14, 9), (4, 2, 4)).astype(np.float32)
    bands = np.array([(0, 1), (1, 3), (4, 4), (8, 2)])
    rows, columns = np.indices((40, 140))
    pixels = np.stack([columns, rows // strip * strip + (strip - 1) / 2], -1)
    expected = np.full((40, 140), -1)
    for capsule in np.argsort(-outline[..., 3].sum(1)):
        (start, end), (first, count) = outline[capsule], bands[capsule]
        discs = np.linspace(start, end, 100)[:, None, None]
        inside = (np.hypot(pixels[..., 0] - discs[..., 0], pixels[..., 1] - discs[..., 1]) <= discs[..., 2]).any(0)
        along = (pixels - start[:2]) @ (end - start)[:2] / ((end - start)[:2] ** 2).sum()
        expected[inside] = first + (count * along[inside]).clip(0, count - 1).astype(int)
    rasteriser = Rasteriser((40, 140), bands, strip)
    labels = rasteriser.labels(outline)
    assert (labels != expected).sum() <= 6 * strip
    runs, limits = next(rasteriser.batches(outline[None]))
    assert np.diff(runs[: limits[1], 1:3].astype(int)).sum() == (labels[::strip] >= 0).sum(), "runs must not overlap"


def test_a_capsule_behind_the_camera_or_far_outside_is_not_drawn():
    outline = np.array([[[5, 5, 3, 1], [np.nan] * 4], [[1e12, -1e12, 3, 1]] * 2], np.float32)
    assert (Rasteriser((10, 10), np.array([(0, 1), (1, 1)])).labels(outline) == -1).all()
