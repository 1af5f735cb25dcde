"""The controls of the bench's settings."""

import re
from dataclasses import replace
from pathlib import Path
from typing import get_args

from PySide6.QtCore import QSignalBlocker, QTimer, Signal
from PySide6.QtWidgets import QHBoxLayout, QWidget

from ..bench.acquisition import Acquisition
from ..core import MAX_BLOCK_SIDE, duration, plural
from ..patterns import FAMILIES, Encoding, PatternSet
from ..streaming import Choices
from . import theme
from .widgets import Form, Label, NumberBox, checkbox, choice, row, text_line, whole_number

_USUAL_FPS = 30.0
_AUTOMATIC = "auto"
_DEPTHS = {_AUTOMATIC: None, "1-bit": 1, "8-bit": 8}
_FIELD = r"\s*(\d{1,5}([,; ]+\d{1,5}){3})?\s*"
_SETTLE_MS = 350
"""A burst of clicks on an arrow is one change, since each costs an upload."""


class Exposure(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.ms = NumberBox(0.001, 60_000, " ms", "Of each pattern")
        self.auto = checkbox("Auto", True, "As long as the light allows")
        self.ms.setEnabled(False)
        self.auto.toggled.connect(lambda on: self.ms.setEnabled(not on))
        self.auto.clicked.connect(self.changed)
        self.ms.valueChanged.connect(self.changed)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.ms, 1)
        layout.addWidget(self.auto)

    @property
    def seconds(self) -> float | None:
        """None for automatic."""
        return None if self.auto.isChecked() else self.ms.value() / 1e3

    def display(self, seconds: float | None, automatic: bool) -> None:
        self.auto.setChecked(automatic)
        if seconds is not None:
            with QSignalBlocker(self.ms):
                self.ms.setValue(seconds * 1e3)


