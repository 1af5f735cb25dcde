"""The controls of the processors, and what they report in words."""

import itertools
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QFileDialog, QFormLayout, QWidget

from ..processors.reconstruction import METHODS, StandardErrors
from ..processors.reconstruction.methods import DEFAULT_METHOD
from ..processors.tracking import DEFAULT_TRACKER, TRACKERS
from ..streaming import Rack, Readout, tasks
from ..streaming.tasks import ProcessorSpec
from . import theme
from .marks import typed
from .widgets import Form, Label, bar, button, checkbox, choice, row, whole_number

_MOST_SCORES = 5


class Tools(Form):
    armed = Signal(bool)
    """Whether a drag on the picture should now draw the box to track."""

    def __init__(self, rack: Rack) -> None:
        super().__init__("Processing")
        self._rack = rack
        self.method = choice(METHODS, "How the picture is reconstructed. A slow method skips frames.")
        self.errors = checkbox("Errors", False, "Show each pixel's standard error in place of the picture")
        self.tracker = choice(TRACKERS, "The tracker for the next box")
        self.tracker.setCurrentText(DEFAULT_TRACKER)
        self.track = button("Drag a box", self._track_clicked, "Then drag over the object in the picture", True)
        self.another = button("Add a box", lambda: self._arm(self.another.isChecked()), "Follow one more object", True)
        self.detect = checkbox("Detect", False, "Find and number whatever moves. The camera must stand still.")
        self.filtered = checkbox("", False, "Straight from the readings, by their integral image")
        self.filter_kind = choice(tasks.FILTER_KINDS, "The mean over a box, or a Haar feature")
        self.filter_size = whole_number(1, 999, 7, " px", "The side of the box")
        self.model = button("Open a model…", self._model_clicked, "Of actions or of still targets, from muxcam actions")
        self.scores, self.report = _Scores(), Label(colour=theme.FAINT, wrap=True)
        self.add("Method", row(self.method, self.errors))
        self.add("Track", row(self.track, self.tracker))
        self.add("", row(self.another, self.detect))
        self.add("Box filter", row(self.filtered, self.filter_kind, self.filter_size))
        self.add("Recognise", self.model)
        self.rows.addRow(self.scores)
        self.rows.addRow(self.report)
        self.method.textActivated.connect(self._method_changed)
        self.errors.clicked.connect(self._method_changed)
        self.detect.clicked.connect(lambda on: self.start(tasks.detect()) if on else self.stop("detect"))
        self.filtered.clicked.connect(self._filter_changed)
        self.filter_kind.activated.connect(self._filter_changed)
        self.filter_size.valueChanged.connect(self._filter_changed)

    @property
    def tracks(self) -> list[str]:
        """The names of the tasks that follow a box."""
        return [name for name, task in self._rack.tasks.items() if task.follows_box]

    @property
    def next_track(self) -> str:
        names = itertools.chain(["track"], (f"track-{number}" for number in itertools.count(2)))
        return next(name for name in names if name not in self._rack.tasks)

    def start(self, task: ProcessorSpec) -> None:
        self._rack.start(task)
        self.match_rack()

    def stop(self, name: str) -> None:
        self._rack.stop(name)
        self.match_rack()

    def match_rack(self) -> None:
        """Set the controls to what is running."""
        running = {name: task.arguments for name, task in self._rack.tasks.items()}
        if "reconstruct" in running:
            self.method.setCurrentText(running["reconstruct"][0] or DEFAULT_METHOD)
            self.errors.setChecked(self._rack.tasks["reconstruct"].build is StandardErrors)
        self.filtered.setChecked("box-filter" in running)
        if "box-filter" in running:
            with QSignalBlocker(self.filter_size):
                self.filter_size.setValue(running["box-filter"][0])
            self.filter_kind.setCurrentText(running["box-filter"][1])
        if tracks := self.tracks:
            self.tracker.setCurrentText(running[tracks[0]][1] or DEFAULT_TRACKER)
        self.track.setText("Stop" if tracks else "Drag a box")
        self.tracker.setEnabled(not tracks)
        self.another.setEnabled(bool(tracks))
        self.detect.setChecked("detect" in running)
        self._arm(False)
        self.model.setText("Close the model" if "recognise" in running else "Open a model…")

    def describe(self, readouts: dict[str, Readout]) -> None:
        """From each running task's latest result."""
        self.scores.draw(readouts.get("recognise", Readout()))
        lines = ["Drag over the object in the picture."] * (self.track.isChecked() or self.another.isChecked())
        for name, worker in self._rack.workers.items():
            if name not in readouts:
                lines += [f"{name}: starting…"] * (self._rack.stream.latest is not None)
            elif name != "reconstruct":
                readout = readouts[name]
                said = readout.caption or ", ".join(f"{key} {_brief(cell)}" for key, cell in readout.values.items())
                if readout.others:
                    said = ", ".join(each.caption for each in (readout, *readout.others))
                if (task := self._rack.tasks[name]).follows_box:
                    said += f", from {typed(task.arguments[0])}"
                skipped = f"{worker.skipped:,} skipped" * bool(worker.skipped)
                lines += [f"{name}: {'; '.join(filter(None, (said, skipped)))}"[:200]] * bool(said or skipped)
        self.report.say("\n".join(lines))

    def _arm(self, armed: bool) -> None:
        if armed:
            # Its process starts while the user drags.
            self._rack.warm(self.next_track)
        self.track.setChecked(armed and not self.tracks)
        self.another.setChecked(armed and bool(self.tracks))
        self.armed.emit(armed)

    def _method_changed(self) -> None:
        self.start(tasks.reconstruct(self.method.currentText(), errors=self.errors.isChecked()))

    def _track_clicked(self) -> None:
        if tracks := self.tracks:
            for name in tracks:
                self.stop(name)
        else:
            self._arm(self.track.isChecked())

    def _filter_changed(self) -> None:
        if self.filtered.isChecked():
            self._rack.start(tasks.box_filter(self.filter_size.value(), self.filter_kind.currentText()))
        else:
            self._rack.stop("box-filter")

    def _model_clicked(self) -> None:
        if "recognise" in self._rack.tasks:
            self.stop("recognise")
            return
        self._rack.warm("recognise")
        if name := QFileDialog.getOpenFileName(self, "Open a model", "", "Models (*.h5);;All files (*)")[0]:
            self.start(tasks.recognise(Path(name)))


class _Scores(QWidget):
    """Bars for the best labels. They keep the model's order, so that they do not jump about."""

    def __init__(self) -> None:
        super().__init__()
        self.bars = [(Label(), bar(100)) for _ in range(_MOST_SCORES)]
        self._rows = QFormLayout(self, verticalSpacing=2)
        self._rows.setContentsMargins(0, 0, 0, 0)
        for label, score in self.bars:
            self._rows.addRow(label, score)
        self.draw(Readout())

    def draw(self, readout: Readout) -> None:
        scores = readout.scores
        best = sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_SCORES]
        names = [name for name in scores if name in best]
        for place in range(_MOST_SCORES):
            self._rows.setRowVisible(place, place < len(names))
        for name, (label, score) in zip(names, self.bars, strict=False):
            label.say(label.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, 110))
            score.setValue(round(100 * scores[name]))


def _brief(cell: object) -> str:
    return f"{cell:.4g}" if isinstance(cell, float) else str(cell)
