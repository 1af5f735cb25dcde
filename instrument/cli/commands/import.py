"""muxcam import"""

import itertools
from pathlib import Path
from typing import Annotated, Literal

import typer

from ...core import Flag, Tally, describe_flagged, plural
from ...files.importing.from_files import import_files
from ...files.importing.programs import program_inputs
from ...files.recording import Setup, record
from ...files.scenes import scene_files
from .. import options
from ..command import FILES, command
from ..console import note, say, track


@command(FILES, "import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="Y", help="The readings: .npy, .npz, .mat, HDF5, .xlsx or text.")],
    output: options.Output,
    matrix: Annotated[
        str | None,
        typer.Option(help="The measurement matrix: a file, a folder of masks, or a family such as hadamard."),
    ] = None,
    positions: Annotated[Path | None, typer.Option(help="A table of each block's row and column, from 0.")] = None,
    order: Annotated[
        Literal["C", "F"] | None, typer.Option(help="F if the matrix's blocks were flattened by column, as in MATLAB.")
    ] = None,
    noise: Annotated[
        str | None,
        typer.Option(help="Each reading's standard deviation: a number, file, variable or column. Default: estimated."),
    ] = None,
    variable: Annotated[str | None, typer.Option(help="The readings' name within their file.")] = None,
    matrix_variable: options.MatrixVariable = None,
    block: options.BlockSize = None,
    readings: Annotated[
        Literal["signed", "pairs", "masks", "steps"] | None,
        typer.Option(help="What each reading is: phi x, half of a pair, through a 0/1 mask, or a phase step."),
    ] = None,
    column: Annotated[str | None, typer.Option(help="The readings' columns, by heading or by number from 1.")] = None,
    reference: Annotated[
        str | None, typer.Option(help="A file, variable or column with a reference detector's readings.")
    ] = None,
    bands: Annotated[
        str | None, typer.Option(help="One axis is bands: colour, their number, wavelengths in nm, or a file of those.")
    ] = None,
    check: Annotated[bool, typer.Option(help="Check that the readings belong to the patterns.")] = True,
    count: Annotated[int | None, typer.Option(help="Use only the first patterns and their readings.")] = None,
    sequence: options.Sequence = None,
    seed: options.Seed = None,
    decimal: options.Decimal = None,
    force: options.Force = False,
) -> None:
    """Make a recording from another camera's readings."""
    output.guard.protect([*program_inputs(file), *scene_files(matrix)])
    frames, patterns = import_files(
        file,
        matrix,
        positions,
        block=options.parse_block(block),
        order=order,
        noise=noise,
        kind=readings,
        count=count,
        sequence=sequence,
        seed=seed,
        variable=variable,
        matrix_variable=matrix_variable,
        decimal=decimal,
        column=column,
        reference=reference,
        bands=bands,
        check=check,
    )
    settings = {"source": "import", "file": file.name, "noise": frames.noise, "noise_estimated": noise is None}
    settings |= {"assumed": list(frames.notes), "fit": frames.match.fit}
    tally = Tally()
    saved = record(
        track(itertools.starmap(tally.add, enumerate(frames)), len(frames), "Importing"),
        output,
        Setup(settings, patterns),
    )
    sensing = frames.sensing
    say(
        f"Saved {plural(saved, 'frame')} to {output}: {plural(sensing.channels, 'block')} of {sensing.block[0]}x"
        f"{sensing.block[1]}, {plural(patterns.count, 'pattern')} ({patterns.rate:.1%}), noise {frames.noise:.3g}"
        f"{' (estimated)' if noise is None else ''}."
    )
    if frames.notes:
        say(f"Assumed {'; '.join(frames.notes)}.")
    if doubt := frames.doubt:
        note(f"Warning: the readings do not show that they belong to these patterns: {doubt}.")
    if tally.describe():
        say(f"Found {tally.describe()}. This is corrected when the frames are used.")
    if tally.flagged:
        missing = any(Flag.MISSING_READINGS in flags for flags in tally.flagged.values())
        note(f"Warning: {'some readings are NaN, infinite or missing. ' * missing}{describe_flagged(tally.flagged)}.")
