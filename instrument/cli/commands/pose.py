"""muxcam pose"""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import typer

from ...core import plural
from ...files.output import MP4, Destination
from ...files.pattern_sources import load_patterns
from .. import options
from ..command import command
from ..console import note, say, showing_progress, track

Frames = Annotated[int | None, typer.Option("--frames", min=1, help="Only the first frames.")]
Seed = Annotated[int, typer.Option("--seed", min=0, help="The same seed gives the same result.")]
Rate = Annotated[float | None, options.fraction("--rate", "Patterns per pixel of a block. Usually 0.01.")]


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

    rate = 0.01 if rate is None and count is None and not Path(patterns).is_file() else rate
    chosen = load_patterns(patterns, options.parse_block(block), count, rate)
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
        typer.Option(help="Usually full for videos, and block for recordings."),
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
    measurements: Annotated[int | None, typer.Option(help="M of compressive. Usually from the paper's lemma.")] = None,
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
        for path in filter(None, (output, trc)):
            pose.write_joints(np.array([result.joints_mm for result in results]), path, sequence.fps, same_axes)
        for doubt in pose.doubts(results):
            note(f"Warning: {doubt}")
        if overlay is not None:
            with showing_progress() as progress:
                progress("draw", 0, 0)
                pose.save_overlay(sequence, results, overlay)
    used = f", M = {tracker.measurements}" if sequence.likelihood == "compressive" else ""
    say(f"Saved the joints of {plural(total, 'frame')} to {output} ({sequence.likelihood} likelihood{used}).")
