"""Each fast likelihood against the same distance between whole pictures."""

from dataclasses import replace

import numpy as np
import pytest
import pywt

from muxcam.instrument import Flag, patterns, sense
from muxcam.instrument.processors.pose.body import BAND_COUNT, USUAL_BUILD, Body
from muxcam.instrument.processors.pose.likelihoods import (
    MULTILEVEL,
    BlockView,
    CompressiveView,
    FullView,
    Projection,
    measurements_needed,
)
from muxcam.instrument.processors.pose.likelihoods.compressive import cell_sums
from muxcam.instrument.processors.pose.skeleton import STEP, fit_skeleton


@pytest.fixture(scope="module")
def bodies(film):
    skeleton, pose = fit_skeleton(film.truth[0])
    poses = pose + 4 * STEP * np.random.default_rng(0).normal(size=(4, 25))
    # Two stand across the edges of the picture.
    poses[2:, :3] += 1500 * film.cameras[0].rotation[:2] * [[1], [0.3]]
    return Body(skeleton, USUAL_BUILD).capsules(poses)


@pytest.fixture(params=[3, 1], ids=["colour", "grey"])
def scene(request, film):
    pictures = (film.backgrounds[0], film.frames[3][0])
    return film.cameras[0], *(np.ascontiguousarray(picture[..., : request.param]) for picture in pictures)


def drawings(view, bodies):
    view.colours = np.random.default_rng(1).random((BAND_COUNT, view.background.shape[2]), np.float32)
    labels = np.array([view.labels(body) for body in bodies])
    return np.where(labels[..., None] >= 0, view.colours[labels], view.background)


def squared(differences):
    return [np.sum(np.square(difference, dtype=float)) for difference in differences]


@pytest.mark.parametrize("strip", [1, 4])
def test_full_counts_every_pixel(scene, bodies, strip):
    camera, background, picture = scene
    view = FullView(camera, background, strip)
    view.observe(picture)
    drawn = drawings(view, bodies)
    np.testing.assert_allclose(view.distances(bodies), squared(drawn - picture), rtol=1e-3)
    np.testing.assert_allclose(view.distances(bodies, empty=True), squared(drawn - background), rtol=1e-3)


@pytest.mark.parametrize(("strip", "count"), [(1, 5000), (2, 5000), (1, 37)])
def test_compressive_is_the_distance_between_projections(scene, bodies, strip, count):
    camera, background, picture = scene
    view = CompressiveView(camera, background, [(0, count)], np.random.default_rng(2), strip)
    project = Projection(picture.shape, count, (strip, 1), np.random.default_rng(2))
    view.observe(picture)
    expected = squared(project(drawn - background) - project(picture - background) for drawn in drawings(view, bodies))
    np.testing.assert_allclose(view.distances(bodies), expected, rtol=1e-3)


def test_multilevel_goes_from_coarse_haar_levels_to_the_picture(scene, bodies):
    camera, background, picture = scene
    # A coarse level takes the background behind the body as even within a cell, so here it is.
    background = np.full_like(background, 0.4)
    view = CompressiveView(camera, background, MULTILEVEL, np.random.default_rng(2))
    view.observe(picture)
    differences = drawings(view, bodies) - picture
    for layer, halvings in enumerate([3, 3, 3, 2, 2, 2, 1, 1, 0, 0]):
        expected = squared(pywt.wavedec2(differences, "haar", "zero", halvings, axes=(1, 2))[0])
        np.testing.assert_allclose(view.distances(bodies, layer / 10), expected, rtol=0.08)


def test_cells_are_haar_approximations():
    picture = np.random.default_rng(0).random((21, 30, 3))
    expected = pywt.wavedec2(picture, "haar", "zero", 2, axes=(0, 1))[0]
    np.testing.assert_allclose(cell_sums(picture, (4, 4)) / 4, expected, rtol=1e-5)


def test_the_projection_keeps_distances_within_a_percent(film):
    differences = [later[0] - film.frames[0][0] for later in film.frames[1:]]
    projections = [Projection(differences[0].shape, 16583, (1, 1), np.random.default_rng(seed)) for seed in range(5)]
    ratios = [np.linalg.norm(project(each)) / np.linalg.norm(each) for project in projections for each in differences]
    assert len(projections[0](differences[0])) == 16583
    assert 0 < np.sqrt(np.mean((np.array(ratios) - 1) ** 2)) < 0.01


def test_the_lemma_has_its_sign_corrected():
    assert measurements_needed(2_521_260) == 18952


@pytest.mark.parametrize(("block", "strip"), [(11, 1), (9, 2), ((8, 12), 4)])
def test_block_is_the_distance_between_readings(scene, bodies, block, strip):
    camera, background, picture = scene
    chosen = patterns.gaussian(block=block, count=10)
    orthonormal = np.linalg.qr(chosen.matrix.dense().T)[0]
    view, frame = BlockView(camera, background, strip), sense(picture.squeeze(), chosen)
    view.observe(frame)
    sensing, inside = frame.sensing, bodies[:2]
    planes = np.moveaxis(drawings(view, inside) - picture, 3, 1)
    expected = squared([sensing.to_blocks(sensing.pad(plane)) @ orthonormal for plane in each] for each in planes)
    np.testing.assert_allclose(view.distances(inside), expected, rtol=2e-3)


def test_block_ignores_untrusted_readings_and_discounts_noisy_ones(film, bodies):
    view = BlockView(film.cameras[0], film.backgrounds[0])
    frame = sense(film.frames[0][0], patterns.designed(block=11, count=4))

    def distances(**changes):
        view.observe(replace(frame, **changes))
        return view.distances(bodies)

    readings, variance = frame.readings.copy(), frame.variance.copy()
    readings[:, 0], variance[:, 0] = 1e6, np.inf
    np.testing.assert_allclose(distances(readings=readings, variance=variance, flags=Flag.SATURATED), distances(), 1e-3)
    assert np.all(distances(variance=frame.variance + 1) < distances() / 5)