class SettingsForm(Form):
    changed = Signal(Choices)

    def __init__(self, choices: Choices, camera: bool) -> None:
        super().__init__("Acquisition")
        self._choices = choices
        self._given = {_name(choices.patterns): choices}
        """Patterns that came with options of their own, by their name in the list."""
        own = [] if choices.patterns in FAMILIES else [_name(choices.patterns)]
        self.video = checkbox("", False, "Let muxcam choose the patterns, for a scene that moves")
        self.fps = NumberBox(0.01, 1000, " a second", "Pictures")
        self.fps.setValue(choices.fps or _USUAL_FPS)
        self.family = choice([*own, *FAMILIES], "The family of patterns")
        self.block = whole_number(1, MAX_BLOCK_SIDE, 33, " px", "The side of a block, which each pattern covers")
        self.rate = NumberBox(0.0001, 100, " %", "Patterns for each pixel of a block. Fewer are quicker.")
        self.encoding = choice([_AUTOMATIC, *get_args(Encoding)], "Each pattern once, or followed by its inverse")
        self.bits = choice(_DEPTHS, "Binary patterns are quicker, and greys are truer")
        self.field = text_line("top, left, height, width", "The mirrors to use. Empty: as in the bench file.", _FIELD)
        self.exposure = Exposure()
        self.average = whole_number(1, 100_000, 1, "", "Passes through the patterns in each frame")
        self.summary = Label(colour=theme.FAINT, wrap=True)
        self.add("Video", row(self.video, self.fps))
        self.add("Patterns", self.family)
        self.add("Block, rate", row(self.block, self.rate))
        self.add("Encoding", row(self.encoding, self.bits))
        self.add("Field", self.field)
        self.rows.setRowVisible(self.field, not camera)
        self.add("Exposure", self.exposure)
        self.add("Average", self.average)
        self.rows.addRow(self.summary)
        self._settle = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._settle.timeout.connect(lambda: self.changed.emit(self._choices))
        self.video.clicked.connect(lambda on: self._edit(fps=self.fps.value() if on else None))
        self.fps.valueChanged.connect(lambda fps: self._edit(fps=fps))
        self.family.textActivated.connect(self._choose_family)
        self.block.valueChanged.connect(lambda side: self._edit(block=side, count=None, rate=self.rate.value() / 100))
        self.rate.valueChanged.connect(lambda percent: self._edit(count=None, rate=percent / 100))
        self.encoding.textActivated.connect(lambda name: self._edit(encoding=None if name == _AUTOMATIC else name))
        self.bits.textActivated.connect(lambda name: self._edit(bits=_DEPTHS[name]))
        self.field.editingFinished.connect(self._choose_field)
        self.exposure.changed.connect(lambda: self._edit(exposure_s=self.exposure.seconds))
        self.average.valueChanged.connect(lambda passes: self._edit(average=passes))
        self.display(choices, None)

    @property
    def editing(self) -> bool:
        """Whether a change is yet to be announced."""
        return self._settle.isActive()

    def display(self, choices: Choices, run: Acquisition | None) -> None:
        """Show the settings that are in force, with what `run` made of those that were left open."""
        self._choices = choices
        patterns = run.plan.patterns if run else choices.patterns if isinstance(choices.patterns, PatternSet) else None
        self.family.setCurrentText(_name(choices.patterns))
        self.video.setChecked(is_video := choices.fps is not None)
        self.fps.setEnabled(is_video)
        self.block.setEnabled(is_video or choices.patterns in FAMILIES)
        self.rate.setEnabled(not is_video and isinstance(choices.patterns, str))
        self.family.setEnabled(not is_video)
        self.average.setEnabled(not is_video)
        self.bits.setEnabled(not is_video)
        self.encoding.setCurrentText(choices.encoding or _AUTOMATIC)
        self.bits.setCurrentText(f"{choices.bits}-bit" if choices.bits else _AUTOMATIC)
        self.field.setText(", ".join(map(str, choices.field or ())))
        block = patterns.block if patterns else choices.block or self.block.value()
        height, width = (block, block) if isinstance(block, int) else block
        count = choices.count or (patterns.count if patterns and choices.patterns not in FAMILIES else None)
        rate = count / (height * width) if count else choices.rate or 0.1
        with (
            QSignalBlocker(self.block),
            QSignalBlocker(self.rate),
            QSignalBlocker(self.average),
            QSignalBlocker(self.fps),
        ):
            self.fps.setValue(choices.fps or self.fps.value())
            self.block.setValue(height)
            self.block.setSuffix(" px" if height == width else f" × {width} px")
            self.rate.setValue(100 * rate)
            self.average.setValue(choices.average)
        self.exposure.display(run.plan.timing.exposure_s if run else choices.exposure_s, choices.exposure_s is None)
        self.summary.say(_summary(run) if run else "")

    def open_matrix(self, path: Path) -> None:
        self._given[path.name] = Choices(str(path))
        if self.family.findText(path.name) < 0:
            self.family.insertItem(0, path.name)
        self._choices = replace(self._choices, fps=None)
        self._choose_family(path.name)

    def _choose_field(self) -> None:
        if (field := tuple(map(int, re.findall(r"\d+", self.field.text()))) or None) != self._choices.field:
            self._edit(field=field)

    def _choose_family(self, name: str) -> None:
        # A seed, an order or a variable belongs to the patterns that it was given with.
        first = self._given.get(name) or Choices(name)
        options = {key: getattr(first, key) for key in ("patterns", "order", "sequence", "seed", "variable")}
        if first.patterns not in FAMILIES:
            options.update(block=first.block, count=first.count, rate=first.rate)
        self._edit(**options)

    def _edit(self, **changes: object) -> None:
        self._choices = replace(self._choices, **changes)  # type: ignore[arg-type]
        self._settle.start()


def _name(patterns: str | PatternSet) -> str:
    return Path(patterns).name if isinstance(patterns, str) else f"{patterns.family} (as given)"


def _summary(run: Acquisition) -> str:
    if run.plan.schedule:
        return run.describe_schedule()
    patterns = run.plan.patterns
    uploads = f", and {run.uploads} uploads" * (run.uploads > 1)
    return (
        f"{plural(patterns.count, 'pattern')} take {len(run.playback.shown):,} exposures with references "
        f"({patterns.encoding}, {patterns.bits}-bit). A frame takes {duration(run.exposing_s())}{uploads}."
    )
