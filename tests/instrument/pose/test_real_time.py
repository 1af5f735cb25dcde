"""Slow cameras, honest statuses, clicked starts, and several benches on one clock."""

import csv
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest
from benches import calibration_of, small_bench, write_bench

from muxcam.drivers import BenchError
from muxcam.instrument import InputError, Recording, patterns, pose
from muxcam.instrument.files.scenes import open_scene
from muxcam.instrument.pose.pairing import paired
from muxcam.instrument.processors.pose import JOINTS, Settings
from muxcam.instrument.streaming import Stream
from muxcam.instrument.streaming.ensemble import acquire_together

PATTERNS = patterns.designed(block=11, count=6).shown_as("offset")


def test_a_sudden_start_is_followed_by_a_slow_camera(film):
    tracker = film.tracker(fps=60 / 7, settings=Settings(100, 8))
    results = [tracker.process(film.frames[number]) for number in (0, 0, 0, 7)]
    assert film.error_mm(results[-1]) < 45
    assert not any(result.lost for result in results)
    with pytest.raises(InputError, match="at least 4 frames a second"):
        film.tracker(fps=3)


def test_lost_joints_say_so_in_a_table_and_are_gaps_in_a_trc_file(film, tmp_path):
    good = film.tracker().process(film.frames[0])
    results = [good, replace(good, match=0.8 * good.match), replace(good, limb_matches=np.array([1, 0, 1, 1]))]
    assert replace(good, smear_mm=400).lost
    lost = pose.lost_joints(results, fps=10)
    assert lost.sum(1).tolist() == [0, 15, 2]
    assert np.array(JOINTS)[lost[2]].tolist() == ["RElbow", "RWrist"]
    for name in ("a.csv", "a.trc"):
        pose.write_joints(film.truth[:3], tmp_path / name, lost=lost)
    with (tmp_path / "a.csv").open() as table:
        assert [row["status"] for row in csv.DictReader(table)] == np.where(lost, "lost", "tracked").ravel().tolist()
    np.testing.assert_array_equal(np.isnan(pose.read_joints(tmp_path / "a.trc")).any(2), lost)


def test_clicks_in_two_cameras_give_the_pose_and_swapped_sides_are_refused(film):
    pixels = np.array([camera.project(film.truth[0]) for camera in film.cameras])
    pixels[2:], pixels[:, :2] = np.nan, np.nan
    np.testing.assert_allclose(pose.joints_from_clicks(film.cameras, pixels)[2:], film.truth[0, 2:], atol=1)
    pixels[2] = film.cameras[2].project(film.truth[0])[np.r_[0:3, 6:9, 3:6, 9:15]]
    with pytest.raises(InputError, match="from meeting"):
        pose.joints_from_clicks(film.cameras, pixels)


@pytest.mark.parametrize("seed", range(20))
def test_pairing_takes_the_nearest_frames_and_leaves_out_those_with_no_partner(seed):
    random = np.random.default_rng(seed)
    periods = random.uniform(0.02, 0.1, 3).tolist()
    times = [np.arange(random.random() / 2, 3, period) for period in periods]
    times = [each[random.random(len(each)) > 0.2] for each in times]
    nearest = [[each[np.abs(each - now).argmin()] for each in times] for now in times[np.argmax(periods)]]
    wanted = [tuple(g) for g in nearest if np.abs(np.subtract(g, g[np.argmax(periods)])).max() <= 0.55 * max(periods)]
    assert list(paired(times, float, periods)) == wanted


