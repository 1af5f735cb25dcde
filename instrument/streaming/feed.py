"""Gives a processor the frames of a stream. Those of a schedule are first turned into instants."""

from collections.abc import Sequence
from typing import Any

from ..core import Frame, Instants, Processor


class Feed:
    def __init__(self, processor: Processor[Any, Any]) -> None:
        self.processor = processor
        self._instants: Instants | None = None
        self._index, self._result = -1, None

    def take(self, frame: Any, missed: int, skipped: Sequence[Frame]) -> Any:
        """`missed` frames came before it, of which `skipped` are the last. Their readings still count."""
        if not getattr(frame, "schedule_fps", None):
            self._instants = None
            self._gap(missed)
            return self.processor.process(frame)
        if self._instants is None or self._instants.fps != frame.schedule_fps or not 0 <= missed <= len(skipped):
            self._instants, self._index = Instants(frame.schedule_fps, live=True), -1
        for each in skipped:
            self._instants.skip(each)
        for instant in list(self._instants.add(frame))[-1:]:
            self._gap(missed if self._index < 0 else instant.index - self._index - 1)
            self._index, self._result = instant.index, self.processor.process_instant(instant)
        # A frame may be shorter than a picture, and then the last result stands.
        return self._result

    def _gap(self, missed: int) -> None:
        if missed > 0 and self.processor.needs_continuity:
            self.processor.gap(missed)
