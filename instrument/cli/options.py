"""Arguments and options that several commands share."""

import re
from pathlib import Path
from typing import Annotated, Literal

import typer

from ..arrays import Shape
from ..errors import InputError
from ..patterns import FAMILIES

PATTERNS_HELP = f"{', '.join(FAMILIES)}, or a matrix file."

RecordingPath = Annotated[Path, typer.Argument(metavar="RECORDING", help="A recording, such as run.h5.")]
BenchName = Annotated[
    str, typer.Argument(metavar="BENCH", help="A bench file, sim:testbed, sim:swir or sim:photodiode.")
]
Output = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the output if it exists.")]
Patterns = Annotated[str, typer.Option("--patterns", help=PATTERNS_HELP)]
BlockSize = Annotated[
    str | None, typer.Option("--block", help="Pixels along a block's side, or HEIGHTxWIDTH. Usually 33.")
]
Rate = Annotated[float | None, typer.Option("--rate", help="Patterns per pixel of a block. Usually 0.1.")]
Count = Annotated[int | None, typer.Option("--count", help="The exact number of patterns, in place of --rate.")]
Order = Annotated[
    Literal["C", "F"],
    typer.Option(
        "--order", case_sensitive=False, help="F if the matrix's blocks were flattened by column, as in MATLAB."
    ),
]
Sequence = Annotated[
    str | None,
    typer.Option("--sequence", help="Hadamard order: frequency, natural, sequency, cake, or a file of row numbers."),
]
Seed = Annotated[int | None, typer.Option("--seed", min=0, max=2**32 - 1, help="For gaussian and bernoulli patterns.")]
MatrixVariable = Annotated[str | None, typer.Option("--matrix-variable", help="The matrix's name within its file.")]
Decimal = Annotated[
    Literal["point", "comma"] | None, typer.Option("--decimal", help="The decimal mark of text files, if ambiguous.")
]
Encoding = Annotated[
    Literal["offset", "differential"] | None,
    typer.Option("--encoding", help="offset takes m + 1 exposures, and differential 2m."),
]
Bits = Annotated[int | None, typer.Option("--bits", help="8 for grey patterns, 1 for binary.")]
MirrorsPerPixel = Annotated[
    int | None, typer.Option("--mirrors-per-pixel", help="Mirrors along a pattern pixel's side.")
]
SegmentNumber = Annotated[int | None, typer.Option("--segment", min=0, help="Only this segment, counted from 0.")]


def parse_size(option: str, text: str) -> Shape:
    """A side, or a height and a width."""
    if not (match := re.fullmatch(r"\s*0*([1-9]\d*)\s*(?:[xX×,]\s*0*([1-9]\d*)\s*)?", text)):
        raise InputError(f"{option} takes a size in pixels such as 33, or HEIGHTxWIDTH such as 240x320, not '{text}'.")
    return int(match[1]), int(match[2] or match[1])


def parse_block(text: str | None) -> Shape | None:
    return None if text is None else parse_size("--block", text)
