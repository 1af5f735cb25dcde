"""Play, step and scrub."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QSlider, QStyle, QWidget

from ..streaming import Player
from .widgets import Label, button, whole_number


class _Slider(QSlider):
    """A click goes straight to its place, as in a video player."""

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setValue(QStyle.sliderValueFromPosition(0, self.maximum(), round(event.position().x()), self.width()))
        super().mousePressEvent(event)


class Transport(QWidget):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player, last = player, player.count - 1
        self.play = button("Play", self._play, "Play every frame, or pause")
        self.play.setMinimumWidth(90)
        self.slider = _Slider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(last)
        self.number = whole_number(0, last, 0, "", "The frame, counted from 0")
        self.slider.valueChanged.connect(player.seek)
        self.slider.sliderPressed.connect(player.pause)
        self.number.valueChanged.connect(player.seek)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 6, 0)
        for part in (self.play, self.slider, Label("Frame"), self.number, Label(f"(0 to {last:,})")):
            layout.addWidget(part)

    def refresh(self) -> None:
        self.play.setText("Pause" if self._player.playing else "Play")
        for control in (self.slider, self.number):
            if control.value() != self._player.position:
                with QSignalBlocker(control):
                    control.setValue(self._player.position)

    def _play(self) -> None:
        if self._player.playing:
            self._player.pause()
            return
        if self._player.position == self._player.count - 1:
            self._player.seek(0)
        self._player.play()
