"""What every window does: it polls the threads that work for it, shows messages, and closes cleanly."""

import gc
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from queue import SimpleQueue
from typing import Any

from PySide6.QtCore import QEventLoop, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QAbstractButton, QMainWindow, QStackedWidget, QToolBar, QVBoxLayout, QWidget

from ..core import InputError, explain
from ..files.output import Target, destination
from ..streaming import Rack, Stream, Worker
from ..streaming.stream import describe_failure
from . import theme
from .banner import Banner
from .display import SCREENSHOT_SUFFIXES

_REFRESH_MS = 15
_SIZE = QSize(1400, 860)


class Window(QMainWindow):
    """No other thread touches Qt, and none queues work for it, so a fast source cannot flood the window."""

    closed = Signal()

    def __init__(self, name: str) -> None:
        theme.apply()
        super().__init__()
        self.setWindowTitle(f"{name} – muxcam")
        self.setStyleSheet(theme.STYLE)
        self.failure: BaseException | None = None
        """The first thing that went wrong."""
        self._resources = ExitStack()
        self._failed_workers: SimpleQueue[Worker] = SimpleQueue()
        self.stream = self._resources.enter_context(Stream(self._failed_workers.put))
        self.rack = self._resources.enter_context(Rack(self.stream))
        self._background = self._resources.enter_context(ThreadPoolExecutor(1, "background"))
        self._errands: list[tuple[Future[Any], Callable[[Any], object]]] = []
        self._close_error: Exception | None = None
        self.banner, self.pages = Banner(), QStackedWidget()
        self.toolbar = QToolBar(movable=False)
        self.toolbar.toggleViewAction().setVisible(False)
        self.addToolBar(self.toolbar)
        self.setCentralWidget(middle := QWidget())
        layout = QVBoxLayout(middle)
        layout.setContentsMargins(8, 0, 8, 0)
        layout.addWidget(self.pages, 1)
        # Below, so that a message never moves a control from under the pointer.
        layout.addWidget(self.banner)
        self._timer = QTimer(self, interval=_REFRESH_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self.refresh)
        self._timer.start()
        offscreen = self.screen().name() == ""
        self.resize(_SIZE if offscreen else _SIZE.boundedTo(self.screen().availableSize() * 0.94))

    def has_shown(self, frames: int) -> bool:
        """Whether every processor's result for this many frames is drawn, or for as many as there will be."""
        raise NotImplementedError

    def play_unattended(self, frames: int) -> None:
        """See to it that this many frames are shown, with nobody to press a button."""
        raise NotImplementedError

    def refresh(self) -> None:
        while not self._failed_workers.empty():
            self.processor_failed(self._failed_workers.get())
        for future, done in [errand for errand in self._errands if errand[0].done()]:
            self._errands.remove((future, done))
            if future.exception() is None:
                done(future.result())
            else:
                self.errand_failed(future.exception())

    def errand_failed(self, error: BaseException | None) -> None:
        self.banner.say(explain(error), "error")

    def processor_failed(self, worker: Worker) -> None:
        self.failure = self.failure or InputError(describe_failure(worker))
        self.banner.say(describe_failure(worker), "warning")

    def fail(self, error: BaseException) -> None:
        self.failure = self.failure or error
        self.banner.say(explain(error), "error")

    def in_background(self, work: Callable[[], Any], done: Callable[[Any], object]) -> None:
        """For files. `done` gets the result on the window's thread, and closing waits for the work."""
        self._errands.append((self._background.submit(work), done))

    def add_button(self, control: QAbstractButton, keys: str = "") -> None:
        self.toolbar.addWidget(control)
        # Its text may change, and the others should not move.
        control.setMinimumWidth(control.fontMetrics().horizontalAdvance("Recording") + 34)
        if keys:
            self.add_shortcut(control, keys)

    def add_shortcut(self, control: QAbstractButton, keys: str) -> None:
        QShortcut(QKeySequence(keys), self, control.click)
        control.setToolTip(f"{control.toolTip()} ({keys})")

    def run(self, frames: int | None = None, screenshot: Target | None = None) -> None:
        """Show the window until it closes. Ctrl-C and a request to terminate close it too."""
        frames = frames or (1 if screenshot else None)
        loop, watch = QEventLoop(), QTimer(self, interval=_REFRESH_MS)
        self.closed.connect(loop.quit)
        try:
            path = screenshot and destination(screenshot).claim(SCREENSHOT_SUFFIXES)
            if frames is not None:
                self.play_unattended(frames)
                watch.timeout.connect(lambda: loop.quit() if self.failure or self.has_shown(frames) else None)
                watch.start()
            self.show()
            with _signals_calling(lambda: QTimer.singleShot(0, self.close)), collector_spared():
                loop.exec()
            if frames is not None and self.failure is not None:
                raise self.failure
            if path and not self.isVisible():
                raise InputError(f"The window was closed before {path} could be saved.")
            if path:
                with path.writing() as partial:
                    if not self.grab().save(str(partial)):
                        raise InputError(f"Cannot write {path}. The disk may be full.")
        finally:
            watch.stop()
            self.close()
            self.deleteLater()
        if self._close_error is not None:
            raise self._close_error

    def closeEvent(self, event: QCloseEvent) -> None:
        self._timer.stop()
        self.hide()
        try:
            self._resources.close()
        except Exception as error:
            # The window is gone, so `run` reports it.
            self._close_error = error
        self.closed.emit()


@contextmanager
def _signals_calling(handler: Callable[[], object]) -> Iterator[None]:
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    usual = {number: signal.signal(number, lambda *_: handler()) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in usual.items():
            signal.signal(number, earlier)


@contextmanager
def collector_spared() -> Iterator[None]:
    """A full garbage collection stops every thread, for a tenth of a second if it has to look through the libraries."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
