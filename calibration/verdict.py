"""Whether a calibration can be trusted, in a lab user's words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from .model import Calibration

Grade = Literal["good", "fair", "poor"]


@dataclass(frozen=True)
class Finding:
    """One line of a report: the `name` of what was measured, its `value` in words, and its `grade`."""

    name: str
    value: str
    grade: Grade = "good"
    advice: str = ""
    """What to do about it, if it is not good."""


def assess(calibration: Calibration) -> list[Finding]:
    """Grade each of a calibration's figures as good, fair or poor."""
    figures, response, optics = calibration.figures, calibration.response, calibration.optics
    linear = linearity_limits(camera=optics is not None)
    # A textured card makes the check err by itself.
    accurate = (0.1, 0.2) if figures.get("textured") else (0.01, 0.04)
    bend = np.abs(calibration.grey_response - np.linspace(0, 1, 256)).max()
    findings = [
        _graded(
            "Non-linearity",
            abs(figures["nonlinearity"]),
            linear,
            "Turn off the detector's gamma and automatic gain, and check its full scale.",
        ),
        _graded(
            "Error on unseen patterns",
            figures["check_error"],
            accurate,
            "Keep the card and the rig still, and refocus.",
        ),
        _graded("Light with mirrors off", calibration.leakage, (0.05, np.inf), "Shield the detector from stray light."),
        _graded("Lamp unsteadiness", figures["lamp_scatter"], (0.01, np.inf), "Let the lamp warm up, or run it on DC."),
        Finding("Bend of the grey response", f"{bend:.2%}"),
        Finding("Exposure", f"{response.exposure_s * 1e3:.3g} ms"),
        Finding("Dark noise", f"{np.sqrt(response.read_variance):.3g}"),
    ]
    if optics is None:
        return [
            *findings,
            *_beam_and_bands(calibration),
            Finding("Trigger delay", f"{figures['trigger_delay_s'] * 1e6:.0f} µs"),
            Finding("Settled after", f"{calibration.settling_s * 1e6:.0f} µs"),
        ]
    geometry = optics.geometry
    (down, _), (across, _) = geometry.jacobian
    mirrored = ", mirrored" if np.linalg.det(geometry.jacobian) < 0 else ""
    findings += [
        _graded(
            "Halo", float(optics.halos[:, 0].sum()), (0.1, 0.35), "Focus the camera on the DMD, and clean the lenses."
        ),
        Finding("Blur", f"{optics.blur_mirrors:.2f} mirrors"),
        Finding("Scale", f"{geometry.mirrors_per_pixel:.3f} mirrors per pixel"),
        Finding("Rotation", f"{np.degrees(np.arctan2(across, down)):.2f}°{mirrored}"),
        Finding("Bad pixels in the field", f"{np.count_nonzero(geometry.field & (optics.gain == 0))}"),
    ]
    if figures["textured"]:
        findings.append(
            Finding("Card", "textured", "fair", "Shading stays in the pictures. A plain white card removes it.")
        )
    return findings


def _beam_and_bands(calibration: Calibration) -> Iterator[Finding]:
    if beam := calibration.beam:
        top, left, height, width = beam.field
        yield Finding("Lit field", f"{height}x{width} mirrors from {top}, {left}")
        yield Finding("Dimmest part of it", f"{beam.cells.min() / beam.cells.max():.0%} of the brightest")
    if error := calibration.figures.get("flat_field_error"):
        yield _graded("Error of the flat field", error, (0.03, np.inf), "Add light, or steady the lamp.")
    if bands := calibration.bands:
        count, dark = len(bands.usable), int(np.count_nonzero(~bands.usable))
        advice = "Those bands stay blank. Give range_nm in [acquisition], or add light." * bool(dark)
        yield Finding("Channels", f"{count:,}{f', {dark:,} too dark' * bool(dark)}", "fair" if dark else "good", advice)


def linearity_limits(camera: bool) -> tuple[float, float]:
    """The largest good error at half light, and the largest fair one. Only a photodiode's curve is corrected."""
    return (0.01, 0.03) if camera else (0.03, 0.1)


def verdict(findings: list[Finding]) -> Grade:
    """The worst grade among the findings."""
    grades: tuple[Grade, ...] = ("good", "fair", "poor")
    return max((finding.grade for finding in findings), key=grades.index)


def _graded(name: str, share: float, limits: tuple[float, float], advice: str) -> Finding:
    grade: Grade = "good" if share <= limits[0] else "fair" if share <= limits[1] else "poor"
    return Finding(name, f"{share:.2%}", grade, "" if grade == "good" else advice)
