"""Names the action in a whole clip."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...core import MAX_ARRAY_BYTES, FloatArray, Frame, InputError, Shape, check_limit
from ...patterns import PatternSet
from .bank import Bank
from .gaps import LONGEST_BRIDGE, bridged
from .model import ActionModel
from .projection import Projector
from .recognition import NOTHING


@dataclass(frozen=True, eq=False)
class ClipRecognition:
    label: str
    score: float
    scores: Mapping[str, float]
    boxes: FloatArray
    """(frames, 4): x, y, width and height, or NaN where nothing moves or the readings are missing."""


def classify(frames: Iterable[Frame], model: ActionModel) -> ClipRecognition:
    """One label for a whole clip, from its windows in which something moves."""
    pictures, places = project_frames(frames, model.patterns, model.bank.cell)
    result = classify_pictures(pictures, model)
    return replace(result, boxes=result.boxes[places])


def project_frames(frames: Iterable[Frame], patterns: PatternSet, cell: int) -> tuple[FloatArray, list[int]]:
    """The projections (T, H, W), which leave room for frames that were skipped, and each frame's place among them."""
    projector, previous = None, 0
    pictures: list[FloatArray | None] = []
    places = []
    for frame in frames:
        if projector is None:
            projector, previous = Projector(frame.sensing, patterns, cell), frame.index
        elif projector.sensing != frame.sensing:
            raise InputError("The settings change part-way through the clip. Choose one segment, with `segment`.")
        pictures += [None] * min(frame.index - previous - 1, LONGEST_BRIDGE + 1)
        places.append(len(pictures))
        pictures.append(picture := projector(frame))
        previous = frame.index
        size = 0 if picture is None else len(pictures) * picture.nbytes
        check_limit("The clip's size in bytes", size, MAX_ARRAY_BYTES // 4, "Use actions watch, which has no limit.")
    return bridged(pictures), places


def classify_pictures(pictures: FloatArray, model: ActionModel) -> ClipRecognition:
    """As `classify`, for projections in the model's cells, (T, H, W). Missing ones are NaN."""
    bank, boxes = model.bank, np.full((len(pictures), 4), np.nan)
    windows = moving_windows(pictures, bank)
    if not windows:
        return ClipRecognition(NOTHING, 0.0, {}, boxes)
    action, scores = model.verdict(bank.match(pictures[span], near) for span, near in windows)
    given = 0
    for span, near in windows:
        # Where two windows overlap, each gives the boxes nearer to its own middle.
        first = max(span.start, (span.start + given) // 2)
        boxes[first : span.stop] = bank.locate(pictures[span], near, action)[first - span.start :]
        given = span.stop
    return ClipRecognition(model.labels[action], max(scores.values()), scores, boxes)


def moving_windows(pictures: FloatArray, bank: Bank) -> list[tuple[slice, Shape]]:
    """The windows that cover a clip and show motion, each with the place of that motion."""
    spans = list(_windows(np.isfinite(pictures[:, 0, 0]).tolist(), bank))
    if not spans:
        raise InputError(
            f"The clip is too short: the filters need {bank.frames} good frames in a row, and it has {len(pictures)} "
            "in all. Record for longer, or train with a smaller `filter_frames`."
        )
    return [(span, near) for span in spans if (near := bank.motion(pictures[span])) is not None]


def _windows(good: list[bool], bank: Bank) -> Iterator[slice]:
    """Over each run of good frames, windows that overlap by at least half."""
    for start, stop in np.flatnonzero(np.diff([False, *good, False])).reshape(-1, 2).tolist():
        if stop - start >= bank.frames:
            length = min(bank.window, stop - start)
            count = 1 + -(-2 * (stop - start - length) // length)
            for first in np.linspace(start, stop - length, count).round().astype(int).tolist():
                yield slice(first, first + length)
