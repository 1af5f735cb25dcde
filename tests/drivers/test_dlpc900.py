import itertools
import json
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from muxcam.drivers import (
    DeviceBusyError,
    DeviceDisconnectedError,
    DeviceError,
    DeviceNotFoundError,
    DeviceTimeoutError,
    Flag,
    Hooks,
    Placement,
    Playback,
    Playlist,
    Timing,
)
from muxcam.simulator.emulators.dlpc900 import Dlpc900Emulator
from muxcam.simulator.emulators.nidaq import NiDaqEmulator
from muxcam.simulator.emulators.opencv import WebcamEmulator

VECTORS = json.loads(Path(__file__).with_name("dlpc900-vectors.json").read_text())["commands"]
NAMES = {vector["message"][6:]: vector["id"] for vector in VECTORS}


@pytest.fixture
def rig(lab):
    return lab(Dlpc900Emulator(), NiDaqEmulator())


def cells(count, bits=1, seed=0, origin=(100, 900)):
    tiles = np.random.default_rng(seed).integers(0, 2 if bits == 1 else 256, (count, 8, 12), np.uint8)
    return Playlist(count, tiles.__getitem__, Placement((8, 12), origin, (2, 3), 16), bits)


def assert_shows(rig, playlist, indices):
    shape = rig.rig.modulator.limits.shape
    for index in indices:
        assert np.array_equal(rig.rig.modulator.run.playlist.render(index, shape), playlist.render(index, shape))


def test_dlpc900_transcript(lab):
    rig = lab(Dlpc900Emulator(firmware=(5, 0, 0)), NiDaqEmulator())
    dmd = rig.open({"leds": ["red"]}).modulator
    dmd.load(cells(2), Timing(200e-6, 200e-6))
    dmd.start(loop=True)
    dmd.close()
    rig.open().modulator.standby()
    sent = [NAMES.get(message[2:].hex(" ")) for message in rig.modulator.messages]
    assert " ".join(filter(None, sent)) == (
        "read_error_code read_hardware_type read_version stop mode_on_the_fly stop park trigger_out2 leds_by_sequencer "
        "stop lut_1bit_red read_error_code stop lut_config_loop start stop idle_on "
        "read_error_code read_hardware_type read_version stop park trigger_out2 stop standby"
    )


