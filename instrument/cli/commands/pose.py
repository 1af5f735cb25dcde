"""muxcam pose"""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import typer

from ...core import InputError, plural
from ...files.output import MP4, Destination
from ...files.pattern_sources import load_patterns
from ...patterns import PatternSet
from .. import options
from ..command import command
from ..console import note, say, showing_progress, track

Frames = Annotated[int | None, typer.Option("--frames", min=1, help="Only the first frames.")]
Seed = Annotated[int, typer.Option("--seed", min=0, help="The same seed gives the same result.")]
Rate = Annotated[float | None, options.fraction("--rate", "The measurement rate: patterns per pixel. Default: 0.01.")]


@command("pose", "simulate")
def simulate(
    clip: Annotated[Path, typer.Argument(metavar="CLIP.bvh", help="Motion capture with the CMU joint names.")],
    output: Annotated[Destination, options.folder("The folder to write.")],
    frames: Frames = None,
    start: Annotated[int, typer.Option(min=0, help="The first frame, counted from 0 at 60 Hz.")] = 0,
    patterns: options.Patterns = "designed",
    block: options.BlockSize = None,
    rate: Rate = None,
    count: options.Count = None,
    grey: Annotated[bool, typer.Option("--grey", "--gray", help="Make the recordings grey.")] = False,
    noise: Annotated[float, typer.Option(help="Each pixel's standard deviation, where white is 1.")] = 0.02,
    seed: Seed = 0,
    force: options.Force = False,
) -> None:
    """Film a motion-capture clip with four cameras, and save the true joints as truth.csv."""
    from ... import pose

    chosen = _patterns(patterns, block, count, rate)
    with showing_progress() as progress:
        saved = pose.simulate(
            clip,
            output,
            frames,
            start=start,
            patterns=chosen,
            colour=not grey,
            noise=noise,
            seed=seed,
            progress=progress,
        )
    if frames is not None and saved < frames:
        note(f"The clip has only {plural(saved, 'frame')} at 60 Hz.")
    say(f"Saved {plural(saved, 'frame')} from four cameras to {output}, with the true joints in truth.csv.")


@command("pose", "track")
def track_pose(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Videos or recordings, calibration and first pose.")],
    output: Annotated[Destination, options.written("The joints, as .csv or .trc.", suffixes=(".csv", ".trc"))],
    likelihood: Annotated[
        Literal["full", "compressive", "multilevel", "block"] | None,
        typer.Option(help="Default: full for videos, and block for recordings."),
    ] = None,
    trc: Annotated[
        Destination | None, options.written("Also save the joints as this .trc file.", "--trc", suffixes=(".trc",))
    ] = None,
    overlay: Annotated[
        Destination | None, options.written("Save an .mp4 with the skeleton drawn in.", "--overlay", suffixes=MP4)
    ] = None,
    calibration: Annotated[Path | None, typer.Option(help="The cameras' .toml file, if it is not in DIR.")] = None,
    first_pose: Annotated[Path | None, typer.Option(help="A .csv or .trc file with the first frame's joints.")] = None,
    same_axes: Annotated[
        bool, typer.Option("--same-axes", help="TRC files have the calibration's axes, not Y up for its Z up.")
    ] = False,
    frames: Frames = None,
    fps: Annotated[float | None, typer.Option(help="The frame rate, in place of the files' own.")] = None,
    particles: Annotated[int, typer.Option(help="Poses tried in each layer.")] = 200,
    layers: Annotated[int, typer.Option(help="Annealing layers for each frame.")] = 10,
    measurements: Annotated[int | None, typer.Option(help="Projections for compressive. Default: by Lemma 1.")] = None,
    rate: Annotated[float | None, options.fraction("--rate", "For block: sense the videos at this rate.")] = None,
    strip: Annotated[
        int | None, typer.Option(help="Draw the body in strips of this many rows. 1 is slowest and finest.")
    ] = None,
    seed: Seed = 0,
    force: options.Force = False,
) -> None:
    """Follow a person's joints in 3-D through synchronised videos or recordings."""
    from ... import pose
    from ...processors.pose import Settings

    settings = Settings(particles, layers)
    patterns = None if rate is None else load_patterns("designed", rate=rate)
    with pose.open_sequence(
        folder,
        likelihood,
        calibration=calibration,
        first_pose=first_pose,
        same_axes=same_axes,
        patterns=patterns,
        fps=fps,
    ) as sequence:
        output.guard.protect([*sequence.inputs, folder / "truth.csv"])
        for remark in sequence.notes:
            note(remark)
        tracker = sequence.tracker(settings, measurements, seed, strip)
        total = min(len(sequence), frames or len(sequence))
        results = list(track(sequence.track(tracker, total), total, "Tracking"))
        joints, lost = np.array([result.joints_mm for result in results]), pose.lost_joints(results, sequence.fps)
        for path in filter(None, (output, trc)):
            pose.write_joints(joints, path, sequence.fps, same_axes, lost=lost)
        for doubt in pose.doubts(results, sequence.fps):
            note(f"Warning: {doubt}")
        if overlay is not None:
            with showing_progress() as progress:
                progress("draw", 0, 0)
                pose.save_overlay(sequence, results, overlay)
    used = f", M = {tracker.measurements}" if sequence.likelihood == "compressive" else ""
    say(f"Saved the joints of {plural(total, 'frame')} to {output} ({sequence.likelihood} likelihood{used}).")


