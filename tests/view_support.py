"""Works a window through its real controls."""

from live_support import PATIENCE_S
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

LEFT = Qt.MouseButton.LeftButton


class User:
    def __init__(self, qtbot, stack):
        self._qtbot, self._stack = qtbot, stack

    def open(self, window):
        self._qtbot.addWidget(window)
        self._stack.callback(window.close)
        window.resize(1000, 640)
        with self._qtbot.waitExposed(window):
            window.show()
        return window

    def until(self, condition):
        self._qtbot.waitUntil(lambda: bool(condition()), timeout=1000 * PATIENCE_S)

    def sees_more(self, window, frames=2):
        wanted = window.stream.frames + frames - 1
        self.until(lambda: window.drawn and window.drawn.number >= wanted)

    def reads(self, window, words):
        self.until(lambda: window.banner.isVisible() and words in window.banner.message.text())

    def click(self, control):
        self.until(lambda: control.isEnabled() and control.isVisible())
        # A check box takes clicks on its box and its text only.
        spot = control.rect().center()
        spot.setX(min(spot.x(), 8))
        QTest.mouseClick(control, LEFT, pos=spot)

    def type(self, box, text):
        assert box.isEnabled()
        box.selectAll()
        QTest.keyClicks(box, text)
        QTest.keyClick(box, Qt.Key.Key_Return)

    def choose(self, box, text):
        QTest.mouseClick(box, LEFT)
        box.view().setCurrentIndex(box.model().index(box.findText(text), 0))
        QTest.keyClick(box.view(), Qt.Key.Key_Return)
        assert box.currentText() == text

    def point(self, canvas, x, y, box=None):
        """At a place in the picture, or in another of the canvas's view boxes."""
        # pyqtgraph ignores moves that follow each other within 10 ms.
        self._qtbot.wait(15)
        place = canvas.mapFromScene((box or canvas.box).mapViewToScene(QPointF(x, y)))
        QTest.mouseMove(canvas.viewport(), place)
        return place

    def drag(self, canvas, start, end, box=None):
        self.point(canvas, *end, box)
        QTest.mousePress(canvas.viewport(), LEFT, pos=self.point(canvas, *start, box))
        self.point(canvas, (start[0] + end[0]) / 2, (start[1] + end[1]) / 2, box)
        QTest.mouseRelease(canvas.viewport(), LEFT, pos=self.point(canvas, *end, box))
