import gc
import weakref
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
from moving import FINER, FPS, SIDES, crossing, film, panning, scores
from threadpoolctl import threadpool_info, threadpool_limits

from muxcam.instrument import Flag, InputError, Reconstruction, Recording, Video, patterns, resampled, sense_video
from muxcam.instrument.core import Instants
from support import photo, psnr


@cache
def filmed(preset):
    scene = crossing(SIDES[preset], 18)
    return scene, *film(preset, scene, 18)


def video(frames, method="linear", **options):
    return Reconstruction(method).video(frames, FPS, **options)


@pytest.mark.parametrize("preset", ["photodiode", "testbed"])
def test_a_schedule_beats_fixed_patterns_and_the_network_beats_linear(preset):
    scene, frames, cut = filmed(preset)
    chosen = patterns.hadamard(64, 320) if preset == "photodiode" else patterns.hadamard(33, 10)
    fixed, cut_fixed = film(preset, scene, 18, chosen)
    stills, middles = cut_fixed(Reconstruction().process_all(fixed)), np.array([each.times_s.mean() for each in fixed])
    baseline = scores(stills[np.abs(middles - np.arange(18)[:, None] / FPS).argmin(1)], scene)[6:15].mean()
    linear, network, live = (
        scores(cut(video(frames, method, live=live)), scene)[6:15].mean()
        for method, live in (("linear", False), ("unrolled", False), ("unrolled", True))
    )
    assert network > linear + 0.3 > baseline + 1
    assert live > baseline


@pytest.mark.parametrize(
    ("preset", "method"), [("photodiode", "tv"), ("testbed", "tv"), ("swir", "linear"), ("photodiode", "wavelet")]
)
def test_other_methods_and_a_coarse_sensor(preset, method):
    scene, frames, cut = filmed(preset)
    pictures = cut(Reconstruction(method).video(frames, FPS / 6))
    assert len(pictures) == 3
    assert scores(pictures, scene[::6])[1:].mean() > psnr(cv2.GaussianBlur(scene[0], (0, 0), 5), scene[0])


@pytest.mark.parametrize("preset", ["photodiode", "testbed"])
def test_picture_k_is_the_scene_at_k_over_fps(preset):
    scene = crossing(SIDES[preset], 12, speed_px=3)
    frames, cut = film(preset, scene, 12)
    pictures = cut(Reconstruction("linear").video(frames, 2 * FPS))
    assert len(pictures) == 24
    lags = [np.argmax([psnr(pictures[k], each) for each in scene]) - k * FINER / 2 for k in range(6, 18)]
    assert abs(np.mean(lags)) < 1


@pytest.mark.parametrize("preset", ["photodiode", "testbed"])
@pytest.mark.parametrize("method", ["linear", "unrolled"])
def test_live_pictures_use_nothing_later_than_one_period(preset, method):
    frames = filmed(preset)[1][:8]
    changed = [replace(each, readings=each.readings * (1 + 0.01 * (each.times_s[1] > 6 / FPS))) for each in frames]
    one, other = (np.array(list(video(each, method, live=True))) for each in (frames, changed))
    assert np.array_equal(one[:6], other[:6])
    assert not np.array_equal(one[6], other[6])


@pytest.mark.parametrize("preset", ["photodiode", "testbed"])
def test_a_still_scene_sharpens(preset):
    scene = photo(SIDES[preset])
    frames, cut = film(preset, scene, 24)
    first, later, last = (psnr(picture, scene) for picture in cut(video(frames, live=True))[[1, 8, 23]])
    assert last > later + 1 > first + 2


@pytest.mark.parametrize("preset", ["photodiode", "testbed"])
@pytest.mark.parametrize("change", ["cut", "lamp"])
def test_a_cut_or_a_switched_lamp_starts_afresh(preset, change):
    before = photo(SIDES[preset])
    after = before.T[::-1] if change == "cut" else 0.9 * before
    frames, cut = film(preset, np.array([before] * (10 * FINER + 2) + [after] * 14 * FINER), 22)
    assert [each.index for each in Instants().all(frames) if each.is_cut] in ([0, 10], [0, 11])
    alone, _ = film(preset, after, 11)
    pictures = cut(video(frames))
    assert psnr(pictures[14], after) > psnr(cut(video(alone))[3], after) - 1.5
    assert psnr(pictures[8], before) > psnr(cut(video(frames[:10]))[8], before) - 0.1


@pytest.mark.parametrize("preset", ["photodiode", "testbed"])
def test_fast_motion_is_no_cut(preset):
    frames, _ = film(preset, panning(SIDES[preset], 14, speed_px=5), 14)
    assert sum(each.is_cut for each in Instants().all(frames)) == 1


