"""Calibrate, acquire and reconstruct through the real drivers, with nothing changed but the bench file."""

import numpy as np
import pytest

from muxcam.drivers import Placement, Playlist
from muxcam.instrument import Bench, patterns, reconstruct
from muxcam.instrument.bench.acquisition.choices import choose_display
from muxcam.simulator import Rig
from muxcam.simulator.emulators.alp import AlpEmulator
from muxcam.simulator.emulators.basler import BaslerEmulator
from muxcam.simulator.emulators.boards import SerialEmulator
from muxcam.simulator.emulators.dlpc900 import Dlpc900Emulator, Dlpc900VideoEmulator
from muxcam.simulator.emulators.meters import TruevoltEmulator
from muxcam.simulator.emulators.micromanager import MicroManagerEmulator
from muxcam.simulator.emulators.monitor import MonitorEmulator
from muxcam.simulator.emulators.nidaq import NiDaqEmulator
from muxcam.simulator.emulators.opencv import WebcamEmulator
from support import psnr

CHAINS = {
    "dlpc900-pylon": (Dlpc900Emulator, BaslerEmulator),
    "alp-truevolt": (AlpEmulator, TruevoltEmulator),
    "dlpc900-serial": (Dlpc900Emulator, SerialEmulator),
    "alp-pylon_rolling": (AlpEmulator, lambda: BaslerEmulator(readout_s=0.01)),
    "alp-micromanager_rolling": (AlpEmulator, lambda: MicroManagerEmulator(readout_s=0.02)),
    "dlpc900_video-pylon": (lambda: Dlpc900VideoEmulator(5), BaslerEmulator),
    "dlpc900_video-nidaq": (lambda: Dlpc900VideoEmulator(5), lambda: NiDaqEmulator("burst")),
}


def score(bench, calibration, chosen):
    run = bench.prepare(chosen, calibration)
    frames = list(run.frames(4))
    assert all(frame.good for frame in frames)
    assert run.uploads == 1
    placement = run.plan.channels.placement
    truth = bench.rig.stage.on_mirrors(0)[placement.area][:: placement.scale, :: placement.scale]
    middle = tuple(slice(side // 4, -side // 4) for side in truth.shape)
    return np.mean([psnr(reconstruct(f, method="linear")[middle], truth[middle]) for f in frames]), run, frames[0]


def on_stage(rig):
    bench = rig.open()
    bench.rig = rig.rig
    return bench


@pytest.mark.parametrize(
    ("modulator", "detector"),
    CHAINS.values(),
    ids=CHAINS,
)
def test_the_picture_is_that_of_the_simulator(lab, modulator, detector):
    rig = lab(modulator(), detector())
    bench, direct = on_stage(rig), Bench.of(Rig(rig.rig.settings))
    through_drivers, run, _ = score(bench, bench.calibrate(), patterns.designed(24, 40))
    assert through_drivers == pytest.approx(score(direct, direct.calibrate(), run.plan.patterns)[0], abs=0.2)
    assert through_drivers > 17


@pytest.mark.parametrize(
    ("modulator", "detector", "grey_bend"),
    # The projector's greys go nearly as the square of their values.
    [(MonitorEmulator, WebcamEmulator, 0.24), (AlpEmulator, lambda: TruevoltEmulator("34461A"), 0.017)],
    ids=["monitor-opencv", "alp-truevolt_34461a"],
)
def test_devices_with_no_free_choice_of_exposure_give_a_picture(lab, modulator, detector, grey_bend):
    bench = on_stage(lab(modulator(), detector(), dmd={"grey_bend": grey_bend}))
    calibration = bench.calibrate()
    assert calibration.grey_response[128] == pytest.approx(0.5 - grey_bend, abs=0.01)
    assert score(bench, calibration, patterns.designed(24, 10))[0] > 15


def test_bit_planes_weighted_in_software_give_the_grey_patterns_readings(lab):
    bench = on_stage(lab(AlpEmulator(), NiDaqEmulator("sample")))
    _, run, frame = score(bench, bench.calibrate(), patterns.gaussian(8, 6))
    assert (run.plan.planes, run.plan.playlist.bits, len(run.plan.playlist)) == (True, 1, 8 * 12)
    placement = run.plan.channels.placement
    scene = bench.rig.stage.on_mirrors(0)[placement.area][:: placement.scale, :: placement.scale]
    assert len(np.unique(frame.sensing.matrix.dense())) > 100
    assert frame.readings == pytest.approx(frame.sensing.forward(scene), rel=5e-3)


@pytest.mark.parametrize(
    ("chosen", "bits", "encoding"),
    [
        (patterns.designed(33, 109), 1, "differential"),
        (patterns.designed(33, 10), 1, "differential"),
        (patterns.designed(33, 272), 1, "offset"),
        (patterns.gaussian(33, 10), 8, "differential"),
        (patterns.gaussian(33, 43), 8, "offset"),
        (patterns.designed(33, 10).shown_as(bits=8), 8, "differential"),
    ],
)
def test_dlpc900_defaults_load_once_and_loop(lab, chosen, bits, encoding):
    bench = lab(Dlpc900Emulator(), NiDaqEmulator("burst")).open()
    shown = choose_display(chosen, bench.modulator.limits, bench.detector.limits, None)
    assert (shown.bits, shown.encoding) == (bits, encoding)


def test_dlpc900_coarse_designed_patterns_upload_several_times_faster(lab):
    dmd = lab(Dlpc900Emulator(), NiDaqEmulator()).open().modulator

    def upload_s(family):
        exposures = patterns.encode(patterns.named(family, 33, 43).shown_as("differential", 1))
        return dmd.upload_s(Playlist(len(exposures), exposures.tile, Placement((33, 33), repeats=(22, 22)), 1))

    assert upload_s("designed-coarse") < upload_s("designed") / 5
