"""Following the frame numbers in the light, on a model of the video link that is quick enough for many faults."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from muxcam.drivers import (
    Depth,
    Detector,
    DetectorLimits,
    Flag,
    ModulatorLimits,
    Placement,
    Playback,
    Playlist,
    Readings,
    Timing,
    TriggerError,
    VideoModulator,
)
from muxcam.drivers.timing import video_layout
from muxcam.drivers.video import VideoCycle

FRAME_S = 1 / 60


class Link(VideoModulator):
    """Each pattern is one row of mirrors. `faults` names frames by their number since the link was made."""

    latency_s = 0.05

    def __init__(self, width, faults):
        self.limits = ModulatorLimits((1, width), dict.fromkeys((1, 8), Depth(2**31, 0)), frame_s=FRAME_S)
        self.faults, self.frames, self.starts = faults, 0, 0

    def load(self, playlist, timing, progress=None):
        self.per_picture, _ = video_layout(FRAME_S, playlist.bits, timing.period_s)
        self.rows = [playlist.tile(index)[0] / 255 for index in range(len(playlist))]
        self.rows += [0 * self.rows[0]] * self.per_picture
        self.latest = np.array(self.rows[-self.per_picture :])

    def start(self, loop=False):
        self.starts += 1

    def present(self, intro, cycle):
        self.pictures = itertools.chain([(False,) * self.per_picture] * 2, intro, itertools.cycle(cycle))

    def next_frame(self):
        fault, self.frames = self.faults(self.frames), self.frames + 1
        for _ in range({"repeat": 0, "drop": 2}.get(fault, 1)):
            picture = next(self.pictures)
            if isinstance(picture, tuple):
                self.latest = np.outer(picture, np.ones_like(self.rows[0]))
            else:
                self.latest = np.array(self.rows[picture * self.per_picture :][: self.per_picture])
        return self.latest

    show = show_plane = None


class Sensor(Detector):
    def __init__(self, link, scene, noise):
        self.limits = DetectorLimits((1, len(scene)), 2.0)
        self.link, self.scene, self.noise, self.random = link, scene, noise, np.random.default_rng(0)
        self.lose = set()

    def arm(self, timing, count):
        pass

    def read(self, timeout_s):
        light = self.link.next_frame() @ self.scene.T
        light = light[1:] if self.link.frames in self.lose else light
        return Readings((light + self.random.normal(0, self.noise, light.shape))[:, None])

    snap = None


def rig(per_picture, count, faults, pixels=1, noise=1e-4, scene=None):
    random = np.random.default_rng(count)
    rows = random.integers(0, 2, (count, 1, 64), np.uint8)
    scene = random.dirichlet(np.ones(64), pixels) if scene is None else scene
    link = Link(64, faults)
    playlist = Playlist(count, rows.__getitem__, Placement((1, 64)), 1)
    playback = Playback(link, Sensor(link, scene, noise), playlist, Timing(1e-4, FRAME_S / per_picture))
    return playback, rows[:, 0] @ scene.T


def right(one, truth, noise=1e-4):
    return np.abs(one.patterns - truth).max() < 7 * noise


def at_random(rate, seed=0):
    random = np.random.default_rng(seed)
    return lambda _: random.choice(["drop", "repeat"]) if random.random() < rate else None


@given(st.integers(1, 24), st.integers(1, 2000), st.integers(0, 50))
def test_a_schedule_shows_every_picture_once_between_markers_that_differ(per_picture, count, variant):
    schedule = VideoCycle(count, per_picture, FRAME_S, variant)
    numbered = [picture for picture in schedule.cycle(0) if isinstance(picture, int)]
    assert numbered == list(range(-(-count // per_picture)))
    codes = [schedule.marker(block) for block in range(3)]
    assert len({code.tobytes() for code in codes}) == 3
    assert all(code.shape[1] == per_picture and 2 <= code.sum() < code.size for code in codes)


@pytest.mark.parametrize("pixels", [1, 50])
@pytest.mark.parametrize("per_picture", [1, 2, 3, 7, 24])
def test_every_pass_is_delivered_and_right_with_one_frame_in_50_dropped_or_repeated(per_picture, pixels):
    playback, truth = rig(per_picture, 40 * per_picture, at_random(0.02), pixels)
    passes = list(playback.passes(30))
    good = [one for one in passes if not one.fault]
    assert all(right(one, truth) for one in good)
    assert len(good) >= 29
    assert playback.modulator.starts > 5
    assert np.all(np.diff(np.concatenate([one.times_s for one in good])) > 0)


@pytest.mark.parametrize("per_picture", [1, 3, 24])
@pytest.mark.parametrize("order", [("drop", "repeat"), ("repeat", "drop")])
@pytest.mark.parametrize("apart", [1, 2, 5])
def test_a_drop_and_a_repeat_that_cancel_are_seen_wherever_they_fall(per_picture, order, apart):
    for first in range(70):
        playback, truth = rig(per_picture, 15 * per_picture, dict(zip((first, first + apart), order, strict=True)).get)
        assert all(not one.fault and right(one, truth) for one in playback.passes(2)), first


def test_faults_that_cancel_are_seen_when_patterns_differ_by_little_more_than_the_noise():
    for first in range(30, 70):
        playback, truth = rig(3, 45, {first: "repeat", first + 2: "drop"}.get, pixels=1000, noise=0.03)
        for one in playback.passes(4):
            assert np.sqrt(np.mean((one.patterns - truth) ** 2, 1)).max() < 0.035, first


def test_a_repeated_frame_is_left_out_with_no_restart():
    playback, truth = rig(3, 100, {9: "repeat"}.get, pixels=50)
    assert right(playback.once(), truth)
    assert playback.modulator.starts == 1


def test_a_point_source_whose_patterns_all_look_like_markers():
    playback, truth = rig(3, 100, at_random(0.01), scene=np.eye(64)[:1])
    good = [one for one in playback.passes(30) if not one.fault]
    assert all(right(one, truth) for one in good)
    assert len(good) >= 27


def test_pictures_that_read_alike_by_right_cost_one_retake():
    playback, _ = rig(3, 30, {}.get, noise=0.02, scene=np.full((1, 64), 1 / 64))
    assert [one.fault for one in playback.passes(5)] == [Flag.NONE] * 5
    assert playback.modulator.starts <= 3


def test_a_lost_trigger_is_mended():
    playback, truth = rig(3, 100, {}.get)
    playback.detector.lose = {12}
    assert all(not one.fault and right(one, truth) for one in playback.passes(2))


@pytest.mark.parametrize("light", [2e-4, 4e-4, 7e-4, 1e-3])
def test_a_trace_of_light_is_followed_or_called_dark(light):
    playback, _ = rig(3, 100, {}.get, scene=np.full((1, 64), light / 64))
    playback.verify = False
    assert {one.fault for one in playback.passes(10)} <= {Flag.NONE, Flag.DARK}


def test_darkness_is_flagged_and_a_hopeless_link_is_an_error():
    playback, _ = rig(3, 30, {}.get, scene=np.zeros((1, 64)))
    assert playback.once().fault is Flag.DARK
    playback, _ = rig(3, 100, at_random(0.5))
    with pytest.raises(TriggerError, match="frame numbers"):
        list(playback.passes())