@command("pose", "click")
def click(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Videos or recordings, and their calibration.")],
    output: Annotated[
        Destination, options.written("The joints. pose track looks for DIR/first_pose.csv.", suffixes=(".csv",))
    ],
    calibration: Annotated[Path | None, typer.Option(help="The cameras' .toml file, if it is not in DIR.")] = None,
    force: options.Force = False,
) -> None:
    """Give the first pose by clicking the joints in the first frame."""
    from ... import pose
    from ...view.display import application

    with pose.open_sequence(folder, calibration=calibration, posed=False) as sequence:
        application(needs_display=True)
        from ...view.click_window import ClickWindow

        (window := ClickWindow(sequence, output)).run()
    if not window.saved:
        raise InputError("The window was closed with no pose saved.")
    say(f"Saved the first pose to {output}.")


@command("pose", "calibrate")
def calibrate_cameras(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Each camera's video or recording of a chequerboard.")],
    output: Annotated[Destination, options.written("The cameras, as .toml.", suffixes=(".toml",))],
    corners: Annotated[str, typer.Option(metavar="9x6", help="The board's inner corners along each side.")],
    square_mm: Annotated[float, typer.Option(parser=options.parse_number, metavar="MM", help="A square's side.")],
    force: options.Force = False,
) -> None:
    """Find the cameras' lenses and places from a chequerboard that they filmed together."""
    from ... import pose

    with showing_progress() as progress:
        cameras, error_px = pose.calibrate_cameras(
            folder, options.parse_size("--corners", corners), square_mm, progress
        )
    pose.write_cameras(cameras, output)
    say(f"Saved {len(cameras)} cameras to {output}. They agree about the corners to {error_px:.2f} pixels.")


@command("pose", "acquire")
def acquire(
    benches: Annotated[list[str], typer.Argument(metavar="BENCH...", help="In the order of the cameras.")],
    output: Annotated[Destination, options.folder("The folder for cam01.h5 and so on.")],
    seconds: Annotated[float, typer.Option(parser=options.parse_number, metavar="S", help="How long to record.")],
    calibration: Annotated[list[Path], typer.Option(help="From muxcam calibrate. Give it once for each bench.")],
    empty: Annotated[bool, typer.Option("--empty", help="Record the empty scene, into background/.")] = False,
    live: Annotated[bool, typer.Option("--live", help="Track the pose in a window meanwhile.")] = False,
    scene: Annotated[list[str] | None, typer.Option(help="For simulated benches. Give it once for each.")] = None,
    patterns: options.Patterns = "designed",
    block: options.BlockSize = None,
    rate: Rate = None,
    count: options.Count = None,
    bits: options.Bits = None,
    exposure_ms: options.ExposureMs = None,
    force: options.Force = False,
) -> None:
    """Record with several benches at once, on one clock."""
    from ....calibration import Calibration
    from ... import pose
    from ...bench import Bench
    from ...streaming.ensemble import acquire_together

    if len(calibration) != len(benches) or len(scene or benches) != len(benches):
        raise InputError(f"There are {len(benches)} benches. Give --calibration, and any --scene, once for each.")
    if live and empty:
        raise InputError("--empty has no subject for --live to track. Leave one out.")
    chosen = _patterns(patterns, block, count, rate).shown_as(bits=bits)
    exposure_s = None if exposure_ms is None else exposure_ms / 1e3
    output.guard.protect([*calibration, *map(Path, scene or ())])
    paths = [output.inside(f"{'background/' * empty}cam{n:02d}.h5").claim() for n in range(1, len(benches) + 1)]
    with ExitStack() as stack:
        runs = []
        for place, name in enumerate(benches):
            bench = stack.enter_context(Bench.open(name))
            if scene:
                bench.set_scene(scene[place])
            runs.append(bench.prepare(chosen, Calibration.load(calibration[place]), exposure_s=exposure_s))
        fps = 1 / max(run.exposing_s() for run in runs)
        say(f"The slowest bench takes {fps:.3g} frames a second.")
        if not live:
            say(f"Saved {plural(acquire_together(runs, paths, seconds), 'paired frame')} to {paths[0].path.parent}.")
            return
        from ...view.display import application

        tracker = pose.live_tracker(output.path, fps)
        application(needs_display=True)
        from ...view.ensemble_window import EnsembleWindow

        (window := EnsembleWindow(output.path.name, tracker, partial(acquire_together, runs, paths, seconds))).run()
    if window.failure is not None:
        raise window.failure
    say(f"Saved the recordings to {output}. For the joints of every frame, run muxcam pose track.")


def _patterns(name: str, block: str | None, count: int | None, rate: float | None) -> PatternSet:
    rate = 0.01 if rate is None and count is None and not Path(name).is_file() else rate
    return load_patterns(name, options.parse_block(block), count, rate)
