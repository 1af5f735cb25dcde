"""Video through calibrated simulated benches."""

import time
from functools import cache, partial

import numpy as np

from muxcam.instrument import Bench, Reconstruction, Video, patterns
from muxcam.instrument.files.scenes import open_scene
from muxcam.instrument.streaming import Rack, Stream, tasks
from muxcam.instrument.training.moving_scenes import filled_in

from . import data
from .measures import cpu_s, cut, psnr, scene_corner
from .suite import figure, table

FPS, FRAMES, SCORED = 30, 46, slice(10, 36)
# With the first frame that is used.
CLIPS = {
    "kth/person01_boxing_d1_uncomp.avi": 10,
    "otb/FaceOcc1/img": 20,
    "otb/David/img": 330,
    "otb/Crossing/img": 0,
    "otb/Dog1/img": 150,
    "otb/Human7/img": 0,
}
FAST = {"photodiode": {"bandwidth_hz": 3e5}}
# The scene's side, the simulator's settings, and the best fixed patterns with their exposure.
BENCHES = {
    "photodiode": (128, FAST, patterns.hadamard(128, 640).shown_as("offset"), 27e-6),
    "testbed": (264, {}, patterns.hadamard(33, 10), None),
}
COLUMNS = "Photodiode, 128x128 at 20 kHz", "Camera, 264x264 at 120 Hz"


@cache
def calibration(name: str):
    return Bench.open(f"sim:{name}", **BENCHES[name][1]).calibrate()


def filmed(name: str, scene: np.ndarray, wanted, seconds: float, exposure_s: float | None = None) -> tuple:
    """The frames, and a function that cuts a picture to the scene."""
    with Bench.open(f"sim:{name}", scene=scene, scene_fps=4 * FPS, **BENCHES[name][1]) as bench:
        run = bench.prepare(wanted, calibration(name), exposure_s=exposure_s)
        frames = list(run.frames(run.frames_in(seconds), continuous=True))
        return frames, partial(cut, corner=scene_corner(bench, frames[0]), shape=scene.shape[-2:])


def clip_scores(name: str, file: str) -> list[float]:
    (side, _, fixed, exposure_s), source = BENCHES[name], open_scene(data.path(file))
    clip = [data.middle_square(source[CLIPS[file] + number], side) for number in range(FRAMES)]
    frames, to_scene = filmed(name, scene := filled_in(clip), Video(FPS), 1.5)
    methods = (("unrolled", False), ("unrolled", True), ("tv", False), ("linear", False))
    videos = [list(map(to_scene, Reconstruction(method).video(frames, FPS, live))) for method, live in methods]
    passes, to_scene = filmed(name, scene, fixed, 1.5, exposure_s)
    stills = list(map(to_scene, Reconstruction().process_all(passes)))
    apart_s = np.subtract.outer(np.arange(FRAMES) / FPS, [each.moment_s for each in passes])
    videos.append([stills[place] for place in np.abs(apart_s).argmin(1)])
    return [np.mean(list(map(psnr, pictures[SCORED], clip[SCORED]))) for pictures in videos]


@table("Method", *COLUMNS, decimals=1)
def clips():
    """Mean PSNR in dB of 30 pictures a second. Six real clips from KTH and OTB, filled in by optical flow, play by the
    clock in front of the bench. Settings were chosen on other clips."""
    scores = np.array([np.mean([clip_scores(name, file) for file in CLIPS], 0) for name in BENCHES]).T
    floors = {
        "`--fps 30`, with the default method": (29.5, 26.0),
        "The same, with `--live`": (28.5, 25.2),
        "`tv`": (26.8, 25.0),
        "`linear`": (26.3, 25.2),
        "The best fixed patterns, one pass to a picture": (None, None),
    }
    for (label, own), row in zip(floors.items(), scores, strict=True):
        yield label, *map(figure, row, own)


@table("A still scene, after 2 s", *COLUMNS, decimals=1)
def still():
    """Mean PSNR in dB of three Set11 pictures that do not move."""
    scores = np.zeros((2, len(BENCHES)))
    for column, (name, (side, *_)) in enumerate(BENCHES.items()):
        for picture in list(data.pictures("set11").values())[::4]:
            scene, block = data.middle_square(picture, side), side if name == "photodiode" else None
            (frames, to_scene), ((whole,), _) = (filmed(name, scene, Video(fps, block), 2) for fps in (FPS, 0.5))
            pair = list(Reconstruction().video(frames, FPS, live=True))[-1], Reconstruction().process(whole)
            scores[:, column] += [psnr(to_scene(each), scene) / 3 for each in pair]
    yield "The last picture of a live video", *map(figure, scores[0], scores[1] - (5, 1.2))
    yield "One still picture that takes the whole time", *scores[1]


@table("Method", "Offline: CPU time over playing time", "Live: pictures a second", "Delay, ms")
def speed():
    """On that photodiode. The live figures are taken while recording, on two idle cores. The delay is the 95th
    percentile, from a picture's own instant."""
    scene = np.array(list(open_scene("builtin:moving").resized((128, 128))))
    frames, _ = filmed("photodiode", scene, Video(FPS), 4)
    for method in ("linear", "unrolled"):
        offline, shown = cpu_s(list, Reconstruction(method).video(frames)) / 4, []
        with (
            Bench.open("sim:photodiode", scene="builtin:moving", realtime=True, **FAST) as bench,
            Stream() as stream,
            Rack(stream) as rack,
        ):
            rack.start(tasks.reconstruct(method), lambda result, log=shown: log.append((result, time.perf_counter())))
            rack.check()
            stream.record(data.scratch() / f"live-{method}.h5")
            stream.acquire(bench.prepare(Video(FPS), calibration("photodiode")), 10 * FPS)
        zero_s = min(result.received_s - result.frame.times_s[1] for result, _ in shown)
        # The first four seconds warm the processor up.
        late_s = [at_s - zero_s - result.frame.times_s[0] for result, at_s in shown if result.number >= 4 * FPS]
        live = figure(len(late_s) / 6, 29), figure(1e3 * np.quantile(late_s, 0.95), high=100)
        yield f"`{method}`", figure(offline, high=5), *live
