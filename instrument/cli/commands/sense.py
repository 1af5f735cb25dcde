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
from ..command import FILES, command
from ..console import say, track


@command(FILES)
def sense(
    scene: Annotated[str, typer.Argument(help="A picture, a video, a folder of frames, or builtin:camera.")],
    output: options.Output,
    patterns: options.Patterns = "designed",
    frames: Annotated[int | None, typer.Option(min=1, help="Only the first frames.")] = None,
    noise: Annotated[float, typer.Option(help="Add Gaussian noise of this standard deviation to each reading.")] = 0.0,
    colour: Annotated[bool, typer.Option("--colour", "--color", help="Measure red, green and blue.")] = False,
    force: options.Force = False,
    *,
    sizes: options.PatternOptions,
) -> None:
    """Simulate an ideal compressive camera: exactly y = phi x, with no optics."""
    output.guard.protect(scene_files(scene))
    pictures = open_scene(scene, colour)
    chosen = load_patterns(patterns, **sizes)
    total = min(len(pictures), frames or len(pictures))
    sensed = sense_video(itertools.islice(pictures, total), chosen, noise, fps=pictures.fps)
    setup = Setup({"source": "sense", "scene": pictures.name, "noise": noise}, chosen)
    saved = record(track(sensed, total, "Sensing"), output, setup)
    say(f"Saved {plural(saved, 'frame')} to {output}: {plural(chosen.count, 'pattern')} per block ({chosen.rate:.1%}).")
