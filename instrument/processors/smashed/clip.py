"""Names the action in a whole clip."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...core import MAX_ARRAY_BYTES, FloatArray, Frame, InputError, check_limit
from ...patterns import PatternSet
from .bank import Bank
from .model import ActionModel
from .pacing import Pacer, Picture, slow_rate_warning
from .recognition import NOTHING
from .search import SubjectWindow, best_scale, paired

_SEARCHED_WINDOWS = 2
_LEAST_STRENGTH = 0.05
"""Of the main subject's, summed over the clip. Less is a passing shadow."""


@dataclass(frozen=True, eq=False)
class ClipRecognition:
    """A clip's `label`, the chance `score` that it is right, and the `scores` of all labels, which add up to 1."""

    label: str
    score: float
    scores: Mapping[str, float]
    boxes: FloatArray
    """(frames, 4): x, y, width and height, or NaN where nothing moves or the readings are missing."""
    others: tuple["ClipRecognition", ...] = ()
    """Any further subjects, which move less than this one."""
    warning: str = ""
    """Why the answers are unreliable, if they are."""


class Projections(NamedTuple):
    """A whole clip, from a `Pacer`."""

    pictures: FloatArray
    """(T, H, W), with NaN in long gaps."""
    places: list[int]
    """Of each frame among them."""
    rate: float
    is_soft: bool


def classify(frames: Iterable[Frame], model: ActionModel) -> ClipRecognition:
    """One label for each subject of a whole clip, from its windows in which something moves."""
    pictures, places, rate, is_soft = project_frames(frames, model.patterns, model.bank.cell, model.fps)
    result = classify_pictures(pictures, model, is_soft)
    others = tuple(replace(other, boxes=other.boxes[places]) for other in result.others)
    return replace(result, boxes=result.boxes[places], others=others, warning=slow_rate_warning(rate, model.fps))


def project_frames(frames: Iterable[Frame], patterns: PatternSet, cell: int, fps: float | None = None) -> Projections:
    pacer, pictures = Pacer(patterns, cell, fps, live=False), list[Picture]()
    places, rates, first, previous = [], [], None, 0
    for frame in frames:
        if first is not None and first.sensing.bank != frame.sensing.bank:
            raise InputError("The settings change part-way through the clip. Choose one segment, with `segment`.")
        pacer.miss(0 if first is None else max(0, frame.index - previous - 1))
        first, previous = first or frame, frame.index
        pictures += pacer.add(frame)
        # A schedule's pictures come late, and evenly.
        scheduled = frame.schedule_fps and (frame.times_s[0] - first.times_s[0]) * (fps or frame.schedule_fps)
        places.append(round(scheduled or pacer.place))
        rates.append(pacer.rate)
        size = len(pictures) * frame.sensing.shape[0] * frame.sensing.shape[1] * 4 // cell**2
        check_limit("The clip's size in bytes", size, MAX_ARRAY_BYTES // 4, "Use actions watch, which has no limit.")
    pictures += pacer.flush()
    if (known := next((each for each in pictures if each is not None), None)) is None:
        raise InputError("The clip has no frame whose readings can be trusted.")
    pictures += [None] * (places[-1] - len(pictures))
    volume = np.array([known + np.nan if each is None else each for each in pictures], np.float32)
    rate = float(np.median([*rates, pacer.rate][len(rates) // 2 :]))
    return Projections(volume, np.minimum(places, len(volume) - 1).tolist(), rate, pacer.is_soft)


def classify_pictures(pictures: FloatArray, model: ActionModel, is_soft: bool = False) -> ClipRecognition:
    """As `classify`, for projections at the model's rate and in its cells, (T, H, W). Missing ones are NaN."""
    found = [_named(own, model, len(pictures), is_soft) for own in subjects(pictures, model.bank)]
    found.sort(key=lambda each: -each[0])
    results = [result for strength, result in found if strength >= _LEAST_STRENGTH * found[0][0]]
    if not results:
        return ClipRecognition(NOTHING, 0.0, {}, np.full((len(pictures), 4), np.nan))
    return replace(results[0], others=tuple(results[1:]))


def subjects(pictures: FloatArray, bank: Bank) -> list[list[tuple[slice, SubjectWindow]]]:
    """For each subject, the windows in which it moves. They cover the clip."""
    spans = list(_windows(np.isfinite(pictures[:, 0, 0]).tolist(), bank))
    if not spans:
        raise InputError(
            f"The clip is too short: the filters need {bank.frames} good frames in a row, and it has {len(pictures)} "
            "in all. Record for longer, or train with a smaller `filter_frames`."
        )
    tracks: list[list[tuple[slice, SubjectWindow]]] = []
    for span in spans:
        windows = [SubjectWindow(bank, *each) for each in bank.subjects(pictures[span])]
        for window, place in zip(windows, paired([own[-1][1] for own in tracks], windows), strict=True):
            if place is None:
                tracks.append([])
            tracks[-1 if place is None else place].append((span, window))
    return tracks


def _named(
    own: list[tuple[slice, SubjectWindow]], model: ActionModel, count: int, is_soft: bool
) -> tuple[float, ClipRecognition]:
    """With the strength of its responses."""
    windows = [window for _, window in own]
    scale = best_scale(sorted(windows, key=lambda each: -each.energy)[:_SEARCHED_WINDOWS])
    matches = [window.match(window.possible(scale)) for window in windows]
    verdict, boxes, given = model.verdict(matches, is_soft), np.full((count, 4), np.nan), 0
    for span, window in own:
        # Where two windows overlap, each gives the boxes nearer to its own middle.
        first = max(span.start, (span.start + given) // 2)
        boxes[first : span.stop] = window.boxes(window.possible(scale), verdict.action)[first - span.start :]
        given = span.stop
    return scale.zoom * sum(match.strength for match in matches), ClipRecognition(*verdict[1:], boxes)


def _windows(good: list[bool], bank: Bank) -> Iterator[slice]:
    """Over each run of good frames, windows that overlap by at least half."""
    for start, stop in np.flatnonzero(np.diff([False, *good, False])).reshape(-1, 2).tolist():
        if stop - start >= bank.frames:
            length = min(bank.window, stop - start)
            count = 1 + -(-2 * (stop - start - length) // length)
            for first in np.linspace(start, stop - length, count).round().astype(int).tolist():
                yield slice(first, first + length)
