"""Names the action in a whole clip, or in a sliding window of a stream."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...arrays import FloatArray, Shape
from ...errors import InputError
from ...frame import Frame
from ...limits import MAX_ARRAY_BYTES, check_limit
from ..base import Processor
from .bank import Bank
from .boxes import Box
from .classifier import Classifier, shares
from .filters import View
from .projection import Projector, Suits

NOTHING = "nothing"
_LONGEST_BRIDGE = 4
"""Up to this many missing frames in a row are interpolated."""
_HOP = 4
"""A stream is classified again after this many frames."""


@dataclass(frozen=True, eq=False)
class ActionModel:
    labels: tuple[str, ...]
    bank: Bank
    classifier: Classifier
    suits: Suits | None
    """None for a model of full frames, which is a baseline and suits no readings."""
    fps: float = 25.0
    """Of the training clips."""

    def seen_from(self, *views: View) -> "ActionModel":
        """The model with filters compensated for these views. In each window, the one that fits best is used."""
        mirrors = dict.fromkeys(view.mirrored for view in self.bank.views)
        wanted = dict.fromkeys(replace(v, mirrored=v.mirrored != mirror) for v in views for mirror in mirrors)
        return replace(self, bank=replace(self.bank, views=tuple(wanted)))

    def projector(self, frame: Frame) -> Projector:
        if self.suits is None:
            raise InputError("The model was trained on full frames. Train one with the patterns of these readings.")
        self.suits.check(frame.sensing)
        return Projector(frame.sensing, self.bank.cell)


@dataclass(frozen=True)
class Recognition:
    label: str = NOTHING
    score: float = 0.0
    """From 0 to 1, and 0 for "nothing"."""
    box: Box | None = None
    """x, y, width and height in the picture's pixels."""
    scores: Mapping[str, float] = field(default_factory=dict)
    """Of every label."""
    ready: bool = True
    """False while there are too few good frames to tell."""


@dataclass(frozen=True, eq=False)
class ClipRecognition:
    label: str
    score: float
    scores: Mapping[str, float]
    boxes: FloatArray
    """(frames, 4): x, y, width and height, or NaN where nothing moves or the readings are missing."""


class ActionRecogniser(Processor[Frame, Recognition]):
    """The action in the latest `model.bank.window` frames, and the subject's box in the last of them."""

    needs_continuity = True

    def __init__(self, model: ActionModel) -> None:
        self.model = model
        self._projector: Projector | None = None
        self._pictures: deque[FloatArray] = deque(maxlen=model.bank.window)
        self._margins: deque[FloatArray] = deque(maxlen=3)
        self._missed = self._due = 0
        self._result = Recognition(ready=False)

    def gap(self, missed: int) -> None:
        self._missed += missed
        if self._missed > _LONGEST_BRIDGE:
            self._forget()

    def process(self, frame: Frame) -> Recognition:
        if self._projector is None or frame.sensing is not self._projector.sensing:
            self._projector = self.model.projector(frame)
            self._forget()
        picture = self._projector(frame)
        if picture is None:
            self.gap(1)
            return self._result
        self._pictures.extend(_bridge(self._pictures[-1], picture, self._missed) if self._pictures else [picture])
        self._missed = 0
        if len(self._pictures) >= self.model.bank.frames:
            self._result = self._recognise(np.stack(self._pictures))
        return self._result

    def _forget(self) -> None:
        self._pictures.clear()
        self._margins.clear()
        self._result = Recognition(ready=False)

    def _recognise(self, pictures: FloatArray) -> Recognition:
        bank = self.model.bank
        near = bank.motion(pictures)
        if near is None:
            self._margins.clear()
            return Recognition()
        self._due -= 1
        if self._due <= 0 or not self._margins:
            self._margins.append(self.model.classifier.margins(bank.features(pictures, near)))
            self._due = _HOP
        action, scores = _verdict(self.model, self._margins)
        x, y, width, height = bank.locate(pictures[-bank.frames - _HOP :], near, action)[-1].tolist()
        return Recognition(self.model.labels[action], max(scores.values()), (x, y, width, height), scores)


