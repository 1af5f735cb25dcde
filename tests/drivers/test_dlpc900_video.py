"""The real driver draws into a real X server, and the emulated board takes its patterns from those pixels."""

from contextlib import closing

import numpy as np
import pytest
from benches import SMALL_CAMERA

from muxcam.drivers import (
    DeviceDisconnectedError,
    DeviceError,
    DeviceNotFoundError,
    Placement,
    Playback,
    Playlist,
    SettingsError,
    Timing,
    fastest_timing,
)
from muxcam.instrument import patterns
from muxcam.instrument.bench.acquisition.video import Video
from muxcam.instrument.check import check_devices
from muxcam.simulator.emulators.basler import BaslerEmulator
from muxcam.simulator.emulators.dlpc900 import Dlpc900VideoEmulator
from muxcam.simulator.emulators.nidaq import NiDaqEmulator
from muxcam.simulator.emulators.opencv import WebcamEmulator

FAST_CAMERA = {
    "camera": SMALL_CAMERA["camera"] | {"fastest_hz": 200},
    "light": {"photons_per_mirror_s": 4.5e5},
}


@pytest.fixture
def rig(lab):
    return lab(Dlpc900VideoEmulator(5), BaslerEmulator(), **FAST_CAMERA)


def test_video_set_up_is_tis_own_bytes(lab):
    rig = lab(Dlpc900VideoEmulator(), NiDaqEmulator())
    dmd = rig.open().modulator
    dmd.load(Playlist.of([np.zeros((2, 2), np.uint8)] * 3), Timing(5e-3, 5.5e-3))
    dmd.start()
    sent = iter(message[2:].hex(" ") for message in rig.modulator.messages)
    in_order = ["1b 1a 00", "01 1a 01", "00 1a 08", "02 1a 00", "37 1a 08", "37 1a 09", "1b 1a 02"]
    # 5000 µs of 8 bits. Only the first waits for a frame, and the last has less dark time.
    entries = ["00 00 88 13 00 8f 2b 02 00 00 00 00", "02 00 88 13 00 0f 86 01 00 00 00 80"]
    for expected in (*(f"03 00 {each}" for each in in_order), *(f"0e 00 34 1a {each}" for each in entries)):
        assert expected in sent
    assert "08 00 31 1a 03 00 00 00 00 00" in sent


@pytest.mark.parametrize(
    ("dmd_type", "bits", "period_s", "per_picture"),
    [(1, 8, 5.5e-3, 3), (5, 1, 6e-4, 24), (5, 8, 0.03, 1), (4, 1, 3e-3, 5)],
)
def test_video_mirrors_show_the_patterns_exactly(lab, dmd_type, bits, period_s, per_picture):
    rig = lab(Dlpc900VideoEmulator(dmd_type), NiDaqEmulator())
    rig.modulator.controller.cable = 1 + (dmd_type == 4)
    dmd, count = rig.open({"input": "displayport" if dmd_type == 4 else "hdmi"}).modulator, 2 * per_picture
    tiles = np.random.default_rng(0).integers(0, 2**bits, (count, 33, 31), np.uint8)
    playlist = Playlist(count, tiles.__getitem__, Placement((33, 31), (5, 7), (40, 40), 2, dmd.limits.shape), bits)
    dmd.load(playlist, Timing(2e-4 if bits == 1 else 5e-3, period_s))
    dmd.start()
    dmd.present([], [0, 1])
    mirrors = rig.rig.modulator.run.playlist
    for index in range(2 * count):
        assert np.array_equal(mirrors.tile(index), playlist.render(index % count, dmd.limits.shape))


def test_video_periods_are_parts_or_multiples_of_a_frame(rig):
    bench = rig.open()
    limits = bench.modulator.limits, bench.detector.limits
    rates = [1 / fastest_timing(*limits, 8, exposure_s).period_s for exposure_s in (4e-3, 5.2e-3, 6e-3, 0.016)]
    assert rates == pytest.approx([180, 180, 120, 60])
    with pytest.raises(SettingsError, match=r"to 16\.39"):
        fastest_timing(*limits, 8, 0.02)


