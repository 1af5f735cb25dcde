"""Video through calibrated simulated benches: quality on real clips, a still scene, and speed. Name parts to run."""

import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from common import DATA, psnr, report, set11

from muxcam.instrument import Bench, Reconstruction, Video, patterns
from muxcam.instrument.files.scenes import open_scene
from muxcam.instrument.streaming import Rack, Stream, tasks
from muxcam.instrument.training.moving_scenes import filled_in

FPS, FRAMES, SCORED = 30, 46, slice(10, 36)
CLIPS = {
    "kth/person01_boxing_d1_uncomp.avi": 10,
    "otb/FaceOcc1/img": 20,
    "otb/David/img": 330,
    "otb/Crossing/img": 0,
    "otb/Dog1/img": 150,
    "otb/Human7/img": 0,
}
# The scene's side, the simulator's settings, and the best fixed patterns.
BENCHES = {
    "photodiode": (128, {"photodiode": {"bandwidth_hz": 3e5}}, patterns.hadamard(128, 640).shown_as("offset")),
    "testbed": (264, {}, patterns.hadamard(33, 10)),
}


@cache
def calibration(name):
    return Bench.open(f"sim:{name}", **BENCHES[name][1]).calibrate()


def filmed(name, scene, wanted, seconds, **options):
    """The frames, and a function that cuts a picture to the scene."""
    with Bench.open(f"sim:{name}", scene=scene, scene_fps=4 * FPS, **BENCHES[name][1]) as bench:
        run = bench.prepare(wanted, calibration(name), **options)
        frames, sensing = list(run.frames(run.frames_in(seconds))), run.plan.sensing
        top, left = np.subtract(bench.rig.stage.picture()[1], sensing.origin) // sensing.mirrors_per_pixel
    return frames, lambda picture: picture[top : top + scene.shape[-2], left : left + scene.shape[-1]]


def middle_square(picture, side):
    top, left = (np.subtract(picture.shape, short := min(picture.shape)) // 2).tolist()
    return cv2.resize(picture[top : top + short, left : left + short], (side, side), interpolation=cv2.INTER_AREA)


def clips():
    for name, (side, _, fixed) in BENCHES.items():
        found = {}
        for path, first in CLIPS.items():
            source = open_scene(DATA / path)
            clip = [middle_square(source[number], side) for number in range(first, first + FRAMES)]
            frames, cut = filmed(name, scene := filled_in(clip), Video(FPS), 1.5)
            passes, cut_still = filmed(name, scene, fixed, 1.5, exposure_s=27e-6 if name == "photodiode" else None)
            stills, middles = list(Reconstruction().process_all(passes)), [each.times_s.mean() for each in passes]
            nearest = np.abs(np.subtract.outer(np.arange(FRAMES) / FPS, middles)).argmin(1)
            videos = {"fixed patterns, pass by pass": [cut_still(stills[place]) for place in nearest]}
            for method, live in (("linear", False), ("tv", False), ("unrolled", False), ("unrolled", True)):
                videos[method + ", live" * live] = list(map(cut, Reconstruction(method).video(frames, FPS, live)))
            for kind, pictures in videos.items():
                found.setdefault(kind, []).append(np.mean(list(map(psnr, pictures[SCORED], clip[SCORED]))))
        for kind, scores in found.items():
            report(f"{name}, {kind}: {np.round(scores, 1)}", np.mean(scores), "dB")
        least = min(np.subtract(found["unrolled"], found["fixed patterns, pass by pass"]))
        report(f"{name}, the least gain over fixed patterns", least, "dB", at_least=-0.3)


def still():
    for name, (side, _, _) in BENCHES.items():
        scores = []
        for picture in list(set11().values())[::4]:
            scene, block = middle_square(picture, side), side if name == "photodiode" else None
            (frames, cut), ((whole,), _) = (filmed(name, scene, Video(fps, block), 2) for fps in (FPS, 0.5))
            last = list(Reconstruction().video(frames, FPS, live=True))[-1]
            scores.append([psnr(cut(each), scene) for each in (last, Reconstruction().process(whole))])
        video, single = np.mean(scores, 0)
        report(f"{name}, live after 2 s, less a still of 2 s ({single:.2f} dB)", video - single, "dB", at_least=-1)


def speed():
    frames, _ = filmed("photodiode", np.array(list(open_scene("builtin:moving").resized((128, 128)))), Video(FPS), 6)
    start = time.perf_counter()
    list(Reconstruction().video(frames))
    report("Offline, over the playing time", (time.perf_counter() - start) / 6, "x", at_most=5)
    for method in ("linear", "unrolled"):
        delays = []
        with (
            Bench.open("sim:photodiode", scene="builtin:moving", realtime=True, **BENCHES["photodiode"][1]) as bench,
            tempfile.TemporaryDirectory() as folder,
            Stream() as stream,
            Rack(stream) as rack,
        ):
            rack.start(
                tasks.reconstruct(method), lambda result, found=delays: found.append((result, time.perf_counter()))
            )
            rack.check()
            stream.record(Path(folder, "run.h5"))
            stream.acquire(bench.prepare(Video(FPS), calibration("photodiode")), 10 * FPS)
        # From the picture's own instant, once the processor has warmed up.
        zero_s = min(result.received_s - result.frame.times_s[1] for result, _ in delays)
        late = [done - zero_s - result.frame.times_s[0] for result, done in delays if result.number >= 4 * FPS]
        report(f"Live {method} while recording, pictures a second", len(late) / 6, "", at_least=29.5)
        report("  delay, 95th percentile", 1e3 * np.quantile(late, 0.95), "ms", at_most=100)


for part in (clips, still, speed):
    if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
        part()
