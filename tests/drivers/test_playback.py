import numpy as np
import pytest
from benches import small_bench

from muxcam.drivers import (
    DeviceDisconnectedError,
    Flag,
    Hooks,
    Placement,
    Playback,
    Playlist,
    SettingsError,
    Timing,
    TriggerError,
    fastest_timing,
)

ROWS_ON = np.random.default_rng(0).permutation(np.arange(8, 58))


def playback_on(bench, **options):
    """Pattern k lights ROWS_ON[k] rows of a white card, so each reading names its pattern."""
    bench.rig.stage.prepare("white")
    rows = np.indices((64, 96))[0]
    playlist = Playlist(len(ROWS_ON), lambda index: rows < ROWS_ON[index], Placement((64, 96)), bits=1)
    return Playback(bench.modulator, bench.detector, playlist, Timing(2e-4, 4e-4, 2e-4), **options)


def in_step(result):
    shares = (result.patterns - result.all_off.mean()) / (result.all_on.mean() - result.all_off.mean())
    return not result.fault and np.array_equal(np.rint(64 * shares.ravel()), ROWS_ON)


def stopped(bench):
    return bench.modulator.run is None and not bench.detector.armed


def test_a_short_list_loads_once_and_loops():
    bench = small_bench("photodiode")
    assert [in_step(result) for result in playback_on(bench).passes(4)] == [True] * 4
    assert bench.modulator.uploads == 1
    assert stopped(bench)


def test_a_long_list_is_split_across_uploads():
    bench = small_bench("photodiode", dmd={"binary_capacity": 21, "upload_s_per_pattern": 0.5})
    playback = playback_on(bench)
    assert [in_step(result) for result in playback.passes(2)] == [True] * 2
    assert bench.modulator.uploads == 2 * 3
    assert playback.upload_s() == 0.5 * len(playback.shown)


@pytest.mark.parametrize("capacity", [20, 1000])
@pytest.mark.parametrize("kind", ["lost", "extra", "failed"])
@pytest.mark.parametrize("after", [0, 7, 45])
def test_a_spoilt_pass_is_flagged_and_the_next_is_right(kind, after, capacity):
    bench = small_bench("photodiode", dmd={"binary_capacity": capacity})
    bench.detector.inject(kind, after)
    first, *later = playback_on(bench).passes(3)
    assert first.fault is (Flag.MISSING_READINGS if kind == "failed" else Flag.OUT_OF_STEP)
    assert all(map(in_step, later))


@pytest.mark.parametrize(("timestamps", "extra_after"), [(True, 9), (False, 40)])
def test_a_right_count_does_not_pass_for_alignment(timestamps, extra_after):
    bench = small_bench("photodiode", photodiode={"timestamps": timestamps})
    bench.detector.inject("lost", 4)
    bench.detector.inject("extra", extra_after)
    first, second = playback_on(bench).passes(2)
    assert first.fault is Flag.OUT_OF_STEP
    assert in_step(second)


@pytest.mark.parametrize(
    ("changes", "words"),
    [({"faults": {"trigger_cable": False}}, "cable"), ({"photodiode": {"fastest_hz": 2000}}, "too fast")],
)
def test_triggers_that_never_work_end_in_an_error(changes, words):
    bench = small_bench("photodiode", **changes)
    with pytest.raises(TriggerError, match=words):
        list(playback_on(bench).passes())
    assert stopped(bench)


def test_the_devices_stop_however_it_ends():
    def interrupt(stage, *_):
        if stage == "expose":
            raise KeyboardInterrupt

    bench = small_bench("photodiode")
    with pytest.raises(KeyboardInterrupt):
        next(playback_on(bench, hooks=Hooks(interrupt)).passes())
    assert stopped(bench)

    passes = playback_on(bench).passes()
    next(passes)
    assert not stopped(bench)
    passes.close()
    assert stopped(bench)

    bench.detector.inject("disconnect", 70)
    with pytest.raises(DeviceDisconnectedError):
        list(playback_on(bench).passes(3))
    assert stopped(bench)


def test_timing_keeps_to_both_devices():
    bench = small_bench()
    limits = bench.modulator.limits, bench.detector.limits
    assert fastest_timing(*limits, 8, 0.005).period_s == pytest.approx(1 / 120)
    assert fastest_timing(*limits, 8, 0.02).period_s == pytest.approx(0.0201)
    with pytest.raises(SettingsError, match=r"from 4\.046"):
        fastest_timing(*limits, 8, 0.001)
