"""muxcam sense"""

import itertools
from typing import Annotated

import typer

from ...core import plural
from ...files.pattern_sources import load_patterns
from ...files.recording import Setup, record
from ...files.scenes import open_scene, scene_files
from ...patterns.ideal import sense_video
from .. import options
from ..console import say, track
from . import FILES


def sense(
    scene: Annotated[str, typer.Argument(help="A picture, a video, a folder of frames, or builtin:camera.")],
    output: options.Output,
    patterns: options.Patterns = "designed",
    block: options.BlockSize = None,
    rate: options.Rate = None,
    count: options.Count = None,
    frames: Annotated[int | None, typer.Option(min=1, help="Only the first frames.")] = None,
    noise: Annotated[float, typer.Option(help="Add Gaussian noise of this standard deviation to each reading.")] = 0.0,
    colour: Annotated[bool, typer.Option("--colour", "--color", help="Measure red, green and blue.")] = False,
    order: options.Order = "C",
    sequence: options.Sequence = None,
    seed: options.Seed = None,
    matrix_variable: options.MatrixVariable = None,
    force: options.Force = False,
) -> None:
    """Measure a scene exactly as y = phi x, with no optics."""
    output.guard.protect(scene_files(scene))
    pictures = open_scene(scene, colour)
    chosen = load_patterns(
        patterns,
        options.parse_block(block),
        count,
        rate,
        order=order,
        sequence=sequence,
        seed=seed,
        variable=matrix_variable,
    )
    total = min(len(pictures), frames or len(pictures))
    sensed = sense_video(itertools.islice(pictures, total), chosen, noise, fps=pictures.fps)
    setup = Setup({"source": "sense", "scene": pictures.name, "noise": noise}, chosen)
    saved = record(track(sensed, total, "Sensing"), output, setup)
    say(f"Saved {plural(saved, 'frame')} to {output}: {plural(chosen.count, 'pattern')} per block ({chosen.rate:.1%}).")


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=FILES)(sense)
