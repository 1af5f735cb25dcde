"""Alignment: a test pattern, what the detector sees of it, and a focus figure to maximise."""

from collections import deque

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QWidget

from ..bench.alignment import FOCUS_CELLS, TEST_PATTERNS, Look
from . import theme
from .canvas import Canvas, Plot
from .detector import DetectorPanel
from .settings import Exposure
from .widgets import Form, Label, button, choice, column, heading, whole_number

_HISTORY = 200
_CAMERA_HELP = (
    "Centre the pattern on the blue cross. Then focus the camera on the mirrors, until the figure is at its highest."
)
_PHOTODIODE_HELP = (
    f"With All on, move the photodiode until it reads highest. With {FOCUS_CELLS}, focus a detailed scene on the "
    "mirrors, until the figure is at its highest."
)


class AlignPage(QWidget):
    changed = Signal()

    def __init__(self, camera: bool, full_scale: float, side_px: int) -> None:
        super().__init__()
        self.look: Look | None = None
        self._full_scale = full_scale
        self._history: deque[tuple[float, float]] = deque(maxlen=_HISTORY)
        self._best = 0.0
        self.pattern = choice(TEST_PATTERNS)
        self.pattern.setCurrentText(TEST_PATTERNS[0] if camera else FOCUS_CELLS)
        self.cell = whole_number(1, 256, 32 if camera else 8, " mirrors", "The size of the pattern's features")
        self.exposure, self.mirrors = Exposure(), Canvas()
        self.detector = DetectorPanel(Plot("samples ago", "reading", theme.BLUE, least_span=0.2))
        self.figure, self.best = heading("–", 3), Label(colour=theme.FAINT)
        self.plot = Plot("samples ago", "focus", theme.GREEN, least_span=0.2)
        self._centre = self.detector.canvas.add_lines((77, 178, 255, 150))
        self._lay_out(_CAMERA_HELP if camera else _PHOTODIODE_HELP, side_px)
        for signal in (self.pattern.activated, self.cell.valueChanged, self.exposure.changed):
            signal.connect(lambda *_: self.changed.emit())

    def forget(self) -> None:
        self._history.clear()
        self._best = 0.0

    def draw(self, look: Look) -> None:
        if self.look is None or look.mirrors is not self.look.mirrors:
            self.forget()
            self.mirrors.draw(look.mirrors, (0, 255))
        self.look = look
        if self.exposure.seconds is None:
            self.exposure.display(look.exposure_s, True)
        # Clipping sharpens the edges, so a saturated look would set a false best.
        focus = look.focus if look.fill < 1 else np.nan
        self._history.append((focus, float(look.frame.mean())))
        self._best = float(np.fmax(self._best, focus))
        ago = np.arange(1.0 - _HISTORY, 1)
        figures, levels = np.pad(self._history, ((_HISTORY - len(self._history), 0), (0, 0)), constant_values=np.nan).T
        self.plot.draw(ago, figures)
        self.figure.say(
            "–" if np.isnan(focus) else f"{focus:#.3g}", theme.GREEN if focus >= 0.98 * self._best else theme.TEXT
        )
        self.best.say(self._verdict(look, focus))
        self.detector.draw_look(look, self._full_scale, levels)
        if look.frame.size > 1:
            height, width = look.frame.shape
            self._centre.draw(np.array([[(0, 1), (2, 1)], [(1, 0), (1, 2)]]) * (width / 2, height / 2))

    def _verdict(self, look: Look, focus: float) -> str:
        if not np.isnan(focus):
            return f"Best so far: {self._best:#.3g}"
        if look.fill >= 1:
            return "Saturated: shorten the exposure."
        blind = look.frame.size == 1 and self.pattern.currentText() != FOCUS_CELLS
        return f"Choose {FOCUS_CELLS} to focus." if blind else "There is too little light to tell."

    def _lay_out(self, advice: str, side_px: int) -> None:
        controls, focus = Form("Alignment"), Form("Focus")
        controls.rows.addRow(Label(advice, theme.FAINT, wrap=True))
        controls.add("Test pattern", self.pattern)
        controls.add("Size", self.cell)
        controls.add("Exposure", self.exposure)
        controls.rows.addRow(self.mirrors)
        self.mirrors.setFixedHeight(side_px * 9 // 16)
        for label in (self.figure, self.best):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        for part in (self.figure, self.best, self.plot, button("Forget the best", self.forget)):
            focus.rows.addRow(part)
        self.plot.setMaximumHeight(220)
        side = column(controls, focus, None)
        side.setFixedWidth(side_px)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(12)
        layout.addWidget(side)
        layout.addWidget(self.detector, 1)
