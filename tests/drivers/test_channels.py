"""Spectrometers, and several photodiodes on one converter."""

import socket
from contextlib import closing

import numpy as np
import pytest

from muxcam.drivers import (
    DeviceBusyError,
    DeviceDisconnectedError,
    DeviceError,
    DeviceNotFoundError,
    Flag,
    Playback,
    SettingsError,
)
from muxcam.drivers.devices import open_detector
from muxcam.drivers.serial_photodiode.protocol import FRAME_BYTES
from muxcam.instrument import Bench, patterns, reconstruct
from muxcam.instrument.check import check
from muxcam.simulator import Rig
from muxcam.simulator.emulators.alp import AlpEmulator
from muxcam.simulator.emulators.boards import SerialEmulator, SimavrEmulator
from muxcam.simulator.emulators.dlpc900 import Dlpc900Emulator
from muxcam.simulator.emulators.nidaq import NiDaqEmulator
from muxcam.simulator.emulators.spectrometers.avantes import AvantesEmulator
from muxcam.simulator.emulators.spectrometers.ocean import OceanEmulator
from support import psnr

COLOURS = ("red", "green", "blue")
ALL_ON = np.full((768, 1024), 255, np.uint8)
DETECTORS = {
    "avantes": (AvantesEmulator, {}),
    "ocean": (OceanEmulator, {"range_nm": (460, 740), "binning": 64}),
    "nidaq": (lambda: NiDaqEmulator("burst", bands=COLOURS), {}),
    "serial": (lambda: SerialEmulator(bands=COLOURS), {}),
}


@pytest.mark.parametrize(("detector", "acquisition"), DETECTORS.values(), ids=DETECTORS)
def test_the_cube_is_that_of_the_simulator(lab, detector, acquisition):
    rig, scores = lab(AlpEmulator(), detector()), []
    with rig.path.open("a") as file:
        file.write("\n[acquisition]\n" + "".join(f"{k} = {np.array(v).tolist()}\n" for k, v in acquisition.items()))
    y, x = np.mgrid[:16, :16] / 16
    scene = np.stack([0.2 + 0.6 * x, 0.5 + 0.3 * np.sin(5 * y), 0.8 - 0.6 * (x + y > 1)], -1)
    with Bench.open(rig.path) as bench:
        bench.rig, direct = rig.rig, Rig(rig.rig.settings)
        for each in (bench, Bench(direct.modulator, direct.detector, bench.settings, direct)):
            calibration = each.calibrate()
            each.set_scene(scene)
            (frame,) = each.prepare(patterns.hadamard(16, 64), calibration).frames(1)
            assert frame.good
            picture = reconstruct(frame, "linear")
            if not isinstance(frame.bands.labels[0], str):
                colours = [np.interp(frame.bands.labels, (450, 600, 750), weights) for weights in np.eye(3)[::-1]]
            scores.append(psnr(picture, scene if frame.colour else scene @ colours))
    assert scores[0] == pytest.approx(scores[1], abs=0.2)
    assert scores[0] > 25


@pytest.mark.parametrize("detector", [AvantesEmulator, OceanEmulator])
def test_a_spectrometer_passes_the_bench_check_without_the_network(lab, monkeypatch, detector):
    rig = lab(AlpEmulator(), detector())
    opened = []
    monkeypatch.setattr(socket, "socket", lambda *_: opened.append(1) or pytest.fail("a socket was opened"))
    assert [finding for finding in check(rig.path) if finding.grade == "poor"] == []
    assert not opened
    assert detector is OceanEmulator or not rig.detector.library.state("SearchedNetwork").value


@pytest.mark.parametrize("detector", [AvantesEmulator, OceanEmulator])
def test_a_spectrometer_shows_saturation_and_says_why_it_fails(lab, detector):
    rig = lab(AlpEmulator(), detector())
    with pytest.raises(DeviceNotFoundError, match=r"serial X1\. There is (2011126U1|FLMS01234)"):
        rig.open(detector={"serial": "X1"})
    bench = rig.open()
    bench.modulator.show(ALL_ON)
    assert (bench.detector.snap(3.0) == bench.detector.limits.full_scale).all()
    assert bench.detector.snap(1e-3).max() < bench.detector.limits.full_scale
    rig.detector.busy = True
    with pytest.raises(DeviceBusyError):
        open_detector(rig.detector.table)
    rig.detector.unplug()
    with pytest.raises(DeviceDisconnectedError):
        bench.detector.snap(1e-3)
    with pytest.raises(DeviceNotFoundError, match="on USB"):
        open_detector(rig.detector.table)


