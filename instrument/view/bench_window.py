"""The window of a live bench."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QMenu, QSizePolicy

from ...calibration import Calibration, CalibrationError
from ...calibration.model import Devices
from ...drivers import BenchError, SettingsError
from ..bench import Bench
from ..bench.acquisition import Acquisition
from ..core import FloatArray, InputError, duration, explain, ignore, plural
from ..files.output import Destination
from ..files.recording import Recording
from ..streaming import Arrival, Choices, Controller
from ..streaming.controller import Calibrated, Event, Failed, LongUpload, Refused
from ..streaming.tasks import ProcessorSpec
from . import theme
from .align_page import AlignPage
from .calibrate_page import CalibratePage, draw_report
from .recordings import RecordingForm, Recordings, describe_saved
from .replay_window import ReplayWindow
from .settings import SettingsForm
from .snapshots import fresh_name
from .stream_window import StreamWindow
from .widgets import Label, bar, button, column, row

_MATRICES = "*.npy *.mat *.csv *.txt *.h5"
_SLOW_FRAME_S = 1.5
"""A frame that takes longer than this gets a progress bar."""


class BenchWindow(StreamWindow):
    """It starts at once if it can. A simulated bench with no calibration is calibrated first."""

    def __init__(
        self,
        bench: Bench,
        calibration: Calibration | None,
        choices: Choices,
        started: Sequence[ProcessorSpec],
        name: str,
        folder: Path,
    ) -> None:
        if calibration is not None:
            calibration.check_devices(Devices.of(bench.modulator, bench.detector))
        super().__init__(name, started, folder, live=True)
        self.recording = RecordingForm()
        self._recordings = self._resources.enter_context(Recordings(self.rack, self.recording))
        self.replays: list[ReplayWindow] = []
        self._reported: Exception | None = None
        self.controller = Controller(bench, self.stream, choices, calibration)
        self._resources.callback(self.controller.close)
        self._displayed: tuple[Choices, Acquisition | None] | None = None
        self._run: Acquisition | None = None
        self._resume = False
        limits = bench.detector.limits
        self.settings = SettingsForm(choices, limits.is_camera)
        self.main_page = self.add_main_page(column(self.settings, self.recording))
        self.align_page = AlignPage(limits.is_camera, limits.full_scale, self.side_px)
        self.calibrate_page = CalibratePage(self.folder, bench.rig is not None, limits.full_scale)
        self.pages.addWidget(self.align_page)
        self.pages.addWidget(self.calibrate_page)
        self._add_controls()
        if calibration is not None:
            self.controller.start()
        elif bench.rig is not None:
            self.controller.calibrate(prompts=False)

    def play_unattended(self, frames: int) -> None:
        if self.controller.activity == "stopped" and self.controller.calibration is None:
            raise CalibrationError("The bench is not calibrated, so it has no frames to show. Give a calibration.")

    def snapshot_source(self) -> tuple[FloatArray, tuple[float, float]] | None:
        if self.pages.currentWidget() is self.main_page:
            return super().snapshot_source()
        look = self.align_page.look
        if self.pages.currentWidget() is self.align_page and look is not None and look.frame.size > 1:
            return look.frame, (0, self.controller.bench.detector.limits.full_scale)
        return None

    def arrived(self, arrival: Arrival) -> None:
        if (capture := self.stream.capture) is not None:
            self.detector.draw(capture.frame, capture.all_on_frame, capture.setup.calibration)
        self.figures.count_flagged(self.stream.flagged)

    def refresh(self) -> None:
        controller = self.controller
        while not controller.events.empty():
            self._handle(controller.events.get())
        super().refresh()
        if (run := controller.run) is not self._run:
            self._run = run
            self.figures.restart()
            if run is not None:
                self.pattern.offer(run.plan.exposures.tile, len(run.plan.exposures))
        in_force = controller.choices, run
        if not (self.settings.editing or controller.changing) and in_force != self._displayed:
            self._displayed = in_force
            self.settings.display(*in_force)
        page = self.calibrate_page if controller.activity == "calibrating" else self.align_page
        if (look := controller.look) is not None and look is not page.look:
            page.draw(look)
        if controller.activity == "calibrating":
            self.calibrate_page.ask(controller.prompt)
        self._watch_recorders()
        self._show_progress()
        self._enable_controls()

    def _add_controls(self) -> None:
        self.start = button("Start", self._start_or_stop, "Start or stop the devices")
        self.record = button("Record", self._record, "Record every frame to a new file", checkable=True)
        self.align = button("Align", self._align_clicked, "Test patterns and a focus figure", checkable=True)
        self.calibrate = button("Calibrate", self._calibrate, "You will need a lens cap and a white card")
        self.choose_folder = button("Folder…", self._choose_folder, "Where recordings and snapshots go")
        self.open = button("Open", ignore, "A calibration, a recording or a matrix of patterns")
        self.open.setMenu(menu := QMenu(self.open))
        menu.addAction("Calibration…", partial(self._ask_for_file, "calibration", "*.h5", self._open_calibration))
        menu.addAction("Recording…", partial(self._ask_for_file, "recording", "*.h5", self._open_recording))
        menu.addAction("Matrix…", partial(self._ask_for_file, "matrix", _MATRICES, self.settings.open_matrix))
        self.destination = Label(colour=theme.FAINT).yielding()
        self.progress = bar(1)
        self.record.setObjectName("record")
        self.add_button(self.start, "F5")
        self.add_button(self.record, "Ctrl+R")
        self.add_button(self.snapshot, "Ctrl+S")
        self.toolbar.addSeparator()
        self.add_button(self.align)
        self.add_button(self.calibrate)
        self.toolbar.addSeparator()
        self.add_button(self.open)
        self.add_button(self.choose_folder)
        self.toolbar.addWidget(holder := row(self.destination))
        holder.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.statusBar().addWidget(self.progress)
        self.settings.changed.connect(self._change)
        self.align_page.changed.connect(self._align)
        self.calibrate_page.proceeded.connect(self.controller.proceed)
        self.calibrate_page.left.connect(self._to_main_page)
        self.calibrate_page.saving.connect(self._save_calibration)

    def _handle(self, event: Event) -> None:
        match event:
            case Refused(reason):
                self._displayed, self.failure = None, self.failure or SettingsError(reason)
                goes_on = self.controller.activity == "running"
                self.banner.say(reason + " The run goes on with the earlier settings." * goes_on, "warning")
            case LongUpload(choices, seconds, every_pass):
                text = (
                    f"Uploading these patterns will take about {duration(seconds)}{', for every pass' * every_pass}. "
                    "The designed-coarse family, a lower rate, or --mirrors-per-pixel 4 would shorten it."
                )
                self._displayed, self.failure = None, self.failure or SettingsError(text)
                self.banner.say(text, "warning", ("Upload anyway", partial(self.controller.start, choices, True)))
            case Failed(error):
                self.stream.stop_recording(wait=False)
                self._reported, self._resume = error, False
                self.fail(error)
                if self.pages.currentWidget() is self.calibrate_page:
                    self._to_main_page()
            case Calibrated(_, None) if self.pages.currentWidget() is self.main_page:
                self.controller.start()
            case Calibrated(calibration, failure):
                self.failure = self.failure or (CalibrationError(failure) if failure else None)
                self.pages.setCurrentWidget(self.calibrate_page)
                self.calibrate_page.conclude(event)
                if failure is None:
                    self._save_calibration(fresh_name(self.folder, "cal", ".h5"), force=False)
                self.in_background(partial(draw_report, calibration), self.calibrate_page.report.draw)

    def _show_progress(self) -> None:
        controller, run = self.controller, self._run
        stage, done, total = controller.progress or ("", 0, 0)
        playing = run is not None and (stage, total) == ("expose", len(run.playback.shown))
        if run is not None and playing and (index := int(run.playback.shown[done - 1])) >= 0:
            self.pattern.follow(index // 8 if run.plan.planes else index)
        slow = stage == "upload" or (run is not None and run.exposing_s() / run.average > _SLOW_FRAME_S)
        self.progress.setVisible(total > 1 and (slow or controller.activity == "calibrating"))
        if total > 1:
            self.progress.setRange(0, total)
            self.progress.setValue(done)
        text, latest = self._state(stage), self.stream.latest
        self.picture.wait(text if controller.activity != "running" or run is None else "Waiting for the first picture…")
        if run is not None and latest is not None:
            good = latest.frame.good
            self.state.say(
                f"{text}. {'Fit:' if good else 'The latest frame is'} {latest.frame.verdict()}",
                theme.TEXT if good else theme.AMBER,
            )
        else:
            self.state.say(text, theme.TEXT)

    def _state(self, stage: str) -> str:
        controller = self.controller
        if stage == "upload":
            return "Uploading patterns…"
        if controller.activity == "running":
            return "Running" if self._run is not None and not controller.changing else "Preparing the patterns…"
        if controller.activity == "stopped":
            return "Stopped" if controller.calibration else "Not calibrated. Align the bench, and then press Calibrate."
        return f"{controller.activity.capitalize()}…"

    def _enable_controls(self) -> None:
        activity, page = self.controller.activity, self.pages.currentWidget()
        recording = self.stream.recorder is not None
        self.start.setText("Stop" if activity == "running" else "Start")
        self.start.setEnabled(
            page is self.main_page and activity != "calibrating" and bool(self.controller.calibration)
        )
        self.record.setChecked(recording)
        self.record.setText("Recording" if recording else "Record")
        self.record.setEnabled(self.start.isEnabled())
        self.align.setChecked(page is self.align_page)
        self.align.setEnabled(not recording and activity != "calibrating")
        self.calibrate.setEnabled(not recording and activity != "calibrating")
        self.choose_folder.setEnabled(not recording)
        self.recording.setEnabled(not recording)
        self.open.setEnabled(not recording and page is self.main_page and activity != "calibrating")

    def _watch_recorders(self) -> None:
        if self.stream.recorder is not None and self.controller.activity != "running":
            self.stream.stop_recording(wait=False)
        for tables in self._recordings.finished():
            if (error := tables.recorder.error) is not None:
                if error is not self._reported:
                    self.fail(error)
            elif tables.recorder.saved:
                self.banner.say(describe_saved(tables))
            elif self.banner.kind is None:
                self.banner.say("Nothing was recorded, since no frame was finished in that time.", "warning")
        if self._recordings.open:
            latest = self._recordings.open[-1].recorder
            self.destination.say(f"{plural(latest.saved, 'frame')} saved in {latest.path.name}", theme.RED)
        else:
            self.destination.say(str(self.folder), theme.FAINT)

    def _start_or_stop(self) -> None:
        if self.controller.activity == "running":
            self.controller.stop()
        else:
            self.banner.clear()
            self.controller.start()

    def _change(self, choices: Choices) -> None:
        if self.banner.kind != "error":
            self.banner.clear()
        self.controller.change(choices)

    def _record(self) -> None:
        if self.stream.recorder is not None:
            self.stream.stop_recording(wait=False)
            return
        self.banner.clear()
        try:
            self._recordings.start(self.folder)
        except (InputError, OSError) as error:
            self.banner.say(f"{explain(error)} Check the folder, the name and the notes.", "error")
            return
        if self.controller.activity != "running":
            self.controller.start()

    def _ask_for_file(self, kind: str, patterns: str, use: Callable[[Path], object]) -> None:
        kinds = f"{kind.capitalize()} ({patterns});;All files (*)"
        if name := QFileDialog.getOpenFileName(self, f"Open a {kind}", str(self.folder), kinds)[0]:
            self.banner.clear()
            try:
                use(Path(name))
            except (BenchError, InputError, OSError) as error:
                self.banner.say(explain(error), "warning")

    def _open_calibration(self, path: Path) -> None:
        self.controller.use(Calibration.load(path))
        self.banner.say(f"The calibration is now {path.name}.")

    def _open_recording(self, path: Path) -> None:
        """In a window of its own, while the bench goes on."""
        recording = self._resources.enter_context(Recording(path))
        self.replays.append(window := ReplayWindow(recording, (), self.folder))
        window.closed.connect(recording.close)
        self._resources.callback(window.close)
        window.show()

    def _choose_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Where recordings and snapshots go", str(self.folder)):
            self.folder = Path(name)

    def _align_clicked(self) -> None:
        if self.pages.currentWidget() is self.align_page:
            self._to_main_page()
            return
        self._resume = self.controller.activity == "running"
        self.pages.setCurrentWidget(self.align_page)
        self._align()

    def _align(self) -> None:
        page = self.align_page
        self.banner.clear()
        try:
            self.controller.align(page.pattern.currentText(), page.cell.value(), page.exposure.seconds)
        except SettingsError as error:
            self.banner.say(str(error), "warning")

    def _calibrate(self) -> None:
        self._resume = False
        self.banner.clear()
        self.controller.calibrate()
        self.calibrate_page.ask(None)
        self.pages.setCurrentWidget(self.calibrate_page)

    def _to_main_page(self) -> None:
        self.pages.setCurrentWidget(self.main_page)
        if self._resume:
            self.controller.start()
        else:
            self.controller.stop()

    def _save_calibration(self, path: Path, force: bool) -> None:
        calibration = self.controller.calibration
        assert calibration is not None

        def save() -> None:
            with Destination(path, force=force).writing() as unfinished:
                calibration.save(unfinished)

        self.in_background(save, lambda _: self.banner.say(f"Saved {path}. Give it as --calibration next time."))
