"""Every tracker behind `Tracking`: following, losing, recovering, and bad input."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from benches import calibration_of, small_bench
from tracking_support import SHAPE, SIDE, clip, diagonal, errors_px, sensed

from muxcam.instrument import Flag, InputError, import_readings, patterns, sense, sense_video
from muxcam.instrument.processors.tracking import TRACKERS, Box, Tracking
from support import photo

PATH = diagonal()
FIRST = (*PATH[0], SIDE, SIDE)


def follow(frames, box=FIRST, tracker=None, method=None):
    tracking = Tracking(box, tracker, method)
    return [tracking.process(frame) for frame in frames]


def statuses(tracks):
    return [track.status for track in tracks]


def flagged(frame, channels=slice(None), flags=Flag.OUT_OF_STEP):
    variance = frame.variance.copy()
    variance[channels] = np.inf
    return replace(frame, variance=variance, flags=flags)


@pytest.fixture(scope="module")
def frames():
    return sensed(clip(PATH))


@pytest.mark.parametrize("tracker", TRACKERS)
def test_each_tracker_follows_the_target(frames, tracker):
    tracks = follow(frames, tracker=tracker)
    assert tracks[0].box == FIRST
    assert statuses(tracks) == ["tracked"] * len(PATH)
    assert errors_px(tracks, PATH).max() < 10


@pytest.mark.parametrize("tracker", ["correlation", "struck", "fct", "kcf"])
def test_the_units_of_imported_readings_do_not_matter(frames, tracker):
    readings = np.array([frame.readings.reshape(*frame.sensing.grid, -1) for frame in frames[:5]])
    amperes, counts = (
        follow(import_readings(readings * unit, patterns.refine(16, 6), noise=0), tracker=tracker)
        for unit in (2.0**-36, 2.0**20)
    )
    np.testing.assert_allclose([track.box for track in amperes], [track.box for track in counts], atol=1)
    assert errors_px(amperes, PATH[:5]).max() < 10


@pytest.mark.parametrize("family", ["designed", "gaussian", "bernoulli", "hadamard", "fourier", "refine-published"])
def test_any_pattern_family_will_do(family):
    chosen = patterns.named(family, 32, 10) if family == "refine-published" else patterns.named(family, 16, 24)
    assert errors_px(follow(sensed(clip(PATH[:7]), chosen)), PATH[:7]).max() < 8


def test_a_single_pixel_camera_tracks():
    corners = [(4 + 3 * step, 10 + 2 * step) for step in range(7)]
    pictures = clip(corners, photo(20))[:, :64, :64]
    tracks = follow(sensed(pictures, patterns.hadamard(64, 400)), (*corners[0], 20, 20))
    assert errors_px(tracks, corners, 20).max() < 4


def test_tracking_on_a_reconstruction_and_in_colour():
    colour = clip(PATH[:6])[..., None] * np.float32([1, 0.8, 0.5])
    for method in (None, "linear"):
        assert errors_px(follow(sensed(colour), tracker="csrt", method=method), PATH[:6]).max() < 8


@pytest.mark.parametrize("preset", ["testbed", "swir"])
def test_through_a_calibrated_bench(preset):
    corners = [(50 + 6 * step, 34 + 3 * step) for step in range(6)]
    with small_bench(preset) as bench:
        bench.set_scene(clip(corners), freeze=True)
        taken = list(bench.prepare(patterns.refine(32, 10), calibration_of(preset)).frames(len(corners)))
        shift = np.subtract(bench.rig.stage.picture()[1], taken[0].sensing.origin)[::-1]
    tracks = follow(taken, (*(corners[0] + shift), SIDE, SIDE))
    assert statuses(tracks) == ["tracked"] * len(corners)
    assert errors_px(tracks, corners + shift).max() < 7


@pytest.mark.parametrize("tracker", ["correlation", "struck"])
@pytest.mark.parametrize(("side", "count"), [(SIDE, 64), (5, 16)])
def test_a_plain_square_on_black(tracker, side, count):
    pictures = clip(PATH[:6], np.ones((side, side)), np.zeros(SHAPE))
    tracks = follow(sensed(pictures, patterns.designed(8, count)), (*PATH[0], side, side), tracker)
    assert statuses(tracks) == ["tracked"] * 6
    assert errors_px(tracks, PATH[:6], side).max() < 4


def test_the_default_follows_growth_and_rotation():
    ground, target, pictures = clip([None])[0], np.dstack([photo(48), np.ones((48, 48), np.float32)]), []
    for step in range(36):
        warp = cv2.getRotationMatrix2D((23.5, 23.5), 1.5 * step, 1.01**step) + np.array([[0, 0, 60 + step], [0, 0, 40]])
        grey, opacity = cv2.split(cv2.warpAffine(target, warp, SHAPE[::-1]))
        pictures.append(ground + opacity * (grey - ground))
    last = follow(sensed(pictures), (60, 40, 48, 48))[-1]
    assert last.status == "tracked"
    assert last.box.centre == pytest.approx((64, 84 + 35), abs=4)
    # At 1% a frame, the size lags: the target ends 68 pixels wide.
    assert 57 < last.box.w < 72


def test_the_box_of_a_still_target_does_not_creep():
    tracks = follow(sense_video([photo(*SHAPE)] * 130, patterns.refine(32, 10), noise=0.05), (60, 15, 40, 40))
    np.testing.assert_allclose(tracks[-1].box, (60, 15, 40, 40), atol=1)


@pytest.mark.parametrize("tracker", TRACKERS)
def test_a_target_that_leaves_is_lost_and_then_found_elsewhere(tracker):
    leaving = [(30 - 8 * step, 40) for step in range(10)]
    corners = [*leaving, None, None, (120, 70), (122, 71), (124, 72)]
    tracks = follow(sensed(clip(corners)), (*corners[0], SIDE, SIDE), tracker)
    assert statuses(tracks[:3]) == ["tracked"] * 3
    assert statuses(tracks[9:12]) == ["lost"] * 3
    assert tracks[9].box == tracks[11].box
    # KCF comes back too far off centre for the target to look as it first did.
    assert statuses(tracks[-2:]) == ["unsure" if tracker == "kcf" else "tracked"] * 2
    assert errors_px(tracks[-2:], corners[-2:]).max() < 12


def test_a_twin_that_was_always_there_is_not_taken_for_a_hidden_target():
    corners = [*PATH[:4], None, None, None, PATH[4]]
    tracks = follow(sensed(clip(corners, ground=clip([(130, 60)])[0])))
    assert statuses(tracks) == ["tracked"] * 4 + ["lost"] * 3 + ["tracked"]
    assert errors_px(tracks[-1:], corners[-1:]).max() < 5


def test_after_a_gap_it_looks_further():
    *before, after = sensed(clip([*PATH[:3], (140, 80)]))
    tracking = Tracking(FIRST)
    for frame in before:
        tracking.process(frame)
    tracking.gap(20)
    assert errors_px([tracking.process(after)], [(140, 80)]).max() < 5


def test_flagged_frames_are_skipped_unless_the_target_is_clear(frames):
    spoilt = [flagged(frames[0]), *frames[:3], flagged(frames[3]), flagged(frames[4], [-1], Flag.SATURATED), frames[5]]
    tracks = follow(spoilt)
    assert statuses(tracks) == ["skipped", "tracked", "tracked", "tracked", "skipped", "tracked", "tracked"]
    assert tracks[4].box == tracks[3].box
    assert errors_px(tracks[5:], PATH[4:6]).max() < 5


@pytest.mark.parametrize("tracker", TRACKERS)
def test_dark_frames_and_awkward_boxes_stop_nothing(frames, tracker):
    dark = replace(frames[0], readings=0 * frames[0].readings)
    assert statuses(follow([dark, dark], tracker=tracker)) == ["tracked", "lost"]
    assert statuses(follow([frames[0], dark, frames[1]], tracker=tracker)) == ["tracked", "lost", "tracked"]
    for box in ((0, 0, *SHAPE[::-1]), (-10, -10, 40, 40), (188, 124, 4, 4), (0, 60, 192, 20)):
        assert np.isfinite(follow(frames[:2], box, tracker)[-1].box).all()


def test_patterns_may_change_but_not_the_size(frames):
    tracking = Tracking(FIRST)
    tracking.process(frames[0])
    assert errors_px([tracking.process(sense(clip(PATH)[1], patterns.designed(16, 8)))], PATH[1:2]).max() < 4
    with pytest.raises(InputError, match="change size from 128x192 to 99x99"):
        tracking.process(sense(photo(99), patterns.designed(16, 8)))


@pytest.mark.parametrize(
    ("box", "words"),
    [
        ((10, 10, 0, 20), "too small"),
        ((10, 10, 20, -20), "too small"),
        ((10, np.nan, 20, 20), "finite"),
        ((10, 10, 20), "four"),
        ((300, 10, 20, 20), "lies outside the frame, which is 192 pixels wide"),
        ((185, 10, 20, 20), "mostly outside"),
    ],
)
def test_bad_boxes_are_refused(frames, box, words):
    with pytest.raises(InputError, match=words):
        follow(frames[:1], box)


@pytest.mark.parametrize(
    "text", ["1.5,2,30,40", " 1.5, 2, 30, 40 ", "[1.5 2 30 40]", "1.5\t2\t30\t40\r\n", "1,5; 2; 30; 40"]
)
def test_boxes_as_people_type_them(text):
    assert Box.parse(text) == (1.5, 2, 30, 40)


@pytest.mark.parametrize("text", ["", "1,2,30", "1,5,2,30,40", "1,,30,40", "a,b,c,d", "1,5;30,40"])
def test_text_that_is_not_four_numbers_is_refused(text):
    with pytest.raises(InputError, match="X,Y,W,H"):
        Box.parse(text)


def test_a_missing_opencv_tracker_names_the_remedy(frames, monkeypatch):
    monkeypatch.delattr(cv2, "TrackerKCF")
    with pytest.raises(InputError, match="opencv-contrib-python-headless"):
        follow(frames[:1], tracker="kcf")
