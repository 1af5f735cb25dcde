"""The window of a recording."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...calibration import Calibration
from ..core import Frame, Pixels, duration, plural
from ..files.recording import Recording, Segment
from ..files.recording.summary import summarise
from ..streaming import Arrival, Player, tasks
from ..streaming.tasks import ProcessorSpec
from . import theme
from .stream_window import StreamWindow
from .transport import Transport
from .widgets import Form, Label

_SLOWEST_FPS = 1.0


@dataclass(frozen=True, eq=False)
class _Beside:
    """What the panels show of the latest frame. It is read with the frame, off the window's thread."""

    frame: Frame
    segment: Segment
    all_on: Pixels | None
    calibration: Calibration | None


class ReplayWindow(StreamWindow):
    def __init__(self, recording: Recording, started: Sequence[ProcessorSpec], folder: Path) -> None:
        self._summaries = summarise(recording)["segments"]
        super().__init__(recording.path.name, started, folder, live=False)
        self._recording = recording
        self._beside: _Beside | None = None
        self._segment: Segment | None = None
        self._error: Exception | None = None
        self._number = 0
        self._boxes: dict[str, dict[int, Sequence[float]]] = {}
        """Where each tracker has been, so that it can take up again from there."""
        self.player = Player(self._read, len(recording), max(recording.fps, _SLOWEST_FPS), self.stream)
        self._resources.callback(self.player.close)
        self.transport, self.about = Transport(self.player), Label(colour=theme.FAINT, wrap=True)
        self.toolbar.addWidget(self.transport)
        self.add_shortcut(self.transport.play, "F5")
        self.add_button(self.snapshot, "Ctrl+S")
        form = Form("Recording")
        form.rows.addRow(self.about)
        self.add_main_page(form)
        self.picture.wait("Reconstructing…")
        self.figures.labels["Skipped"].hide()
        self.figures.count_flagged(sum(int(segment.flags.astype(bool).sum()) for segment in recording.segments))

    def play_unattended(self, frames: int) -> None:
        self.player.available = frames
        self.player.play()

    def has_shown(self, frames: int) -> bool:
        return super().has_shown(min(frames, self.player.count))

    def arrived(self, arrival: Arrival) -> None:
        assert self._beside is not None
        beside = self._beside
        if arrival.number < self._number:
            self._rewind(arrival)
        self._number = arrival.number
        self.detector.draw(beside.frame, beside.all_on, beside.calibration)
        if beside.segment is not self._segment:
            self._segment, matrix = beside.segment, beside.frame.sensing.matrix
            self.pattern.offer(lambda index: matrix.row(index).reshape(matrix.block), len(matrix))
            self.about.say(self._describe(self._recording.segments.index(beside.segment)))
        frame = arrival.frame
        fit = f", {frame.verdict()}" * bool(frame.flags or frame.findings)
        self.state.say(f"At {frame.times_s[0]:.3f} s{fit}", theme.TEXT if frame.good else theme.AMBER)

    def refresh(self) -> None:
        super().refresh()
        self.transport.refresh()
        self._boxes = {name: self._boxes.get(name, {}) for name in self.tools.tracks}
        for name, boxes in self._boxes.items():
            if (result := self.results.get(name)) and not result.value.doubtful:
                boxes[result.number] = result.value.box
        if not self.player.playing:
            self.figures.restart()
        if (error := self.player.error) is not self._error:
            self._error = error
            if error is not None:
                self.fail(error)

    def _read(self, number: int) -> Frame:
        segment, within = self._recording.locate(number)
        frame = segment.frame(within)
        raw = (segment.all_on_frame(within), segment.calibration) if segment.has_raw else (None, None)
        self._beside = _Beside(frame, segment, *raw)
        return frame

    def _rewind(self, arrival: Arrival) -> None:
        """Processors that remember earlier frames cannot go backwards, so they start afresh."""
        near = [arrival.number + step for step in (0, -1, 1, -2, 2)]
        for name, task in list(self.rack.tasks.items()):
            if not task.follows_box:
                if name not in ("reconstruct", "box-filter"):
                    self.rack.start(task, first=arrival)
            elif box := next(filter(None, map(self._boxes.get(name, {}).get, near)), None):
                self.rack.start(tasks.track(box, self.tools.tracker.currentText(), name), first=arrival)
            else:
                self.tools.stop(name)
                self.banner.say(f"Tracking has stopped, since it has no box for frame {arrival.number}.")

    def _describe(self, place: int) -> str:
        about, segments = self._summaries[place], len(self._summaries)
        lines = [
            f"Segment {place} (0 to {segments - 1})" * (segments > 1),
            f"{plural(about['patterns'], 'pattern')} ({about['rate']:.1%})",
            about["family"] and f"Family: {about['family']}",
            f"Blocks of {about['block'][0]} × {about['block'][1]}",
            about["encoding"] and f"{about['exposures']:,} exposures ({about['encoding']}, {about['bits']}-bit)",
            about["exposure_s"] and f"{duration(about['exposure_s'])} each",
            f"Average of {about['average']} passes" * ((about["average"] or 1) > 1),
        ]
        return "\n".join(filter(None, lines))
