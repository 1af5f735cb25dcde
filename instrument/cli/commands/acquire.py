"""muxcam acquire"""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from ....calibration import Calibration
from ....calibration.probe import NO_MODULATION
from ....drivers import LightError, SettingsError, TriggerError
from ...acquisition import Acquisition
from ...bench import Bench
from ...frame import Flag
from ...patterns.sources import load_patterns
from ...recording import Recorder
from .. import options
from ..bench_work import bench_progress, calibrate_at_terminal
from ..console import describe_flagged, duration, note, plural, progress_bar, say
from . import BENCH

_LONG_UPLOAD_S = 60


def acquire(
    bench: options.BenchName,
    output: options.Output,
    calibration: Annotated[
        Path | None, typer.Option(help="From muxcam calibrate. Without it, calibrate first.")
    ] = None,
    patterns: options.Patterns = "designed",
    block: options.BlockSize = None,
    rate: options.Rate = None,
    count: options.Count = None,
    frames: Annotated[
        int | None, typer.Option(min=0, help="Frames to take; 0 runs until Ctrl-C. One, or all of --scene, by default.")
    ] = None,
    scene: Annotated[str | None, typer.Option(help="For a simulated bench: a picture, a video or a folder.")] = None,
    fit: Annotated[bool, typer.Option("--fit", help="Resize the scene to fill the patterns.")] = False,
    exposure_ms: Annotated[float | None, typer.Option(help="Of each pattern. Chosen automatically by default.")] = None,
    average: Annotated[int, typer.Option(min=1, help="Passes to average into each frame.")] = 1,
    encoding: options.Encoding = None,
    bits: options.Bits = None,
    planes: Annotated[bool, typer.Option("--planes", help="Show greys as eight binary patterns each.")] = False,
    mirrors_per_pixel: options.MirrorsPerPixel = None,
    keep_raw: Annotated[bool, typer.Option("--keep-raw", help="Keep the detector's frames, to recalibrate.")] = False,
    order: options.Order = "C",
    sequence: options.Sequence = None,
    seed: options.Seed = None,
    matrix_variable: options.MatrixVariable = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before a long upload.")] = False,
    force: options.Force = False,
) -> None:
    """Show patterns and record their readings."""
    recorder = Recorder(output, force)
    chosen = load_patterns(
        patterns,
        options.parse_block(block),
        count,
        rate,
        order=order,
        sequence=sequence,
        seed=seed,
        variable=matrix_variable,
    ).shown_as(encoding, bits, mirrors_per_pixel)
    known = Calibration.load(calibration) if calibration else None
    with Bench.open(bench) as opened:
        if scene is not None:
            opened.set_scene(scene, fit or None)
        if frames is None:
            frames = len(opened.rig.stage.scene) if opened.rig and scene else 1
        if known is None:
            note("No --calibration was given, so the bench is calibrated first.")
            known = calibrate_at_terminal(opened)
            if not opened.rig:
                typer.prompt("Take the card away and set up the scene. Then press Enter", "", show_default=False)
        with bench_progress() as progress:
            exposure_s = None if exposure_ms is None else exposure_ms / 1e3
            run = opened.prepare(
                chosen,
                known,
                exposure_s=exposure_s,
                average=average,
                keep_raw=keep_raw,
                planes=planes or None,
                progress=progress,
            )
        say(_description(run, frames))
        if not yes:
            _confirm_upload(run, frames or 1)
        flagged = _record(run, recorder, frames)
    say(f"Saved {plural(recorder.saved, 'frame')} to {output}.")
    if flagged:
        note(f"Warning: {describe_flagged(flagged)}.")
    if len(flagged) == recorder.saved and all(flags & ~Flag.SATURATED for flags in flagged.values()):
        raise TriggerError("No frame is good. Run muxcam check on the bench.")


def _description(run: Acquisition, frames: int) -> str:
    plan, shown = run.plan, len(run.playback.shown)
    patterns, timing = plan.patterns, plan.timing
    total = f"About {duration(run.upload_s(frames) + run.exposing_s(frames))} in all." if frames else "Ctrl-C stops."
    return (
        f"{plural(patterns.count, f'{patterns.family} pattern')} of {patterns.block[0]}x{patterns.block[1]} "
        f"({patterns.rate:.1%}) take {len(plan.exposures):,} exposures ({patterns.encoding}, {patterns.bits}-bit), and "
        f"{shown:,} with references{' and bit planes' if plan.planes else ''}, of {timing.exposure_s * 1e3:.3g} ms each.\n"
        f"{plural(plan.sensing.channels, 'channel')}; {duration(run.exposing_s())} for each frame. {total}"
    )


def _confirm_upload(run: Acquisition, frames: int) -> None:
    if (seconds := run.upload_s(frames)) < _LONG_UPLOAD_S:
        return
    again = f", because every pass takes {run.uploads} uploads" if run.uploads > 1 else ""
    warning = (
        f"Uploading will take about {duration(seconds)}{again}. Fewer patterns, binary ones (--bits 1) or several "
        "mirrors per pattern pixel (--mirrors-per-pixel 4) would shorten it."
    )
    if not sys.stdin.isatty():
        raise SettingsError(f"{warning} To go ahead as it is, give --yes.")
    typer.confirm(f"{warning} Go ahead?", abort=True)


def _record(run: Acquisition, recorder: Recorder, frames: int) -> dict[int, Flag]:
    """Returns the flagged frames."""
    flagged = {}
    with recorder, progress_bar() as bar:
        saved, step = bar.add_task("Frames saved", total=frames or None), bar.add_task("Starting", total=None)

        def progress(stage: str, done: int, total: int) -> None:
            bar.update(step, description="Uploading" if stage == "upload" else "Exposing", completed=done, total=total)

        try:
            with closing(run.captures(frames or None, progress)) as captures:
                for capture in captures:
                    frame = capture.frame
                    if Flag.DARK in frame.flags and not recorder.saved and frames == 1:
                        raise LightError(NO_MODULATION)
                    recorder.write(frame, capture.setup, capture.raw)
                    bar.update(saved, completed=recorder.saved)
                    if not frame.good:
                        flagged[frame.index] = frame.flags
        except BaseException as stop:
            if frames == 0 and recorder.saved and isinstance(stop, KeyboardInterrupt):
                return flagged
            if recorder.saved:
                note(f"Stopped early, with {plural(recorder.saved, 'frame')} saved in {recorder.path}.")
            raise
    return flagged


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=BENCH)(acquire)
