"""Several benches as they acquire, with the skeleton."""

import threading
from collections.abc import Callable

from ..core import FloatArray, Frame, Processor
from ..processors.pose import PoseTracker
from ..processors.reconstruction import Reconstruction
from ..streaming import Result, Stream
from .pose_board import PoseBoard
from .window import Window

Acquire = Callable[[Stream, Callable[[], object]], int]
"""Runs the benches into the stream until they finish, or the second argument raises."""


class _ClosedError(Exception):
    """The window was closed before the run's end."""


class _Pictures(Processor[tuple[Frame, ...], list[FloatArray]]):
    def __init__(self, count: int) -> None:
        self._each = [Reconstruction("linear") for _ in range(count)]

    def process(self, frame: tuple[Frame, ...]) -> list[FloatArray]:
        return [each.process(own) for each, own in zip(self._each, frame, strict=True)]


class EnsembleWindow(Window):
    def __init__(self, name: str, tracker: PoseTracker, acquire: Acquire) -> None:
        super().__init__(name)
        self.board = PoseBoard(tracker.cameras, (self.width(), self.height()))
        self.pages.addWidget(self.board)
        self.statusBar().addWidget(self.board.state, 1)
        self._workers = self.stream.add(_Pictures(len(tracker.cameras))), self.stream.add(tracker, name="pose")
        self._drawn: list[Result | None] = [None, None]
        closing = threading.Event()
        self._resources.callback(closing.set)

        def check() -> None:
            if closing.is_set():
                raise _ClosedError

        self.in_background(
            lambda: acquire(self.stream, check),
            lambda count: self.banner.say(f"The run is over, after {count} frames."),
        )

    def errand_failed(self, error: BaseException | None) -> None:
        """So that the command fails too, once the window is closed."""
        self.failure = error
        super().errand_failed(error)

    def refresh(self) -> None:
        super().refresh()
        pictures, found = latest = [worker.latest for worker in self._workers]
        if pictures and pictures is not self._drawn[0]:
            self.board.draw_pictures(pictures.value)
        if found and found is not self._drawn[1]:
            self.board.draw_result(found.value, "block")
        self._drawn = latest
