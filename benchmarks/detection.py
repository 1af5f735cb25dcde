"""muxcam track --detect on the KTH videos of people who cross the frame, through sim:testbed at 120 Hz.

The frames are model-labelled from the full videos: a person covers 100 pixels or more, and an empty frame under 20.
"""

import tempfile
from pathlib import Path

import numpy as np
from common import DATA, report

from muxcam.instrument import Bench, Recording, Video
from muxcam.instrument.files.recording import Sampling
from muxcam.instrument.files.scenes import open_scene
from muxcam.instrument.processors.tracking import Detection

NAMES, FPS, NEAR_PX = ("person07_walking_d1", "person15_jogging_d3", "person07_running_d3"), 25, 25


def labels(video: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each frame: how many pixels differ from the median frame, and their middle column."""
    change = video - np.median(video, 0)
    changed = np.abs(change - np.median(change, (1, 2), keepdims=True)) > 0.15
    areas = changed.sum((1, 2))
    return areas, changed.sum(1) @ np.arange(video.shape[2]) / areas.clip(1)


found = false = people = empties = 0
with Bench.open("sim:testbed", scene_fps=FPS) as bench, tempfile.TemporaryDirectory() as folder:
    calibration = bench.calibrate()
    for name in NAMES:
        scene = open_scene(DATA / "kth" / f"{name}_uncomp.avi")
        bench.set_scene(video := np.array([scene[number] for number in range(len(scene))]))
        run = bench.prepare(Video(FPS), calibration)
        run.record(path := Path(folder, f"{name}.h5"), run.frames_in(len(video) / FPS))
        left = bench.rig.stage.picture()[1][1] - run.plan.sensing.origin[1]
        with Recording(path) as recording:
            frames, detection = Sampling(recording), Detection()
            detection.learn(frames.spread(33, 12))
            centres = [[t.box.centre[1] - left for t in each.tracks.values()] for each in frames.results(detection)]
        for own, area, column in zip(centres, *labels(video), strict=False):
            if area >= 100:
                people, found = people + 1, found + any(abs(x - column) < NEAR_PX for x in own)
            elif area < 20:
                empties, false = empties + 1, false + bool(own)
report("Frames with a person in which they are found", 100 * found / people, "%", at_least=90)
report("Empty frames in which something is found", 100 * false / empties, "%", at_most=2)
