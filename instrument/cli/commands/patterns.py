"""muxcam patterns"""

from typing import Annotated, Literal

import typer

from ...core import InputError, plural
from ...files.output import Destination
from ...files.pattern_export import SUFFIXES, check_empty, mirror_images, save_images, save_masks, save_matrix
from ...files.pattern_sources import load_patterns
from ...patterns.encoding import encode, exposure_count
from .. import options
from ..command import BENCH, command
from ..console import say, track


@command(BENCH)
def patterns(
    family: Annotated[str, typer.Argument(metavar="PATTERNS", help=options.PATTERNS_HELP)],
    output: Annotated[
        Destination | None,
        options.written(
            f"The matrix: {', '.join(SUFFIXES)}. Signed, or the masks with --images, --encoding or --bits.",
            suffixes=SUFFIXES,
        ),
    ] = None,
    images: Annotated[
        Destination | None,
        options.written(
            "A folder for one DMD-sized picture of each exposure.", "--images", suffixes=None, metavar="DIR"
        ),
    ] = None,
    dmd: Annotated[str, typer.Option(help="The pictures' size, as HEIGHTxWIDTH.")] = "1080x1920",
    single: Annotated[bool, typer.Option("--single", help="One block in the middle, for a photodiode.")] = False,
    image_format: Annotated[
        Literal["png", "bmp"], typer.Option(help="The pictures' format. TI's program takes bmp.")
    ] = "png",
    encoding: options.Encoding = None,
    bits: options.Bits = None,
    mirrors_per_pixel: options.MirrorsPerPixel = None,
    force: options.Force = False,
    *,
    sizes: options.PatternOptions,
) -> None:
    """Save patterns as a measurement matrix, or as pictures for a DMD."""
    if output is None and images is None:
        raise InputError("Say what to save: -o for the matrix, or --images for pictures.")
    chosen = load_patterns(family, **sizes).shown_as(encoding, bits, mirrors_per_pixel)
    costs = " or ".join(f"{exposure_count(chosen, way):,} {way}" for way in ("offset", "differential"))
    height, width = chosen.block
    say(f"{plural(chosen.count, 'pattern')} of {height}x{width} ({chosen.rate:.1%}): {costs} exposures.")
    if output and images is None and encoding is None and bits is None:
        save_matrix(chosen, output)
        say(f"Saved the signed matrix to {output}, with blocks flattened by row.")
        return
    exposures = encode(chosen)
    if images:
        shape = options.parse_size("--dmd", dmd)
        if max(shape) > 8192:
            raise InputError(f"--dmd takes HEIGHTxWIDTH up to 8192, such as 1080x1920, not '{dmd}'.")
        playlist = mirror_images(chosen, exposures, shape, single)
        check_empty(images)
        output = output or Destination(f"{images.path.resolve()}-masks.h5", images.guard)
    assert output is not None
    save_masks(exposures, output)
    if images:
        saved = sum(1 for _ in track(save_images(playlist, shape, images, image_format), len(playlist), "Saving"))
        say(f"Saved {plural(saved, 'picture')} ({exposures.encoding}) in {images}.")
    block_option = f" --block {height}x{width}" * (height != width and output.suffix != ".h5")
    say(
        f"Saved the matrix of the {len(exposures):,} masks to {output}. With one reading for each, in this order: "
        f"muxcam import READINGS --matrix {output}{block_option} -o run.h5"
    )