def test_benches_of_different_speeds_acquire_together_and_are_tracked_live_and_afterwards(film, tmp_path):
    pose.write_cameras(film.cameras, tmp_path / "calibration.toml")
    pose.write_joints(film.truth[:1], tmp_path / "first_pose.csv")
    (tmp_path / "background").mkdir()
    names, settings, live = [f"{camera.name}.h5" for camera in film.cameras], Settings(100, 6), []
    videos = [np.array([own[0]] * 8 + list(own) + [own[-1]] * 16) for own in zip(*film.frames, strict=True)]
    with ExitStack() as stack:
        benches = [stack.enter_context(small_bench()) for _ in names]

        def runs(scenes):
            for bench, scene in zip(benches, scenes, strict=True):
                bench.set_scene(open_scene(scene))
            return [b.prepare(PATTERNS, calibration_of(), average=1 + (b is benches[2])) for b in benches]

        acquire_together(runs(film.backgrounds), [tmp_path / "background" / name for name in names], 0.2)
        ready, stream = runs(videos), stack.enter_context(Stream())
        stream.add(pose.live_tracker(tmp_path, 1 / ready[2].exposing_s(), settings), live.append)
        count = acquire_together(ready, [tmp_path / name for name in names], 1.2, stream)
    with pose.open_sequence(tmp_path) as sequence, Recording(tmp_path / "cam01.h5") as quick:
        assert len(sequence) == count == len(live)
        assert len(quick) >= 2 * count - 1
        assert sequence.fps == pytest.approx(quick.fps / 2, rel=0.1)
        assert max(np.ptp([frame.times_s.mean() for frame in frames]) for frames in sequence) < 0.55 / sequence.fps
        results = list(sequence.track(sequence.tracker(settings)))
    assert max(result.smear_mm for result in results) > 40 > results[-1].smear_mm
    assert max(film.error_mm(results[-1]), film.error_mm(live[-1].value)) < 45


def test_benches_that_start_apart_keep_one_clock_and_one_that_fails_stops_all(tmp_path):
    chosen, known = patterns.hadamard(8, 16), calibration_of("photodiode")
    with ExitStack() as stack:
        benches = [
            stack.enter_context(small_bench("photodiode", realtime=True, dmd={"upload_s_per_pattern": upload_s}))
            for upload_s in (0.0, 0.03)
        ]
        runs = [bench.prepare(chosen, known, exposure_s=1e-3) for bench in benches]
        acquire_together(runs, [tmp_path / "a.h5", tmp_path / "b.h5"], 0.1)
        with Recording(tmp_path / "a.h5") as early, Recording(tmp_path / "b.h5") as late:
            assert early[0].run_start == late[0].run_start
            assert late[0].times_s[0] > 0.9 * runs[1].upload_s() > 0.5

        def unplugged(*_, **__):
            raise BenchError("unplugged")

        runs[1].captures = unplugged
        with pytest.raises(BenchError, match="unplugged"):
            acquire_together(runs, [tmp_path / "c.h5", tmp_path / "d.h5"], 1000)


def test_the_command_records_a_file_for_each_bench(cli, tmp_path):
    calibration_of().save(tmp_path / "cal.h5")
    bench = write_bench(tmp_path / "bench.toml")
    command = ["pose", "acquire", bench, bench, "-o", tmp_path / "take", "--seconds", "0.3", "--block", "16", "--empty"]
    cli(*command, "--calibration", tmp_path / "cal.h5").refused("once for each")
    cli(*command, *["--calibration", tmp_path / "cal.h5"] * 2).succeeded()
    assert sorted(path.name for path in (tmp_path / "take/background").iterdir()) == ["cam01.h5", "cam02.h5"]


def test_the_command_can_use_a_fast_camera_at_its_full_speed(cli, tmp_path):
    calibration_of().save(tmp_path / "cal.h5")
    bench = write_bench(tmp_path / "bench.toml", camera={"fastest_hz": 1000})
    command = ["pose", "acquire", bench, "--calibration", tmp_path / "cal.h5", "-o", tmp_path, "--seconds", "0.2"]
    cli(*command, "--bits", 1, "--exposure-ms", 0.8).succeeded()
    with Recording(tmp_path / "cam01.h5") as run:
        assert run.fps > 35
