"""The block likelihood on what a bench records: offsets, noise, blur, and a field that is not the scene's."""

from dataclasses import replace

import numpy as np
import pytest
from benches import calibration_of, small_bench

from muxcam.instrument import Flag, InputError, patterns, pose
from muxcam.instrument.processors.pose import Settings
from muxcam.instrument.processors.pose.likelihoods import BlockView


def record_on_bench(film, folder, preset, chosen):
    pose.write_cameras(film.cameras, folder / "calibration.toml")
    pose.write_joints(film.truth[:1], folder / "first_pose.csv")
    (folder / "background").mkdir()
    with small_bench(preset) as bench:
        for camera, empty, video in zip(film.cameras, film.backgrounds, zip(*film.frames, strict=True), strict=True):
            for scene, place in ((np.array(video[:6]), folder), (empty[None], folder / "background")):
                bench.set_scene(scene, freeze=True)
                bench.prepare(chosen, calibration_of(preset)).record(place / f"{camera.name}.h5", len(scene))


@pytest.mark.parametrize(
    ("preset", "chosen"),
    [
        ("testbed", patterns.designed(block=11, count=6)),
        ("swir", replace(patterns.designed(block=16, count=10), mirrors_per_pixel=2)),
    ],
)
def test_it_tracks_through_a_simulated_bench(film, tmp_path, preset, chosen):
    record_on_bench(film, tmp_path, preset, chosen)
    with pose.open_sequence(tmp_path, fps=60) as sequence:
        assert sequence.likelihood == "block"
        assert "middle of the DMD" in sequence.notes[0]
        results = list(sequence.track(sequence.tracker(Settings(particles=100, layers=6))))
        assert film.error_mm(results[5], 5) < 45
        assert not results[-1].lost

        view, frame = BlockView(sequence.cameras[0], sequence.backgrounds[0][..., None]), sequence[0][0]
        nobody = np.zeros((1, 17, 2, 4))
        view.observe(frame)
        clean = view.distances(nobody)
        readings, variance = frame.readings.copy(), frame.variance.copy()
        readings[0], variance[0] = 2 * readings.max(), np.inf
        view.observe(replace(frame, readings=readings, variance=variance, flags=Flag.SATURATED))
        assert view.distances(nobody) == pytest.approx(clean, rel=0.3), "a saturated channel spoils only its own part"

    with small_bench(preset) as bench:
        other = replace(patterns.designed(block=14, count=4), mirrors_per_pixel=chosen.mirrors_per_pixel)
        bench.prepare(other, calibration_of(preset)).record(tmp_path / "background" / "cam01.h5", force=True)
    with pytest.raises(InputError, match="same camera and settings"):
        pose.open_sequence(tmp_path)
