"""Boxes on the picture: those that processors find, and the one that the user drags."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtWidgets import QGraphicsRectItem

from ..streaming import Readout
from . import theme

_TRAIL_FRAMES = 50


def typed(box: Sequence[float]) -> str:
    """As --box takes it."""
    return ",".join(str(round(side)) for side in box)


class DragBox(pg.ViewBox):  # type: ignore[misc]
    """While it is armed, a drag draws a box and does not pan."""

    dragged = Signal(float, float, float, float)
    """x, y, width and height, in pixels of the picture."""

    def __init__(self) -> None:
        super().__init__()
        self._armed = False
        self._outline = QGraphicsRectItem()
        self._outline.setPen(pg.mkPen(theme.GREEN, width=2, style=Qt.PenStyle.DashLine))
        self.coordinates = pg.TextItem(color=theme.GREEN, anchor=(0, 1), fill=(0, 0, 0, 170))
        for item in (self._outline, self.coordinates):
            item.setZValue(30)
            item.hide()
            self.addItem(item, ignoreBounds=True)

    def arm(self, armed: bool) -> None:
        self._armed = armed
        self.setCursor(Qt.CursorShape.CrossCursor if armed else Qt.CursorShape.ArrowCursor)

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        if not self._armed or event.button() != Qt.MouseButton.LeftButton:
            super().mouseDragEvent(event, axis)
            return
        event.accept()
        box = QRectF(self.mapToView(event.buttonDownPos()), self.mapToView(event.pos())).normalized()
        self._outline.setRect(box)
        self.coordinates.setText(typed(sides := (box.x(), box.y(), box.width(), box.height())))
        self.coordinates.setPos(box.topLeft())
        for item in (self._outline, self.coordinates):
            item.setVisible(not event.isFinish())
        if event.isFinish():
            self.dragged.emit(*sides)


class DrawnBox:
    """One object's box, with its caption and the trail of its middle."""

    def __init__(self, view: pg.ViewBox, colour: str) -> None:
        self._colour = colour
        self.outline = QGraphicsRectItem()
        self.caption = pg.TextItem(anchor=(0, 1), fill=(0, 0, 0, 170))
        self.trail = pg.PlotCurveItem(pen=pg.mkPen(colour, width=1), connect="finite")
        self._places: deque[tuple[float, float]] = deque(maxlen=_TRAIL_FRAMES)
        self._seen: tuple[int, object] = (-1, None)
        for item in (self.outline, self.caption, self.trail):
            item.setZValue(20)
            item.hide()
            view.addItem(item, ignoreBounds=True)

    def draw(self, readout: Readout | None, number: int = 0) -> None:
        """`number` is the frame's."""
        self.trail.setVisible(readout is not None and readout.box is not None)
        self.outline.setVisible(readout is not None and readout.box is not None)
        self.caption.setVisible(readout is not None and readout.box is not None and bool(readout.caption))
        if readout is None or readout.box is None:
            self._places.clear()
            return
        x, y, width, height = readout.box
        if number < self._seen[0] or readout.values.get("object") != self._seen[1]:
            self._places.clear()
        if number != self._seen[0] or not self._places:
            self._places.append((np.nan, np.nan) if readout.doubtful else (x + width / 2, y + height / 2))
        self._seen = number, readout.values.get("object")
        self.trail.setData(*np.transpose(self._places))
        colour, style = (theme.RED, Qt.PenStyle.DashLine) if readout.doubtful else (self._colour, Qt.PenStyle.SolidLine)
        self.outline.setPen(pg.mkPen(colour, width=2, style=style))
        self.outline.setRect(*readout.box)
        self.caption.setText(readout.caption, colour)
        # Inside the box when there is no room above it.
        self.caption.setAnchor((0, int(readout.box[1] > 0.05 * readout.box[3] + 1)))
        self.caption.setPos(max(readout.box[0], 0), max(readout.box[1], 0))
