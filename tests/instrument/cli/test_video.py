import csv

import numpy as np
import pytest
from benches import write_bench
from moving import FINER, FPS, crossing, fast_bench, fast_calibration, scores

from muxcam.instrument import Recording, Video, patterns
from muxcam.instrument.patterns import schedules
from support import photo, psnr


@pytest.fixture
def acquire(cli, tmp_path):
    bench = write_bench(tmp_path / "bench.toml", "photodiode", photodiode={"bandwidth_hz": 3e5})
    bench.write_text(bench.read_text().replace("[simulator]", f"[simulator]\nscene_fps = {FPS * FINER}"))
    fast_calibration("photodiode").save("cal.h5")
    np.save("scene.npy", crossing(64, 12, speed_px=2))
    return lambda *more: cli("acquire", bench, "--calibration", "cal.h5", "--scene", "scene.npy", "--block", 64, *more)


def test_every_command_takes_a_scheduled_recording(cli, acquire):
    said = acquire("--fps", 30, "--seconds", "0,4", "-p", "reconstruct=linear", "-p", "box-filter", "-o", "run.h5")
    assert "4,095 binary hadamard patterns of 64x64 (offset) are loaded once" in said.succeeded()
    assert "12 pictures at 30 a second" in cli("reconstruct", "run.h5", "-o", "out.npy").succeeded()
    assert scores(np.load("out.npy"), np.load("scene.npy"))[2:].mean() > 28
    cli("reconstruct", "run.h5", "--live", "--method", "linear", "-o", "live.npy").succeeded()
    assert np.load("run-reconstruct.npy") == pytest.approx(np.load("live.npy"), abs=1e-4)
    cli("integral", "run.h5", "--fps", 15, "--box-filter", 7, "-o", "boxes.npy").succeeded()
    assert len(np.load("boxes.npy")) == 6
    cli("track", "run.h5", "--box", "4,36,18,18", "-o", "track.csv").succeeded()
    with open("track.csv", encoding="utf-8") as file:  # noqa: PTH123
        rows = list(csv.DictReader(file))
    assert [float(row["x"]) + float(row["w"]) / 2 for row in rows] == pytest.approx(13 + 2 * np.arange(12), abs=3)
    cli("reconstruct", "run.h5", "--errors", "sigma.npy", "-o", "x.npy").refused("still frames")
    cli("reconstruct", "run.h5", "--fps", "1e9", "-o", "x.npy").refused("Lower --fps")


def test_options_that_contradict_each_other_are_refused(cli, acquire):
    acquire("--fps", 30, "--rate", 0.1, "-o", "run.h5").refused("leave out --rate")
    acquire("--fps", 30, "--freeze", "-o", "run.h5").refused("--freeze")
    acquire("--seconds", 1, "--frames", 2, "-o", "run.h5").refused("not both")
    acquire("--count", 9, "--frames", 1, "-o", "run.h5").succeeded()
    cli("reconstruct", "run.h5", "--live", "-o", "x.npy").refused("--fps")


def test_a_video_plays_by_the_clock_unless_it_is_frozen_or_taken_whole(acquire):
    def brightness(*options):
        np.save("scene.npy", np.linspace(0.1, 0.9, 9)[:, None, None] * np.ones((64, 64)))
        acquire("--patterns", "hadamard", "--count", 16, *options, "--force", "-o", "run.h5").succeeded()
        with Recording("run.h5") as run:
            return [frame.readings[0, 0] / 64**2 for frame in run], [frame.exposure_times_s[0] for frame in run]

    assert brightness()[0] == pytest.approx(np.linspace(0.1, 0.9, 9), abs=0.002)
    assert brightness("--frames", 3, "--freeze")[0] == pytest.approx([0.1, 0.2, 0.3], abs=0.002)
    found, times_s = brightness("--frames", 3)
    assert found == pytest.approx(0.1 + 0.1 * FPS * FINER * np.array(times_s), abs=0.002)


@pytest.mark.parametrize("preset", ["photodiode", "testbed"])
@pytest.mark.parametrize("fps", [0.2, 1, 7, 30, 200])
def test_the_bench_keeps_to_any_rate_with_one_upload(preset, fps):
    run = fast_bench(preset).prepare(Video(fps, 32), fast_calibration(preset))
    pictures = run.exposing_s() * fps
    assert run.uploads == 1
    assert (
        0.8 < pictures < 1.001
        or min(1 / pictures, pictures) == pytest.approx(1 / round(max(1 / pictures, pictures)), rel=0.03)
        or run.plan.timing.period_s * fps > 1
    )


def test_a_small_memory_or_dim_light_gets_fewer_patterns():
    def count(**changes):
        bench = fast_bench("photodiode", **changes)
        run = bench.prepare(Video(30, 64), bench.calibrate())
        assert run.uploads == 1
        return run.plan.patterns.count

    assert count(dmd={"binary_capacity": 400}) < 400 < count(light={"photons_per_mirror_s": 3e7}) < count() == 4095


def test_binary_patterns_are_the_default_on_a_fast_photodiode():
    bench, chosen = fast_bench("photodiode"), patterns.designed(32, 100)
    usual, grey = (bench.prepare(each, fast_calibration("photodiode")) for each in (chosen, chosen.shown_as(bits=8)))
    assert usual.exposing_s() < grey.exposing_s() / 10


@pytest.mark.parametrize("seed", range(12))
def test_a_cycle_shows_every_pattern_and_coarse_ones_most(seed):
    random = np.random.default_rng(seed)
    side, parts, length = int(random.choice([16, 32, 64])), int(random.integers(2, 70)), int(random.integers(64, 250))
    schedule = schedules.cycling((side, side), parts, length, ("offset", "differential")[seed % 2])
    assert np.shape(schedule.parts) == (parts, length)
    visits = np.bincount(schedule.rows(np.ravel(schedule.parts)), minlength=len(schedule.exposures))[1:-1]
    assert visits.min() >= 1
    assert np.all(visits <= np.minimum.accumulate(visits) + 1)
    for row in random.integers(len(schedule.exposures), size=5):
        assert np.array_equal(schedule.exposures.tile(row) / 255, schedule.exposures.displayed.row(row))


def test_a_low_rate_gives_a_full_scan(cli, acquire):
    np.save("scene.npy", photo(64))
    assert "4,096 hadamard patterns" in acquire("--fps", 0.5, "--seconds", 2, "-o", "run.h5").succeeded()
    cli("reconstruct", "run.h5", "-o", "out.npy").succeeded()
    assert psnr(np.load("out.npy").squeeze(), photo(64)) > 45
