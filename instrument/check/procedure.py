"""The order of the checks. Each runs only if those that it relies on have passed."""

import math
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...calibration import Calibration, CalibrationError, Finding
from ...calibration.amplifier import check_amplifier
from ...calibration.model import Devices
from ...calibration.movement import MOVED_MIRRORS, measure_movement
from ...calibration.photodiode import single_channel
from ...calibration.probe import Probe
from ...drivers import BenchError, Hooks, VideoModulator
from ...drivers.devices import open_detector, open_modulator
from ...drivers.events import trace
from ...drivers.user_code import importing_from
from ..bench import Bench
from ..bench.settings import read_bench
from .camera import FixedExposure, check_fixed_exposure, check_shutter
from .contract import check_contract
from .latency import check_latency
from .light import check_light, measure_light
from .linearity import check_linearity
from .planes import check_planes
from .triggers import check_cable, check_rate


def check(
    source: str | Path, calibration: Calibration | None = None, contract: bool = False
) -> Generator[Finding, None, None]:
    """Opens a bench file or a preset, and yields each finding as it is made. Any still, lit scene will do.

    With `contract`, a bench that passes goes on to the tests that every driver must pass.
    """
    findings = []
    for finding in _open_and_check(source, calibration):
        findings.append(finding)
        yield finding
    if contract and _passed(findings):
        yield from check_contract(source)


def _open_and_check(source: str | Path, calibration: Calibration | None) -> Iterator[Finding]:
    settings, folder = read_bench(source)
    if settings.simulator is not None:
        with Bench.open(source) as bench:
            yield from check_devices(bench, calibration)
        return
    with ExitStack() as stack:
        devices: list[Any] = []
        failures = []
        # One by one, so that a fault in the first does not hide one in the second.
        roles = ("Modulator", open_modulator, settings.modulator), ("Detector", open_detector, settings.detector)
        for role, open_device, table in roles:
            try:
                with importing_from(folder):
                    devices.append(stack.enter_context(closing(open_device(table or {}))))
            except BenchError as error:
                failures.append(Finding(role, "cannot be opened", "poor", str(error)))
        yield from failures or check_devices(Bench(devices[0], devices[1], settings), calibration)


def check_devices(bench: Bench, calibration: Calibration | None = None) -> Iterator[Finding]:
    """The same for a bench that is already open."""
    for role, device in (("Modulator", bench.modulator), ("Detector", bench.detector)):
        height, width = device.limits.shape
        name = device.identity or type(getattr(device, "device", device)).__name__
        trace("%s", device.limits)
        yield Finding(
            role,
            name
            if height * width == 1
            else f"{name}; {width:,} channels"
            if height == 1
            else f"{name}; {height}x{width}",
        )
    try:
        yield from _optical_checks(bench, calibration)
    except BenchError as error:
        yield Finding("Check", "stopped early", "poor", str(error))
    finally:
        bench.modulator.stop()


def _optical_checks(bench: Bench, calibration: Calibration | None) -> Iterator[Finding]:
    defaults = bench.settings.acquisition
    probe = Probe(bench.modulator, bench.detector, Hooks(), defaults.delay_s)
    fit = [check_fit(probe, calibration)] if calibration else []
    yield from fit
    probe = single_channel(probe)
    light = measure_light(probe, defaults.exposure_s)
    basics = list(check_light(probe, light))
    yield from basics
    if isinstance(probe.modulator, VideoModulator) and _passed(basics):
        basics.append(check_planes(probe, light, probe.modulator))
        yield basics[-1]
    if probe.triggered:
        basics.append(check_cable(probe, light))
        yield basics[-1]
    if not _passed(basics):
        return
    if isinstance(probe.detector, FixedExposure):
        yield check_fixed_exposure(probe, light, probe.detector)
    if probe.triggered and len(light.on) > 1:
        yield (shutter := check_shutter(probe, light))
        if not _passed([shutter]):
            return
    pace, timing = check_rate(probe, light) if probe.triggered else check_latency(probe, light)
    yield pace
    if timing is None:
        # Light that fades from the readings also looks like readings out of step.
        if (
            light.on.size == 1
            and (found := check_amplifier(probe, probe.timing(1, light.exposure_s, _SETTLED_S))).value == "AC-coupled"
        ):
            yield found
        return
    if light.on.size == 1:
        if probe.triggered:
            # A reading that had not quite settled would look bent.
            timing = replace(timing, delay_s=2 * timing.delay_s, period_s=2 * timing.period_s)
        yield check_amplifier(probe, timing)
    yield check_linearity(probe, light, timing)
    if calibration and calibration.optics and _passed([*fit, pace]):
        yield from check_alignment(probe, calibration, light.exposure_s)


def _passed(findings: list[Finding]) -> bool:
    return all(finding.grade != "poor" for finding in findings)


_SETTLED_S = 1e-3
_NUDGED = 0.3  # mirrors
_DEFOCUSED = 0.8
_AGAIN = "Calibrate again with muxcam calibrate."


def check_fit(probe: Probe, calibration: Calibration) -> Finding:
    try:
        calibration.check_devices(Devices.of(probe.modulator, probe.detector))
    except CalibrationError as error:
        return Finding("Calibration", "for other devices", "poor", str(error))
    return Finding("Calibration", "for these devices")


def check_alignment(probe: Probe, calibration: Calibration, exposure_s: float) -> Iterator[Finding]:
    movement = measure_movement(probe.modulator, probe.detector, calibration, exposure_s, probe.hooks, probe.delay_s)
    shift = f"{movement.shift_mirrors:.2f} ± {movement.error_mirrors:.2f} mirrors"
    if math.isinf(movement.shift_mirrors):
        yield Finding("Alignment", "the rig has moved far", "poor", _AGAIN)
    elif movement.exceeds(_NUDGED):
        yield Finding(
            "Alignment", f"the rig has moved by {shift}", "poor" if movement.exceeds(MOVED_MIRRORS) else "fair", _AGAIN
        )
    elif movement.error_mirrors > _NUDGED:
        yield Finding("Alignment", "cannot be told", "fair", "Too little of the field is lit. Use a white card.")
    else:
        yield Finding("Alignment", f"not moved ({shift})")
    if 0 < movement.contrast < _DEFOCUSED:
        yield Finding("Focus", f"fine patterns have {movement.contrast:.0%} of their old contrast", "fair", _AGAIN)
