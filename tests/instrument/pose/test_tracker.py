from dataclasses import replace

import cv2
import numba
import numpy as np
import pytest

from muxcam.instrument import Flag, InputError, patterns, pose, sense_video
from muxcam.instrument.processors.pose import BONES, PoseTracker
from muxcam.instrument.processors.pose.background import estimate_backgrounds


def readings(film):
    chosen = patterns.designed(block=11, count=10)
    return list(zip(*(sense_video(pictures, chosen) for pictures in zip(*film.frames, strict=True)), strict=True))


@pytest.mark.parametrize("likelihood", ["full", "compressive", "multilevel", "block"])
def test_every_likelihood_follows_the_stride(film, likelihood):
    tracker = film.tracker(likelihood)
    results = [tracker.process(frame) for frame in (readings(film) if likelihood == "block" else film.frames)]
    assert film.error_mm(results[0], 0) < 3
    assert film.error_mm(results[-1]) < 35
    assert not pose.doubts(results)
    np.testing.assert_array_equal(results[-1].segments_px[2], film.cameras[2].project(results[-1].joints_mm)[BONES])


def test_the_seed_decides_the_result_and_the_threads_do_not(film, monkeypatch):
    def joints(seed, threads):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        tracker = film.tracker(seed=seed)
        monkeypatch.undo()
        return [tracker.process(frame) for frame in film.frames[:2]][1].joints_mm

    first = joints(1, 1)
    np.testing.assert_array_equal(joints(1, 4), first)
    assert not np.array_equal(joints(2, 1), first)


def test_grey_backgrounds_make_it_track_in_grey(film):
    tracker = film.tracker(backgrounds=[cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in film.backgrounds])
    assert film.error_mm([tracker.process(frame) for frame in film.frames][-1]) < 45


def test_it_says_when_the_subject_is_gone(film):
    tracker = film.tracker()
    results = [tracker.process(frame) for frame in [*film.frames[:2], *[tuple(film.backgrounds)] * 2]]
    assert [result.lost for result in results] == [False, False, True, True]
    assert pose.doubts(results) == ["The tracker lost the subject in frames 2 to 3. Do not trust the joints there."]
    slipped = replace(results[0], limb_matches=np.array([0.6, -0.3, np.nan, 0.6]))
    assert not pose.doubts([slipped] * 3)
    assert ["right arm in frames 1 to 7" in doubt for doubt in pose.doubts([results[0], *[slipped] * 7])] == [True]


def test_it_bridges_flagged_and_skipped_frames(film):
    def spoilt(frame):
        return replace(frame, variance=np.full_like(frame.variance, np.inf), flags=Flag.OUT_OF_STEP)

    def error_mm(seed):
        tracker = film.tracker("block", seed=seed)
        for frame in frames[:3]:
            tracker.process(frame)
        assert tracker.process(tuple(map(spoilt, frames[3]))).lost
        tracker.gap(2)
        tracker.process(frames[6])
        return film.error_mm(tracker.process((spoilt(frames[7][0]), *frames[7][1:])))

    frames = readings(film)
    with pytest.raises(InputError, match="skipped"):
        film.tracker("block").gap(1)
    with pytest.raises(InputError, match="flagged in every camera"):
        film.tracker("block").process(tuple(map(spoilt, frames[0])))
    # With 60 particles, one run gives 23 to 73 mm, by its seed and the processor's rounding. Standing still gives 110.
    assert np.median([error_mm(seed) for seed in range(7)]) < 55


def test_cameras_in_the_wrong_order_are_noticed(film):
    with pytest.raises(InputError, match="does not land on the subject in cam02"):
        film.tracker().process((film.frames[0][0], film.backgrounds[1], *film.frames[0][2:]))
    for likelihood, frame in (("full", film.frames[0]), ("block", readings(film)[0])):
        with pytest.raises(InputError, match="unlike the background in cam01, cam02, cam03, cam04"):
            film.tracker(likelihood).process(frame[::-1])


def test_heavy_noise_and_a_little_more_light_are_accepted(film):
    noise = np.random.default_rng(0).normal(0, 0.2, film.frames[0][0].shape)
    assert not film.tracker().process(tuple(1.08 * picture + noise for picture in film.frames[0])).lost


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda picture: picture[1:], "calibrated for 218x163"),
        (lambda picture: picture[..., 0], "grey frame"),
        (lambda picture: picture * np.nan, "finite"),
        (lambda picture: picture.astype(np.uint8), "floats"),
    ],
)
def test_unusable_pictures_are_refused(film, spoil, words):
    with pytest.raises(InputError, match=words):
        film.tracker().process(tuple(map(spoil, film.frames[0])))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"likelihood": "best"}, "no likelihood"),
        ({"measurements": 100}, "compressive likelihood only"),
        ({"likelihood": "compressive", "measurements": 10**9}, "limit"),
        ({"fps": 0}, "frame rate"),
        ({"strip": 3}, "strip"),
    ],
)
def test_unusable_options_are_refused(film, options, words):
    with pytest.raises(InputError, match=words):
        film.tracker(**options)


def test_a_first_pose_in_other_axes_is_refused(film):
    with pytest.raises(InputError, match="outside the pictures"):
        PoseTracker(film.cameras, film.backgrounds, film.truth[0] + (0, 0, 5000))


def test_the_estimated_background_has_less_ghost_than_a_median_and_is_enough_to_track(film):
    videos = list(zip(*film.frames, strict=True))
    estimates = estimate_backgrounds(film.cameras, videos, film.truth[0])
    ghost, median_ghost = (
        np.square(np.subtract(each, film.backgrounds)).sum() for each in (estimates, np.median(videos, 1))
    )
    assert ghost < median_ghost / 2
    tracker = film.tracker(backgrounds=estimates)
    assert film.error_mm([tracker.process(frame) for frame in film.frames][-1]) < 45
