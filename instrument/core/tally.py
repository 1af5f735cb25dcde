"""What was found over many frames."""

from collections import Counter

from ...drivers.events import Flag
from .formatting import plural
from .frame import Frame


class Tally:
    def __init__(self) -> None:
        self.flagged: dict[int, Flag] = {}
        self.found: Counter[str] = Counter()
        """For each kind of disturbance, the number of good frames that had it."""

    def add(self, number: int, frame: Frame) -> Frame:
        if not frame.good:
            self.flagged[number] = frame.flags
        elif frame.findings:
            self.found.update(frame.findings.texts().keys())
        return frame

    def describe(self) -> str:
        return ", ".join(f"{kind} in {plural(count, 'frame')}" for kind, count in self.found.most_common())
