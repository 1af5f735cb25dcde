"""What the bench's window and a recording's share: the picture, the panels beside it, and the processors."""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea, QSplitter, QWidget

from ..core import FloatArray
from ..streaming import Arrival, Readout, Result, Worker, tasks
from ..streaming.tasks import ProcessorSpec
from . import theme
from .detector import DetectorPanel
from .figures import Figures
from .marks import DrawnBox
from .pattern import PatternPanel
from .picture import DETAILS_MS, PicturePanel
from .snapshots import save_snapshot
from .tools import Tools
from .widgets import Label, button, column
from .window import Window

_TITLES = {"reconstruct": "Reconstruction", "box-filter": "Box filter"}


class StreamWindow(Window):
    def __init__(self, name: str, started: Sequence[ProcessorSpec], folder: Path, live: bool) -> None:
        super().__init__(name)
        self.folder, self._live = folder.absolute(), live
        self.picture, self.detector, self.pattern = PicturePanel(), DetectorPanel(), PatternPanel(live)
        self.tools, self.figures = Tools(self.rack), Figures(self.statusBar())
        self.state = Label().yielding()
        self.snapshot = button("Snapshot", self._snapshot, "Save the picture as PNG, and its values as TIFF")
        self.drawn: Result | None = None
        """Whose picture is on show."""
        self.marks: dict[str, DrawnBox] = {}
        """By the processor's name, and after the first of its objects, by NAME/2 and so on."""
        self._warned: set[str] = set()
        self._arrival: Arrival | None = None
        self._panels_due_s = 0.0
        self.results: dict[str, Result] = {}
        """Each processor's latest, as drawn."""
        self.statusBar().addWidget(self.state, 1)
        self.picture.tabs.addTab(_TITLES["reconstruct"])
        self.picture.tabs.setTabData(0, "reconstruct")
        self.picture.tabs.currentChanged.connect(lambda: self.picture.auto.setChecked(True))
        self.picture.drag.dragged.connect(self._track)
        self.tools.armed.connect(self._arm)
        for task in {task.name: task for task in (tasks.reconstruct("linear"), *started)}.values():
            self.tools.start(task)

    @property
    def side_px(self) -> int:
        return self.fontMetrics().horizontalAdvance("0" * 38)

    def add_main_page(self, form: QWidget) -> QWidget:
        """`form` goes above the processors' controls."""
        side = QScrollArea(widgetResizable=True)
        side.setFrameShape(QFrame.Shape.NoFrame)
        side.setMinimumWidth(self.side_px)
        side.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        side.setWidget(column(form, self.tools, None))
        panels = QSplitter(Qt.Orientation.Vertical, handleWidth=12)
        panels.addWidget(self.detector)
        panels.addWidget(self.pattern)
        panels.setSizes([self.height() // 2] * 2)
        page = QSplitter(handleWidth=12, childrenCollapsible=False)
        for place, (part, stretch) in enumerate(((side, 0), (self.picture, 2), (panels, 1))):
            page.addWidget(part)
            page.setStretchFactor(place, stretch)
        rest = self.width() - self.side_px - 40
        page.setSizes([self.side_px, rest * 2 // 3, rest // 3])
        self.pages.addWidget(page)
        return page

    def arrived(self, arrival: Arrival) -> None:
        """Draw the panels beside the picture."""
        raise NotImplementedError

    def snapshot_source(self) -> tuple[FloatArray, tuple[float, float]] | None:
        """The picture on show, and its levels."""
        return None if self.picture.picture is None else (self.picture.picture, self.picture.levels)

    def has_shown(self, frames: int) -> bool:
        return all(name in self.results and self.results[name].number + 1 >= frames for name in self.rack.workers)

    def refresh(self) -> None:
        super().refresh()
        due = not self._live or time.monotonic() >= self._panels_due_s
        if due and (arrival := self.stream.latest) is not None and arrival is not self._arrival:
            self._arrival, self._panels_due_s = arrival, time.monotonic() + DETAILS_MS / 1e3
            self.figures.arrived(arrival)
            self.arrived(arrival)
        results = {name: result for name, worker in self.rack.workers.items() if (result := worker.latest)}
        readouts = {name: result.value for name, result in results.items()}
        if results != self.results:
            self.results = results
            self._draw_marks(results)
            for name, readout in readouts.items():
                if readout.warning and readout.warning not in self._warned:
                    self._warned.add(readout.warning)
                    self.banner.say(f"{name}: {readout.warning}", "warning")
        self._match_tabs(readouts)
        chosen = results.get(self.picture.tabs.tabData(self.picture.tabs.currentIndex()))
        if chosen is not None and chosen is not self.drawn and chosen.value.picture is not None:
            self.drawn = chosen
            sensing = chosen.frame.sensing
            self.picture.draw(chosen.value.picture, sensing.crop(sensing.measured), chosen.frame.bands)
            self.figures.drawn(chosen, self._live)
        self.tools.describe(readouts)
        self.snapshot.setEnabled(self.snapshot_source() is not None)

    def processor_failed(self, worker: Worker) -> None:
        super().processor_failed(worker)
        if self.rack.workers.get(worker.name) is not worker:
            return
        linear = self.rack.tasks[worker.name].urgent
        self.tools.stop(worker.name)
        if worker.name == "reconstruct" and not linear:
            self.tools.start(tasks.reconstruct("linear"))

    def _draw_marks(self, results: dict[str, Result]) -> None:
        found = {
            f"{name}/{place}" if place > 1 else name: (readout, result.number)
            for name, result in results.items()
            for place, readout in enumerate((result.value, *result.value.others), 1)
        }
        for name in found.keys() - self.marks.keys():
            colour = theme.GREEN if name.startswith(("track", "detect")) else theme.BLUE
            self.marks[name] = DrawnBox(self.picture.drag, colour)
        for name, mark in self.marks.items():
            mark.draw(*found.get(name, (None, 0)))

    def _match_tabs(self, readouts: dict[str, Readout]) -> None:
        """A tab for each processor that gives pictures. A new one comes to the front."""
        tabs = self.picture.tabs
        for place in reversed(range(1, tabs.count())):
            if tabs.tabData(place) not in self.rack.workers:
                tabs.removeTab(place)
        known = [tabs.tabData(place) for place in range(tabs.count())]
        for name, readout in readouts.items():
            if readout.picture is not None and name not in known:
                place = tabs.addTab(_TITLES.get(name, name))
                tabs.setTabData(place, name)
                tabs.setCurrentIndex(place)

    def _arm(self, armed: bool) -> None:
        self.picture.drag.arm(armed)
        # Or a drag that starts on the line would move that instead.
        self.picture.line.setEnabled(not armed)
        self.picture.line.translatable = not armed

    def _track(self, *box: float) -> None:
        # The box belongs to the picture that the user saw, which may be older than the latest frame.
        self.rack.start(tasks.track(box, self.tools.tracker.currentText(), self.tools.next_track), first=self.drawn)
        self.tools.match_rack()

    def _snapshot(self) -> None:
        if source := self.snapshot_source():
            self.in_background(
                partial(save_snapshot, self.folder, *source),
                lambda path: self.banner.say(f"Saved {path}, and its values in {path.with_suffix('.tif').name}."),
            )
