from contextlib import ExitStack
from dataclasses import replace

import pytest
from live_support import CHOICES, PATIENCE_S, ThisProcess, calibration_of, is_stopped, live_bench, until

from muxcam.calibration import CalibrationError
from muxcam.drivers import DeviceDisconnectedError, SettingsError
from muxcam.instrument import Recording
from muxcam.instrument.streaming import Controller, Stream, choices
from muxcam.instrument.streaming.controller import Calibrated, Failed, LongUpload, Refused

FIRST = CHOICES["photodiode"]


@pytest.fixture
def control():
    with ExitStack() as stack:

        def make(calibrated=True, choices=FIRST, **changes):
            bench, stream = stack.enter_context(live_bench(**changes)), stack.enter_context(Stream())
            controller = Controller(bench, stream, choices, calibration_of("photodiode") if calibrated else None)
            stack.callback(controller.close)
            return controller

        yield make


def more_frames(controller, count=2):
    wanted = controller.stream.frames + count
    until(lambda: controller.stream.frames >= wanted)


def event(controller):
    return controller.events.get(timeout=PATIENCE_S)


def test_a_change_starts_a_segment_and_loses_no_frame(control, tmp_path):
    controller = control()
    controller.stream.record(tmp_path / "run.h5")
    controller.start()
    more_frames(controller)
    controller.change(replace(FIRST, rate=0.125, average=2))
    until(lambda: controller.stream.latest.frame.sensing.exposures == 16)
    controller.close()
    controller.stream.close()
    assert is_stopped(controller.bench)
    with Recording(tmp_path / "run.h5") as run:
        assert [(part.patterns.count, part.settings["average"]) for part in run.segments] == [(16, 1), (8, 2)]
        assert [frame.index for frame in run] == list(range(controller.stream.frames))
        assert not run.flagged


@pytest.mark.parametrize(
    ("change", "words"),
    [({"exposure_s": 99.0}, "take exposures from"), ({"block": 100}, "do not fit"), ({"rate": 1e-4}, "takes 1 to 64")],
)
def test_an_impossible_setting_never_interrupts_the_devices(control, change, words, monkeypatch):
    monkeypatch.setattr(choices, "Host", ThisProcess)
    controller = control()
    controller.start()
    more_frames(controller)
    playing = controller.bench.rig.modulator.run
    controller.change(replace(FIRST, **change))
    assert words in event(controller).reason
    more_frames(controller)
    assert controller.bench.rig.modulator.run is playing
    assert (controller.choices, controller.activity) == (FIRST, "running")


def test_settings_that_the_device_itself_refuses_fall_back(control, monkeypatch):
    controller = control()
    controller.start()
    more_frames(controller)
    load = controller.bench.modulator.load

    def choosy(playlist, timing, progress=None):
        if timing.exposure_s > 2.5e-3:
            raise SettingsError("The controller refused the timing.")
        load(playlist, timing, progress)

    monkeypatch.setattr(controller.bench.modulator, "load", choosy)
    controller.change(replace(FIRST, exposure_s=3e-3))
    assert event(controller) == Refused("The controller refused the timing.")
    more_frames(controller)
    assert (controller.choices, controller.run.plan.timing.exposure_s) == (FIRST, 2e-3)


def test_a_refused_start_leaves_it_stopped(control):
    controller = control(choices=replace(FIRST, exposure_s=99.0))
    controller.start()
    assert isinstance(event(controller), Refused)
    until(lambda: controller.activity == "stopped")


def test_a_long_upload_is_asked_about_and_can_be_abandoned(control):
    controller = control(dmd={"upload_s_per_pattern": 0.3}, choices=replace(FIRST, block=16, rate=0.5))
    controller.start()
    asked = event(controller)
    assert isinstance(asked, LongUpload)
    assert asked.seconds > 75
    controller.start(asked.choices, confirmed=True)
    until(lambda: controller.progress and controller.progress[0] == "upload")
    controller.stop()
    until(lambda: controller.run is None)
    assert controller.bench.rig.modulator.uploads == 0


def test_an_unplugged_detector_stops_the_run(control):
    controller = control(faults={"disconnections": (90,)})
    controller.start()
    failed = event(controller)
    assert isinstance(failed, Failed)
    assert isinstance(failed.error, DeviceDisconnectedError)
    assert (controller.activity, controller.stream.frames) == ("stopped", 2)
    assert is_stopped(controller.bench)


def test_calibration_waits_at_each_prompt(control):
    controller = control(calibrated=False, realtime=False)
    with pytest.raises(CalibrationError, match="not calibrated"):
        controller.start()
    controller.calibrate()
    for step in ("dark", "white"):
        until(lambda: controller.prompt == step)  # noqa: B023
        assert controller.calibration is None
        controller.proceed()
    assert event(controller) == Calibrated(controller.calibration)
    assert controller.activity == "stopped"
