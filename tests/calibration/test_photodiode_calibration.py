import numpy as np
import pytest
from benches import scene_psnr, small_bench

from muxcam.instrument import patterns, reconstruct
from support import photo


@pytest.mark.parametrize(("latency_s", "bandwidth_hz"), [(10e-6, 14e3), (150e-6, 3e3)])
def test_it_finds_the_delay_and_the_settling_time(latency_s, bandwidth_hz):
    bench = small_bench("photodiode", dmd={"latency_s": latency_s}, photodiode={"bandwidth_hz": bandwidth_hz})
    calibration, lag_s = bench.calibrate(), 1 / (2 * np.pi * bandwidth_hz)
    start_s = latency_s + bench.rig.settings.dmd.settling_s
    assert calibration.figures["trigger_delay_s"] == pytest.approx(start_s + lag_s, rel=0.1)
    assert calibration.settling_s == pytest.approx(start_s + 6.9 * lag_s, rel=0.3)


def test_it_finds_the_dark_level_and_the_grey_response():
    # A slow amplifier would really lose the shortest bit plane, which comes last.
    bench = small_bench("photodiode", dmd={"latency_s": 0}, photodiode={"bandwidth_hz": 1e6})
    calibration, rig = bench.calibrate(), bench.rig
    assert calibration.response.offset.item() == pytest.approx(rig.settings.photodiode.offset_v, abs=1e-4)
    assert np.abs(calibration.grey_response - rig.modulator.grey_response).max() < 0.004


def test_a_compressing_amplifier_is_straightened():
    scores = []
    for compression in (0.0, 0.08):
        with small_bench("photodiode", photodiode={"compression": compression}) as bench:
            bench.set_scene(photo(32))
            frame = bench.acquire(patterns.hadamard(32, 256).shown_as("offset"), bench.calibrate())
            scores.append(scene_psnr(reconstruct(frame, "linear"), bench, frame))
    assert scores[1] > scores[0] - 0.3 > 21
