"""Processors in muxcam acquire and muxcam replay."""

import live_support
import numpy as np
from live_support import write_small_bench

from muxcam.instrument import Recording, reconstruct
from muxcam.instrument.files.pattern_sources import load_patterns

OWN = f"{live_support.__file__}:"


def test_acquire_and_replay_give_the_same_files_and_a_failure_spoils_nothing_else(cli, tmp_path):
    bench = write_small_bench(tmp_path)
    outcome = cli(
        "acquire", *bench, "--frames", 4, "-o", "run.h5", "-p", "reconstruct=linear", "-p", OWN + "FailsAtTwo"
    )
    assert outcome.status == 1
    assert "ZeroDivisionError" in outcome.err
    assert "Error: Not every processor finished" in outcome.err
    assert "Saved 4 frames" in outcome.out
    assert "reconstruct: 4 frames processed" in outcome.out
    assert (tmp_path / "run-FailsAtTwo.csv").read_text().split() == ["frame,value,flags", "0,-0.5,good", "1,-1.0,good"]
    with Recording(tmp_path / "run.h5") as run:
        np.testing.assert_allclose(
            np.load("run-reconstruct.npy"), [reconstruct(frame, "linear") for frame in run], atol=1e-5
        )
    cli("replay", "run.h5", "-p", "reconstruct=linear").refused("run-reconstruct.csv already exists")
    cli("replay", "run.h5", "-p", "reconstruct=linear", "-o", "again").succeeded()
    for suffix in (".npy", ".csv"):
        assert (tmp_path / f"again-reconstruct{suffix}").read_bytes() == (
            tmp_path / f"run-reconstruct{suffix}"
        ).read_bytes()


def test_a_processor_that_cannot_start_stops_the_command_before_the_bench_runs(cli, tmp_path):
    cli("acquire", *write_small_bench(tmp_path), "-o", "run.h5", "-p", "track=1,1,0,0").refused("'track' cannot start")
    assert not list(tmp_path.glob("run*"))


def test_acquire_never_replaces_its_calibration(cli, tmp_path):
    cli("acquire", *write_small_bench(tmp_path), "-o", "cal.h5", "--force").refused("also an input")


def test_replay_needs_a_processor(cli):
    cli("replay", "run.h5").refused("--process")


def test_the_options_reach_the_bench(cli, tmp_path):
    options = "--seed 3 --order f --encoding offset --average 2 --mirrors-per-pixel 4 --keep-raw"
    cli("acquire", *write_small_bench(tmp_path, family="bernoulli"), *options.split(), "-o", "run.h5").succeeded()
    with Recording(tmp_path / "run.h5") as run:
        (segment,) = run.segments
        chosen = segment.patterns
    wanted = load_patterns("bernoulli", 8, rate=0.25, seed=3, order="F")
    np.testing.assert_array_equal(chosen.matrix.dense(), wanted.matrix.dense())
    assert (chosen.encoding, chosen.mirrors_per_pixel, segment.settings["average"]) == ("offset", 4, 2)
    assert segment.settings["timing"]["exposure_s"] == 2e-3
    assert segment.has_raw
