"""The program that fills a screen. It takes requests on its standard input, and prints a line in answer to each.

It has a process of its own so that it keeps drawing, and handling events, whatever the caller is doing.
"""

import json
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication, QImage, QOpenGLContext, QPainter, QRasterWindow, QScreen, QSurfaceFormat
from PySide6.QtOpenGL import QOpenGLWindow

from ..playlist import Placement
from .reel import Reel

# A screen takes up to 6 s to appear once its receiver is on.
_APPEARING_S = 10.0


class StillWindow(QRasterWindow):
    """Draws only when asked to."""

    drawn = Signal()
    draw: Callable[[], None]

    def paintEvent(self, _: object) -> None:
        self.draw()
        # Qt hands the picture to the display after this returns.
        QTimer.singleShot(0, self._handed_over)

    def _handed_over(self) -> None:
        QGuiApplication.sync()
        self.drawn.emit()


class VideoWindow(QOpenGLWindow):
    """Draws once for each vertical sync, because each swap of its buffers waits for one."""

    drawn = Signal()
    draw: Callable[[], None]

    def __init__(self) -> None:
        super().__init__()
        self.frameSwapped.connect(self.drawn)
        self.frameSwapped.connect(self.update)

    def paintGL(self) -> None:
        self.draw()


class Projection(QObject):
    _changed = Signal()

    def __init__(self, window: StillWindow | VideoWindow, screen: QScreen) -> None:
        super().__init__()
        self._window, self._home = window, screen.geometry()
        self._reel = Reel((self._home.height(), self._home.width()))
        self._exact = True
        self._wanted = self._painted = 0
        """Counts of the pictures that must be confirmed."""
        self._confirmed = threading.Semaphore(0)
        self._last_confirmed = 0
        window.draw = self._draw
        window.drawn.connect(self._confirm)
        self._changed.connect(window.update)
        window.setTitle("muxcam patterns")
        window.setFlags(
            Qt.WindowType.FramelessWindowHint
            | Qt.WindowType.WindowStaysOnTopHint
            | Qt.WindowType.WindowDoesNotAcceptFocus
        )
        window.setCursor(Qt.CursorShape.BlankCursor)
        window.setScreen(screen)
        window.setGeometry(self._home)
        window.showFullScreen()

    def listen(self) -> None:
        try:
            for line in sys.stdin.buffer:
                request = json.loads(line)
                self._obey(request.pop("action"), sys.stdin.buffer.read(request.pop("size")), request)
                tell(exact=self._exact)
        finally:
            # The driver has gone. The main thread may be waiting for a screen that has gone too.
            os._exit(0)

    def _obey(self, action: str, data: bytes, values: dict[str, Any]) -> None:
        if action == "clear":
            values = {key: tuple(value) if isinstance(value, list) else value for key, value in values.items()}
            self._reel.clear(Placement(**values))
        elif action == "add":
            self._reel.add(data)
        elif action == "play":
            self._reel.play(**values)
        else:
            self._reel.play([], [0], 1)
            self._wanted += 1
            self._changed.emit()
            self._confirmed.acquire()

    def _draw(self) -> None:
        self._painted = self._wanted
        words = self._reel.next_frame()
        with QPainter(self._window) as painter:
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Source)
            painter.drawImage(0, 0, QImage(words.data, words.shape[1], len(words), QImage.Format.Format_RGB32))

    def _confirm(self) -> None:
        self._exact = self._window.geometry() == self._home and self._window.devicePixelRatio() == 1
        if self._painted > self._last_confirmed:
            self._last_confirmed = self._painted
            self._confirmed.release()


def tell(**facts: object) -> None:
    print(json.dumps(facts), flush=True)


def choose_screen(wanted: str, shape: list[int] | None) -> QScreen | None:
    """`wanted` is a screen's name or number, or nothing for the only one that is not the primary."""
    chosen = [
        screen
        for number, screen in enumerate(QGuiApplication.screens())
        if (wanted in (str(number), screen.name()) if wanted else screen != QGuiApplication.primaryScreen())
        and shape in (None, [screen.size().height(), screen.size().width()])
    ]
    return chosen[0] if len(chosen) == 1 else None


def use_opengl() -> bool:
    """With exactly 8 bits for each colour: any other depth, and any smoothing, would scramble bit planes."""
    wanted = QSurfaceFormat()
    for set_bits in (wanted.setRedBufferSize, wanted.setGreenBufferSize, wanted.setBlueBufferSize):
        set_bits(8)
    wanted.setSamples(0)
    wanted.setSwapInterval(1)
    QSurfaceFormat.setDefaultFormat(wanted)
    context = QOpenGLContext()
    return context.create() and context.format().greenBufferSize() == 8 and context.format().majorVersion() >= 2


def main(wanted: str, shape: list[int] | None, every_frame: bool) -> None:
    application = QGuiApplication([])
    deadline_s = time.monotonic() + _APPEARING_S * bool(shape)
    while not (screen := choose_screen(wanted, shape)) and time.monotonic() < deadline_s:
        time.sleep(0.1)
        application.processEvents()
    if not screen:
        screens = enumerate(application.screens())
        tell(screens=[f"{n} ({s.name()}, {s.size().width()}x{s.size().height()})" for n, s in screens])
        return
    if every_frame and not use_opengl():
        tell(no_opengl=True)
        return
    projection = Projection(VideoWindow() if every_frame else StillWindow(), screen)
    tell(name=screen.name(), shape=[screen.size().height(), screen.size().width()], refresh_hz=screen.refreshRate())
    threading.Thread(target=projection.listen, daemon=True).start()
    application.exec()


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
