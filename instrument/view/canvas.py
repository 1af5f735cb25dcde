"""A picture that can be zoomed, and the plots that go with one."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QSizePolicy

from ..core import FloatArray


class Image(pg.ImageItem):  # type: ignore[misc]
    """Pixel (row, column) covers x from column to column + 1."""

    def paint(self, painter: QPainter, *rest: Any) -> None:
        # Fine patterns alias when shrunk or enlarged a little. Enlarged further, each pixel should show as it is.
        scale = abs(painter.worldTransform().m11())
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, scale < 2)
        super().paint(painter, *rest)


class Canvas(pg.GraphicsView):  # type: ignore[misc]
    """The wheel zooms, a drag pans, and a double click shows the whole picture again."""

    def __init__(self, box: pg.ViewBox | None = None) -> None:
        super().__init__()
        self.box, self.image = box or pg.ViewBox(), Image(axisOrder="row-major")
        self.box.setAspectLocked(True)
        self.box.invertY(True)
        self.box.setMenuEnabled(False)
        self.box.disableAutoRange()
        self.box.addItem(self.image)
        self.setCentralItem(self.box)
        self.setMinimumSize(120, 90)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self._zoomed = False
        self.box.sigRangeChangedManually.connect(lambda: setattr(self, "_zoomed", True))
        self.box.sigResized.connect(lambda: None if self._zoomed else self.fit())
        self.scene().sigMouseClicked.connect(lambda event: self.fit() if event.double() else None)

    def draw(self, picture: Any, levels: tuple[float, float] | None) -> None:
        """None keeps the levels."""
        resized = self.image.image is None or self.image.image.shape[:2] != picture.shape[:2]
        self.image.setImage(picture, autoLevels=False, **({} if levels is None else {"levels": levels}))
        if resized:
            self.fit()

    def fit(self) -> None:
        self._zoomed = False
        if self.image.image is not None:
            self.box.setRange(self.image.boundingRect(), padding=0.01)

    def add_lines(self, colour: Any, width: float = 1) -> "Lines":
        lines = Lines(pen=pg.mkPen(colour, width=width))
        self.box.addItem(lines, ignoreBounds=True)
        return lines


class Lines(pg.PlotCurveItem):  # type: ignore[misc]
    def draw(self, segments: FloatArray) -> None:
        """(n, 2 ends, 2) as x, y. Those with a NaN are left out."""
        x, y = segments[np.isfinite(segments).all((1, 2))].reshape(-1, 2).T
        self.setData(x, y, connect="pairs")


class Plot(pg.PlotWidget):  # type: ignore[misc]
    """One curve, on axes that hold still while it fits them."""

    def __init__(self, across: str, up: str, colour: str, least_span: float = 0.0) -> None:
        """The vertical axis spans at least this share of the highest value, so that noise looks small."""
        super().__init__(enableMenu=False)
        self._least_span = least_span
        self.setLabels(bottom=across, left=up)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.disableAutoRange()
        self.setMinimumSize(120, 90)
        self.getAxis("left").enableAutoSIPrefix(False)
        self.getAxis("bottom").enableAutoSIPrefix(False)
        self.getPlotItem().layout.setContentsMargins(2, 8, 10, 2)
        self.curve = pg.PlotCurveItem(pen=colour, connect="finite")
        self.addItem(self.curve)

    def draw(self, x: FloatArray, y: FloatArray) -> None:
        self.curve.setData(x, y)
        finite = y[np.isfinite(y)]
        if not finite.size:
            return
        if len(x) > 1:
            self.setXRange(x[0], x[-1], padding=0)
        low, high = float(finite.min()), float(finite.max())
        low = min(low, high - self._least_span * abs(high))
        bottom, top = self.viewRange()[1]
        if low < bottom or high > top or high - low < 0.4 * (top - bottom):
            margin = 0.15 * (high - low) or 0.1 * abs(high) or 1.0
            self.setYRange(low - margin, high + margin, padding=0)
