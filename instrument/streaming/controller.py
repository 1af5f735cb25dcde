"""Works a bench from a thread of its own: runs it, changes its settings, aligns and calibrates it."""

import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue
from typing import Literal

from ...calibration import Calibration, CalibrationError, PoorCalibrationError
from ...calibration.model import Devices
from ...calibration.photodiode import single_channel
from ...calibration.probe import Probe
from ...drivers import Hooks, LightError, SettingsError, TriggerError, fastest_timing
from ..bench import Bench, Video
from ..bench.acquisition import Acquisition, Capture
from ..bench.alignment import Look, looks
from ..core import Flag, InputError, explain, ignore
from ..patterns import PatternSet
from .choices import Choices, Designer
from .stream import Stream
from .worker import POLL_S

LONG_UPLOAD_S = 60
Activity = Literal["stopped", "running", "aligning", "calibrating"]


@dataclass(frozen=True)
class Refused:
    """The settings cannot be used. `Controller.choices` are still in force, and any run goes on."""

    reason: str


@dataclass(frozen=True)
class Failed:
    """The devices have stopped."""

    error: Exception


@dataclass(frozen=True)
class LongUpload:
    """Nothing has changed. To go ahead, give the same choices again as `confirmed`."""

    choices: Choices
    seconds: float
    every_pass: bool


@dataclass(frozen=True)
class Calibrated:
    calibration: Calibration
    failure: str | None = None
    """Why it failed its own check, in which case it is not used."""


Event = Refused | Failed | LongUpload | Calibrated


class _InterruptedError(Exception):
    """Something else was asked for."""