def classify(frames: Iterable[Frame], model: ActionModel) -> ClipRecognition:
    """One label for a whole clip, from the mean margin of its windows in which something moves."""
    projectors: list[Projector] = []
    pictures: list[FloatArray | None] = []
    for frame in frames:
        if not projectors or frame.sensing is not projectors[0].sensing:
            if projectors:
                raise InputError("The settings change part-way through. Classify one segment, with --segment.")
            projectors.append(model.projector(frame))
        pictures.append(projectors[0](frame))
        size = len(pictures) * (0 if pictures[-1] is None else pictures[-1].nbytes)
        check_limit("The clip's size in bytes", size, MAX_ARRAY_BYTES // 4, "Use --timeline, which has no limit.")
    return classify_pictures(bridged(pictures), model)


def classify_pictures(pictures: FloatArray, model: ActionModel) -> ClipRecognition:
    """As `classify`, for projections or full frames in the model's cells, (T, H, W). Missing ones are NaN."""
    bank, boxes = model.bank, np.full((len(pictures), 4), np.nan)
    windows = moving_windows(pictures, bank)
    if not windows:
        return ClipRecognition(NOTHING, 0.0, {}, boxes)
    action, scores = _verdict(model, [model.classifier.margins(bank.features(pictures[w], at)) for w, at in windows])
    given = 0
    for span, near in windows:
        # Where two windows overlap, each gives the boxes nearer to its own middle.
        first = max(span.start, (span.start + given) // 2)
        boxes[first : span.stop] = bank.locate(pictures[span], near, action)[first - span.start :]
        given = span.stop
    return ClipRecognition(model.labels[action], max(scores.values()), scores, boxes)


def bridged(pictures: Sequence[FloatArray | None]) -> FloatArray:
    """The pictures as one array, with short gaps interpolated and longer ones NaN."""
    known = [(number, picture) for number, picture in enumerate(pictures) if picture is not None]
    if not known:
        raise InputError("The clip has no frame whose readings can be trusted.")
    volume = np.full((len(pictures), *known[0][1].shape), np.nan, np.float32)
    for (before, first), (after, second) in zip([known[0], *known], known, strict=False):
        missed = after - before - 1 if 0 < after - before <= _LONGEST_BRIDGE + 1 else 0
        volume[after - missed : after + 1] = _bridge(first, second, missed)
    return volume


def moving_windows(pictures: FloatArray, bank: Bank) -> list[tuple[slice, Shape]]:
    """The windows that cover a clip and show motion, each with the place of that motion."""
    spans = list(_windows(np.isfinite(pictures[:, 0, 0]).tolist(), bank))
    if not spans:
        raise InputError(
            f"The filters need {bank.frames} good frames in a row, which this clip of {len(pictures)} frames does not "
            "have. Record for longer, or train with a smaller --filter-frames."
        )
    return [(span, near) for span in spans if (near := bank.motion(pictures[span])) is not None]


def _windows(good: list[bool], bank: Bank) -> Iterator[slice]:
    for start, stop in np.flatnonzero(np.diff([False, *good, False])).reshape(-1, 2).tolist():
        if stop - start >= bank.frames:
            length = min(bank.window, stop - start)
            count = 1 + round(2 * (stop - start - length) / length + 0.499)
            for first in np.linspace(start, stop - length, count).round().astype(int).tolist():
                yield slice(first, first + length)


def _bridge(before: FloatArray, after: FloatArray, missed: int) -> list[FloatArray]:
    return [*(before + (after - before) * (step / (missed + 1)) for step in range(1, missed + 1)), after]


def _verdict(model: ActionModel, margins: Iterable[FloatArray]) -> tuple[int, dict[str, float]]:
    scores = shares(np.mean(list(margins), 0))
    return int(scores.argmax()), dict(zip(model.labels, scores.tolist(), strict=True))