@pytest.mark.parametrize(
    ("preset", "changes"),
    [
        ("photodiode", {"faults": {"dropouts": [4000]}}),
        ("photodiode", {"faults": {"spikes": [(4000, 0.1)]}}),
        ("photodiode", {"faults": {"spikes": [(4000, 0.01)]}}),
        ("photodiode", {"faults": {"room_steps": [(4000, 0.003)]}}),
        ("photodiode", {"light": {"flicker": 0.05, "drift": 0.1}}),
        ("photodiode", {"light": {"room": 0.01, "room_flicker": 0.5}}),
        ("testbed", {"faults": {"dropouts": [26]}}),
        ("testbed", {"faults": {"spikes": [(26, 0.05)]}}),
        ("testbed", {"faults": {"room_steps": [(26, 0.003)]}}),
    ],
)
def test_a_disturbed_bench_gives_no_garbage(preset, changes):
    scene, clean, cut = filmed(preset)
    expected = scores(cut(video(clean)), scene)
    found = scores(cut(video(film(preset, scene, 18, **changes)[0])), scene)
    assert np.nanmean(found[3:] - expected[3:]) > -3
    assert np.nanmin(found[3:] - expected[3:]) > -6


@pytest.mark.parametrize(("preset", "trigger"), [("photodiode", 4000), ("testbed", 26)])
def test_a_lost_trigger_blanks_its_own_pictures_only(preset, trigger):
    scene = photo(SIDES[preset])
    frames, cut = film(preset, scene, 14, faults={"lost_triggers": [trigger]})
    assert [each.flags for each in frames if each.flags] == [Flag.OUT_OF_STEP]
    pictures = cut(video(frames))
    blank = np.isnan(pictures).all((1, 2))
    assert 1 <= blank.sum() <= 2
    assert min(psnr(each, scene) for each in pictures[~blank]) > psnr(pictures[0], scene) - 1


def test_a_camera_with_no_stamps_gives_no_frame_before_it_is_checked():
    scene = photo(99)
    frames, cut = film("testbed", scene, 8, camera={"timestamps": False}, faults={"lost_triggers": [10]})
    assert [each.flags for each in frames] == [Flag.NONE, Flag.OUT_OF_STEP, *[Flag.NONE] * 6]
    pictures = cut(video(frames))
    assert np.isnan(pictures[30]).all()
    assert psnr(pictures[-2], scene) > psnr(pictures[0], scene) - 1


@pytest.mark.parametrize(
    ("preset", "chosen"),
    [
        ("testbed", patterns.designed(33, 10)),
        ("photodiode", patterns.hadamard(64, 320)),
        ("photodiode", patterns.hadamard(64, 2300).shown_as("offset")),
        ("photodiode", patterns.fourier(60, 2400).shown_as("offset", bits=1)),
    ],
)
@pytest.mark.parametrize("method", ["linear", "unrolled"])
def test_fixed_patterns_give_pictures_at_any_rate(preset, chosen, method):
    scene = crossing(chosen.block[0] if preset == "photodiode" else 99, 24, speed_px=0.5)
    frames, cut = film(preset, scene, 24, chosen)
    stills, middles = (
        cut(Reconstruction(method).process_all(frames)),
        np.array([each.times_s.mean() for each in frames]),
    )
    nearest = stills[np.abs(middles - np.arange(8)[:, None] / 10).argmin(1)]
    found = cut(Reconstruction(method).video(frames, 10))
    assert scores(found, scene[::3])[2:7].mean() > scores(nearest, scene[::3])[2:7].mean() - 0.3


def test_imported_colour_video_in_any_units():
    grey = panning(66, 6, speed_px=1)[::FINER]
    scene = np.stack([grey, grey / 2, 1 - grey], -1)
    frames = list(sense_video(scene * np.float32(-3e-7), patterns.designed(33, 43), fps=FPS))
    pictures = np.array(list(Reconstruction().video(frames, 2 * FPS))) / -3e-7
    assert pictures.shape == (14, 66, 66, 3)
    assert psnr(pictures[6], scene[3]) > psnr(Reconstruction("linear").process(frames[3]) / -3e-7, scene[3])


def test_a_format_1_recording():
    with Recording(Path(__file__).parents[3] / "fixtures" / "recording-format-1.h5") as run:
        frames = [run[number] for number in run.numbers(0)]
    pictures = list(Reconstruction().video(frames, 2 / np.ptp(frames[0].times_s)))
    assert psnr(pictures[1], Reconstruction().process(frames[0]).clip(0, 1)) > 22


@pytest.mark.parametrize("preset", ["photodiode", "testbed"])
@pytest.mark.parametrize("live", [False, True])
def test_old_frames_are_let_go(preset, live):
    frames, kept = filmed(preset)[1][:1], []

    def endless():
        for number in range(400):
            frame = replace(frames[0], times_s=frames[0].times_s + number / FPS, readings=frames[0].readings.copy())
            kept.append(weakref.ref(frame.readings))
            yield frame

    for number, _ in enumerate(resampled(endless(), 3, live)):
        if number == 28:
            gc.collect()
            assert sum(each() is not None for each in kept) < 200 < len(kept)


def test_nonsense_is_refused():
    for fps in (0, -1, np.nan, np.inf):
        with pytest.raises(InputError, match="above 0"):
            Video(fps)


def test_a_video_leaves_the_callers_threads_as_they_were():
    frames = sense_video([photo(32)] * 3, patterns.designed(16, 20))
    with threadpool_limits(2, "blas"):
        before = {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}
        for _ in Reconstruction("linear").video(frames, 25):
            assert {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"} == before
