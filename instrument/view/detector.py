"""What the detector itself sees: a camera's frame, or a trace of readings."""

import math

import cv2
import numpy as np
from numpy.polynomial.polynomial import polyvander2d
from PySide6.QtWidgets import QStackedWidget, QVBoxLayout, QWidget

from ...calibration import Calibration
from ...calibration.optics import Geometry
from ..bench.alignment import Look
from ..core import FloatArray, Frame, Pixels, Sensing, plural
from . import theme
from .canvas import Canvas, Image, Plot
from .widgets import Label, checkbox, heading, row

_MARK_COLOURS = np.array([(0, 0, 0, 0), (255, 40, 40, 255)], np.uint8)
_MOST_POINTS = 1000


class DetectorPanel(QWidget):
    def __init__(self, trace: Plot | None = None) -> None:
        super().__init__()
        self.title, self.caption = heading("Detector"), Label(colour=theme.FAINT).yielding()
        self.canvas, self.trace = Canvas(), trace or Plot("exposure", "reading", theme.BLUE)
        self.blocks = self.canvas.add_lines((77, 178, 255, 110))
        self.saturated = Image()
        self.canvas.box.addItem(self.saturated, ignoreBounds=True)
        self.mapped = checkbox("Block map", True)
        self.mapped.toggled.connect(self.blocks.setVisible)
        self._views = QStackedWidget()
        self._views.addWidget(self.canvas)
        self._views.addWidget(self.trace)
        self._sensing: Sensing | None = None
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(self.title, None, self.mapped))
        layout.addWidget(self._views, 1)
        layout.addWidget(self.caption)
        self.mapped.hide()

    def draw(self, frame: Frame, all_on: Pixels | None, calibration: Calibration | None) -> None:
        """`all_on` is the detector's view with every mirror on, if that is known."""
        if all_on is None or calibration is None or calibration.optics is None:
            readings = frame.grey().readings
            name = "Mean of the bands" if frame.bands else "Photodiode" if all_on is not None else "Readings"
            self.draw_trace(name, *_envelope(readings.mean(0)))
            self.caption.say(f"The mean of {len(readings):,} channels." * (len(readings) > 1), theme.FAINT)
            if all_on is not None and calibration is not None:
                self.describe_level("All on", float(all_on.max()) / calibration.devices.full_scale)
            return
        if frame.sensing is not self._sensing:
            self._sensing = frame.sensing
            self.blocks.draw(block_edges(calibration.optics.geometry, frame.sensing))
            self.mapped.show()
        # Hot pixels that the calibration leaves out do no harm.
        pixels, full_scale = all_on * (calibration.optics.gain > 0), calibration.devices.full_scale
        self.draw_camera("Camera, mirrors on", pixels, full_scale, float(pixels.max()) / full_scale)

    def draw_look(self, look: Look, full_scale: float, levels: FloatArray) -> None:
        """A photodiode shows its latest `levels`."""
        if look.frame.size > 1:
            self.draw_camera("Camera", look.frame, full_scale, look.fill)
        else:
            self.draw_trace("Photodiode", np.arange(1.0 - len(levels), 1), levels)
            self.describe_level("Now", look.fill)

    def draw_camera(self, title: str, pixels: Pixels, full_scale: float, fill: float) -> None:
        self.title.say(title)
        self._views.setCurrentWidget(self.canvas)
        self.canvas.draw(cv2.convertScaleAbs(pixels.astype(np.float32), alpha=255 / full_scale), (0, 255))
        # In the pixels' own type, since a comparison with a float would convert them all.
        full = pixels >= (full_scale if pixels.dtype.kind == "f" else math.ceil(full_scale))
        self.describe_level("Peak", fill, count := int(np.count_nonzero(full)))
        if count:
            # Enlarged, or one pixel would vanish when the frame is shrunk.
            side = 2 * (max(pixels.shape) // 400) + 1
            marks = cv2.dilate(full.view(np.uint8), np.ones((side, side), np.uint8))
            self.saturated.setImage(marks, levels=(0, 1), lut=_MARK_COLOURS)
        self.saturated.setVisible(count > 0)

    def draw_trace(self, title: str, x: FloatArray, y: FloatArray) -> None:
        self.title.say(title)
        self.mapped.hide()
        self._sensing = None
        self._views.setCurrentWidget(self.trace)
        self.trace.draw(x, y)

    def describe_level(self, what: str, fill: float, saturated_pixels: int = 0) -> None:
        marked = f" {plural(saturated_pixels, 'pixel')} saturated, in red." * bool(saturated_pixels)
        level = f"{what}: {fill:.0%} of full scale." if fill < 1 else "Saturated." * (not marked)
        self.caption.say((level + marked).strip(), theme.RED if fill >= 1 else theme.AMBER if marked else theme.FAINT)


def _envelope(readings: FloatArray) -> tuple[FloatArray, FloatArray]:
    """A long trace as the lowest and highest of each stretch, which looks the same and draws quickly."""
    if len(readings) <= _MOST_POINTS:
        return np.arange(1.0, len(readings) + 1), readings
    starts = np.linspace(0, len(readings), _MOST_POINTS // 2, endpoint=False).astype(int)
    extremes = np.minimum.reduceat(readings, starts), np.maximum.reduceat(readings, starts)
    return starts.repeat(2) + 1.0, np.column_stack(extremes).ravel()


_MOST_SAMPLES = 1000
_SQUARE = np.array([[(0, 0), (0, 1)], [(0, 0), (1, 0)], [(0, 1), (1, 1)], [(1, 0), (1, 1)]])


def block_edges(geometry: Geometry, sensing: Sensing) -> FloatArray:
    """(edges, 2 ends, 2) as x, y on the camera, where the first pixel covers 0 to 1. Only measured blocks have any."""
    corners = np.unique((sensing.positions[:, None, None] + _SQUARE).reshape(-1, 2, 2), axis=0)
    mirrors = sensing.origin + np.minimum(corners * sensing.block, sensing.shape) * sensing.mirrors_per_pixel - 0.5
    # The calibration maps pixels to mirrors, so the way back is fitted.
    pixels = np.argwhere(geometry.field)
    pixels = pixels[:: max(1, len(pixels) // _MOST_SAMPLES)]
    known = geometry.mirrors[:, *pixels.T].T.astype(float)
    middle, spread = known.mean(0), known.std(0)

    def cubics(places: FloatArray) -> FloatArray:
        scaled = (places - middle) / spread
        terms = polyvander2d(scaled[..., 0], scaled[..., 1], [3, 3])
        return np.asarray(terms[..., np.indices((4, 4)).sum(0).ravel() <= 3])

    return np.asarray(cubics(mirrors) @ np.linalg.lstsq(cubics(known), pixels[:, ::-1] + 0.5)[0])
