from dataclasses import replace

import numpy as np
import pytest
from benches import calibration_of, scene_psnr, small_bench
from faults import FAULTS, Case, clean_outcome, fault_outcomes, motion_outcome

from muxcam.instrument import (
    Flag,
    Frame,
    Recording,
    assessed,
    corrected,
    import_readings,
    patterns,
    reconstruct,
    record,
)
from muxcam.instrument.core.assessment.timeline import Timeline
from muxcam.instrument.processors.integral import integral_image
from support import photo, psnr

RIGS = ["photodiode", "testbed", "swir"]
DESIGNED = patterns.designed(33, 43)


def taken(chosen=DESIGNED, preset="photodiode", scene=None, **changes):
    bench = small_bench(preset, **changes)
    bench.set_scene(photo(chosen.block[0] if preset == "photodiode" else 99) if scene is None else scene)
    return bench, next(bench.prepare(chosen, calibration_of(preset), survey=False).frames(1))


def quality(bench, frame, **options):
    return scene_psnr(reconstruct(frame, "linear", **options), bench, frame)


@pytest.mark.parametrize("encoding", ["differential", "offset"])
@pytest.mark.parametrize("family", ["designed", "hadamard"])
@pytest.mark.parametrize("rig", RIGS)
def test_a_fault_is_mended_or_flagged(rig, family, encoding):
    case = Case(rig, family, encoding, 43, seed=7)
    assert all(loss is None or loss < 3 for loss in fault_outcomes(case, FAULTS).values())
    # With no pair and no other channel, a spike's own reading is lost for good.
    mild = ("stray light", "lamp step") + ("spike",) * (rig != "photodiode" or encoding == "differential")
    assert all(loss is not None and loss < 1 for loss in fault_outcomes(case, mild, mild=True).values())


def test_clean_frames_are_left_alone():
    outcomes = [clean_outcome(Case.draw(seed, "photodiode" if seed % 8 else "testbed")) for seed in range(48)]
    assert not any(flagged for flagged, _ in outcomes)
    assert max(loss for _, loss in outcomes) < 0.1


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rig", RIGS)
def test_motion_does_no_worse_than_subtracting_the_pairs(rig, seed):
    assert motion_outcome(Case(rig, "designed", "differential", 43, seed)) > -0.3


def test_the_findings_say_what_happened():
    assert taken()[1].verdict() == "still and steady"
    # The block covers 33x33 of the 64x96 mirrors, all of whose light counts as white.
    found = taken(faults={"room_steps": [(40, 0.002)]})[1].findings
    assert found.stray_light == pytest.approx(0.002 * 64 * 96 / 33**2, rel=0.05)
    assert taken(faults={"lamp_steps": [(40, 1.05)]})[1].findings.lamp_change == pytest.approx(0.05, rel=0.05)
    assert taken(faults={"spikes": [(60, 0.05)]})[1].verdict() == "1 outlier"


def test_the_readings_stay_as_measured_and_corrections_can_be_turned_off():
    (_, clean), (bench, frame) = taken(), taken(faults={"room_steps": [(40, 0.003)]})
    assert np.median((frame.readings - clean.readings)[0, :30]) < -10
    assert np.abs(corrected(frame).readings - clean.readings).max() < 0.5
    assert quality(bench, frame, corrections=False) < quality(bench, frame) - 10


def test_what_cannot_be_mended_is_flagged_with_its_cause_and_can_be_seen_anyway():
    bench, frame = taken(faults={"dropouts": list(range(3, 11))})
    assert frame.flags == Flag.SPIKES
    with pytest.warns(UserWarning, match="spikes"):
        assert np.isnan(reconstruct(frame, "linear")).all()
    assert 5 < quality(bench, frame, anyway=True) < quality(*taken()) - 1


def test_a_frame_that_is_out_of_step_can_be_seen_anyway():
    _, frame = taken(faults={"lost_triggers": [88]})
    assert frame.flags == Flag.OUT_OF_STEP
    assert np.isfinite(reconstruct(frame, "linear", anyway=True)).all()


def test_a_recording_keeps_the_findings_and_the_references(tmp_path):
    frame = taken(faults={"lamp_steps": [(40, 1.05)]})[1]
    record([frame], tmp_path / "run.h5")
    with Recording(tmp_path / "run.h5") as run:
        assert run[0].findings == pytest.approx(frame.findings)
        np.testing.assert_array_equal(run[0].readings, frame.readings)
        np.testing.assert_allclose(reconstruct(run[0], "linear"), reconstruct(frame, "linear"), atol=1e-3)


def test_a_frame_with_other_readings_drops_its_references():
    frame = taken()[1]
    halved = replace(frame, readings=frame.readings / 2, variance=frame.variance / 4)
    assert halved.references is None
    assert frame.select(np.arange(86) < 80).references is not None
    np.testing.assert_allclose(2 * reconstruct(halved, "linear"), reconstruct(frame, "linear"), atol=2e-3)


def test_other_processors_get_the_corrected_readings():
    clean, frame = (taken(preset="testbed", faults={"room_steps": steps})[1] for steps in ([], [(40, 0.01)]))
    first, second, raw = (integral_image(each).box_filter(7) for each in (clean, frame, frame.frozen()))
    assert np.std(second - first) < 0.2 * np.std(raw - first)