def test_avantes_stamps_reveal_a_lost_spectrum_across_the_wrap_of_its_clock(lab, code):
    rig = lab(AlpEmulator(), AvantesEmulator())
    run = code(rig.open())
    rig.detector.clock_offset_ticks = 2**32 - round(1e5 * rig.rig.clock.now_s()) - 1000
    rig.rig.detector.inject("failed", 5)
    played = list(Playback(run.bench.modulator, run.bench.detector, run.playlist, run.timing).passes(2))
    assert [one.fault for one in played] == [Flag.OUT_OF_STEP, Flag.NONE]


def test_avantes_takes_more_spectra_than_its_library_can_count(lab, code):
    run = code(lab(AlpEmulator(), AvantesEmulator()).open())
    run.bench.modulator.load(run.playlist, run.timing)
    run.bench.detector.arm(run.timing, 65536 + 3)
    run.bench.modulator.start(loop=True)
    assert run.matches(run.read(48))


def test_an_older_avantes_has_14_bits_and_is_stepped(lab):
    rig = lab(AlpEmulator(), AvantesEmulator())
    rig.detector.library.state("Has16Bits").value = rig.detector.library.state("HasSingleScan").value = 0
    with pytest.raises(SettingsError, match="triggered = false"):
        rig.open()
    limits = rig.open(detector={"triggered": False}).detector.limits
    assert (limits.full_scale, limits.triggered) == (16383, False)
    assert 30e-6 <= limits.shortest_s < 37e-6


def test_ocean_leaves_out_its_covered_pixels_and_old_spectra(lab):
    rig = lab(Dlpc900Emulator(), OceanEmulator())
    bench = rig.open()
    assert bench.detector.limits.bands == pytest.approx(rig.rig.detector.limits.bands[21:])
    dark = bench.detector.snap(1e-3)
    bench.modulator.show(np.full(bench.modulator.limits.shape, 255, np.uint8))
    assert (bench.detector.snap(1e-3) > dark + 300).all()


def test_nidaq_reads_inputs_in_the_order_given_and_wants_a_name_for_each(lab):
    rig = lab(Dlpc900Emulator(), NiDaqEmulator(bands=COLOURS))
    with pytest.raises(SettingsError, match="3 inputs, and `bands` has 0"):
        rig.open(detector={"bands": []})
    bench = rig.open(detector={"channel": "Dev1/ai2, Dev1/ai0", "bands": ["signal", "reference"]})
    bench.modulator.show(np.full(bench.modulator.limits.shape, 255, np.uint8))
    assert bench.detector.snap(1e-3) == pytest.approx(rig.rig.detector.snap(1e-3)[:, [2, 0]], rel=1e-3)


def test_serial_loses_a_whole_reading_with_any_of_its_inputs(lab, code):
    rig = lab(AlpEmulator(), SerialEmulator(bands=COLOURS))
    run = code(rig.open(), exposure_s=3e-4)
    rig.detector.damage[rig.detector.sent + (1 + 3 * 4 + 1) * FRAME_BYTES + 8] = 0x10
    brightness = run.start().read()
    assert np.flatnonzero(np.isnan(brightness)).tolist() == [4]
    assert run.matches(brightness)


def test_serial_names_a_sketch_that_reads_one_input(lab):
    rig = lab(AlpEmulator(), SerialEmulator(bands=COLOURS))
    rig.detector.most_inputs = 1
    with pytest.raises(DeviceError, match="muxcam sketch"):
        rig.open()
    with closing(open_detector(rig.detector.table | {"bands": []})) as detector:
        assert detector.limits.shape == (1, 1)


def test_the_sketch_keeps_its_inputs_apart_at_its_top_rate(lab, code):
    rig = lab(AlpEmulator(), SimavrEmulator(100, COLOURS))
    run = code(rig.open(), 24, 270e-6, 100e-6).start(loop=True)
    batches = []
    while sum(map(len, batches)) < 96:
        batches.append(run.bench.detector.read(20))
    assert not any(batch.failed.any() for batch in batches)
    lit = np.concatenate([batch.values for batch in batches])[:96][np.resize(run.on, 96) > 0]
    rig.rig.modulator.show(ALL_ON)
    assert lit.mean(0) == pytest.approx(rig.rig.detector.snap(1e-3) / 5 * 1023, abs=2)
