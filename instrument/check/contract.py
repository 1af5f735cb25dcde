"""What every modulator and detector must do, judged only by the light. Any still, lit scene will do."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...calibration import Finding
from ...calibration.probe import Probe
from ...drivers import DeviceError, Flag, Placement, Playback, Playlist, SettingsError, Timing
from ...drivers.receiving import Receiver, checked_read
from ..bench import Bench
from ..core import Closeable, FloatArray, Pixels, explain
from .light import measure_light

_SETTLING_S = 200e-6
_CODE = (np.random.default_rng(24).permutation(24) % 2).astype(np.uint8)
"""All-on and all-off patterns in a random order, in whose readings any shift shows."""


class Breach(Exception):
    """A device did not keep to its contract."""


class Trial(Closeable):
    """An open bench, with an exposure that suits its light."""

    def __init__(self, source: str | Path) -> None:
        self._source = source
        self.open()
        try:
            self.light = measure_light(self.probe, self.bench.settings.acquisition.exposure_s)
            settling_s = _SETTLING_S * (self.detector.limits.response != "integrates")
            self.timing = self.probe.timing(1, self.light.exposure_s, max(self.probe.delay_s, settling_s))
        except BaseException:
            self.close()
            raise
        self.everywhere = Placement((1, 1), repeats=self.probe.shape)
        self.code = Playlist(len(_CODE), _CODE[:, None, None].__getitem__, self.everywhere, 1)

    def open(self) -> None:
        self.bench = Bench.open(self._source)
        self.modulator, self.detector = self.bench.modulator, self.bench.detector
        self.probe = Probe(self.modulator, self.detector, delay_s=self.bench.settings.acquisition.delay_s)

    def close(self) -> None:
        self.bench.close()

    def apply(self, rule: "Rule") -> None:
        try:
            rule(self)
        finally:
            self.modulator.stop()
            self.detector.stop()

    def shares(self, playlist: Playlist, timing: Timing | None = None) -> FloatArray:
        return self.light.share(self.probe.frames(self.probe.measure(playlist, timing or self.timing).patterns))

    def reads_back(self, indices: range) -> None:
        """This part of the code."""
        _expect_near(self.shares(self.code.select(indices)), _CODE[indices], 0.1)

    def playback(self, count: int) -> Playback:
        return Playback(self.modulator, self.detector, self.code.select(range(count)), self.timing)


Rule = Callable[[Trial], None]
RULES: list[Rule] = []


def check_contract(source: str | Path) -> Iterator[Finding]:
    """Opens a bench file or a preset, and yields a finding for each rule."""
    with Trial(source) as trial:
        for rule in RULES:
            name = rule.__name__.replace("_", " ")
            try:
                trial.apply(rule)
            except Exception as error:
                yield Finding("Contract", name, "poor", str(error) if isinstance(error, Breach) else explain(error))
            else:
                yield Finding("Contract", name)


def _rule(rule: Rule) -> Rule:
    RULES.append(rule)
    return rule


def _expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise Breach(otherwise)


def _expect_near(seen: FloatArray, expected: Pixels, tolerance: float) -> None:
    shown = f"The readings were {np.round(seen, 2).tolist()} of all on, not {np.round(expected, 2).tolist()}."
    _expect(np.abs(seen - expected).max() <= tolerance, shown)


@contextmanager
def _refusal(what: str, *kinds: type[BaseException]) -> Iterator[None]:
    try:
        yield
    except kinds:
        return
    raise Breach(f"{what} must raise {' or '.join(kind.__name__ for kind in kinds)}.")


@_rule
def limits_are_sound(trial: Trial) -> None:
    modulator, detector = trial.modulator.limits, trial.detector.limits
    _expect(min(*modulator.shape, *detector.shape) >= 1, "Each side of a shape must be at least 1.")
    _expect(1 in modulator.depths, "The modulator must show 1-bit patterns.")
    for depth in modulator.depths.values():
        _expect(depth.capacity > 3 and 0 <= depth.shortest_s < modulator.longest_s, f"Nothing fits in {depth}.")
    _expect(0 < detector.shortest_s <= detector.longest_s and detector.full_scale > 0, f"Nothing fits in {detector}.")


@_rule
def a_held_image_is_seen_without_triggers(trial: Trial) -> None:
    light = trial.light
    _expect(light.on.mean() > light.off.mean() + 6 * light.noise / np.sqrt(light.on.size), "All on is no brighter.")
    _expect(light.on.max() <= trial.detector.limits.full_scale, f"{light.on.max():g} is above the full scale.")


@_rule
def each_reading_belongs_to_its_pattern(trial: Trial) -> None:
    trial.reads_back(range(len(_CODE)))


@_rule
def a_looped_list_stays_in_step(trial: Trial) -> None:
    with closing(trial.playback(9).passes(3)) as passes:
        for one in passes:
            _expect(one.fault is Flag.NONE, f"A pass was {one.fault.describe()}.")
            _expect_near(trial.light.share(trial.probe.frames(one.patterns)), _CODE[:9], 0.1)


@_rule
def nothing_is_left_over_from_an_abandoned_run(trial: Trial) -> None:
    with closing(trial.playback(5).passes()) as passes:
        next(passes)
    # The first pass, since a second try would hide old readings.
    reversed_code = replace(trial.playback(1), playlist=trial.code.select(range(7, 0, -1)))
    (one,) = reversed_code.passes(1)
    _expect_near(trial.light.share(trial.probe.frames(one.patterns)), _CODE[7:0:-1], 0.1)


@_rule
def masks_may_be_boolean_or_0_and_255_or_in_fortran_order(trial: Trial) -> None:
    height, width = trial.probe.shape
    mask = np.add.outer(np.arange(height) >= height // 2, np.arange(width) >= 0.48 * width)
    forms = [mask, mask * np.uint8(255), mask * np.uint8(1), np.asfortranarray(mask * np.uint8(255)), ~mask]
    *same, other = trial.probe.measure(Playlist.of(forms, bits=1), trial.timing).patterns
    spread = max(np.abs(frame - same[0]).mean() for frame in same)
    _expect(spread < 0.1 * np.abs(other - same[0]).mean(), "One mask in several forms gave different readings.")


@_rule
def greys_pass_their_share_of_the_light(trial: Trial) -> None:
    levels = np.array([0, 64, 128, 192, 255], np.uint8)
    greys = Playlist(len(levels), levels[:, None, None].__getitem__, trial.everywhere)
    if trial.detector.limits.response == "samples":
        # One instant cannot add up the bit planes, so they are shown one by one.
        seen = trial.shares(greys.bit_planes()).reshape(-1, 8) @ 2.0 ** np.arange(8)
    else:
        whole = trial.probe.timing(8, trial.light.exposure_s)
        seen = trial.shares(greys, replace(whole, period_s=whole.period_s + 1e-3))
    _expect(np.all(np.diff(seen) > 0), "A lighter grey must give more light.")
    # A projector may bend its greys as it likes.
    _expect_near((seen - seen[0]) / np.ptp(seen), levels / 255, 0.05 if trial.modulator.limits.triggered else 0.35)


@_rule
def a_detector_gives_no_more_than_it_was_armed_for(trial: Trial) -> None:
    modulator, detector, timing = trial.modulator, trial.detector, trial.timing
    if not trial.probe.triggered:
        with _refusal("With no trigger, load or arm", SettingsError):
            modulator.load(trial.code, timing)
            detector.arm(timing, 5)
        return
    modulator.load(trial.code, timing)
    detector.arm(timing, 5)
    _expect(not checked_read(detector, 0.02), "A reading came before any trigger.")
    modulator.start()
    count = sum(map(len, Receiver(detector, timing, 0.0).take(6)))
    _expect(count == 5, f"Armed for 5 readings, it gave {'more' if count > 5 else count}.")
    detector.stop()
    with _refusal("After stop, read", DeviceError):
        detector.read(0.0)


@_rule
def a_modulator_refuses_what_it_cannot_show(trial: Trial) -> None:
    modulator, limits = trial.modulator, trial.modulator.limits
    with _refusal("An image that is too large", SettingsError):
        modulator.show(np.zeros(np.add(limits.shape, 1), np.uint8))
    with _refusal("An image of floats", SettingsError):
        modulator.show(np.zeros(limits.shape))  # type: ignore[arg-type]
    with _refusal("A list beyond the capacity", SettingsError):
        modulator.load(replace(trial.code, count=limits.depths[1].capacity + 1), trial.timing)
    with _refusal("A pattern of 0.1 µs", SettingsError):
        modulator.load(trial.code, Timing(1e-7, 1.0))


@_rule
def a_detector_refuses_an_exposure_beyond_its_limits(trial: Trial) -> None:
    with _refusal("Twice the longest exposure", SettingsError):
        trial.detector.snap(2 * trial.detector.limits.longest_s)


class _Abandoned(BaseException):
    """Stands for Ctrl-C."""


@_rule
def an_upload_reports_progress_and_can_be_abandoned(trial: Trial) -> None:
    def give_up(done: int, total: int) -> None:
        _expect(0 < done <= total, f"The progress was {done} of {total}.")
        raise _Abandoned

    modulator = trial.modulator
    _expect(0 <= modulator.upload_s(trial.code) < 60, "upload_s gives a minute or more for 24 plain patterns.")
    try:
        modulator.load(trial.code, trial.timing, give_up)
    except _Abandoned:
        pass
    except SettingsError:
        if modulator.limits.triggered:
            raise
    else:
        raise Breach("load must call its progress function, and let that raise.")
    with _refusal("After an abandoned upload, start", DeviceError, SettingsError):
        modulator.start()
    trial.reads_back(range(4))


@_rule
def stopping_and_closing_twice_is_safe_and_frees_the_devices(trial: Trial) -> None:
    def described() -> object:
        return trial.modulator.identity, trial.modulator.limits, trial.detector.identity, trial.detector.limits

    before = described()
    for device in (trial.modulator, trial.detector):
        for action in (device.stop, device.stop, device.close, device.close, device.stop):
            action()
    trial.open()
    _expect(described() == before, f"The devices opened as {before}, and then as {described()}.")
    trial.reads_back(range(4))
