"""How many of the devices' frames the view paints, and how soon after their last exposure. It needs a quiet machine.

The times of the exposures come from the simulator's own clock, so frames that queue in the detector count as late.
"""

import argparse
import time

import numpy as np
from common import report
from live_common import live_window, spin
from PySide6.QtCore import QEvent, QObject, QTimer

from muxcam.instrument.streaming import Choices
from muxcam.instrument.view.bench_window import BenchWindow

CASES = {
    "testbed, 1%": ("sim:testbed", Choices("designed", 33, rate=0.01)),
    "photodiode, 64x64, 10%, designed": ("sim:photodiode", Choices("designed", 64, rate=0.1)),
    "photodiode, 64x64, 10%, hadamard": ("sim:photodiode", Choices("hadamard", 64, rate=0.1)),
}


class Paints(QObject):
    """When each frame's picture was first painted, by the simulator's clock."""

    def __init__(self, window: BenchWindow) -> None:
        super().__init__()
        self.times_s: dict[int, float] = {}
        self._window, self._clock = window, window.controller.bench.rig.clock
        self._before = window.drawn.number
        window.picture.canvas.viewport().installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Paint and (number := self._window.drawn.number) > self._before:
            QTimer.singleShot(0, lambda: self.times_s.setdefault(number, self._clock.now_s()))
        return False


def measure(name: str, preset: str, choices: Choices, seconds: float) -> None:
    with live_window(preset, choices) as window:
        rig, period_s = window.controller.bench.rig, window.controller.run.exposing_s()
        start_s, paints = rig.modulator.run.start_s, Paints(window)
        first = int((rig.clock.now_s() - start_s) / period_s) + 1
        count, frames, cpu_s = max(10, round(seconds / period_s)), window.stream.frames, time.process_time()
        spin((count + 3) * period_s)
        cpu_s = (time.process_time() - cpu_s) / (window.stream.frames - frames)
        assert not window.stream.flagged, "a restart would have moved the exposures"
    late = np.array([(at_s - start_s) / period_s - (number + 1) for number, at_s in paints.times_s.items()])
    shown = sum(first <= number < first + count for number in paints.times_s)
    report(f"{name}: frame period", 1e3 * period_s, "ms")
    report(f"{name}: frames shown, of {count}", 100 * shown / count, "%", at_least=90)
    report(f"{name}: median latency", float(np.median(late)), "periods")
    report(f"{name}: longest latency", late.max(), "periods", at_most=2)
    report(f"{name}: CPU of window and simulator", 1e3 * cpu_s, "ms/frame")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--only", default="", help="part of a case's name")
    arguments = parser.parse_args()
    for name, case in CASES.items():
        if arguments.only in name:
            measure(name, *case, arguments.seconds)
