from binascii import crc_hqx
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from muxcam.drivers import (
    DeviceBusyError,
    DeviceDisconnectedError,
    DeviceError,
    DeviceNotFoundError,
    Flag,
    Playback,
    Timing,
)
from muxcam.drivers.devices import open_detector
from muxcam.drivers.polling import poll
from muxcam.drivers.serial_photodiode import SKETCH
from muxcam.drivers.serial_photodiode.protocol import ARM, FRAME_BYTES, Packet, command, take_frames
from muxcam.simulator.dmd import Run
from muxcam.simulator.emulators.alp import AlpEmulator
from muxcam.simulator.emulators.boards import SerialEmulator, SimavrEmulator

FRAMES = st.builds(
    Packet, st.just(82), st.integers(0, 65535), st.integers(0, 2**32 - 1), st.sampled_from([10, 0xA5A5]), st.just(())
)


@pytest.fixture
def rig(lab):
    return lab(AlpEmulator(), SerialEmulator())


def on_the_wire(frame):
    body = b"\xa5" + b"".join(
        value.to_bytes(size, "little") for value, size in zip(frame[:4], (1, 2, 4, 2), strict=True)
    )
    return body + crc_hqx(body, 0).to_bytes(2)


def test_serial_command_bytes():
    assert command(ARM, 0x0102, 100, 0x0A0D).hex(" ")[:-6] == "a5 41 02 01 64 00 00 00 0d 0a 00 00"


@given(st.lists(FRAMES, min_size=1, max_size=8), st.integers(1, 30), st.integers(0, 999), st.integers(0, 255))
def test_serial_one_bad_byte_costs_only_its_own_frame(frames, piece, place, flipped):
    data = bytearray(b"".join(map(on_the_wire, frames)))
    place %= len(data)
    data[place] ^= flipped
    received, found = bytearray(), []
    for start in range(0, len(data), piece):
        received += data[start : start + piece]
        found += take_frames(received)
    assert found == [frame for n, frame in enumerate(frames) if not flipped or n != place // FRAME_BYTES]


@pytest.mark.parametrize("flipped", [0x10, None], ids=["flipped", "dropped"])
def test_serial_corrupted_byte_fails_one_reading_and_shifts_none(rig, code, flipped):
    run = code(rig.open())
    run.bench.modulator.load(run.playlist, run.timing)
    run.bench.detector.arm(run.timing, 24)
    rig.detector.damage[rig.detector.sent + 6 * FRAME_BYTES + 8] = flipped
    run.bench.modulator.start()
    brightness = run.read()
    assert np.flatnonzero(np.isnan(brightness)).tolist() == [6]
    assert run.matches(brightness)


def test_serial_lost_answer_is_asked_for_again(rig, code):
    run = code(rig.open())
    rig.detector.damage[rig.detector.sent + 3] = 1
    assert run.plays_in_step()
    assert not rig.detector.damage


def test_serial_line_feed_inside_binary_data(rig):
    rig.rig.detector.snap = lambda exposure_s: np.array([[0x0A0D / 16 / 1023 * 5]])
    assert rig.open().detector.snap(1e-3).item() == 0x0A0D / 16


def test_serial_board_that_resets_when_opened(lab, code):
    assert code(lab(AlpEmulator(), SerialEmulator(boot_s=1.5)).open()).plays_in_step()


def test_serial_board_that_restarts_during_a_run(rig, code):
    run = code(rig.open()).start(loop=True)
    rig.detector.restart()
    with pytest.raises(DeviceError, match="restarted"):
        run.read(10**6)


def test_serial_unplugged_during_capture(rig, code):
    run = code(rig.open()).start(loop=True)
    run.read()
    rig.detector.unplug()
    with pytest.raises(DeviceDisconnectedError, match="USB cable"):
        run.read(10**6)


def test_serial_opens_again_after_a_crash(rig, code):
    crashed = code(rig.open()).start(loop=True)
    crashed.read()
    crashed.bench.detector._port.close()
    with closing(open_detector(rig.detector.table)) as detector:
        crashed.bench.detector = detector
        crashed.bench.modulator.stop()
        assert crashed.plays_in_step()


def test_serial_counter_and_clock_wrap_round(rig, code):
    run = code(rig.open(), 100)
    run.bench.detector.arm(run.timing, 100)
    rig.detector._triggers = run.bench.detector._run.next_number = 65500
    rig.detector.clock_offset_us = 2**32 - 10_000
    rig.rig.modulator.run = Run(run.playlist, run.timing, 0.0, loop=False)
    batches = []
    poll(lambda: batches.append(run.bench.detector.read(0.1)) or sum(map(len, batches)) == 100, 20)
    times_s = np.concatenate([batch.times_s for batch in batches if batch])
    assert np.diff(times_s) == pytest.approx(run.timing.period_s, abs=2e-6)
    assert times_s[0] < 2**32 / 1e6 < times_s[-1]


def test_serial_times_reveal_a_lost_trigger(rig, code):
    run = code(rig.open())
    rig.rig.detector.inject("lost", 5)
    rig.rig.detector.inject("extra", 9)
    played = Playback(run.bench.modulator, run.bench.detector, run.playlist, run.timing).passes(2)
    assert [one.fault for one in played] == [Flag.OUT_OF_STEP, Flag.NONE]


def test_serial_says_why_it_cannot_be_opened(rig, tmp_path):
    with pytest.raises(DeviceNotFoundError, match="list_ports"):
        rig.open(detector={"port": str(tmp_path / "ttyACM0")})
    with closing(open_detector(rig.detector.table)), pytest.raises(DeviceBusyError, match="Serial Monitor"):
        rig.open()
    with pytest.raises(DeviceNotFoundError, match="115200 baud"):
        rig.open(detector={"baud": 115200, "timeout_s": 0.1})
    rig.detector.version = 2
    with pytest.raises(DeviceError, match="another version"):
        rig.open()


def test_serial_sketch_is_written_under_its_folders_name(cli, tmp_path):
    cli("sketch", "-o", "my diode").succeeded()
    assert (tmp_path / "my diode" / "my diode.ino").read_bytes() == SKETCH.read_bytes()
    cli("sketch", "-o", "my diode").refused("--force")


@pytest.mark.parametrize(("delay_s", "exposure_s"), [(110e-6, 70e-6), (0.0, 180e-6)])
def test_serial_sketch_in_simavr_keeps_up_at_4_khz(lab, code, delay_s, exposure_s):
    rig = lab(AlpEmulator(), SimavrEmulator(settling_us=round(1e6 * delay_s)))
    run = code(rig.open(), 24, exposure_s, delay_s)
    assert run.timing.period_s == pytest.approx(250e-6)
    brightness = run.start(loop=True).read(1200)
    rig.rig.modulator.show(np.full((768, 1024), 255, np.uint8))
    assert np.isfinite(brightness).all()
    assert run.matches(brightness)
    lit = brightness[np.resize(run.on, 1200) > 0]
    white = np.mean([rig.rig.detector.snap(1e-3) for _ in range(50)]) / 5 * 1023
    # The converter rounds down. The noise is 0.6 counts, and which draw a reading gets depends on the threads.
    assert lit.mean() == pytest.approx(white - 0.5, abs=0.7)
    assert np.abs(lit - white).max() < 6


def test_serial_sketch_in_simavr_leaves_gaps_when_triggers_are_too_fast(lab, code):
    run = code(lab(AlpEmulator(), SimavrEmulator()).open())
    run.timing = Timing(70e-6, 120e-6)
    brightness = run.start(loop=True).read(240)
    assert 20 < np.isnan(brightness).sum() < 220
    assert run.matches(brightness)
