"""A modulator and a detector, real or simulated."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from ...calibration import Ask, Calibration, CalibrationError, calibrate
from ...calibration.model import Devices
from ...calibration.probe import NO_MODULATION, Probe
from ...drivers import (
    Detector,
    Hooks,
    LightError,
    Modulator,
    Placement,
    SettingsError,
    Timing,
    TriggerError,
    fastest_timing,
)
from ...drivers.adapters import Binned
from ...drivers.bands import roles
from ...drivers.devices import open_detector, open_modulator
from ...drivers.user_code import importing_from
from ...simulator import Rig
from ..core import Closeable, Flag, Frame, InputError, Progress, ignore
from ..files.scenes import SceneSource, is_built_in, open_cube, open_scene
from ..patterns import PatternSet
from .acquisition import Acquisition
from .acquisition.choices import choose_display, choose_placement, needs_planes
from .acquisition.plan import make_plan
from .acquisition.preflight import RIG_MOVED, check_alignment, fitting_timing, has_stray_flicker
from .acquisition.video import Video, choose_programme
from .settings import AcquisitionSettings, BenchSettings, preset, read_bench, split_simulator, with_changes
from .twin import build_twin

PROMPTS = {
    "dark": "Block the light, or cap the lens.",
    "white": "Uncover the lens, and put an evenly lit white card where the scene will be.",
}


class Bench(Closeable):
    """A `modulator` and a `detector`, real or simulated, that calibrate themselves and take frames.

    Get one from `Bench.open`, and use it in a `with` block. `rig` is the simulator behind the devices, or None.
    """

    def __init__(
        self, modulator: Modulator, detector: Detector, settings: BenchSettings | None = None, rig: Rig | None = None
    ) -> None:
        """From open devices, which the bench then owns. `rig` is the simulator behind them, if there is one."""
        self.modulator, self.detector, self.rig = modulator, detector, rig
        self.settings = settings or BenchSettings()
        if (wanted := self.settings.acquisition).range_nm or wanted.binning > 1:
            self.detector = Binned(detector, wanted.range_nm, wanted.binning)

    @classmethod
    def open(cls, source: str | Path, **simulator: Any) -> Self:
        """Open a bench file, or a preset such as "sim:testbed".

        For a simulated bench, each keyword is a key of its [simulator] table, such as `light={"flicker": 0.05}`.
        """
        settings, folder = read_bench(source)
        if settings.simulator is None:
            if simulator:
                raise SettingsError(f"{source} is a real bench, so it takes no '{next(iter(simulator))}'.")
            with ExitStack() as stack, importing_from(folder):
                modulator = stack.enter_context(closing(open_modulator(settings.modulator or {})))
                detector = open_detector(settings.detector or {})
                bench = cls(modulator, stack.enter_context(closing(detector)), settings)
                stack.pop_all()
            return bench
        scene = simulator.pop("scene", None)
        what, changes = split_simulator(settings.simulator)

        def adjust(physics: Any) -> Any:
            return with_changes(with_changes(physics, changes), simulator)

        rig = (
            build_twin(Calibration.load(folder / what.twin_of), adjust)
            if what.twin_of
            else Rig(adjust(preset(what.preset)))
        )
        table = {"preset": what.preset, **rig.settings.model_dump(mode="json")}
        bench = cls(rig.modulator, rig.detector, settings.model_copy(update={"simulator": table}), rig)
        if scene is None and what.scene:
            scene = what.scene if is_built_in(what.scene) else folder / what.scene
        if scene is None and len(roles(rig.detector.limits.bands)[0]) > 1:
            scene = "builtin:spectral"
        if scene is not None:
            bench.set_scene(scene)
        return bench

    @classmethod
    def of(cls, rig: Rig) -> Self:
        """A bench made of the devices of a simulator that is already built."""
        return cls(rig.modulator, rig.detector, BenchSettings(simulator=rig.settings.model_dump(mode="json")), rig)

    def close(self) -> None:
        """Stop and release both devices."""
        with closing(self.detector):
            self.modulator.close()

    def set_scene(self, scene: SceneSource, fit: bool | None = None, freeze: bool = False) -> None:
        """Put a picture, video, folder or array in front of a simulated bench, centred, one pixel to a pattern pixel.

        With `fit` it is resized to fill the patterns, as the built-in scenes are by default. A video plays by the
        clock. With `freeze` it stands still while a frame is taken, and then moves on by one picture.
        """
        if self.rig is None:
            raise SettingsError("A real bench looks at a real scene, so it takes no `scene`.")
        count = len(roles(self.rig.detector.limits.bands)[0])
        opened = open_scene(scene) if count == 1 else open_cube(scene, spectra=count > 3)
        self.rig.stage.set_scene(opened, is_built_in(scene) if fit is None else fit, 0.0 if freeze else opened.fps)

    def calibrate(self, ask: Ask | None = None, progress: Progress = ignore) -> Calibration:
        """Measure how light from the mirrors reaches the detector.

        `ask` is called with "dark", to have the light blocked, and then with "white", to have a white card put in
        place. Without it, a real bench asks at the terminal.
        """

        def prepare(step: str) -> None:
            if self.rig:
                self.rig.stage.prepare(step)
            if ask or not self.rig:
                (ask or ask_at_terminal)(step)

        try:
            wanted = self.settings.acquisition
            return calibrate(self.modulator, self.detector, prepare, Hooks(progress), wanted.delay_s, wanted.field)
        finally:
            if self.rig:
                self.rig.stage.prepare("scene")

    def prepare(
        self,
        patterns: PatternSet | Video,
        calibration: Calibration,
        *,
        exposure_s: float | None = None,
        average: int = 1,
        keep_raw: bool = False,
        planes: bool | None = None,
        field: tuple[int, int, int, int] | None = None,
        survey: bool = True,
        notes: Mapping[str, str | float] | None = None,
        progress: Progress = ignore,
    ) -> Acquisition:
        """Choose the encoding, place and timing of a run. For a `Video`, also choose the patterns.

        `exposure_s` is automatic if it is None. Each frame is the mean of `average` passes. `keep_raw` keeps the
        detector's own frames, to recalibrate later. `planes` shows each grey pattern as eight binary ones. `field` is
        (top, left, height, width) in mirrors, for a photodiode. `notes` are saved with the run.

        `survey` first takes about nine exposures of the scene. It shortens an automatic exposure that would saturate,
        and refuses the calibration if the camera has moved. Without it, the devices are not touched.
        """
        calibration.check_devices(Devices.of(self.modulator, self.detector))
        defaults, limits = self.settings.acquisition, (self.modulator.limits, self.detector.limits)
        planes = defaults.planes if planes is None else planes
        probe = Probe(self.modulator, self.detector, Hooks(progress), defaults.delay_s)
        exposure_s, video = defaults.exposure_s if exposure_s is None else exposure_s, None
        if isinstance(patterns, Video):
            if average > 1 or keep_raw:
                raise InputError("With `fps`, there is no `average` or `keep_raw=True`. Leave them out.")
            video, planes = patterns, False
            fastest = _timing(probe, calibration, defaults, 1, exposure_s, video.exposure_s(probe, calibration))
            patterns = video.outline(fastest.period_s, calibration.optics is not None)
        patterns = choose_display(patterns, *limits, planes)
        planes = patterns.bits == 8 and bool(planes or needs_planes(8, *limits))
        bits = 8 if patterns.bits == 8 and not planes else 1
        placement = choose_placement(patterns, calibration, field or defaults.field)
        usual_s = video.exposure_s(probe, calibration, patterns) if video else calibration.response.exposure_s
        timing = _timing(probe, calibration, defaults, bits, exposure_s, usual_s)
        if survey and self.rig:
            self.rig.stage.aim(placement)
            self.rig.stage.hold()
        if survey and exposure_s is None:
            timing = fitting_timing(probe, calibration, placement, timing, bits)
        if survey and calibration.optics is not None:
            check_alignment(probe, calibration, timing.exposure_s)
        plan = make_plan(patterns, calibration, placement, timing, planes)
        if video:
            if survey and calibration.optics is None and not video.encoding and has_stray_flicker(probe, plan):
                patterns = patterns.shown_as("differential")
            else:
                patterns = replace(patterns, encoding=video.encoding)
            patterns, timing, schedule, average = choose_programme(video, patterns, timing, limits, plan.noise)
            plan = make_plan(patterns, calibration, placement, timing, False, schedule.exposures if schedule else None)
            plan = replace(plan, schedule=schedule, fps=video.fps)
        about = {"bench": self.settings.shareable(), "frozen": bool(self.rig and not self.rig.stage.fps)}
        starting = partial(self._cue, placement, average)
        stepped = bool(self.rig and not self.rig.stage.fps and len(self.rig.stage.scene) > 1)
        return Acquisition(self.modulator, self.detector, plan, average, keep_raw, about, starting, notes, stepped)

    def acquire(self, patterns: PatternSet, calibration: Calibration, **options: Any) -> Frame:
        """One frame, with the options of `prepare`. A pass that was spoilt is taken again.

        The frame is flagged if it is saturated, or if three passes in a row were disturbed beyond repair.
        """
        with closing(self.prepare(patterns, calibration, **options).frames(3)) as frames:
            for frame in frames:
                if not frame.flags & ~Flag.SATURATED:
                    return replace(frame, index=0)
        if Flag.DARK in frame.flags:
            raise LightError(NO_MODULATION)
        if Flag.RIG_MOVED in frame.flags:
            raise CalibrationError(RIG_MOVED)
        if not frame.flags & (Flag.OUT_OF_STEP | Flag.MISSING_READINGS):
            return replace(frame, index=0)
        raise TriggerError(f"Three passes in a row were spoilt ({frame.flags.describe()}). Run muxcam check.")

    def _cue(self, placement: Placement, average: int, passes_done: int) -> None:
        if self.rig:
            self.rig.begin_acquisition()
            self.rig.stage.aim(placement)
            self.rig.stage.cue(passes_done, average)


def ask_at_terminal(step: str) -> None:
    try:
        input(f"{PROMPTS[step]} Then press Enter. ")
    except (EOFError, OSError):
        raise CalibrationError(
            "Calibration needs someone to block the light and place the white card, and there is no terminal to ask "
            "at. Run muxcam calibrate in a terminal, or in Python give calibrate a function that asks."
        ) from None


def _timing(
    probe: Probe,
    calibration: Calibration,
    defaults: AcquisitionSettings,
    bits: int,
    exposure_s: float | None,
    usual_s: float,
) -> Timing:
    # A binary pattern is read once the detector has settled. A grey one must be read whole, and settles afterwards.
    settling_s = max(calibration.settling_s, defaults.delay_s)
    delay_s = defaults.delay_s if bits == 8 else settling_s
    if exposure_s is None:
        exposure_s = probe.timing(bits, usual_s, delay_s).exposure_s
    timing = fastest_timing(probe.modulator.limits, probe.detector.limits, bits, exposure_s, delay_s)
    return replace(timing, period_s=max(timing.period_s, exposure_s + settling_s))
