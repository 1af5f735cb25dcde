"""muxcam import"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ...core import describe_flagged, plural
from ...files.readings import import_files
from ...files.recording import Recording, Setup, record
from .. import options
from ..console import note, say, track
from . import FILES


def import_(
    file: Annotated[Path, typer.Argument(metavar="Y", help="The readings: .npy, .npz, .mat, HDF5 or text.")],
    matrix: Annotated[str, typer.Option(help="A matrix file, or a pattern family with --block.")],
    output: options.Output,
    positions: Annotated[Path | None, typer.Option(help="A table of each block's row and column, from 0.")] = None,
    order: options.Order = "C",
    noise: Annotated[
        float | None, typer.Option(help="Each reading's standard deviation. Estimated by default.")
    ] = None,
    variable: Annotated[str | None, typer.Option(help="The readings' name within their file.")] = None,
    matrix_variable: options.MatrixVariable = None,
    block: options.BlockSize = None,
    readings: Annotated[
        Literal["signed", "pairs", "masks"],
        typer.Option(help="phi x; positive and negative pairs; or through the 0..1 masks (1 + phi) / 2."),
    ] = "signed",
    count: Annotated[int | None, typer.Option(help="Use only the first patterns and their readings.")] = None,
    sequence: options.Sequence = None,
    seed: options.Seed = None,
    decimal: options.Decimal = None,
    force: options.Force = False,
) -> None:
    """Make a recording from another camera's readings."""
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
    )
    settings = {"source": "import", "file": file.name, "noise": frames.noise, "noise_estimated": noise is None}
    saved = record(track(frames, len(frames), "Importing"), output, Setup(settings, patterns))
    sensing = frames.sensing
    say(
        f"Saved {plural(saved, 'frame')} to {output}: {plural(sensing.channels, 'block')} of {sensing.block[0]}x"
        f"{sensing.block[1]}, {plural(patterns.count, 'pattern')} ({patterns.rate:.1%}), noise {frames.noise:.3g}"
        f"{' (estimated)' if noise is None else ''}."
    )
    with Recording(output.path) as recording:
        if recording.flagged:
            note(f"Warning: some readings are NaN, infinite or missing. {describe_flagged(recording.flagged)}.")


def register(app: typer.Typer) -> None:
    app.command("import", rich_help_panel=FILES)(import_)
