"""Names the action in a sliding window of a stream."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from ...core import FloatArray, Frame, Processor
from ..tracking.box import Box
from .bank import Match
from .gaps import LONGEST_BRIDGE, bridge
from .model import ActionModel
from .projection import Projector
from .recognition import Recognition

_HOP = 4
"""A stream is classified again after this many frames."""
_WINDOWS_KEPT = 3


class ActionRecogniser(Processor[Frame, Recognition]):
    """The action in the latest `model.bank.window` frames, and the subject's box in the last of them."""

    needs_continuity = True

    def __init__(self, model: ActionModel) -> None:
        self.model = model
        self._projector: Projector | None = None
        self._pictures: deque[FloatArray] = deque(maxlen=model.bank.window)
        self._matches: deque[Match] = deque(maxlen=_WINDOWS_KEPT)
        self._missed = self._due = self._wait = 0
        self._result = Recognition(ready=False)

    def gap(self, missed: int) -> None:
        self._missed += missed
        if self._missed > LONGEST_BRIDGE:
            self._forget()

    def process(self, frame: Frame) -> Recognition:
        if self._projector is None or self._projector.sensing != frame.sensing:
            self._projector = Projector(frame.sensing, self.model.patterns, self.model.bank.cell)
            self._forget()
        picture = self._projector(frame)
        if picture is None:
            self.gap(1)
            return self._result
        self._pictures.extend(bridge(self._pictures[-1], picture, self._missed) if self._pictures else [picture])
        self._missed = 0
        if len(self._pictures) >= self.model.bank.frames:
            self._result = self._recognise(np.stack(self._pictures))
        return self._result

    def _forget(self) -> None:
        self._pictures.clear()
        self._matches.clear()
        self._wait = self.model.bank.window - self.model.bank.frames
        self._result = Recognition(ready=False)

    def _recognise(self, pictures: FloatArray) -> Recognition:
        bank = self.model.bank
        latest = pictures[-bank.frames - _HOP :]
        near = bank.motion(latest)
        if near is None:
            self._matches.clear()
            self._wait = bank.frames + _HOP - 1
            return Recognition()
        if self._wait:
            # Until the motion fills the window, the answer is usually wrong, and sure of itself.
            self._wait -= 1
            return Recognition(ready=False)
        self._due -= 1
        if self._due <= 0 or not self._matches:
            self._matches.append(bank.match(pictures, near))
            self._due = _HOP
        action, scores = self.model.verdict(self._matches)
        box = Box(*bank.locate(latest, near, action)[-1].tolist())
        return Recognition(self.model.labels[action], max(scores.values()), box, scores)


def watch(frames: Iterable[Frame], model: ActionModel) -> Iterator[Recognition]:
    """A result for each frame of a run, whose indices show where frames were skipped."""
    recogniser, expected = ActionRecogniser(model), 0
    for frame in frames:
        recogniser.gap(max(frame.index - expected, 0))
        expected = frame.index + 1
        yield recogniser.process(frame)
