"""Calibrate, acquire and reconstruct on the simulated testbed, and draw what happened."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ..calibration import Calibration
from ..calibration.report import draw_block_map, save_report
from ..drivers.playback import ignore
from . import patterns
from .acquisition import Capture
from .arrays import FloatArray
from .bench import Bench
from .errors import InputError
from .processors.reconstruction import Reconstruction
from .recording import Recorder, Recording


def run_demo(folder: Path, force: bool = False, say: Callable[[str], None] = ignore) -> Path:
    """Leaves a calibration, its report, a recording and a reconstruction in `folder`, and gives the picture's path."""
    if not force and not holds_only_a_demo(folder):
        raise InputError(f"{folder} already holds a recording or calibration. Choose another folder, or give --force.")
    folder.mkdir(parents=True, exist_ok=True)
    with Bench.open("sim:testbed") as bench:
        assert bench.rig is not None
        say("Calibrating the simulated testbed ...")
        calibration = bench.calibrate()
        run = bench.prepare(patterns.designed(33, 109), calibration)
        sensing = run.plan.sensing
        say(f"Acquiring 109 patterns for each of {sensing.channels} blocks, in {sensing.exposures} exposures ...")
        (capture,) = run.captures(1)
        truth = bench.rig.stage.on_mirrors(0)[run.plan.channels.placement.area]
        lit = bench.rig.detector.relay.illumination[run.plan.channels.placement.area] > 0  # type: ignore[attr-defined]
    with Recorder(folder / "run.h5", force=True) as recorder:
        settings = {**capture.setup.settings, "source": "demo"}
        recorder.write(capture.frame, replace(capture.setup, settings=settings))
    calibration.save(folder / "cal.h5", force=True)
    save_report(calibration, folder / "cal-report.png")
    say("Reconstructing ...")
    picture = Reconstruction().process(capture.frame)
    np.save(folder / "reconstruction.npy", picture[None])
    psnr = -10 * np.log10(np.mean((picture.clip(0, 1) - truth)[lit] ** 2))
    say(f"PSNR against the scene, within the image circle: {psnr:.1f} dB")
    _figure(truth * lit, calibration, capture, picture, psnr).savefig(folder / "demo.png", dpi=100)
    return folder / "demo.png"


def holds_only_a_demo(folder: Path) -> bool:
    """The demo may run again over its own files, but never over a user's."""
    if not (folder / "run.h5").exists():
        return not (folder / "cal.h5").exists()
    try:
        with Recording(folder / "run.h5") as run:
            made, own = run.segments[0].calibration, run.segments[0].settings.get("source") == "demo"
        return (
            own
            and made is not None
            and (
                not (folder / "cal.h5").exists()
                or np.array_equal(Calibration.load(folder / "cal.h5").white, made.white)
            )
        )
    except InputError:
        return False


def _figure(truth: FloatArray, calibration: Calibration, capture: Capture, picture: FloatArray, psnr: float) -> Figure:
    figure = Figure(figsize=(16, 4.4), layout="constrained")
    scene, blocks, readings, result = figure.subplots(1, 4)
    frame = capture.frame
    scene.imshow(truth, cmap="gray", vmin=0, vmax=1)
    scene.set(title="Scene on the DMD", xlabel="mirror column", ylabel="mirror row")
    draw_block_map(blocks, calibration, calibration.white, frame.sensing.block)
    assert calibration.optics is not None
    (top, left), (bottom, right) = (end(np.argwhere(calibration.optics.geometry.field), 0) for end in (np.min, np.max))
    blocks.set(title="Calibration: blocks on the camera", xlim=(left - 8, right + 8), ylim=(bottom + 8, top - 8))
    # Each exposure against the block's mean, or the pedestal would hide the signal.
    passed = frame.sensing.flat_response
    detail = frame.readings - np.outer(frame.readings @ passed / (passed @ passed), passed)
    limit = np.quantile(np.abs(detail), 0.97)
    readings.imshow(detail, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest")
    readings.set(title="Readings, less each block's mean", xlabel="exposure", ylabel="block", box_aspect=1)
    result.imshow(picture, cmap="gray", vmin=0, vmax=1)
    result.set(title=f"Reconstruction from 10%: {psnr:.1f} dB", xlabel="mirror column", ylabel="mirror row")
    return figure
