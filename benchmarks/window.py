"""A real window on a bench that is paced in real time, and a watch on it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from PySide6.QtCore import QEvent, QEventLoop, QObject, Qt, QTimer

from muxcam.instrument import Bench
from muxcam.instrument.streaming import Choices
from muxcam.instrument.view.bench_window import BenchWindow
from muxcam.instrument.view.display import application
from muxcam.instrument.view.window import collector_spared

from . import data


@contextmanager
def live_window(preset: str, choices: Choices) -> Iterator[BenchWindow]:
    """It is showing pictures. With no display it is drawn off screen, which leaves out only the display server."""
    application(needs_display=False)
    with Bench.open(preset) as bench:
        calibration = bench.calibrate()
    with Bench.open(preset, realtime=True) as bench:
        window = BenchWindow(bench, calibration, choices, (), preset, data.scratch())
        try:
            window.show()
            with collector_spared():
                spin_until(lambda: window.drawn is not None or window.failure is not None)
                # Start-up is left out: readings queue in the detector while the picture's process loads.
                give_up_s = time.perf_counter() + 30
                spin_until(lambda: _caught_up(window) or time.perf_counter() > give_up_s)
                spin(2)
                yield window
            if window.failure is not None:
                raise window.failure
        finally:
            window.close()


def _caught_up(window: BenchWindow) -> bool:
    rig, run = window.controller.bench.rig, window.controller.run
    return run is None or window.drawn.number + 2 >= (rig.clock.now_s() - rig.modulator.run.start_s) / run.exposing_s()


def spin(seconds: float) -> float:
    """Let the window run. Returns the longest time for which it did not answer, in seconds."""
    loop, tick = QEventLoop(), QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
    start = last = time.perf_counter()
    longest = 0.0

    def answer() -> None:
        nonlocal last, longest
        now = time.perf_counter()
        longest, last = max(longest, now - last), now
        if now - start >= seconds:
            loop.quit()

    tick.timeout.connect(answer)
    tick.start()
    loop.exec()
    tick.stop()
    return longest


def spin_until(condition: Callable[[], bool]) -> None:
    while not condition():
        spin(0.1)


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
