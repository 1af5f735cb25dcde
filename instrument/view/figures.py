"""The frame rate, latency, and counts of skipped and flagged frames."""

import time
from collections import deque

from PySide6.QtWidgets import QStatusBar

from ..core import duration
from ..streaming import Arrival
from . import theme
from .widgets import Label

_TIPS = {
    "Frame rate": "Frames that arrive in a second, whether or not they are drawn",
    "Latency": "From a frame's last reading until its picture is drawn",
    "Skipped": "Frames that were not drawn, to keep up. A recording still gets them all.",
    "Flagged": "Frames that were saturated, dark, out of step or incomplete",
}


class Figures:
    def __init__(self, bar: QStatusBar) -> None:
        self.labels = {name: Label() for name in _TIPS}
        self.skipped = 0
        self._arrivals: deque[tuple[int, float]] = deque(maxlen=20)
        self._drawn: int | None = None
        for name, label in self.labels.items():
            label.setToolTip(_TIPS[name])
            label.setMinimumWidth(label.fontMetrics().horizontalAdvance(f"{name}  000.0 ms") + 16)
            bar.addPermanentWidget(label)
            self._put(name, "–" if name in ("Frame rate", "Latency") else "0")

    def restart(self) -> None:
        """The frames stop or jump, so the rate is measured afresh."""
        self._arrivals.clear()
        self._put("Frame rate", "–")
        self._put("Latency", "–")

    def arrived(self, arrival: Arrival) -> None:
        self._arrivals.append((arrival.number, arrival.received_s))
        (first, first_s), (last, last_s) = self._arrivals[0], self._arrivals[-1]
        if last > first and last_s > first_s:
            self._put("Frame rate", f"{(last - first) / (last_s - first_s):.3g} /s")

    def drawn(self, arrival: Arrival, live: bool) -> None:
        """Scrubbing leaves frames out on purpose, so only `live` ones count as skipped."""
        if live and self._drawn is not None:
            self.skipped += max(0, arrival.number - self._drawn - 1)
        if arrival.number != self._drawn:
            self._put("Latency", duration(time.perf_counter() - arrival.received_s))
        self._drawn = arrival.number
        self._put("Skipped", f"{self.skipped:,}")

    def count_flagged(self, count: int) -> None:
        self._put("Flagged", f"{count:,}", theme.AMBER if count else theme.TEXT)

    def _put(self, name: str, value: str, colour: str = theme.TEXT) -> None:
        self.labels[name].say(f"{name}  {value}", colour)
