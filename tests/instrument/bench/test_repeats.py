"""Offset patterns have no redundancy, so only a second pass tells a spike from a grating."""

from dataclasses import replace

import numpy as np
import pytest
from benches import calibration_of, small_bench
from faults import Case, fault_outcomes

from muxcam.instrument import patterns, reconstruct

CHOSEN = patterns.hadamard(32, 43).shown_as("offset")
PLAIN = np.full((32, 32), 0.5) + np.linspace(0, 0.05, 32)


@pytest.mark.parametrize(
    ("rig", "seed"), [*(("photodiode", seed) for seed in (94, 177, 286, 374)), ("testbed", 193), ("testbed", 505)]
)
def test_a_spike_that_could_be_a_grating_is_mended(rig, seed):
    (loss_db,) = fault_outcomes(replace(Case.draw(seed, rig), encoding="offset"), ("spike",)).values()
    assert loss_db < 1


@pytest.mark.parametrize("continuous", [False, True])
def test_a_grating_that_could_be_a_spike_is_kept(continuous):
    scene = PLAIN + 0.05 * CHOSEN.matrix.row(30).reshape(32, 32)
    with small_bench("photodiode", scene=scene) as bench:
        frames = list(bench.prepare(CHOSEN, calibration_of("photodiode")).frames(3, continuous))
    assert [frame.index for frame in frames] == [0, 1, 2]
    for frame in frames:
        assert np.allclose(reconstruct(frame, "linear"), reconstruct(frame, "linear", corrections=False), atol=1e-3)
        assert frame.variance.max() < 2 * np.median(frame.variance)


@pytest.mark.parametrize("spoilt", [0, 1, 2])
def test_a_continuous_run_takes_no_further_pass_and_keeps_the_reading(spoilt):
    calibration = calibration_of("photodiode")
    with small_bench("photodiode") as bench:
        length = len(bench.prepare(CHOSEN, calibration).playback.shown)
    with small_bench("photodiode", scene=PLAIN, faults={"spikes": [(spoilt * length + 35, 0.02)]}) as bench:
        run = bench.prepare(CHOSEN, calibration)
        frames = list(run.frames(3, continuous=True))
    assert [frame.findings.outliers for frame in frames] == [number == spoilt for number in range(3)]
    assert np.abs(frames[spoilt].readings - frames[spoilt - 1].readings).max() > 0.015 * 32**2
    assert np.allclose(np.diff([frame.times_s[0] for frame in frames]), run.exposing_s())
    assert all(np.abs(reconstruct(frame, "linear") - PLAIN).max() < 0.01 for frame in frames)


@pytest.mark.parametrize("seed", [5015, 5023, 5095, 5488, 5550, 5644, 5799])
def test_a_short_slip_is_mended_or_flagged(seed):
    (loss_db,) = fault_outcomes(replace(Case.draw(seed, "photodiode"), encoding="offset"), ("triggers",)).values()
    assert loss_db is None or loss_db < 1
