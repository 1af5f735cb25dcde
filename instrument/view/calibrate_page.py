"""Calibration: its prompts, and then its report."""

import tempfile
from collections import deque
from pathlib import Path

import numpy as np
from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QFileDialog, QVBoxLayout, QWidget

from ...calibration import Calibration, assess, verdict
from ..bench.alignment import Look
from ..bench.bench import PROMPTS
from ..streaming.controller import Calibrated
from . import theme
from .canvas import Plot
from .detector import DetectorPanel
from .widgets import button, heading, row

_COLOURS = {"good": theme.GREEN, "fair": theme.AMBER, "poor": theme.RED}


class CalibratePage(QWidget):
    proceeded, left = Signal(), Signal()
    saving = Signal(Path, bool)
    """Where to, and whether the user agreed to replace that file."""

    def __init__(self, folder: Path, simulated: bool, full_scale: float) -> None:
        super().__init__()
        self._folder, self._simulated = folder, simulated
        self.title, self.text, self.report = heading("", 1.6), heading("", 1.2, bold=False), _Sheet()
        self.text.setWordWrap(True)
        self.detector, self._full_scale = DetectorPanel(Plot("samples ago", "reading", theme.BLUE, 0.2)), full_scale
        self.look: Look | None = None
        self._levels: deque[float] = deque(maxlen=100)
        self.proceed = button("Continue", self.proceeded.emit)
        self.save = button("Save a copy…", self._save)
        self.leave = button("Cancel", self.left.emit)
        layout = QVBoxLayout(self)
        layout.setSpacing(10)
        for label in (self.title, self.text):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        layout.addStretch(1)
        for part in (self.title, self.text, row(None, self.proceed, self.save, self.leave, None)):
            layout.addWidget(part)
        layout.addWidget(self.detector, 100)
        layout.addWidget(self.report, 100)
        layout.addStretch(2)

    def ask(self, step: str | None) -> None:
        """The prompt for a step, or None while the bench is measured."""
        if step is None:
            self._show("Measuring…", "Keep the light and the bench as they are.")
        else:
            aside = "\nThe simulator has done this for you." * self._simulated
            self._show(f"Step {list(PROMPTS).index(step) + 1} of {len(PROMPTS)}: {step}", PROMPTS[step] + aside)
        self.proceed.setVisible(step is not None)
        self.detector.setVisible(step is not None)
        self.save.hide()
        self.report.hide()
        self.leave.setText("Cancel")

    def draw(self, look: Look) -> None:
        """What the detector sees during a prompt."""
        self.look = look
        self._levels.append(float(look.frame.mean()))
        self.detector.draw_look(look, self._full_scale, np.array(self._levels))

    def conclude(self, outcome: Calibrated) -> None:
        grade = verdict(assess(outcome.calibration))
        if outcome.failure:
            self._show("The calibration failed, and is not used", outcome.failure, theme.RED)
        else:
            advice = "It is now in use. Take the card away, set up the scene, and press Done and then Start."
            self._show(f"The calibration is {grade}", advice, _COLOURS[grade])
        self.proceed.hide()
        self.detector.hide()
        self.save.setVisible(not outcome.failure)
        self.leave.setText("Done")
        self.report.draw(QImage())

    def _show(self, title: str, text: str, colour: str = theme.TEXT) -> None:
        self.title.say(title, colour)
        self.text.say(text)

    def _save(self) -> None:
        name, _ = QFileDialog.getSaveFileName(self, "Save the calibration", str(self._folder / "cal.h5"), "HDF5 (*.h5)")
        if name:
            self.saving.emit(Path(name if Path(name).suffix else f"{name}.h5"), bool(Path(name).suffix))


def draw_report(calibration: Calibration) -> QImage:
    """It takes a second or two."""
    from ...calibration.report import save_report

    with tempfile.TemporaryDirectory() as folder:
        save_report(calibration, path := Path(folder, "report.png"))
        return QImage(str(path))


class _Sheet(QWidget):
    """A picture, as large as fits."""

    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()

    def draw(self, image: QImage) -> None:
        self.image = image
        self.show()
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.image.isNull():
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "Drawing the report…")
                return
            size = self.image.size().scaled(
                self.size().boundedTo(self.image.size()), Qt.AspectRatioMode.KeepAspectRatio
            )
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(QRect((self.width() - size.width()) // 2, 0, size.width(), size.height()), self.image)
