import inspect
import tomllib
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from nidaqmx._base_interpreter import BaseInterpreter
from nidaqmx.errors import DaqNotFoundError

from muxcam.drivers import (
    DeviceBusyError,
    DeviceDisconnectedError,
    DeviceError,
    DeviceNotFoundError,
    Playback,
    SettingsError,
)
from muxcam.instrument.bench.starters import starter
from muxcam.simulator.emulators import Emulator
from muxcam.simulator.emulators.alp import AlpEmulator
from muxcam.simulator.emulators.nidaq import NiDaqEmulator


@pytest.fixture(params=["sample", "burst"])
def rig(request, lab):
    return lab(AlpEmulator(), NiDaqEmulator(request.param))


def spaced(run):
    run.timing = replace(run.timing, period_s=1e-3)
    return run


def test_nidaq_stand_in_has_the_real_signatures():
    names = [name for name in vars(NiDaqEmulator) if name[0] != "_" and not hasattr(Emulator, name)]
    assert len(names) > 10
    for name in names:
        own, real = (
            list(inspect.signature(getattr(kind, name)).parameters) for kind in (NiDaqEmulator, BaseInterpreter)
        )
        assert own == real, name


def test_nidaq_reads_volts_after_the_delay(rig, code):
    bench = rig.open()
    settled, early = (np.max(spaced(code(bench, 24, 5e-5, delay_s)).start().read()) for delay_s in (2e-4, 1e-5))
    rig.rig.modulator.show(np.full((768, 1024), 255, np.uint8))
    assert settled == pytest.approx(rig.rig.detector.snap(1e-3).item(), rel=1e-3)
    assert early < 0.95 * settled


def test_nidaq_one_clipped_sample_saturates_its_burst(lab, code):
    rig = lab(AlpEmulator(), NiDaqEmulator("burst"))
    rig.rig.detector.snap = lambda exposure_s: np.array([[4.95]])
    detector = rig.open(detector={"range_v": 5}).detector
    assert detector.snap(1e-3) == detector.limits.full_scale


def test_nidaq_unplugged_during_capture(rig, code):
    run = code(rig.open())
    with closing(Playback(run.bench.modulator, run.bench.detector, run.playlist, run.timing).passes()) as passes:
        next(passes)
        rig.detector.unplug()
        with pytest.raises(DeviceDisconnectedError, match="NI device"):
            next(passes)


def test_nidaq_buffer_overflow_is_an_error_and_not_a_shift(rig, code):
    run = code(rig.open()).start(loop=True)
    rig.detector.holder.buffer = np.zeros((2**22, 1))
    with pytest.raises(DeviceError, match="readings were lost"):
        run.read()
    assert run.plays_in_step()


@pytest.mark.parametrize(
    ("table", "error", "words"),
    [
        ({"channel": "Dev2/ai0"}, DeviceNotFoundError, "NI MAX"),
        ({"channel": "Dev1/ai99"}, DeviceNotFoundError, "`channel`"),
        ({"trigger": "PFI99"}, SettingsError, "`trigger`"),
        ({"range_v": 50}, SettingsError, "cannot take"),
        ({"mode": "burst"}, SettingsError, "other `mode`"),
    ],
)
def test_nidaq_says_why_it_cannot_be_opened(lab, table, error, words):
    with pytest.raises(error, match=words):
        lab(AlpEmulator(), NiDaqEmulator(can_retrigger=False)).open(detector=table)


def test_nidaq_busy_or_without_its_driver(rig, monkeypatch):
    rig.detector.holder = "NI MAX"
    with pytest.raises(DeviceBusyError):
        rig.open()

    def missing(name):
        raise DaqNotFoundError("Could not find an installation of NI-DAQmx.")

    monkeypatch.setattr(rig.detector, "create_task", missing)
    with pytest.raises(DeviceNotFoundError, match="DAQmx driver is missing"):
        rig.open()


def test_nidaq_starter_file_suits_its_own_wiring(lab, code):
    rig = lab(AlpEmulator(), NiDaqEmulator())
    del rig.detector.table["terminals"]
    assert code(rig.open(detector=tomllib.loads(starter("alp-nidaq"))["detector"])).start().read().min() > 0


def test_nidaq_simultaneous_model_waits_for_the_amplifier(lab, code):
    bench = lab(AlpEmulator(), NiDaqEmulator(simultaneous=True)).open()
    assert "burst" in bench.detector.identity
    assert code(bench).plays_in_step()
