import gc
from contextlib import closing
from ctypes.util import find_library

import numpy as np
import pytest

from muxcam.drivers import (
    DeviceBusyError,
    DeviceDisconnectedError,
    DeviceError,
    DeviceNotFoundError,
    Placement,
    Playback,
    Playlist,
    SettingsError,
    Timing,
)
from muxcam.drivers.devices import open_modulator
from muxcam.simulator.emulators.alp import AlpEmulator
from muxcam.simulator.emulators.nidaq import NiDaqEmulator


@pytest.fixture
def rig(lab):
    return lab(AlpEmulator(), NiDaqEmulator())


def tiled(count, bits):
    tiles = np.random.default_rng(0).integers(0, 2 if bits == 1 else 256, (count, 7, 5), np.uint8)
    return Playlist(count, lambda index: np.asfortranarray(tiles[index]), Placement((7, 5), (3, 9), (20, 30), 2), bits)


@pytest.mark.parametrize("bits", [1, 8])
def test_alp_mirrors_show_the_patterns(rig, bits):
    dmd, playlist = rig.open().modulator, tiled(45, bits)
    dmd.load(playlist, Timing(4e-3, 5e-3))
    dmd.start()
    run = rig.rig.modulator.run
    assert (run.timing, run.loop) == (Timing(4e-3, 5e-3), False)
    assert all(np.array_equal(run.playlist.tile(n), playlist.render(n, (768, 1024))) for n in (0, 20, 21, 44))


def test_alp_limits_come_from_the_device(rig):
    rig.modulator.state("Memory").value = 800
    dmd = rig.open().modulator
    binary, grey = dmd.limits.depths[1], dmd.limits.depths[8]
    assert (dmd.identity, dmd.limits.shape, binary.capacity, grey.capacity) == ("ALP 13579", (768, 1024), 800, 100)
    assert (binary.shortest_s, grey.shortest_s, grey.gap_s) == (44e-6, 3406e-6, 44e-6)
    # A full memory must be freed before it is filled again.
    for _ in range(2):
        dmd.load(tiled(100, 8), Timing(4e-3, 5e-3))


def test_alp_drops_the_dark_phase_to_reach_20_khz(rig):
    dmd = rig.open().modulator
    dmd.load(tiled(4, 1), Timing(45e-6, 50e-6))
    dmd.start(loop=True)
    assert rig.rig.modulator.run.timing == Timing(50e-6, 50e-6)


def test_alp_unplugged_during_upload(rig, code):
    bench = rig.open()
    with pytest.raises(DeviceDisconnectedError, match="USB"):
        bench.modulator.load(tiled(45, 1), Timing(1e-3, 1e-3), lambda done, total: rig.modulator.unplug())
    bench.close()
    rig.modulator.state("PluggedIn").value = 1
    assert code(rig.open()).plays_in_step()


def test_alp_unplugged_during_capture(rig, code):
    bench = rig.open()
    run = code(bench)
    with closing(Playback(bench.modulator, bench.detector, run.playlist, run.timing).passes()) as passes:
        next(passes)
        rig.modulator.unplug()
        with pytest.raises(DeviceDisconnectedError):
            next(passes)


def test_alp_opens_again_after_a_program_forgot_to_close_it(rig, code):
    dmd = open_modulator(rig.modulator.table)
    dmd.show(np.zeros((768, 1024), bool))
    with pytest.raises(DeviceBusyError, match="Another program"):
        rig.open()
    del dmd
    gc.collect()
    assert code(rig.open()).plays_in_step()


def test_alp_standby_floats_the_mirrors_until_it_is_opened_again(rig, cli, code):
    assert "Switch it off now" in cli("standby", rig.path).succeeded()
    assert (rig.modulator.state("PoweredDown").value, rig.modulator.state("Allocated").value) == (1, 0)
    assert code(rig.open()).plays_in_step()


@pytest.mark.parametrize(
    ("state", "table", "error", "words"),
    [
        ({"PluggedIn": 0}, {}, DeviceNotFoundError, "crashed, unplug"),
        ({"DmdType": 255}, {}, DeviceError, "no DMD connected"),
        ({"DmdType": 254}, {}, DeviceError, "needs an update"),
        ({}, {"serial": 5}, DeviceNotFoundError, "No ALP"),
        ({}, {"version": 4.7}, SettingsError, "4.4"),
        ({}, {"library": "nowhere/alp4395.dll"}, DeviceNotFoundError, "library is missing"),
        ({}, {"library": find_library("m")}, DeviceNotFoundError, "not ViALUX's"),
    ],
)
def test_alp_says_why_it_cannot_be_opened(rig, state, table, error, words):
    for name, value in state.items():
        rig.modulator.state(name).value = value
    with pytest.raises(error, match=words):
        rig.open(table)
    assert not rig.modulator.state("Allocated").value


def test_alp_holds_a_binary_image_with_no_dark_phase(rig):
    dmd, mirrors = rig.open().modulator, np.full((768, 1024), 255, np.uint8)
    dmd.show(mirrors)
    run = rig.rig.modulator.run
    assert (run.playlist.bits, run.timing.show_s) == (1, run.timing.period_s)
    dmd.store(Playlist.of([mirrors, mirrors // 2]))
    dmd.hold(0)
    assert rig.rig.modulator.run.playlist.bits == 8