def test_stray_light_need_not_fall_evenly():
    bench, clean = taken(preset="testbed")
    step = np.outer(np.linspace(0, 12, clean.sensing.channels), np.arange(86) < 40).astype(np.float32)
    assert quality(bench, replace(clean, readings=clean.readings + step)) > quality(bench, clean) - 0.5


def test_each_band_is_corrected():
    frame = taken(faults={"room_steps": [(40, 0.003)]})[1]
    stacked = [np.stack([part] * 3) for part in (frame.readings, frame.variance)]
    colour = assessed(Frame(frame.sensing, *stacked, offsets_s=frame.offsets_s))
    assert colour.findings.stray_light > 0
    assert psnr(reconstruct(colour, "linear")[..., 1], reconstruct(frame, "linear")) > 35


@pytest.mark.parametrize("encoding", ["differential", "offset"])
@pytest.mark.parametrize(
    "changes",
    [
        {"faults": {"room_steps": [(900, 0.01)], "spikes": [(1500, 0.1)]}},
        {"light": {"drift": 0.05, "drift_period_s": 0.02}},
        {"light": {"flicker": 0.03}},
    ],
)
def test_matrix_free_patterns_are_corrected_too(changes, encoding):
    chosen = patterns.hadamard(64, 2400).shown_as(encoding)
    bench, frame = taken(chosen, **changes)
    assert frame.good
    assert quality(bench, frame) > quality(*taken(chosen)) - 1


def test_imported_masks_are_assessed():
    chosen = patterns.designed(32, 100).shown_as("differential")
    masks, scene = patterns.encode(chosen).displayed.dense(), photo(32)
    readings = masks @ scene.ravel() + np.random.default_rng(0).normal(0, 0.02, 200)
    scores = []
    for step in (0, 3):
        frame = import_readings(readings + step * (np.arange(200) > 120), patterns.from_matrix(masks), noise=0.02)[0]
        scores.append(psnr(reconstruct(frame, "linear"), scene))
    assert frame.findings.stray_light == pytest.approx(3 / 1024, rel=0.1)
    assert scores[1] > scores[0] - 0.3


@pytest.mark.parametrize("scene", [np.indices((32, 32)).sum(0) // 4 % 2, np.indices((32, 32))[1] // 8 % 2, np.eye(32)])
def test_a_scene_in_the_shape_of_a_pattern_is_no_spike(scene):
    _, frame = taken(patterns.hadamard(32, 256).shown_as("offset"), scene=0.1 + 0.8 * scene)
    assert frame.verdict() == "still and steady"


def test_matrix_free_tables_equal_the_stored_ones():
    matrix = patterns.encoding.half_on(patterns.hadamard(8, 20).matrix, "differential")
    random, rows = np.random.default_rng(0), np.r_[-1, 0:20, -1, 20:40, -2, -1, -2]
    line = Timeline(matrix, rows, random.uniform(0.5, 2, len(rows)), None)
    rotation, weights = (
        line.still.rotation.toarray(),
        line.still.weights(line.still.likeliest(random.random((1, 45)) * 1e3))[0],
    )
    np.testing.assert_allclose(rotation.T * line.profile @ rotation, np.eye(45), atol=1e-12)
    steps = np.square(np.cumsum(line.pedestal[:, None] * rotation, 0)) @ weights
    np.testing.assert_allclose(line.still.step_information(weights, line.pedestal), steps, atol=1e-6)


@pytest.mark.parametrize("encoding", ["differential", "offset"])
@pytest.mark.parametrize(("rig", "period"), [("testbed", 16), ("testbed", 32), ("photodiode", 32)])
def test_bars_in_step_with_a_pattern_are_no_spike(rig, period, encoding):
    side = 32 if rig == "photodiode" else 220
    bars = np.tile((np.arange(side) + 2) % period < period / 2, (side, 1)).astype(np.float32)
    frame = Case(rig, "hadamard", encoding, 43, seed=1).frame(bars)
    assert frame.good
    assert frame.findings.outliers == 0


@pytest.mark.parametrize("seed", [115, 147, 200, 308, 463, 655, 791, 823])
def test_the_loss_of_the_first_patterns_is_mended_or_flagged(seed):
    (loss_db,) = fault_outcomes(Case.draw(seed, RIGS[seed % 3]), ("drop-out",)).values()
    assert loss_db is None or loss_db < 2.5


@pytest.mark.parametrize("seed", [84, 381, 945])
def test_a_lamp_step_is_not_taken_for_stray_light(seed):
    case = Case.draw(seed, "photodiode")
    found = case.frame(case.scene(), **case.fault("lamp step", mild=True)).findings
    assert (found.stray_light, found.lamp_change) == (0, pytest.approx(0.05, rel=0.1))


def test_a_reading_that_a_camera_leaves_out_is_not_handed_on_as_it_was():
    chosen = DESIGNED.shown_as("offset")
    clean, frame = (corrected(taken(chosen, "swir", faults={"dropouts": lost})[1]) for lost in ([], [20]))
    assert np.isinf(frame.variance).all(0).sum() == 1
    assert np.allclose(frame.readings.mean(0), clean.readings.mean(0), rtol=0.05)
