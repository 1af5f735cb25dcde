"""Integral images, tracking and detection."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from muxcam.instrument import Bench, Recording, Video, patterns, sense, sense_video
from muxcam.instrument.compare.precision import Precision
from muxcam.instrument.core import Instants
from muxcam.instrument.files.picture_reader import read_picture
from muxcam.instrument.files.recording import Sampling
from muxcam.instrument.files.scenes import open_scene, picture_files
from muxcam.instrument.files.tracks import Mark
from muxcam.instrument.processors.integral import IntegralImage, IntegralImages
from muxcam.instrument.processors.tracking import Box, Detection, Tracking

from . import data
from .measures import cpu_s, percent, scene_corner
from .suite import figure, table

FPS = 30
# Settings were chosen on the frames after these, and on drawn clips.
TEST_FRAMES = 200


class Clip(NamedTuple):
    pictures: np.ndarray
    boxes: np.ndarray
    """(frames, 4): x, y, w, h, counted from 0."""


@cache
def otb() -> list[Clip]:
    clips = []
    for folder in sorted(path for path in data.path("otb").iterdir() if path.is_dir()):
        boxes = np.loadtxt((folder / "groundtruth_rect.txt").read_text().replace(",", " ").splitlines()) - (1, 1, 0, 0)
        # David's boxes start at its 300th picture, and end with its last.
        files = picture_files(folder / "img")[-len(boxes) :][:TEST_FRAMES]
        clips.append(Clip(np.array(list(map(read_picture, files))), boxes[:TEST_FRAMES]))
    return clips


def precision(tracks, truth: np.ndarray) -> Precision:
    marks = [{0: Mark(track.box, track.status)} for track in tracks][: len(truth)]
    return Precision.of(marks, truth[: len(marks)])


@table("Patterns", "Integral image", "7x7 box filter", "15x15", decimals=1)
def integral_images():
    """Mean SNR in dB on Set11, with 10 patterns on 32x32 blocks (1%) and no noise."""

    def snr(found: np.ndarray, true: np.ndarray) -> float:
        return 20 * np.log10(np.linalg.norm(found) / np.linalg.norm(found - true))

    for family, floor in {"refine": 69, "refine-published": 67, "designed": 66, "gaussian": None}.items():
        scores, chosen = [], patterns.named(family, 32, 10)
        for scene in data.pictures("set11").values():
            found, true = IntegralImages().process(sense(scene, chosen)), IntegralImage.of(scene)
            scores.append(
                [snr(found.table, true.table), *(snr(found.box_filter(n), true.box_filter(n)) for n in (7, 15))]
            )
        yield f"`{family}`", *map(figure, np.mean(scores, 0), (floor, None, None))
    yield "The dissertation's table 4.1, on other pictures", "38.95"


def csrt(clip: Clip) -> list[Mark]:
    first, *others = (cv2.cvtColor(np.uint8(255 * each + 0.5), cv2.COLOR_GRAY2BGR) for each in clip.pictures)
    tracker = cv2.TrackerCSRT.create()
    tracker.init(first, clip.boxes[0].astype(int))
    return [Mark(Box(*box), "tracked") for box in (clip.boxes[0], *(tracker.update(each)[1] for each in others))]


@table("Tracker and readings", "Within 20 pixels, %", "CPU time for a frame, ms", decimals=0)
def trackers():
    """The first 200 frames of nine OTB sequences, in grey. An ideal camera reads each video frame in an instant, with
    `refine` patterns. After ± comes the standard error over the sequences: smaller differences mean nothing."""

    def row(label: str, follow, floor: float | None = None) -> tuple:
        tracks = []
        seconds = sum(cpu_s(lambda clip: tracks.append(list(follow(clip))), clip) for clip in otb())
        shares = [precision(own, clip.boxes).within() for own, clip in zip(tracks, otb(), strict=True)]
        return label, percent(shares, floor), 1e3 * seconds / sum(map(len, tracks))

    for name, count, floor in (("correlation", 10, 70), ("correlation", 5, 60), ("struck", 10, 55), ("fct", 10, 50)):
        sensed = {id(clip): list(sense_video(clip.pictures, patterns.refine(32, count))) for clip in otb()}

        def follow(clip: Clip, name=name, sensed=sensed) -> list[Mark]:
            return [
                Mark(each.box, each.status) for each in map(Tracking(clip.boxes[0], name).process, sensed[id(clip)])
            ]

        yield row(f"`{name}`, {count / 1024:.1%}", follow, floor)
    yield row("OpenCV's CSRT, on the full frames", csrt)
    yield row("A box that never moves", lambda clip: [Mark(Box(*clip.boxes[0]), "tracked")] * len(clip.boxes))[:2]
    yield "Struck at 1% in the dissertation's table 4.2, on 50 sequences", "52.5"


def through_bench(bench: Bench, calibration, wanted, clip: Clip, freeze: bool) -> Precision:
    bench.set_scene(clip.pictures, freeze=freeze)
    run, count = bench.prepare(wanted, calibration), len(clip.boxes)
    frames = list(run.frames(count if freeze else run.frames_in(count / FPS) + 1, continuous=True))
    truth = clip.boxes + np.append(scene_corner(bench, frames[0])[::-1], (0, 0))
    tracking = Tracking(truth[0])
    tracks = map(tracking.process, frames) if freeze else map(tracking.process_instant, Instants(FPS).all(frames))
    return precision(tracks, truth)


@table("Camera and patterns", "Within 20 pixels, %", "`tracked` while over 40 pixels off, %", decimals=0)
def on_a_bench():
    """The same sequences playing by the clock at 30 frames a second, through the calibrated `sim:testbed`, with the
    default tracker. The 1 kHz camera has 1.8 times the light. Noise alone can decide whether a sequence is lost, so
    the first row is the mean of four seeds."""
    fast, fixed = {"camera": {"fastest_hz": 1000}, "light": {"photons_per_mirror_s": 2.2e6}}, patterns.refine(32, 10)
    for label, wanted, physics, freeze, seeds, limits in (
        ("120 Hz, `--fps 30`", Video(FPS), {}, False, 4, (60, 8)),
        ("1 kHz, `--fps 30`", Video(FPS), fast, False, 1, (66, 8)),
        ("120 Hz, fixed `refine` patterns at 1%", fixed, {}, False, 1, (50, 12)),
        ("The same, if the video stood still for each pass", fixed, {}, True, 1, (66, 8)),
    ):
        scores = []
        for seed in range(seeds):
            with Bench.open("sim:testbed", scene_fps=FPS, seed=seed, **physics) as bench:
                calibration = bench.calibrate()
                found = (through_bench(bench, calibration, wanted, clip, freeze) for clip in otb())
                scores.append([(each.within(), each.silently_wrong) for each in found])
        within, wrong = np.mean(scores, 0).T
        yield label, percent(within, limits[0]), percent(wrong, high=limits[1])


@table("Frames", "Number", "With a detection, %")
def detection():
    """`--detect` on three KTH videos of walking, jogging and running, at 25 frames a second through the 120 Hz
    `sim:testbed`. The frames are model-labelled from the full videos, and a find must be within 25 pixels. The detector
    was changed after its first scores on these videos."""
    people, empties = [], []
    with Bench.open("sim:testbed", scene_fps=25) as bench:
        calibration = bench.calibrate()
        for name in ("person07_walking_d1", "person15_jogging_d3", "person07_running_d3"):
            bench.set_scene(video := np.array(list(open_scene(data.path("kth", f"{name}_uncomp.avi")))))
            run = bench.prepare(Video(25), calibration)
            run.record(file := data.scratch() / f"{name}.h5", run.frames_in(len(video) / 25))
            with Recording(file) as recording:
                frames, detector, left = Sampling(recording), Detection(), scene_corner(bench, recording[0])[1]
                detector.learn(frames.spread(33, 12))
                found = [[t.box.centre[1] - left for t in each.tracks.values()] for each in frames.results(detector)]
            change = video - np.median(video, 0)
            changed = np.abs(change - np.median(change, (1, 2), keepdims=True)) > 0.15
            for columns, mask in zip(found, changed, strict=False):
                if mask.sum() >= 100:
                    people.append(any(abs(x - np.nonzero(mask)[1].mean()) < 25 for x in columns))
                elif mask.sum() < 20:
                    empties.append(bool(columns))
    yield "With a person", len(people), figure(100 * np.mean(people), 90)
    yield "Empty", len(empties), figure(100 * np.mean(empties), high=2)
