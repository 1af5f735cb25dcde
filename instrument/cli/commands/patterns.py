"""muxcam patterns"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ...errors import InputError
from ...patterns.encoding import exposure_count
from ...patterns.export import mirror_images, save_images, save_matrix
from ...patterns.sources import load_patterns
from ...words import plural
from .. import options
from ..console import say, track
from . import BENCH


def patterns(
    family: Annotated[str, typer.Argument(metavar="PATTERNS", help=options.PATTERNS_HELP)],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The signed matrix: .npy, .mat or .csv.")
    ] = None,
    block: options.BlockSize = None,
    rate: options.Rate = None,
    count: options.Count = None,
    images: Annotated[Path | None, typer.Option(help="A folder for one DMD-sized picture of each exposure.")] = None,
    dmd: Annotated[str, typer.Option(help="The pictures' size, as HEIGHTxWIDTH.")] = "1080x1920",
    single: Annotated[bool, typer.Option("--single", help="One block in the middle, for a photodiode.")] = False,
    image_format: Annotated[Literal["png", "bmp"], typer.Option(help="Of the pictures.")] = "png",
    encoding: options.Encoding = None,
    bits: options.Bits = None,
    mirrors_per_pixel: options.MirrorsPerPixel = None,
    order: options.Order = "C",
    sequence: options.Sequence = None,
    seed: options.Seed = None,
    matrix_variable: options.MatrixVariable = None,
) -> None:
    """Save patterns as a matrix, or as pictures for a DMD."""
    if output is None and images is None:
        raise InputError("Say what to save: -o for the matrix, or --images for pictures.")
    chosen = load_patterns(
        family,
        options.parse_block(block),
        count,
        rate,
        order=order,
        sequence=sequence,
        seed=seed,
        variable=matrix_variable,
    ).shown_as(encoding, bits, mirrors_per_pixel)
    costs = " or ".join(f"{exposure_count(chosen, way):,} {way}" for way in ("offset", "differential"))
    height, width = chosen.block
    say(f"{plural(chosen.count, 'pattern')} of {height}x{width} ({chosen.rate:.1%}): {costs} exposures.")
    if output:
        save_matrix(chosen, output)
        say(f"Saved the matrix to {output}, with blocks flattened by row.")
    if images:
        shape = options.parse_size("--dmd", dmd)
        if max(shape) > 8192:
            raise InputError(f"--dmd takes HEIGHTxWIDTH up to 8192, such as 1080x1920, not '{dmd}'.")
        playlist = mirror_images(chosen, shape, single)
        saved = sum(1 for _ in track(save_images(playlist, shape, images, image_format), len(playlist), "Saving"))
        say(f"Saved {plural(saved, 'picture')} ({chosen.encoding or 'differential'}) in {images}.")


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=BENCH)(patterns)
