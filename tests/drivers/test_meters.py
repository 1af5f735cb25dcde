from contextlib import closing

import numpy as np
import pytest

from muxcam.drivers import (
    DeviceDisconnectedError,
    DeviceError,
    DeviceNotFoundError,
    DeviceTimeoutError,
    Flag,
    Playback,
    SettingsError,
    Timing,
    fastest_timing,
)
from muxcam.drivers.devices import open_detector
from muxcam.simulator.emulators.alp import AlpEmulator
from muxcam.simulator.emulators.meters import KeithleyEmulator, TruevoltEmulator


@pytest.fixture(params=[TruevoltEmulator, KeithleyEmulator], ids=["truevolt", "keithley"])
def rig(request, lab):
    return lab(AlpEmulator(), request.param())


def passes(run, count=None):
    return closing(Playback(run.bench.modulator, run.bench.detector, run.playlist, run.timing).passes(count))


def test_time_out_and_then_a_late_reply(rig, code):
    run = code(rig.open(detector={"timeout_s": 1.5})).start()
    rig.detector.answer_late |= {"R?", "TRAC:DATA?"}
    with pytest.raises(DeviceTimeoutError):
        run.read()
    with pytest.raises(DeviceError, match="not armed"):
        run.read()
    assert run.plays_in_step()


def test_a_second_time_out_while_recovering(rig, code):
    run = code(rig.open(detector={"timeout_s": 1.5}))
    rig.detector.answer_late |= {"SYST:ERR?", "*IDN?"}
    for _ in range(2):
        with pytest.raises(DeviceTimeoutError):
            run.start()
    assert run.plays_in_step()


@pytest.mark.parametrize("polarity", [1, -1])
def test_overload_value_is_saturation(rig, code, polarity):
    rig.detector.polarity = polarity
    run = code(rig.open(detector={"range_v": 1, "inverted": polarity < 0}))
    with passes(run, 1) as played:
        (one,) = played
    assert np.array_equal(one.saturated[one.shown >= 0].ravel(), run.on)
    assert 0 < one.values.min() < one.values.max() <= 1


def test_amplifier_that_clips_below_the_range(rig, code):
    with passes(code(rig.open(detector={"clips_v": 2.5})), 1) as played:
        assert next(played).saturated[0]


def test_unplugged_during_capture(rig, code):
    with passes(code(rig.open(), 100)) as played:
        next(played)
        rig.detector.unplug()
        with pytest.raises(DeviceDisconnectedError, match="meter"):
            next(played)


def test_opens_again_after_a_crash(rig, code):
    crashed = code(rig.open()).start(loop=True)
    rig.detector.answer_late.add("SYST:ERR?")
    crashed.bench.detector._scpi.write("NONSENSE", "SYST:ERR?")
    crashed.bench.detector._scpi.close()
    crashed.bench.modulator.close()
    assert code(rig.open()).plays_in_step()


def test_a_meter_that_is_off_or_taken_or_of_another_make(rig):
    other = {"truevolt": "keithley", "keithley": "truevolt"}[rig.detector.table["driver"]]
    with pytest.raises(DeviceNotFoundError, match="not one of"):
        rig.open(detector={"driver": other, "timeout_s": 1})
    with closing(open_detector(rig.detector.table)), pytest.raises(DeviceNotFoundError, match="other program"):
        rig.open(detector={"timeout_s": 0.1})
    rig.detector.unplug()
    with pytest.raises(DeviceNotFoundError, match="No meter answers"):
        rig.open()


@pytest.mark.parametrize(
    ("table", "error", "words"),
    [
        ({"range_v": 5}, SettingsError, "took 5 for 10"),
        ({"range_v": 5000}, SettingsError, "out of range"),
        ({"clips_v": 20}, SettingsError, "clips_v"),
        ({"resource": "my meter"}, SettingsError, "not a VISA resource"),
        ({"visa_library": "@absent"}, DeviceNotFoundError, "VISA library"),
    ],
)
def test_settings_that_cannot_work(rig, table, error, words):
    with pytest.raises(error, match=words):
        rig.open(detector=table)


def test_truevolt_34461a_takes_only_its_own_apertures(lab):
    rig = lab(AlpEmulator(), TruevoltEmulator("34461A"))
    bench = rig.open()
    assert fastest_timing(bench.modulator.limits, bench.detector.limits, 8, 3.5e-3).exposure_s == 4e-3
    with pytest.raises(SettingsError, match=r"0\.4, 4, 20, 200, 2000 ms only"):
        bench.detector.arm(Timing(1e-3, 5e-3), 1)


def test_truevolt_memory_overflow_fails_every_later_reading(lab, code):
    run = code(lab(AlpEmulator(), TruevoltEmulator(memory=3)).open())
    assert np.isnan(run.start(loop=True).read(40)).all()


def test_truevolt_that_is_slightly_too_slow_is_out_of_step(lab, code):
    with passes(code(lab(AlpEmulator(), TruevoltEmulator(dead_time_s=0.0022)).open()), 2) as played:
        assert next(played).fault is Flag.OUT_OF_STEP


def test_keithley_line_feed_inside_binary_data(lab):
    rig = lab(AlpEmulator(), KeithleyEmulator())
    volts = np.frombuffer(b"\n\n\r\n#0\xf0\x3f", "<f8")
    rig.rig.detector.snap = lambda exposure_s: volts
    meter = rig.open().detector
    assert [meter.snap(1e-3).item() for _ in range(2)] == [volts.item()] * 2


def test_keithley_restarts_cleanly_when_its_buffer_is_full(lab, code):
    rig = lab(AlpEmulator(), KeithleyEmulator(most_readings=60))
    run = code(rig.open())
    with passes(run, 5) as played:
        assert all(one.fault is Flag.NONE and run.matches(one.patterns.ravel()) for one in played)
    assert rig.detector.received.count(":INIT") == 3


def test_keithley_times_reveal_a_lost_and_an_extra_trigger(lab, code):
    rig = lab(AlpEmulator(), KeithleyEmulator())
    rig.rig.detector.inject("lost", 5)
    rig.rig.detector.inject("extra", 9)
    with passes(code(rig.open()), 2) as played:
        assert [one.fault for one in played] == [Flag.OUT_OF_STEP, Flag.NONE]


def test_keithley_with_old_firmware(lab, code):
    assert code(lab(AlpEmulator(), KeithleyEmulator("DMM7510", has_mdig=False)).open()).plays_in_step()


def test_keithley_in_another_language(lab):
    with pytest.raises(DeviceError, match="TSP command set"):
        lab(AlpEmulator(), KeithleyEmulator(language="TSP")).open()


def test_every_write_of_a_reading_gets_a_reply(rig):
    meter = rig.open().detector
    for exposure_s in (1e-3, 2e-3):
        meter.snap(exposure_s)
    assert rig.detector.unanswered == 0
