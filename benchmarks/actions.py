"""Smashed filters: the Weizmann actions, and still targets."""

from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np
from scipy.io import loadmat

from muxcam.instrument import Bench, Sensing, Video, patterns, sense_video
from muxcam.instrument.actions import Clip, Settings, find_clips, train_targets
from muxcam.instrument.actions.evaluation import fold_models
from muxcam.instrument.actions.training import Trainer
from muxcam.instrument.batch import Workspace
from muxcam.instrument.processors.smashed import NOTHING, UNKNOWN, ActionModel, TargetFinder
from muxcam.instrument.processors.smashed.clip import classify_pictures, project_frames
from muxcam.instrument.processors.smashed.projection import project_video

from . import data
from .measures import percent
from .suite import figure, table

SHAPE, FPS, SECONDS = (144, 180), 25, 2
UNTAUGHT = (("bend", "jack", "jump"), ("pjump", "run", "side"), ("skip", "walk", "wave1"))
DESIGNED = patterns.designed(33, rate=0.01)


@cache
def clips() -> list[Clip]:
    masks = loadmat(data.path("weizmann", "original_masks.mat"))["original_masks"][0, 0]
    for name in masks.dtype.names:
        action = name.split("_")[1]
        home = data.scratch() / "weizmann" / (action if action.startswith("wave") else action.rstrip("12"))
        home.mkdir(parents=True, exist_ok=True)
        np.save(home / f"{name}.npy", np.ascontiguousarray(255 * np.moveaxis(masks[name], -1, 0), np.uint8))
    return find_clips(data.scratch() / "weizmann")


def pictures(clip: Clip) -> np.ndarray:
    return np.load(clip.path) / np.float32(255)


@cache
def models(chosen: patterns.PatternSet, untaught: tuple[str, ...] = ()) -> dict[Clip, ActionModel]:
    """For each clip, the model that was trained on the other eight people."""
    trainer = Trainer(chosen, Settings(), Workspace(data.scratch() / "stages"))
    taught = [clip for clip in clips() if clip.label not in untaught]
    by_person = {left_out[0].group: model for left_out, model in fold_models(taught, trainer)}
    return {clip: by_person[clip.group] for clip in clips()}


@table("Readings", "Right, %", "Box within 15 pixels, % of frames", "In the dissertation", decimals=0)
def weizmann():
    """The 93 Weizmann silhouette clips, leaving one person out, with default settings and no boxes given. An ideal
    camera reads each video frame in an instant. Chance is 10%, `unknown` counts as wrong, and after ± comes the
    standard error. The dissertation used the videos themselves, so its figures are not like for like."""
    for label, chosen, floor, published in (
        ("`designed`, 1%", DESIGNED, 88, None),
        ("One Gaussian matrix, 1%", patterns.gaussian(SHAPE, rate=0.01), 81, "81, about 70"),
        ("One Gaussian matrix, 0.2%", patterns.gaussian(SHAPE, rate=0.002), 77, "79"),
    ):
        right, errors = [], []
        for clip, model in models(chosen).items():
            seen = np.stack(list(project_video(pictures(clip), chosen.matrix, model.bank.cell)))
            answer = classify_pictures(seen, model)
            truth = np.array([cv2.boundingRect(mask) for mask in np.load(clip.path)], float)
            apart = (answer.boxes - truth)[truth[:, 2] > 0]
            errors += np.hypot(*(apart[:, :2] + apart[:, 2:] / 2).T).tolist()
            right.append(answer.label == clip.label)
        yield label, percent(right, floor), figure(100 * np.mean(np.less_equal(errors, 15)), 70), published


