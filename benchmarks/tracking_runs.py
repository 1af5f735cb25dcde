"""What the tracking benchmarks share: running a tracker over a clip, and scoring it."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from tracking_clips import Clip

from muxcam.drivers.arrays import BoolArray, FloatArray
from muxcam.instrument import Frame, Reconstruction, sense_video
from muxcam.instrument.patterns import PatternSet
from muxcam.instrument.processors.integral import IntegralImage
from muxcam.instrument.processors.tracking import TRACKERS, Box, Tracking
from muxcam.instrument.processors.tracking.supervisor import TrackSupervisor


@dataclass(frozen=True, eq=False)
class Run:
    errors_px: FloatArray
    lost: BoolArray
    cpu_s: float
    """Spent in the processor, from readings to boxes."""

    def precision(self, within_px: float = 20) -> float:
        return 100 * float(np.mean(self.errors_px <= within_px))


def on_frames(
    clip: Clip,
    frames: Iterable[Frame],
    tracker: str | None,
    method: Reconstruction | None = None,
    scale: float = 1,
    corner: tuple[float, float] = (0, 0),
) -> Run:
    """The frames show the clip enlarged by `scale`, with its first pixel at `corner` (x, y)."""
    shift = (*corner, 0, 0)
    tracking, boxes, lost, cpu_s = Tracking(clip.boxes[0] * scale + shift, tracker, method), [], [], 0.0
    for frame in frames:
        start = time.process_time()
        track = tracking.process(frame)
        cpu_s += time.process_time() - start
        boxes.append(np.subtract(track.box, shift) / scale)
        lost.append(track.status == "lost")
    return Run(clip.errors_px(np.array(boxes)), np.array(lost), cpu_s)


def on_readings(clip: Clip, patterns: PatternSet, tracker: str | None, method: Reconstruction | None = None) -> Run:
    return on_frames(clip, sense_video(clip.pictures(), patterns), tracker, method)


def on_full_frames(clip: Clip, tracker: str) -> Run:
    pictures, start = clip.pictures(), time.process_time()
    make = TRACKERS.bind(tracker, {}, supplied=3)
    pursuit = TrackSupervisor(IntegralImage.of(next(pictures)), Box(*clip.boxes[0]), 1, make)
    boxes, lost = [pursuit.box], [False]
    for picture in pictures:
        pursuit.follow(IntegralImage.of(picture))
        boxes.append(pursuit.box)
        lost.append(pursuit.lost)
    return Run(clip.errors_px(np.array(boxes)), np.array(lost), time.process_time() - start)


def never_moving(clip: Clip) -> Run:
    return Run(clip.errors_px(clip.boxes[:1]), np.zeros(len(clip.boxes), bool), 0.0)


def precision(runs: list[Run], within_px: float = 20) -> float:
    """In %, with every clip counting equally."""
    return float(np.mean([run.precision(within_px) for run in runs]))


def ms_per_frame(runs: list[Run]) -> float:
    return 1e3 * sum(run.cpu_s for run in runs) / sum(len(run.lost) for run in runs)


def describe(name: str, runs: list[Run]) -> None:
    each = " ".join(f"{run.precision():3.0f}" for run in runs)
    print(f"{name:<40} {precision(runs):5.1f}% {ms_per_frame(runs):6.1f} ms   {each}", flush=True)
