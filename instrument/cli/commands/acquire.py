"""muxcam acquire"""

import sys
from typing import Annotated

import typer

from ....calibration import Calibration
from ....calibration.probe import NO_MODULATION
from ....drivers import BenchError, LightError, SettingsError
from ....simulator.stage import Stage
from ...bench import Bench
from ...bench.acquisition import Acquisition, Capture
from ...bench.acquisition.preflight import RIG_MOVED
from ...bench.settings import bench_inputs
from ...core import Flag, InputError, describe_flagged, duration, plural
from ...files.notes import parse_notes
from ...files.scenes import scene_files
from ...streaming import Stream
from ...streaming.controller import LONG_UPLOAD_S
from .. import options, stream_work
from ..bench_work import calibrate_first
from ..command import BENCH, command
from ..console import note, progress_bar, say, showing_progress


@command(BENCH)
def acquire(
    bench: options.BenchName,
    output: options.Output,
    calibration: stream_work.Calibrated = None,
    frames: Annotated[
        int | None, typer.Option(min=0, help="Frames to take; 0 runs until Ctrl-C. One, or all of --scene, by default.")
    ] = None,
    seconds: Annotated[
        float | None,
        typer.Option(parser=options.parse_number, metavar="S", help="How long to record, in place of --frames."),
    ] = None,
    scene: stream_work.Scene = None,
    fit: stream_work.Fit = False,
    freeze: stream_work.Freeze = False,
    note_: Annotated[
        list[str] | None, typer.Option("--note", metavar="NAME=VALUE", help="Text or a number to keep with the run.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before a long upload.")] = False,
    force: options.Force = False,
    *,
    wanted: stream_work.RunOptions,
) -> None:
    """Show patterns and record their readings. Processors run alongside, and save next to the recording."""
    choices, tasks = wanted
    if frames is not None and seconds is not None:
        raise InputError("Give --frames or --seconds, not both.")
    if freeze and choices.fps is not None:
        raise InputError("--freeze holds a video still for whole passes, and --fps has none. Leave one out.")
    notes = parse_notes(note_ or [])
    is_stepped = frames is None and seconds is None and choices.fps is None
    output.guard.protect([*bench_inputs(bench), *scene_files(scene)])
    chosen = choices.load()
    known = Calibration.load(calibration) if calibration else None
    with stream_work.processing(tasks, output.beside(output.path.stem)) as stream:
        with Bench.open(bench) as opened:
            if scene is not None:
                opened.set_scene(scene, fit or None, freeze or is_stepped)
            known = known or calibrate_first(opened)
            with showing_progress() as progress:
                run = choices.prepare(opened, chosen, known, progress, notes=notes)
            if frames is None:
                frames = _frames_wanted(run, seconds, opened.rig.stage if opened.rig and scene else None)
            say(_description(run, frames))
            if not yes:
                _confirm_upload(run, frames or 1)
            recorder = stream.record(output)
            flagged = _record(run, stream, frames)
        say(f"Saved {plural(recorder.saved, 'frame')} to {output}.")
        if flagged:
            note(f"Warning: {describe_flagged(flagged)}.")
    if len(flagged) == recorder.saved and all(flags & ~Flag.SATURATED for flags in flagged.values()):
        moved = any(Flag.RIG_MOVED in flags for flags in flagged.values())
        raise BenchError(RIG_MOVED if moved else "No frame is good. Run muxcam check on the bench.")


def _frames_wanted(run: Acquisition, seconds: float | None, stage: Stage | None) -> int:
    """With no length given: all of a simulated video, or else one frame, or one loop of a schedule."""
    length, plan = len(stage.scene) if stage else 1, run.plan
    if seconds is None and stage and length > 1:
        if not stage.fps:
            note(
                "The video stands still for each frame. To let it play by the clock, give --seconds, --frames or --fps."
            )
            return length
        seconds = (length - 1) / stage.fps
    return run.frames_in(seconds) if seconds is not None else len(plan.schedule.parts) if plan.schedule else 1


def _description(run: Acquisition, frames: int) -> str:
    plan, shown = run.plan, len(run.playback.shown)
    patterns, timing = plan.patterns, plan.timing
    total = f"About {duration(run.upload_s(frames) + run.exposing_s(frames))} in all." if frames else "Ctrl-C stops."
    if plan.schedule:
        return f"{run.describe_schedule()}\n{plural(plan.sensing.channels, 'channel')}. {total}"
    passes = f", the mean of {run.average} passes" * (run.average > 1)
    return (
        f"{plural(patterns.count, f'{patterns.family} pattern')} of {patterns.block[0]}x{patterns.block[1]} "
        f"({patterns.rate:.1%}) take {len(plan.exposures):,} exposures ({patterns.encoding}, {patterns.bits}-bit), and "
        f"{shown:,} with references{' and bit planes' * plan.planes}, of {timing.exposure_s * 1e3:.3g} ms each.\n"
        f"{plural(plan.sensing.channels, 'channel')}; {duration(run.exposing_s())} for each frame{passes}. {total}"
    )


def _confirm_upload(run: Acquisition, frames: int) -> None:
    if (seconds := run.upload_s(frames)) < LONG_UPLOAD_S:
        return
    again = f", because every pass takes {run.uploads} uploads" if run.uploads > 1 else ""
    warning = (
        f"Uploading will take about {duration(seconds)}{again}. Patterns that compress well (--patterns "
        "designed-coarse), fewer patterns, binary ones (--bits 1) or several mirrors per pattern pixel "
        "(--mirrors-per-pixel 4) would shorten it."
    )
    if not sys.stdin.isatty():
        raise SettingsError(f"{warning} To go ahead as it is, give --yes.")
    typer.confirm(f"{warning} Go ahead?", abort=True)


def _record(run: Acquisition, stream: Stream, frames: int) -> dict[int, Flag]:
    """Returns the flagged frames."""
    flagged: dict[int, Flag] = {}
    recorder = stream.recorder
    assert recorder is not None
    with progress_bar() as bar:
        saved, step = bar.add_task("Frames saved", total=frames or None), bar.add_task("Starting", total=None)

        def progress(stage: str, done: int, total: int) -> None:
            bar.update(step, description=stage, completed=done, total=total)
            bar.update(saved, completed=recorder.saved)

        def look_at(capture: Capture) -> None:
            frame = capture.frame
            if Flag.DARK in frame.flags and frames == 1:
                raise LightError(NO_MODULATION)
            if not frame.good:
                flagged[frame.index] = frame.flags

        try:
            try:
                stream.acquire(run, frames or None, progress, look_at)
            finally:
                stream.stop_recording()
        except BaseException as stop:
            if frames == 0 and recorder.saved and isinstance(stop, KeyboardInterrupt):
                return flagged
            if recorder.saved:
                note(f"Stopped early, with {plural(recorder.saved, 'frame')} saved in {recorder.path}.")
            raise
    return flagged
