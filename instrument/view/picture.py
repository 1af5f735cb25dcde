"""The main picture, with its histogram and levels, cursor read-out and line profile."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt, QTimer
from PySide6.QtWidgets import QGraphicsRectItem, QGridLayout, QTabBar, QWidget
from scipy.ndimage import map_coordinates

from ..core import Bands, BoolArray, FloatArray
from ..files.pictures import viewing_range
from . import theme
from .canvas import Canvas, Plot
from .marks import DragBox
from .spectrum import SpectrumPanel
from .widgets import Label, button, checkbox, row

DETAILS_MS = 120
"""The plots cost more to draw than the picture, so they are redrawn no more often than this."""
_SAMPLES_ACROSS = 200
_STEADY = 0.08
"""Automatic levels stay until they are out by this share, so that noise does not make the picture flicker."""


class PicturePanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.picture: FloatArray | None = None
        self.drag = DragBox()
        self.canvas = Canvas(self.drag)
        self.tabs = QTabBar(drawBase=False, expanding=False)
        self.auto = checkbox("Auto levels", True, "Drag the histogram's edges to set your own")
        self.profiled = checkbox("Profile", True, "Drag the line, or its ends, on the picture")
        self.cursor_text = Label(colour=theme.FAINT).yielding()
        self.profile = Plot("pixels along the line", "value", theme.AMBER)
        self.line = pg.LineSegmentROI([(0, 0), (1, 0)], pen=pg.mkPen(255, 177, 61, 150), handlePen=theme.AMBER)
        self.histogram = pg.HistogramLUTWidget()
        self.spectrum = SpectrumPanel()
        self._given: tuple[FloatArray, BoolArray | None, Bands | None] | None = None
        self._backdrop = QGraphicsRectItem()
        self._waiting = Label(colour=theme.FAINT, wrap=True)
        self._pointer: QPointF | None = None
        self._measured: BoolArray | None = None
        self._levelling = self._stale = False
        self._rest = QTimer(self, singleShot=True, interval=DETAILS_MS)
        self._rest.timeout.connect(self._draw_details)
        self._dress()
        self._lay_out()
        self.canvas.scene().sigMouseMoved.connect(self._point_at)
        self.line.sigRegionChanged.connect(self._draw_profile)
        self.spectrum.changed.connect(lambda: self._given and self.draw(*self._given))
        self.profiled.toggled.connect(self._show_profile)
        self.auto.toggled.connect(lambda: self._level(afresh=True))
        self.histogram.item.sigLevelsChanged.connect(lambda: None if self._levelling else self.auto.setChecked(False))

    @property
    def levels(self) -> tuple[float, float]:
        low, high = self.histogram.item.getLevels()
        return float(low), float(high)

    def wait(self, message: str) -> None:
        """Shown until there is a picture."""
        self._waiting.say(message)

    def draw(self, picture: FloatArray, measured: BoolArray | None = None, bands: Bands | None = None) -> None:
        """Pixels that were not `measured` are left out of the histogram."""
        self._given, had_bands = (picture, measured, bands), not self.spectrum.isHidden()
        picture = self.spectrum.shown(picture, bands)
        if not had_bands and not self.spectrum.isHidden():
            # There is room for one plot.
            self.profiled.setChecked(False)
        resized = self.picture is None or self.picture.shape != picture.shape
        self.picture = picture
        self._measured = measured if measured is not None and measured.shape == picture.shape[:2] else None
        if resized:
            self._level(afresh=True)
        self.canvas.draw(picture, self.levels)
        self._backdrop.setVisible(bool(np.isnan(picture.sum())))
        if resized:
            self._waiting.hide()
            self._backdrop.setRect(self.canvas.image.boundingRect())
            self.place_line((0.5, len(picture) // 2 + 0.5), (picture.shape[1] - 0.5, len(picture) // 2 + 0.5))
            self._show_profile(self.profiled.isChecked())
        self._read_out()
        self._stale = True
        if not self._rest.isActive():
            self._draw_details()

    def place_line(self, *ends: tuple[float, float]) -> None:
        """Both are x, y."""
        self.line.setPos(0, 0)
        for handle, end in zip(self.line.getHandles(), ends, strict=True):
            self.line.movePoint(handle, QPointF(*end))

    def _dress(self) -> None:
        self._backdrop.setBrush(pg.mkBrush(theme.UNTRUSTED))
        self._backdrop.setPen(pg.mkPen(None))
        self._backdrop.setZValue(-1)
        self.line.setZValue(10)
        self.line.hide()
        for item in (self._backdrop, self.line, self.spectrum.region):
            self.drag.addItem(item, ignoreBounds=True)
        self.histogram.item.setImageItem(self.canvas.image)
        # The histogram is drawn here instead, without the pixels that were not measured.
        self.canvas.image.sigImageChanged.disconnect(self.histogram.item.imageChanged)
        self.histogram.item.gradient.showTicks(False)
        self.histogram.item.fillHistogram(color=(154, 161, 169, 140))
        self.histogram.item.region.setBrush(77, 178, 255, 25)
        self.histogram.item.region.setHoverBrush(77, 178, 255, 45)
        self.histogram.item.vb.setMenuEnabled(False)
        self.histogram.setToolTip("Drag the edges to set the levels. Right-click the bar for a colour map.")
        self._waiting.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._waiting.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.profile.setFixedHeight(140)

    def _lay_out(self) -> None:
        fit = button("Fit", self.canvas.fit, "Show the whole picture. The wheel zooms, and a drag pans.")
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(0)
        grid.addWidget(row(self.tabs, None, self.auto, self.profiled, fit), 0, 0, 1, 2)
        grid.addWidget(self.canvas, 1, 0)
        grid.addWidget(self._waiting, 1, 0)
        grid.addWidget(self.histogram, 1, 1)
        grid.addWidget(self.cursor_text, 2, 0, 1, 2)
        grid.addWidget(self.profile, 3, 0, 1, 2)
        grid.addWidget(self.spectrum, 4, 0, 1, 2)
        grid.setRowMinimumHeight(2, 26)
        grid.setRowStretch(1, 1)
        grid.setColumnStretch(0, 1)
        self._read_out()

    def _draw_details(self) -> None:
        if self._stale:
            self._stale = False
            self._level(afresh=False)
            self._draw_profile()
            self._rest.start()

    def _level(self, afresh: bool) -> None:
        if self.picture is None:
            return
        step = max(1, max(self.picture.shape) // _SAMPLES_ACROSS)
        sample = self.picture[::step, ::step]
        sample = sample if self._measured is None else sample[self._measured[::step, ::step]]
        values = sample[np.isfinite(sample)].astype(float)
        if not values.size:
            return
        counts, edges = np.histogram(values, 96)
        item, wanted = self.histogram.item, viewing_range(values)
        item.plot.setData((edges[1:] + edges[:-1]) / 2, counts)
        drift = np.abs(np.subtract(wanted, self.levels)).max() / (wanted[1] - wanted[0])
        if self.auto.isChecked() and (afresh or drift > _STEADY):
            self._levelling = True
            item.setLevels(*wanted)
            item.setHistogramRange(*wanted, padding=0.15)
            self._levelling = False

    def _show_profile(self, wanted: bool) -> None:
        self.profile.setVisible(wanted)
        self.line.setVisible(wanted and self.picture is not None)
        self._draw_profile()

    def _draw_profile(self, *_: Any) -> None:
        if self.picture is None or not self.profiled.isChecked():
            return
        ends = [self.line.mapToParent(handle.pos()) for handle in self.line.getHandles()]
        first, last = np.array([(end.y() - 0.5, end.x() - 0.5) for end in ends])
        length = float(np.hypot(*(last - first)))
        along = np.linspace(0, 1, min(round(length), 4096) + 1)
        places = (first + np.outer(along, last - first)).T
        planes = np.moveaxis(np.atleast_3d(self.picture), -1, 0)
        values = [map_coordinates(plane, places, order=0, mode="grid-constant", cval=np.nan) for plane in planes]
        self.profile.draw(along * length, np.mean(values, 0))

    def _point_at(self, place: QPointF) -> None:
        self._pointer = self.drag.mapSceneToView(place)
        self._read_out()

    def _read_out(self) -> None:
        text = "Point at the picture to read a pixel."
        if self.picture is not None and self._pointer is not None:
            x, y = int(np.floor(self._pointer.x())), int(np.floor(self._pointer.y()))
            if 0 <= y < self.picture.shape[0] and 0 <= x < self.picture.shape[1]:
                self.spectrum.point_at((y, x))
                values = np.atleast_1d(self.picture[y, x])
                value = "cannot be trusted" if np.isnan(values).any() else ", ".join(f"{v:.4g}" for v in values)
                text = f"x {x}, y {y}: {value}"
        size = "" if self.picture is None else f"{self.picture.shape[1]} × {self.picture.shape[0]} pixels.   "
        self.cursor_text.say(size + text)