@pytest.mark.parametrize(("dmd_type", "bits", "count"), [(1, 1, 400), (1, 8, 50), (2, 1, 25), (3, 8, 4), (5, 8, 4)])
def test_dlpc900_mirrors_show_the_patterns(lab, dmd_type, bits, count):
    rig = lab(Dlpc900Emulator(dmd_type), NiDaqEmulator())
    dmd, playlist = (
        rig.open().modulator,
        cells(count, bits, origin=(100, rig.rig.modulator.limits.shape[1] // 2 - 200)),
    )
    dmd.load(playlist, Timing(5e-3, 6e-3))
    dmd.start()
    assert_shows(rig, playlist, {0, 1, 2, count // 2, count - 1})
    assert rig.rig.modulator.run.timing == Timing(5e-3, 6e-3)


def test_dlpc900_binary_patterns_stay_on_through_a_gap_too_short_to_be_dark(rig):
    dmd = rig.open().modulator
    dmd.load(cells(2), Timing(110e-6, 150e-6))
    dmd.start()
    assert rig.rig.modulator.run.timing == Timing(150e-6, 150e-6)


def test_dlpc900_plays_a_list_longer_than_one_upload(rig, code):
    bench = rig.open()
    run = code(bench, 450)
    playback = Playback(bench.modulator, bench.detector, run.playlist, run.timing)
    assert len(playback.uploads) == 2
    assert run.matches(playback.once().patterns.ravel())


@pytest.mark.parametrize("count", [100, 1000])
def test_dlpc900_estimates_its_upload_before_it_starts(rig, count):
    dmd, sizes = rig.open().modulator, []
    estimate_s = dmd.upload_s(cells(count))
    assert rig.modulator.controller.uploads == 0
    dmd.load(cells(100), Timing(1e-3, 1e-3), lambda done, total: sizes.append(done))
    assert estimate_s == pytest.approx(count / 100 * sizes[-1] / 63e3 + 0.002 * count, rel=0.25)


def test_dlpc900_uploads_again_only_when_the_patterns_change(rig):
    dmd = rig.open().modulator
    for seed, exposure_s, uploads in ((0, 1e-3, 1), (0, 2e-3, 1), (1, 2e-3, 2)):
        dmd.load(cells(5, seed=seed), Timing(exposure_s, exposure_s))
        dmd.start()
        assert (rig.modulator.controller.uploads, rig.rig.modulator.run.timing.exposure_s) == (uploads, exposure_s)
        assert_shows(rig, cells(5, seed=seed), [4])


def test_dlpc900_unplugged_during_upload(rig, code):
    bench = rig.open()
    with pytest.raises(DeviceDisconnectedError, match="USB"):
        bench.modulator.load(cells(50), Timing(1e-3, 1e-3), lambda done, total: done > 2000 and rig.modulator.unplug())
    with pytest.raises(DeviceError):
        bench.modulator.start()
    bench.close()
    rig.modulator.plugged_in = True
    assert code(rig.open()).plays_in_step()


@pytest.mark.parametrize("writes", [3, 60], ids=["before a reply", "within a message"])
def test_dlpc900_ctrl_c_during_upload_still_ends_in_idle(rig, monkeypatch, writes):
    dmd, write, count = rig.open().modulator, rig.modulator.write, itertools.count()

    def interrupted(report):
        size = write(report)
        if next(count) == writes:
            raise KeyboardInterrupt
        return size

    monkeypatch.setattr(rig.modulator, "write", interrupted)
    with pytest.raises(KeyboardInterrupt):
        dmd.load(cells(24), Timing(1e-3, 1e-3))
    dmd.close()
    assert rig.modulator.controller.idle_since_s is not None


def test_dlpc900_unplugged_during_capture(rig, code):
    bench = rig.open()
    run = code(bench)
    with closing(Playback(bench.modulator, bench.detector, run.playlist, run.timing).passes()) as passes:
        assert next(passes).fault is Flag.NONE
        rig.modulator.unplug()
        rig.rig.modulator.close()
        with pytest.raises(DeviceDisconnectedError):
            next(passes)
    assert not rig.rig.detector.armed


@pytest.mark.parametrize("fault", ["late", "missing"])
def test_dlpc900_time_out_and_then_a_late_reply(rig, code, fault):
    run = code(rig.open())
    rig.modulator.reply_faults += [None, None, fault]
    with pytest.raises(DeviceTimeoutError):
        run.start()
    assert run.plays_in_step()


def test_dlpc900_asks_again_after_an_empty_reply(rig):
    rig.modulator.reply_faults += [None, "empty", "empty"]
    assert rig.open().modulator.identity == "DLPC900 with DLP6500"


def test_dlpc900_reads_back_the_reason_for_a_refusal(rig):
    dmd = rig.open().modulator
    controller = rig.modulator.controller
    controller.board = controller.board._replace(shortest_us=(5000,) * 8)
    with pytest.raises(DeviceError, match="LUT_ENTRY: exposure out of range"):
        dmd.load(cells(2), Timing(1e-3, 1e-3))


def test_dlpc900_notices_an_image_that_was_refused(rig, monkeypatch):
    dmd, write = rig.open().modulator, rig.modulator.write
    monkeypatch.setattr(rig.modulator, "write", lambda report: write(report.replace(b"Spld", b"spld")))
    with pytest.raises(DeviceError, match="refused image 0"):
        dmd.load(cells(2), Timing(1e-3, 1e-3))


def test_dlpc900_opens_again_after_a_crash(rig):
    dmd, emulator = rig.open().modulator, rig.modulator
    dmd.load(cells(3), Timing(1e-3, 1e-3))
    dmd.start(loop=True)
    # It died in the middle of a message, with replies unread, and other software has turned the picture over.
    emulator.write(bytes([0, 0, 9, 0xFC, 1, 0x2B, 0x1A, 0xF8, 1]).ljust(65, b"\0"))
    emulator.replies += [bytes([0xC0, number, 1, 0, 0xFF]) for number in range(1, 30)]
    emulator.controller.switches = dict.fromkeys(emulator.controller.switches, 1)
    dmd._link.close()
    dmd = rig.open().modulator
    dmd.load(cells(3, seed=1), Timing(1e-3, 1e-3))
    dmd.start()
    assert_shows(rig, cells(3, seed=1), range(3))


@pytest.mark.parametrize("firmware", [(4, 0, 0), (4, 2, 0), (6, 1, 0)])
def test_dlpc900_rests_on_close_and_wakes_from_standby(lab, cli, code, firmware):
    rig = lab(Dlpc900Emulator(firmware=firmware), NiDaqEmulator())
    controller = rig.modulator.controller
    controller.mode, controller.running = 0, False
    rig.open().close()
    assert controller.idle_since_s is not None
    assert "Switch it off in 123 s" in cli("standby", rig.path).succeeded()
    assert controller.standby
    assert not rig.modulator.is_open
    # The emulator insists on 123 s before the wake, and 5 s after it.
    with rig.open() as bench:
        assert code(bench).plays_in_step()
    rig.open()
    assert wakes(rig) == 1


def wakes(rig):
    return sum(message[4:] == b"\0\2\0" for message in rig.modulator.messages)


def test_dlpc900_is_woken_from_another_programs_standby_only_on_request(rig, code):
    rig.modulator.reply_faults += ["missing"] * 9
    with pytest.raises(DeviceTimeoutError, match="wake = true"):
        rig.open()
    assert wakes(rig) == 0
    rig.modulator.controller.standby = True
    assert code(rig.open({"wake": True})).plays_in_step()


def test_dlpc900_is_locked_against_a_second_bench(rig, code):
    first = code(rig.open()).start(loop=True)
    with pytest.raises(DeviceBusyError, match="Another bench"):
        rig.open()
    assert rig.modulator.controller.running
    first.bench.close()
    assert code(rig.open()).plays_in_step()


def test_dlpc900_is_chosen_by_usb_path(rig):
    rig.modulator.others = [b"3-1:1.0"]
    with pytest.raises(DeviceNotFoundError, match=r"usb_path.*'0'.*'3-1:1\.0'"):
        rig.open({"serial": "C900"})
    assert rig.open({"usb_path": "0"}).modulator.identity == "DLPC900 with DLP6500"


@pytest.mark.parametrize("writes", [1, 30], ids=["a command", "within an image"])
def test_dlpc900_write_that_stalls_is_a_time_out_and_not_an_unplugging(rig, writes):
    dmd = rig.open().modulator
    rig.modulator.stalled_writes += [False] * writes + [True]
    with pytest.raises(DeviceTimeoutError, match="in time"):
        dmd.load(cells(24), Timing(1e-3, 1e-3))
    dmd.load(cells(24), Timing(1e-3, 1e-3))
    dmd.start()
    assert_shows(rig, cells(24), [0, 23])


def test_dlpc900_sequencer_error_is_fatal(rig, code):
    run = code(rig.open())
    rig.modulator.controller.faults = 0x80
    with pytest.raises(DeviceError, match="sequencer met an error"):
        run.start()


@pytest.mark.parametrize("ending", ["close", "standby"])
def test_dlpc900_turns_its_leds_off(rig, ending):
    getattr(rig.open({"leds": ["red"]}).modulator, ending)()
    assert rig.modulator.controller.leds == 0


@pytest.mark.parametrize(("firmware", "images"), [((6, 0, 0), 2), ((4, 2, 0), 2 * 35)])
def test_dlpc900_steps_through_one_upload_and_its_estimate_covers_the_traffic(lab, monkeypatch, firmware, images):
    rig = lab(Dlpc900Emulator(5, firmware), WebcamEmulator(queued=0))
    bench, playlist = rig.open(detector={"stale_frames": 0}), cells(30, origin=(300, 300))
    playback, seen, write = (
        Playback(bench.modulator, bench.detector, playlist, Timing(1e-3, 1e-3)),
        [],
        rig.modulator.write,
    )
    playback.hooks = Hooks(lambda stage, *_: stage == "expose" and seen.append(rig.rig.modulator.held))
    estimate_s, reports = playback.upload_s() + 2 * playback.exposing_s(), itertools.count()
    monkeypatch.setattr(rig.modulator, "write", lambda report: next(reports) * 0 + write(report))
    assert [one.fault for one in playback.passes(2)] == [Flag.NONE] * 2
    assert rig.modulator.controller.uploads == images
    # USB takes one report in a millisecond.
    assert 0.3 * estimate_s < next(reports) / 1000 < estimate_s
    shown = playlist.select(playback.shown.tolist() * 2)
    assert {held.bits for held in seen} == {1}
    assert all(np.array_equal(held.render(0, (768, 1024)), shown.render(n, (768, 1024))) for n, held in enumerate(seen))


@pytest.mark.parametrize(
    ("spoil", "error", "words"),
    [
        (lambda emulator: emulator.unplug(), DeviceNotFoundError, "USB cable"),
        (
            lambda emulator: setattr(emulator, "permitted", False),
            DeviceBusyError,
            "TI's GUI" + ".*udev rule" * (sys.platform == "linux"),
        ),
        (lambda emulator: setattr(emulator.controller, "dmd_type", 0), DeviceError, "DMD type 0"),
        (lambda emulator: setattr(emulator.controller, "dmd_type", 2), DeviceError, "firmware for a DLP9000"),
        (lambda emulator: setattr(emulator.controller, "faults", 2), DeviceError, "does not match"),
        (lambda emulator: emulator.table.update(serial=1234), DeviceNotFoundError, "'C900'"),
    ],
)
def test_dlpc900_says_why_it_cannot_be_opened(rig, spoil, error, words):
    spoil(rig.modulator)
    with pytest.raises(error, match=words):
        rig.open()
    assert not rig.modulator.is_open
