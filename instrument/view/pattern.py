"""The pattern that is on the mirrors, or any other of the list."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSlider, QVBoxLayout, QWidget

from . import theme
from .canvas import Canvas
from .widgets import Label, checkbox, heading, row

_FOLLOW_S = 0.4
"""Patterns change far faster than an eye can follow, and a flickering panel is tiring."""


class PatternPanel(QWidget):
    def __init__(self, live: bool) -> None:
        super().__init__()
        self.canvas, self.caption = Canvas(), Label(colour=theme.FAINT).yielding()
        self.following = checkbox("Follow", live, "Sample the pattern that is on the mirrors")
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(0)
        self.slider.setToolTip("Look through the patterns")
        self.slider.setMinimumWidth(140)
        self.slider.valueChanged.connect(self._draw)
        self.slider.actionTriggered.connect(lambda: self.following.setChecked(False))
        self._tile: Callable[[int], Any] | None = None
        self._due_s = 0.0
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(heading("Pattern"), None, *[self.following] * live))
        layout.addWidget(self.canvas, 1)
        layout.addWidget(row(self.caption, self.slider))

    def offer(self, tile: Callable[[int], Any], count: int) -> None:
        """`tile(index)` is one block's mirror values as bytes, or a row of a matrix as a picture."""
        self._tile = tile
        self.slider.setMaximum(count - 1)
        self._draw()

    def follow(self, index: int) -> None:
        if self.following.isChecked() and time.monotonic() >= self._due_s:
            self._due_s = time.monotonic() + _FOLLOW_S
            self.slider.setValue(index)

    def _draw(self) -> None:
        if self._tile is None:
            return
        tile = self._tile(self.slider.value())
        most = 255.0 if tile.dtype == np.uint8 else float(np.abs(tile).max()) or 1.0
        self.canvas.draw(tile, (-most if tile.min() < -1e-3 * most else 0, most))
        self.caption.say(f"Exposure {self.slider.value() + 1:,} of {self.slider.maximum() + 1:,}")
