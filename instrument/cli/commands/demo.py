"""muxcam demo: calibrate, acquire and reconstruct on the simulated testbed, and draw what happened."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from ....calibration import Calibration
from ... import patterns
from ...bench import Bench, Video
from ...bench.acquisition import Capture
from ...core import FloatArray, ignore
from ...files.output import Destination, Target, destination
from ...files.pictures import save_pictures
from ...files.recording import record
from ...files.writers import save_stack
from ...processors.reconstruction import Reconstruction
from .. import options
from ..command import BENCH, command
from ..console import say

_FILES = ("run.h5", "cal.h5", "cal-report.png", "reconstruction.npy", "demo.png", "video.mp4")
_VIDEO_FPS, _VIDEO_S = 30, 2.0
_STAMP = ".muxcam-demo"


def run_demo(folder: Target, say: Callable[[str], None] = ignore) -> Path:
    """Leaves a calibration, its report, a recording, a picture and a video in `folder`. Gives the figure's path."""
    folder = destination(folder)
    # The demo may run again over the files that it made, as long as nobody has changed them.
    stamp = folder.path / _STAMP
    own = stamp.read_text("ascii", "replace").split() if stamp.is_file() else []
    files = {
        name: Destination(folder.path / name, folder.guard, force=_digest(folder.path / name) in own).claim()
        for name in _FILES
    }
    try:
        _make(files, say)
    finally:
        stamp.write_text("\n".join([*own, *(_digest(file.path) for file in files.values() if file.written)][-20:]))
    return files["demo.png"].path


def _digest(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _make(files: dict[str, Destination], say: Callable[[str], None]) -> None:
    from ....calibration.report import save_report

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
    record([capture.frame], files["run.h5"], capture.setup)
    with files["cal.h5"].writing() as partial:
        calibration.save(partial)
    with files["cal-report.png"].writing() as partial:
        save_report(calibration, partial)
    say("Reconstructing ...")
    picture = Reconstruction().process(capture.frame)
    save_stack([picture], files["reconstruction.npy"])
    psnr = -10 * np.log10(np.mean((picture.clip(0, 1) - truth)[lit] ** 2))
    say(f"PSNR against the scene, within the image circle: {psnr:.1f} dB")
    with files["demo.png"].writing() as partial:
        _figure(truth * lit, calibration, capture, picture, psnr).savefig(partial, dpi=100)
    say(f"Filming a moving scene with one photodiode, at {_VIDEO_FPS} pictures a second ...")
    with Bench.open("sim:photodiode", scene="builtin:moving", photodiode={"bandwidth_hz": 3e5}) as bench:
        run = bench.prepare(Video(_VIDEO_FPS), bench.calibrate())
        pictures = list(Reconstruction().video(run.frames(run.frames_in(_VIDEO_S)), live=True))
    save_pictures([each.repeat(4, 0).repeat(4, 1) for each in pictures], len(pictures), files["video.mp4"], _VIDEO_FPS)


def _figure(truth: FloatArray, calibration: Calibration, capture: Capture, picture: FloatArray, psnr: float) -> Any:
    from matplotlib.figure import Figure

    from ....calibration.report import draw_block_map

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


_USUAL_OUTPUT = Destination("muxcam-demo")


@command(BENCH)
def demo(
    output: Annotated[Destination, options.folder("The folder for the results.")] = _USUAL_OUTPUT,
    force: options.Force = False,
) -> None:
    """Calibrate, acquire and reconstruct on the simulator. It needs no input."""

    say(f"Done. Open {run_demo(output, say)} and video.mp4 beside it.")