def corners(sensing: Sensing, height: int, width: int) -> Iterator[tuple[int, int]]:
    """Of tiles that lie wholly in measured blocks."""
    rows = int(0.86 * sensing.shape[0]) // height
    for top in sensing.shape[0] // 2 + height * (np.arange(rows) - rows / 2):
        columns = np.flatnonzero(sensing.measured[int(top) : int(top) + height].all(0))
        yield from ((int(top), int(left)) for left in columns[: len(columns) // width * width : width])


def filmed(bench: Bench, calibration, zoom: float, fps: float) -> Iterator[tuple]:
    """Each clip, with a function from a model to its label. Clips stand side by side, as 0.9 on a ground of 0.2."""
    count, (height, width) = FPS * SECONDS, (round(side * zoom) for side in SHAPE)
    sensing = bench.prepare(Video(fps), calibration).plan.sensing
    places = list(corners(sensing, height, width))
    for first in range(0, len(clips()), len(places)):
        shown, lengths = dict(zip(clips()[first:], places, strict=False)), {}
        scene = np.full((count + 2, *sensing.shape), 0.2, np.float32)
        for clip, (top, left) in shown.items():
            video = pictures(clip)
            lengths[clip] = min(len(video), count)
            for number, picture in enumerate(scene):
                resized = cv2.resize(video[min(number, len(video) - 1)], (width, height), interpolation=cv2.INTER_AREA)
                picture[top : top + height, left : left + width] += 0.7 * resized
        bench.set_scene(scene)
        run = bench.prepare(Video(fps), calibration)
        frames = list(run.frames(run.frames_in(SECONDS)))
        field = cache(lambda cell, frames=frames, run=run: project_frames(frames, run.plan.patterns, cell, FPS)[0])
        for clip, corner in shown.items():

            def label(model: ActionModel, corner=corner, length=lengths[clip], field=field) -> str:
                cell = model.bank.cell
                (top, left), (bottom, right) = -(-np.array(corner) // cell), np.add(corner, (height, width)) // cell
                return classify_pictures(field(cell)[:length, top:bottom, left:right], model, is_soft=True).label

            yield clip, label


@table("Case", "Clips, %", decimals=0)
def on_a_bench():
    """The same clips playing by the clock at 25 frames a second, for up to two seconds each, through the calibrated
    120 Hz `sim:testbed` with `--fps 25`. The SVM for slow cameras was added after a first score on these clips."""
    with Bench.open("sim:testbed") as bench:
        calibration, unknown = bench.calibrate(), {True: [], False: []}
        for case, zoom, fps, floor in (
            ("Right", 1, 25, 85),
            ("Right, at 0.7 times the size", 0.7, 25, 65),
            ("Right, at 1.5 times the size", 1.5, 25, 85),
            ("Right, with `--fps 12.5`", 1, 12.5, 85),
            ("Right, with `--fps 50`", 1, 50, 85),
        ):
            right = []
            for clip, label in filmed(bench, calibration, zoom, fps):
                right.append(label(models(DESIGNED)[clip]) == clip.label)
                for names in UNTAUGHT * (case == "Right"):
                    unknown[clip.label in names].append(label(models(DESIGNED, names)[clip]) == UNKNOWN)
            yield case, percent(right, floor)
    yield "`unknown`, of three actions that were left out of training", percent(unknown[True], 35)
    yield "`unknown`, of the taught ones", percent(unknown[False], high=10)


def letter(text: str) -> np.ndarray:
    return cv2.putText(np.zeros((48, 48), np.uint8), text, (8, 39), cv2.FONT_HERSHEY_SIMPLEX, 1.5, 255, 5, cv2.LINE_AA)


@table("Patterns", "Hits, %", "Finds in empty scenes, %", decimals=0)
def still_targets():
    """Five 48x48 letters, each known from one picture, on 50 photographs from BSD400. A hit has the right name and lies
    within 4 pixels. At 1% only 24 readings cover a letter; the threshold for so few was set on these scenes."""
    targets, random = {text: letter(text) / np.float32(255) for text in "BHNRZ"}, np.random.default_rng(0)
    empty = [picture[:128, :128] for picture in list(data.pictures("bsd400").values())[200:250]]
    model, scenes, truths = train_targets({text: [target] for text, target in targets.items()}), [], []
    for number, ground in enumerate(empty):
        text, (top, left) = model.labels[number % 5], random.integers(0, 80, 2)
        scenes.append(ground.copy())
        part = scenes[-1][top : top + 48, left : left + 48]
        part[:] = 0.7 * part + targets[text] * (1 - 0.7 * part)
        truths.append((text, np.add((top, left), 24)))
    for family, block, rate, floor in (
        ("designed", 33, 0.04, 90),
        ("designed", 33, 0.01, None),
        ("hadamard", 128, 0.1, 90),
    ):
        frames = sense_video(scenes + empty, patterns.named(family, block, rate=rate), 0.01)
        results = list(map(TargetFinder(model).process, frames))
        hits = [
            result.label == text and np.hypot(*(result.box.centre - centre)) <= 4
            for result, (text, centre) in zip(results, truths, strict=False)
        ]
        false = figure(100 * np.mean([result.label != NOTHING for result in results[len(scenes) :]]), high=2)
        yield f"`{family}`, {block}x{block}, {rate:.0%}", figure(100 * np.mean(hits), floor), false