class Controller:
    """Works a bench from a thread of its own, for a window.

    Every method but `close` returns at once. What follows shows in the attributes, the stream and `events`.
    """

    def __init__(
        self, bench: Bench, stream: Stream, choices: Choices | None = None, calibration: Calibration | None = None
    ) -> None:
        self.bench, self.stream, self.choices, self.calibration = bench, stream, choices or Choices(), calibration
        self.events: SimpleQueue[Event] = SimpleQueue()
        self.activity: Activity = "stopped"
        """What was last asked for, until it ends."""
        self.run: Acquisition | None = None
        self.look: Look | None = None
        self.prompt: str | None = None
        """The step of calibration that waits for `proceed`."""
        self.progress: tuple[str, int, int] | None = None
        self._changed = threading.Condition()
        self._planning, self._designer = threading.Lock(), Designer()
        self._wish: object | None = None
        """Stands for the latest change of settings, while it is being checked."""
        self._job: Callable[[], None] | None = None
        """The next work for the devices. Setting it interrupts the work in hand."""
        self._begun = self._closed = False
        self._proven: tuple[Choices, Acquisition] | None = None
        """The latest settings of this run that gave a usable frame, to fall back on."""
        self._thread = threading.Thread(target=self._work, name="devices", daemon=True)
        self._thread.start()

    @property
    def changing(self) -> bool:
        """Whether something that was asked for has yet to begin."""
        with self._changed:
            return self._wish is not None or self._job is not None

    def start(self, choices: Choices | None = None, confirmed: bool = False) -> None:
        """Acquire with these choices, or the last ones. A long upload waits until it is `confirmed`."""
        if self.calibration is None:
            raise CalibrationError("The bench is not calibrated yet. Calibrate it first.")
        if self.activity != "running":
            self._ask_for("running", None)
        self.change(choices or self.choices, confirmed)

    def change(self, choices: Choices, confirmed: bool = False) -> None:
        """They are checked while the run goes on, and then take its place."""
        self._wish = wish = object()
        threading.Thread(target=self._plan, args=(wish, choices, confirmed), name="planner", daemon=True).start()

    def stop(self) -> None:
        """Stop the devices."""
        self._ask_for("stopped", None)

    def align(self, pattern: str, cell: int = 32, exposure_s: float | None = None) -> None:
        """Show a test pattern with cells of this many mirrors, and follow the detector's view of it."""
        if exposure_s is not None:
            limits = self.bench.modulator.limits, self.bench.detector.limits
            fastest_timing(*limits, 1, exposure_s, self.bench.settings.acquisition.delay_s)
        self._ask_for("aligning", partial(self._align, pattern, cell, exposure_s))

    def calibrate(self, prompts: bool = True) -> None:
        """A simulated bench can do without the `prompts`."""
        self._ask_for("calibrating", partial(self._calibrate, prompts))

    def proceed(self) -> None:
        """Say that what `prompt` asks for has been done."""
        self.prompt = None

    def use(self, calibration: Calibration) -> None:
        """Any run starts afresh with it."""
        calibration.check_devices(Devices.of(self.bench.modulator, self.bench.detector))
        self.stop()
        self.calibration = calibration
        self.start()

    def close(self) -> None:
        """Returns once the devices have stopped. The bench and the stream stay open."""
        with self._changed:
            self._closed = True
            self.stop()
        while self._thread.is_alive():
            self._thread.join(POLL_S)
        self._designer.close()

    def _ask_for(self, activity: Activity, job: Callable[[], None] | None) -> None:
        with self._changed:
            self.activity, self._job = activity, job or ignore
            self._begun, self._proven = False, None
            self._changed.notify_all()

    def _plan(self, wish: object, choices: Choices, confirmed: bool) -> None:
        event: Event | None = None
        with self._planning:
            if wish is not self._wish:
                return
            try:
                patterns, calibration = self._designer.load(choices), self.calibration
                draft = calibration and choices.prepare(self.bench, patterns, calibration, survey=False)
                if draft and not confirmed and self.activity == "running" and draft.upload_s() >= LONG_UPLOAD_S:
                    event = LongUpload(choices, draft.upload_s(), draft.uploads > 1)
            except Exception as error:
                event = Refused(explain(error))
        with self._changed:
            if wish is not self._wish:
                return
            if event is not None:
                self.events.put(event)
                if self.activity == "running" and not self._begun:
                    self.activity = "stopped"
            elif self.activity == "running":
                self._job, self._begun = partial(self._run, choices, patterns), True
                self._changed.notify_all()
            else:
                self.choices = choices
            self._wish = None

    def _work(self) -> None:
        while (job := self._next_job()) is not None:
            try:
                job()
            except _InterruptedError:
                pass
            except Exception as error:
                with self._changed:
                    # A change of settings that was on its way must not start the devices again.
                    if self._job is None or self.activity == "running":
                        self.activity, self._job, self._proven = "stopped", None, None
                self.events.put(Failed(error))

    def _next_job(self) -> Callable[[], None] | None:
        with self._changed:
            self.run = self.look = self.prompt = self.progress = None
            self._changed.wait_for(lambda: self._closed or self._job is not None)
            job, self._job = None if self._closed else self._job, None
            return job

    def _report(self, stage: str, done: int, total: int) -> None:
        if self._job is not None:
            raise _InterruptedError
        self.progress = stage, done, total

    def _run(self, choices: Choices, patterns: PatternSet | Video) -> None:
        assert self.calibration is not None
        fallback, self.choices = self._proven, choices
        try:
            self._acquire(choices, choices.prepare(self.bench, patterns, self.calibration, self._report))
        except (SettingsError, LightError, TriggerError, InputError) as error:
            if fallback is None or self._proven is not fallback:
                raise
            self.choices = fallback[0]
            self.events.put(Refused(explain(error)))
            self._acquire(*fallback)

    def _acquire(self, choices: Choices, run: Acquisition) -> None:
        def prove(capture: Capture) -> None:
            with self._changed:
                if self._job is None and not capture.frame.flags & ~Flag.SATURATED:
                    self._proven = proven

        proven, self.run = (choices, run), run
        self.stream.acquire(run, None, self._report, prove)

    def _align(self, pattern: str, cell: int, exposure_s: float | None, until: Callable[[], bool] = bool) -> None:
        bench = self.bench
        probe = Probe(bench.modulator, bench.detector, Hooks(self._report), bench.settings.acquisition.delay_s)
        with closing(looks(single_channel(probe), pattern, cell, exposure_s)) as each:
            for self.look in each:
                self._report("expose", 1, 1)
                if until():
                    return

    def _calibrate(self, prompts: bool) -> None:
        try:
            self.calibration = self.bench.calibrate(self._prompt if prompts else None, self._report)
            event = Calibrated(self.calibration)
        except PoorCalibrationError as error:
            event = Calibrated(error.calibration, str(error))
        with self._changed:
            if self._job is None:
                self.activity = "stopped"
        self.events.put(event)

    def _prompt(self, step: str) -> None:
        with self._changed:
            self.prompt, self.progress = step, None
        # The user sees whether the cap is tight, and whether the card fills the field.
        self._align("All on", 1, None, lambda: self.prompt is None)
        self.look = None
        self._report("expose", 0, 0)
