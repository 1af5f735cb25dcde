"""A calibration as one picture, with its verdict."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..drivers.arrays import FloatArray, Shape
from .model import Calibration
from .optics import Optics
from .superpixels import place_blocks
from .verdict import assess, verdict

_COLOURS = {"good": "#1a7f37", "fair": "#b26a00", "poor": "#c62828"}


def save_report(calibration: Calibration, path: Path | str, block: Shape = (33, 33)) -> None:
    """PNG, PDF or SVG, by the name's suffix."""
    optics = calibration.optics
    figure = Figure(figsize=(15, 8.6) if optics else (15, 7), layout="constrained")
    axes = figure.subplot_mosaic(
        [["map", "residuals", "text"], ["gain", "blur", "grey"]]
        if optics
        else [["beam", "white", "text"], ["grey", "grey", "text"]]
    )
    if optics:
        draw_block_map(axes["map"], calibration, calibration.white, block)
        axes["map"].set_title(f"Blocks of {block[0]}x{block[1]} mirrors on the white card")
        _draw_residuals(axes["residuals"], calibration, optics)
        gain = np.where(optics.geometry.field, optics.gain / np.median(optics.gain[optics.interior]), np.nan)
        _draw_map(axes["gain"], gain, "Gain, against the median", "viridis", np.nanquantile(gain, (0.01, 0.999)))
        _draw_blur(axes["blur"], optics)
    else:
        _draw_single_pixel(axes["beam"], axes["white"], calibration)
    _draw_grey(axes["grey"], calibration)
    _draw_findings(axes["text"], calibration)
    figure.savefig(path, dpi=100)


def draw_block_map(axes: Axes, calibration: Calibration, frame: FloatArray, block: Shape) -> None:
    """The edges of the blocks over a camera frame."""
    assert calibration.optics is not None
    geometry, placement = calibration.optics.geometry, place_blocks(calibration, block, 1)
    axes.imshow(frame, cmap="gray", vmin=0, vmax=1.1 * float(np.quantile(frame, 0.999)), interpolation="nearest")
    for mirrors, start, side, count in zip(geometry.mirrors, placement.origin, block, placement.repeats, strict=True):
        edges = start - 0.5 + side * np.arange(count + 1)
        axes.contour(np.ma.masked_where(~geometry.field, mirrors), edges, colors="#ff6d00", linewidths=0.6)
    axes.set(xlabel="camera column", ylabel="camera row")


def _draw_map(axes: Axes, values: FloatArray, title: str, colours: str, limits: FloatArray) -> None:
    image = axes.imshow(values, cmap=colours, vmin=limits[0], vmax=limits[1])
    axes.figure.colorbar(image, ax=axes, shrink=0.8)
    axes.set(title=title, xlabel="camera column", ylabel="camera row")


def _draw_residuals(axes: Axes, calibration: Calibration, optics: Optics) -> None:
    percent = np.where(
        optics.interior, 100 * optics.residuals[-1] / np.median(calibration.white[optics.interior]), np.nan
    )
    limit = 3 * np.nanstd(percent)
    _draw_map(
        axes,
        percent,
        "Error on an unseen pattern, % of white\n(it should look like noise)",
        "RdBu_r",
        limit * np.array([-1, 1]),
    )


def _draw_blur(axes: Axes, optics: Optics) -> None:
    kernel = optics.kernels[0]
    offsets = np.arange(len(kernel)) - len(kernel) // 2
    axes.plot(offsets, kernel.sum(0), label="across")
    axes.plot(offsets, kernel.sum(1), "--", label="down")
    half = optics.geometry.mirrors_per_pixel / 2
    axes.axvspan(-half, half, color="0.9", label="one pixel")
    axes.set(title="Blur: what one pixel sees", xlabel="mirrors from its centre", ylabel="share of its light")
    axes.legend()


def _draw_single_pixel(beam: Axes, white: Axes, calibration: Calibration) -> None:
    shape, labels = calibration.devices.modulator_shape, calibration.bands.labels if calibration.bands else ("white",)
    light = calibration.beam.on_mirrors(shape) if calibration.beam else np.ones(shape)
    _draw_map(beam, light / light.max(), "Flat field", "viridis", np.array([0.0, 1.0]))
    beam.set(xlabel="mirror column", ylabel="mirror row")
    fill = 100 * calibration.white.ravel() / calibration.devices.full_scale
    fill = fill * calibration.bands.usable if calibration.bands else fill
    if any(isinstance(each, str) for each in labels):
        white.bar(np.arange(len(fill)), fill, tick_label=[str(each).replace("$", r"\$") for each in labels])
    else:
        white.plot(labels, fill)
        white.set(xlabel="wavelength, nm")
    white.set(title="The white card", ylabel="% of full scale", ylim=(0, 100))


def _draw_grey(axes: Axes, calibration: Calibration) -> None:
    axes.axhline(0, color="0.7", linewidth=0.8)
    axes.plot(100 * (calibration.grey_response - np.linspace(0, 1, 256)))
    axes.set(title="Grey response", xlabel="mirror value", ylabel="departure from linear, % of on", xlim=(0, 255))


def _draw_findings(axes: Axes, calibration: Calibration) -> None:
    findings = assess(calibration)
    grade = verdict(findings)
    axes.set_axis_off()
    axes.set_title(f"Verdict: {grade}", color=_COLOURS[grade], fontsize=16, fontweight="bold", loc="left")
    lines = len(findings) + sum(bool(finding.advice) for finding in findings)
    heights = iter(np.linspace(0.95, 0.95 - 0.93 * lines / max(lines, 13), lines))
    for finding in findings:
        height, colour = next(heights), _COLOURS[finding.grade] if finding.advice else "black"
        axes.text(0, height, finding.name, color=colour, va="center")
        axes.text(0.58, height, finding.value, color=colour, va="center")
        if finding.advice:
            axes.text(0.03, next(heights), finding.advice, color=colour, va="center", fontsize=8.5, style="italic")
