"""Names each subject's action in a sliding window of a stream."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import cycle

import numpy as np

from ...core import FloatArray, Frame, Instant, Processor, Sensing
from ..tracking.box import Box
from .bank import Match
from .model import ActionModel
from .pacing import Pacer, Picture, slow_rate_warning
from .recognition import Recognition
from .search import SPEEDS, ZOOMS, Scale, SubjectWindow, best_scale, paired

_HOP = 4
"""A stream is classified again after this many pictures."""
_WINDOWS_KEPT = 3


class _Subject:
    """After a full search of its scale, it tries one other at each hop."""

    def __init__(self, latest: SubjectWindow, wait: int) -> None:
        self.latest, self.wait, self._due = latest, wait, 0
        self._matches: deque[Match] = deque(maxlen=_WINDOWS_KEPT)
        self._scale: Scale | None = None
        self._trials = cycle([*({"zoom": zoom} for zoom in ZOOMS), *({"speed": speed} for speed in SPEEDS)])

    def recognised(self, model: ActionModel, pictures: FloatArray, elapsed: int, is_soft: bool) -> Recognition:
        """`pictures` are a whole window, in which any others are held still."""
        self._due -= elapsed
        if self._due <= 0 or self._scale is None:
            window = SubjectWindow(model.bank, pictures, self.latest.near)
            rivals = self._scale and (self._scale, self._scale._replace(**next(self._trials)))
            self._scale, self._due = max(rivals, key=window.merit) if rivals else best_scale([window]), _HOP
            self._matches.append(window.match(window.possible(self._scale)))
        verdict = model.verdict(self._matches, is_soft)
        box = Box(*self.latest.boxes(self.latest.possible(self._scale), verdict.action)[-1].tolist())
        return Recognition(verdict.label, verdict.score, box, verdict.scores)


class ActionRecogniser(Processor[Frame, Recognition]):
    """The action in the latest `model.bank.window` pictures at the model's rate, and the subject's box in the last."""

    needs_continuity = True

    def __init__(self, model: ActionModel) -> None:
        self.model = model
        self._pacer = self._new_pacer()
        self._pictures: deque[FloatArray] = deque(maxlen=model.bank.window)
        self._forget()

    def gap(self, missed: int) -> None:
        self._pacer.miss(missed)

    def process(self, frame: Frame) -> Recognition:
        """Add a frame to the window, and name the action in that window."""
        return self._taken(self._pacer_for(frame.sensing).add(frame))

    def process_instant(self, instant: Instant) -> Recognition:
        return self._taken(self._pacer_for(instant.source.sensing).add_instant(instant))

    def _new_pacer(self) -> Pacer:
        return Pacer(self.model.patterns, self.model.bank.cell, self.model.fps, live=True)

    def _pacer_for(self, sensing: Sensing) -> Pacer:
        if self._pacer.sensing not in (None, sensing.bank):
            self._pacer = self._new_pacer()
            self._forget()
        return self._pacer

    def _forget(self) -> None:
        self._pictures.clear()
        self._subjects: list[_Subject] = []
        self._first_wait: int | None = self.model.bank.window - self.model.bank.frames
        self._result = Recognition(ready=False)

    def _taken(self, pictures: list[Picture]) -> Recognition:
        for picture in pictures:
            if picture is None:
                self._forget()
            else:
                self._pictures.append(picture)
        if (elapsed := min(len(pictures), len(self._pictures) - self.model.bank.frames + 1)) > 0:
            self._result = self._recognise(np.stack(self._pictures), elapsed)
        return replace(self._result, warning=slow_rate_warning(self._pacer.rate, self.model.fps))

    def _recognise(self, pictures: FloatArray, elapsed: int) -> Recognition:
        bank, recent = self.model.bank, self.model.bank.frames + _HOP
        parts = bank.subjects(pictures, recent)
        windows = [SubjectWindow(bank, own[-recent:], near) for own, near in parts]
        # Until the motion fills the window, the answer is usually wrong, and sure of itself.
        wait, self._first_wait = recent - 1 if self._first_wait is None else self._first_wait, None
        earlier, self._subjects, found = self._subjects, [], []
        for (own, _), window, place in zip(
            parts, windows, paired([each.latest for each in earlier], windows), strict=True
        ):
            self._subjects.append(subject := _Subject(window, wait + elapsed) if place is None else earlier[place])
            subject.latest, subject.wait = window, subject.wait - elapsed
            if subject.wait <= 0:
                found.append(subject.recognised(self.model, own, elapsed, self._pacer.is_soft))
        return replace(found[0], others=tuple(found[1:])) if found else Recognition(ready=not parts)


def watch(frames: Iterable[Frame], model: ActionModel) -> Iterator[Recognition]:
    """A result for each frame of a run, whose indices show where frames were skipped."""
    recogniser, expected = ActionRecogniser(model), 0
    for frame in frames:
        recogniser.gap(max(frame.index - expected, 0))
        expected = frame.index + 1
        yield recogniser.process(frame)
