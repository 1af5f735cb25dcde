"""muxcam design"""

from typing import Annotated, Literal

import numpy as np
import typer

from ...core import InputError, plural
from ...files.output import Destination
from ...files.scenes import open_scene, scene_files
from ...patterns import count_for
from ...patterns.pattern_set import block_shape
from ...patterns.refine_design import Design, at_rank, sample_patches, solve_published, whole_frame_design
from ...patterns.refine_design.published import check_published_block
from ...patterns.refine_design.whole_frame import DEFAULT_FRAME, check_whole_frame_block
from .. import options
from ..command import PROCESS, command
from ..console import note, say, showing_progress, track


@command(PROCESS)
def design(
    pictures: Annotated[list[str], typer.Argument(help="Typical scenes: folders of pictures, pictures or videos.")],
    output: Annotated[Destination, options.written("The matrix to write, .npy, for --patterns.", suffixes=(".npy",))],
    method: Annotated[
        Literal["whole-frame", "published"], typer.Option(help="Least error over a whole frame, or the dissertation's.")
    ] = "whole-frame",
    block: Annotated[str, typer.Option(help="Pixels along a block's side, or HEIGHTxWIDTH.")] = "32",
    rate: options.Rate = None,
    count: options.Count = None,
    frame: Annotated[str | None, typer.Option(help="HEIGHTxWIDTH of the frames to come. Default: 240x320.")] = None,
    dual: Annotated[
        Destination | None, options.written("Also write the patterns' dual, .npy.", "--dual", suffixes=(".npy",))
    ] = None,
    force: options.Force = False,
) -> None:
    """Design patterns for integral images and tracking from your own pictures."""
    shape = block_shape(options.parse_size("--block", block))
    wanted = count_for(shape, count, rate)
    (check_published_block if method == "published" else check_whole_frame_block)(shape)
    if frame is not None and method == "published":
        raise InputError("--frame is only for the whole-frame design. The published one looks at a block alone.")
    frame_shape = DEFAULT_FRAME if frame is None else options.parse_size("--frame", frame)
    output.guard.protect(path for source in pictures for path in scene_files(source))
    scenes = [open_scene(source) for source in pictures]
    total = sum(map(len, scenes))
    patches = sample_patches(track((picture for scene in scenes for picture in scene), total, "Reading"), total, shape)
    made: Design
    if method == "published":
        note(f"Fitting the prior to {plural(len(patches), 'block')}.")
        with showing_progress() as progress:
            solution = solve_published(shape, patches, progress)
        say(
            f"The prior's shape is beta = {solution.beta:g}, and the solution has rank {len(solution.design.patterns)}."
        )
        made = at_rank(solution.design, wanted)
    else:
        made = whole_frame_design(shape, wanted, patches, frame_shape)
    for destination, rows in ((output, made.patterns), (dual, made.dual)):
        if destination is not None:
            with destination.writing() as partial, partial.open("wb") as file:
                np.save(file, rows.astype(np.float32))
    give = "" if shape[0] == shape[1] else f" Use them with --block {shape[0]}x{shape[1]}."
    say(f"Saved {plural(wanted, 'pattern')} for {shape[0]}x{shape[1]} blocks to {output}.{give}")
