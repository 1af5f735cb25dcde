"""Frames and sensings as values, and what a recording keeps of them."""

import pickle
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from benches import calibration_of, small_bench

from muxcam.instrument import Bands, Frame, InputError, Recording, patterns, reconstruct, record, sense
from muxcam.instrument.files.recording import Setup
from muxcam.instrument.files.recording.export import export
from support import photo, psnr

FRAME = sense(photo(32), patterns.hadamard(16, 60), noise=0.01)


@pytest.mark.parametrize(("block", "count"), [(16, 150), (128, 600)])
def test_a_sensing_is_equal_by_content(block, count):
    first, second, fewer = (sense(photo(block), patterns.hadamard(block, n)).sensing for n in (count, count, 99))
    assert first == second == pickle.loads(pickle.dumps(first))
    assert len({first, second, fewer, replace(first, origin=(1, 0)), replace(first, model_error=0.1)}) == 4


@pytest.mark.parametrize(
    "changes",
    [
        {"readings": FRAME.readings.T},
        {"readings": FRAME.readings[None, None]},
        {"readings": FRAME.readings * 1j},
        {"variance": FRAME.variance[0]},
        {"variance": -1.0},
        {"variance": np.nan},
        {"times_s": np.zeros(3)},
        {"offsets_s": np.zeros(3)},
        {"readings": FRAME.readings[None], "variance": 0, "bands": Bands("arm", ("on", "off"))},
    ],
)
def test_a_frame_refuses_parts_that_do_not_fit(changes):
    with pytest.raises(InputError):
        replace(FRAME, **changes)


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_any_number_of_bands_is_kept_and_reconstructed(count, tmp_path):
    gains, bands = np.arange(1, count + 1), Bands("wavelength", tuple(400.0 + 50 * np.arange(count)), "nm")
    frame = Frame(FRAME.sensing, gains[:, None, None] * FRAME.readings, 1e-4, bands=bands)
    record([frame, frame], tmp_path / "run.h5")
    with Recording(tmp_path / "run.h5") as run:
        assert (run[1].bands, run[1].colour) == (bands, False)
        np.testing.assert_allclose(reconstruct(run[1], "linear").mean((0, 1)) / photo(32).mean(), gains, rtol=0.01)


def test_separate_calls_with_the_same_patterns_share_a_segment(tmp_path):
    record([sense(photo(33), patterns.designed(33, 109)) for _ in range(50)], tmp_path / "run.h5")
    with Recording(tmp_path / "run.h5") as run:
        assert len(run.segments) == 1
    assert (tmp_path / "run.h5").stat().st_size < 6e5


def test_patterns_that_change_from_frame_to_frame_share_one_bank(tmp_path):
    bank = sense(photo(32), patterns.hadamard(32, 400)).sensing
    chosen = [bank.select(np.r_[:40, first : first + count]) for first, count in ((40, 60), (100, 60), (160, 200))]
    frames = [Frame(each, each.forward(photo(32)), 0, coordinates={"x_mm": n / 2}) for n, each in enumerate(chosen)]
    record(frames, tmp_path / "run.h5", Setup(notes={"sample": "=wing é", "kelvin": 77.0}))
    with Recording(tmp_path / "run.h5") as run:
        assert [len(segment) for segment in run.segments] == [2, 1]
        assert run.segments[1].notes == {"sample": "=wing é", "kelvin": 77.0}
        for given, found in zip(frames, run, strict=True):
            assert (found.sensing, found.sensing.bank, found.coordinates) == (given.sensing, bank, given.coordinates)
            assert psnr(reconstruct(found, "linear"), photo(32)) > 19
        export(run, tmp_path / "run.npz", 0)
    with np.load(tmp_path / "run.npz") as saved:
        np.testing.assert_allclose(
            saved["matrix"][saved["rows"][1]] @ photo(32).ravel(), saved["readings"][1, 0], atol=1e-3
        )
    assert (tmp_path / "run.h5").stat().st_size < 1.2 * bank.matrix.dense().nbytes


def test_frames_of_separate_runs_keep_their_absolute_times(tmp_path):
    start = datetime(2027, 1, 1, tzinfo=UTC)
    record([replace(FRAME, run_start=start + timedelta(seconds=n)) for n in (0, 90)], tmp_path / "run.h5")
    with Recording(tmp_path / "run.h5") as run:
        assert [(frame.run_start, frame.times_s[0]) for frame in run] == [(start, 0), (start, 90)]


@pytest.mark.parametrize("planes", [False, True])
def test_each_exposure_has_its_time(planes, tmp_path):
    with small_bench("photodiode") as bench:
        run = bench.prepare(patterns.designed(16, 30), calibration_of("photodiode"), planes=planes)
        run.record(tmp_path / "run.h5", 2)
    with Recording(tmp_path / "run.h5") as saved:
        frame = saved[1]
    steps = np.diff(frame.exposure_times_s) / run.plan.timing.period_s
    assert np.median(steps) == pytest.approx(8 if planes else 1, rel=1e-3)
    assert steps.max() > np.median(steps) + 0.4, "a reference lies between some"
    assert frame.times_s[0] < frame.exposure_times_s[0] < frame.exposure_times_s[-1] < frame.times_s[1]
    assert abs(datetime.now(UTC) - frame.run_start) < timedelta(minutes=5)


def test_a_detectors_own_stamps_give_the_times(monkeypatch):
    with small_bench("testbed") as bench:
        read = bench.detector.read

        def on_a_slow_clock(timeout_s):
            batch = read(timeout_s)
            return replace(batch, times_s=None if batch.times_s is None else 500 + 1.05 * batch.times_s)

        run = bench.prepare(patterns.designed(16, 8), calibration_of("testbed"))
        monkeypatch.setattr(bench.detector, "read", on_a_slow_clock)
        _, second = run.frames(2)
    assert np.diff(second.exposure_times_s) == pytest.approx(1.05 * run.plan.timing.period_s)
    assert second.times_s[0] == pytest.approx(1.05 * run.exposing_s(), abs=0.1)


def test_a_cameras_calibration_is_kept_whole_only_beside_raw_frames(tmp_path):
    with small_bench("testbed") as bench:
        for raw in (False, True):
            bench.prepare(patterns.designed(33, 4), calibration_of("testbed"), keep_raw=raw).record(
                tmp_path / f"{raw}.h5"
            )
    with Recording(tmp_path / "False.h5") as plain, Recording(tmp_path / "True.h5") as whole:
        assert plain.segments[0].calibration is None
        assert (
            tuple(plain.segments[0].devices["detector_shape"]) == whole.segments[0].calibration.devices.detector_shape
        )
