"""Boxes on the picture: those that processors find, and the one that the user drags."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtWidgets import QGraphicsRectItem

from ..streaming import Readout
from . import theme


class DragBox(pg.ViewBox):  # type: ignore[misc]
    """While it is armed, a drag draws a box and does not pan."""

    dragged = Signal(float, float, float, float)
    """x, y, width and height, in pixels of the picture."""

    def __init__(self) -> None:
        super().__init__()
        self._armed = False
        self._outline = QGraphicsRectItem()
        self._outline.setPen(pg.mkPen(theme.GREEN, width=2, style=Qt.PenStyle.DashLine))
        self._outline.setZValue(30)
        self._outline.hide()
        self.addItem(self._outline, ignoreBounds=True)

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
        self._outline.setVisible(not event.isFinish())
        if event.isFinish():
            self.dragged.emit(box.x(), box.y(), box.width(), box.height())


class Mark:
    """A processor's box, with its caption."""

    def __init__(self, view: pg.ViewBox, colour: str) -> None:
        self._colour = colour
        self.outline = QGraphicsRectItem()
        self.caption = pg.TextItem(anchor=(0, 1), fill=(0, 0, 0, 170))
        for item in (self.outline, self.caption):
            item.setZValue(20)
            item.hide()
            view.addItem(item, ignoreBounds=True)

    def draw(self, readout: Readout | None) -> None:
        self.outline.setVisible(readout is not None and readout.box is not None)
        self.caption.setVisible(readout is not None and readout.box is not None and bool(readout.caption))
        if readout is None or readout.box is None:
            return
        colour, style = (theme.RED, Qt.PenStyle.DashLine) if readout.doubtful else (self._colour, Qt.PenStyle.SolidLine)
        self.outline.setPen(pg.mkPen(colour, width=2, style=style))
        self.outline.setRect(*readout.box)
        self.caption.setText(readout.caption, colour)
        # Inside the box when there is no room above it.
        self.caption.setAnchor((0, int(readout.box[1] > 0.05 * readout.box[3] + 1)))
        self.caption.setPos(max(readout.box[0], 0), max(readout.box[1], 0))
