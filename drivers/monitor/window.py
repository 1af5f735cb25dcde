"""The program that fills a screen with the images on its standard input, and prints a line when each is drawn.

It has a process of its own so that its window keeps handling events whatever the caller is doing, on any thread.
"""

import json
import sys
import threading

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication, QImage, QPainter, QRasterWindow, QScreen


class Window(QRasterWindow):
    arrived = Signal(object)

    def __init__(self, screen: QScreen) -> None:
        super().__init__()
        self._columns, self._rows = screen.size().width(), screen.size().height()
        self._pixels = bytes(self._columns * self._rows)
        self._owed = False
        self.arrived.connect(self._take)
        self.setTitle("muxcam patterns")
        self.setFlags(
            Qt.WindowType.FramelessWindowHint
            | Qt.WindowType.WindowStaysOnTopHint
            | Qt.WindowType.WindowDoesNotAcceptFocus
        )
        self.setCursor(Qt.CursorShape.BlankCursor)
        self.setScreen(screen)
        self.setGeometry(screen.geometry())
        self._home = screen.geometry()

    def listen(self) -> None:
        while len(pixels := sys.stdin.buffer.read(len(self._pixels))) == len(self._pixels):
            self.arrived.emit(pixels)
        self.arrived.emit(b"")

    def paintEvent(self, _: object) -> None:
        image = QImage(self._pixels, self._columns, self._rows, self._columns, QImage.Format.Format_Grayscale8)
        with QPainter(self) as painter:
            painter.drawImage(0, 0, image)
        if self._owed:
            self._owed = False
            # Qt hands the picture to the display after this returns.
            QTimer.singleShot(0, self._confirm)

    def _confirm(self) -> None:
        QGuiApplication.sync()
        tell(shown=self.geometry() == self._home and self.devicePixelRatio() == 1)

    def _take(self, pixels: bytes) -> None:
        if not pixels:
            QGuiApplication.quit()
            return
        self._pixels, self._owed = pixels, True
        self.update()


def tell(**facts: object) -> None:
    print(json.dumps(facts), flush=True)


def main(wanted: str) -> None:
    """`wanted` is a screen's name or number, or nothing for the only one that is not the primary."""
    application = QGuiApplication([])
    screens = application.screens()
    chosen = [screen for number, screen in enumerate(screens) if wanted in (str(number), screen.name())]
    chosen = chosen if wanted else [screen for screen in screens if screen != application.primaryScreen()]
    if len(chosen) != 1:
        tell(screens=[f"{n} ({s.name()}, {s.size().width()}x{s.size().height()})" for n, s in enumerate(screens)])
        return
    screen = chosen[0]
    window = Window(screen)
    window.showFullScreen()
    tell(name=screen.name(), shape=[screen.size().height(), screen.size().width()], refresh_hz=screen.refreshRate())
    threading.Thread(target=window.listen, daemon=True).start()
    application.exec()


if __name__ == "__main__":
    main(sys.argv[1])
