"""For a picture with many bands: which band to show, and the spectrum under the pointer or in a region."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSlider, QVBoxLayout, QWidget

from ..core import Bands, FloatArray
from ..files.pictures import viewable
from . import theme
from .canvas import Plot
from .widgets import Label, checkbox, row


class SpectrumPanel(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.mean = checkbox("Mean of all", True, "Untick it to look at one band")
        self.slider, self.caption = QSlider(Qt.Orientation.Horizontal), Label()
        self.in_region = checkbox("Region", False, "The mean spectrum in a box, which you can drag and resize")
        self.region = pg.RectROI((0, 0), (1, 1), pen=theme.GREEN)
        self.plot = Plot("band", "value", theme.GREEN)
        self._cube: FloatArray | None = None
        self._axis: FloatArray = np.zeros(0)
        self._place: tuple[int, int] | None = None
        self.plot.setFixedHeight(140)
        self.region.setZValue(11)
        self.region.hide()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        controls = row(self.mean, self.slider, self.caption, self.in_region)
        self.slider.setMinimumWidth(160)
        self.caption.setMinimumWidth(self.fontMetrics().horizontalAdvance("0000.0 nm "))
        layout.addWidget(controls)
        layout.addWidget(self.plot)
        self.setFixedHeight(layout.sizeHint().height())
        self.slider.actionTriggered.connect(lambda: self.mean.setChecked(False))
        self.slider.valueChanged.connect(self.changed)
        self.mean.toggled.connect(self.changed)
        self.in_region.toggled.connect(self._show_region)
        self.region.sigRegionChanged.connect(lambda: self.point_at(self._place))
        self.hide()

    def shown(self, picture: FloatArray, bands: Bands | None) -> FloatArray:
        """What to draw of it: the picture itself if it is grey or in colour."""
        is_cube = picture.ndim == 3 and picture.shape[2] != 3
        self._cube = picture if is_cube else None
        self.setVisible(is_cube)
        self.region.setVisible(is_cube and self.in_region.isChecked())
        if not is_cube:
            return picture
        labels = bands.labels if bands and len(bands) == picture.shape[2] else tuple(range(picture.shape[2]))
        unit = bands.unit if bands and labels is bands.labels else ""
        self._axis = np.array(labels if unit else range(len(labels)), float)
        self.plot.setLabel("bottom", f"wavelength, {unit}" if unit else "band")
        self.slider.setMaximum(len(labels) - 1)
        label = labels[self.slider.value()]
        self.caption.say(f"{label:.1f} {unit}" if unit else str(label))
        self.point_at(self._place)
        return viewable(picture) if self.mean.isChecked() else picture[..., self.slider.value()]

    def point_at(self, place: tuple[int, int] | None) -> None:
        """A row and a column. With none so far, the spectrum is the whole picture's."""
        self._place = place or self._place
        if self._cube is None:
            return
        part = self._cube
        if self.in_region.isChecked():
            (left, top), (width, height) = np.rint([tuple(self.region.pos()), tuple(self.region.size())]).astype(int)
            part = part[max(0, top) : max(0, top + height), max(0, left) : max(0, left + width)]
        elif self._place:
            part = part[self._place[0] :, self._place[1] :][:1, :1]
        self.plot.draw(self._axis, part.mean((0, 1)) if part.size else self._axis * np.nan)

    def _show_region(self, wanted: bool) -> None:
        if wanted and self._cube is not None:
            size = np.array(self._cube.shape[1::-1])
            self.region.setPos(size * 3 // 8)
            self.region.setSize(np.maximum(size // 4, 1))
        self.changed.emit()