def test_video_109_grey_patterns_come_at_once_at_full_rate_and_survive_dropped_frames(rig):
    with rig.open() as bench:
        bench.rig = rig.rig
        calibration = bench.calibrate()
    opened_s, bench = rig.rig.clock.now_s(), rig.open()
    bench.rig, random = rig.rig, np.random.default_rng(1)
    run = bench.prepare(patterns.designed(33, 109), calibration)
    assert (run.plan.playlist.bits, run.uploads) == (8, 1)
    with closing(run.frames(continuous=True)) as frames:
        clean = next(frames)
        first_s = rig.rig.clock.now_s()
        assert first_s - opened_s < 15
        next(frames)
        assert len(run.plan.playlist) / (rig.rig.clock.now_s() - first_s) > 0.85 * 180
        faults = {int(at): ("drop", "repeat")[n % 2] for n, at in enumerate(random.integers(0, 400, 8))}
        now = rig.modulator.display.frames
        rig.modulator.display.fault_at = lambda number: faults.get(number - now)
        for _, frame in zip(range(5), frames, strict=False):
            assert frame.good
            assert np.max(np.mean((frame.readings - clean.readings) ** 2 / (2 * clean.variance), 0)) < 2.5


def test_video_steps_for_a_camera_with_no_trigger(lab, code):
    bench = lab(Dlpc900VideoEmulator(5), WebcamEmulator()).open()
    run = code(bench, 6)
    assert run.matches(Playback(bench.modulator, bench.detector, run.playlist, run.timing).once().patterns.mean(1))


def dithered(pixels):
    """One pixel in eight is a level higher, unless it is black or white."""
    pixels = pixels.copy()
    some = pixels[::2, ::4]
    some += (some > 0) & (some < 255)
    return pixels


LIMITED = np.rint(16 + np.arange(256) * 219 / 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("recolour", "words"),
    [
        (LIMITED.take, "limited range"),
        (dithered, "dithered"),
        (lambda pixels: pixels & np.array([255, 255, 0xFB, 255], np.uint8), "changed on the way: 10"),
    ],
    ids=["limited", "dithered", "dead plane"],
)
def test_video_check_names_what_the_graphics_card_does(rig, recolour, words):
    rig.modulator.display.recolour = recolour
    (problem,) = (
        finding for finding in check_devices(rig.open()) if finding.grade == "poor" and "plane" in finding.name
    )
    assert words in problem.value


@pytest.mark.parametrize("order", [[0, 2, 1, 3], [1, 2, 0, 3]])
def test_video_check_finds_the_order_of_the_colours_and_its_advice_cures_it(rig, order):
    rig.modulator.display.recolour = lambda pixels: pixels[..., order]
    with rig.open() as bench:
        (problem,) = (finding for finding in check_devices(bench) if finding.grade != "good")
    assert "another order" in problem.value
    colours = problem.advice.split('"')[1]
    assert {finding.grade for finding in check_devices(rig.open({"colours": colours}))} == {"good"}


def test_video_frames_that_come_sooner_than_the_screen_says_need_a_lower_fill(rig, code):
    rig.modulator.controller.frame_us = 1e6 / 60.28
    with rig.open() as bench, pytest.raises(DeviceError, match="lower `fill`"):
        code(bench).start()
    code(rig.open({"fill": 0.97})).start()
    assert rig.rig.modulator.run


def test_video_cable_that_is_missing_or_pulled(rig, code):
    with pytest.raises(DeviceNotFoundError, match="no video on its displayport input"):
        rig.open({"input": "displayport"})
    run = code(rig.open())
    rig.modulator.controller.cable = 0
    with pytest.raises(DeviceDisconnectedError, match="lost its video"):
        run.start()


def test_video_serves_a_run_at_a_chosen_frame_rate(rig):
    bench = rig.open()
    bench.rig = rig.rig
    run = bench.prepare(Video(fps=10), bench.calibrate())
    rig.modulator.display.fault_at = lambda number: "drop" if number % 50 == 0 else None
    frames = list(run.frames(20))
    assert all(frame.good for frame in frames)
    assert np.all(np.diff([frame.times_s[0] for frame in frames]) > 0)
