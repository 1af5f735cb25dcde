"""Arguments and options that several commands share."""

import inspect
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import typer

from ..core import InputError, Shape
from ..files.output import Destination
from ..files.tables import parse_number as parse_cell
from ..patterns import FAMILIES
from ..processors.reconstruction.methods import DEFAULT_METHOD, METHODS

PATTERNS_HELP = f"{', '.join(FAMILIES.built_in)}, or a file with your own measurement matrix."


@dataclass(frozen=True)
class Written:
    """An output as it was typed. The command gets it as a `Destination`."""

    path: Path
    suffixes: tuple[str, ...] | None


def written(help: str, *names: str, suffixes: tuple[str, ...] | None = (), metavar: str = "FILE") -> Any:
    """An option that names an output, which is claimed before the command starts. Without `names` it is -o.

    With `suffixes` None it is a folder, or the start of several names, and the writer claims each of its files.
    """
    names = names or ("--output", "-o")
    return typer.Option(*names, help=help, metavar=metavar, parser=lambda text: Written(Path(str(text)), suffixes))


def folder(help: str) -> Any:
    return written(help, suffixes=None, metavar="DIR")


def parse_number(text: str | float) -> float:
    """With a decimal point or a decimal comma."""
    typed = str(text).strip().replace("\u2212", "-")
    found = {parse_cell(typed, "point"), parse_cell(typed, "comma") if "," in typed else None} - {None}
    if len(found) > 1:
        raise typer.BadParameter(
            f"'{text}' may be {' or '.join(sorted(f'{each:g}' for each in found))}. Give one of those."
        )
    if (number := next(iter(found), None)) is None:
        raise typer.BadParameter(f"'{text}' is not a number.")
    return number


def parse_fraction(text: str | float) -> float:
    """The same, or in per cent."""
    number, per_cent, rest = str(text).strip().partition("%")
    return round(parse_number(number) / 100, 15) if per_cent and not rest else parse_number(text)


def fraction(name: str, help: str) -> Any:
    return typer.Option(name, help=help, metavar="FRACTION", parser=parse_fraction)


RecordingPath = Annotated[Path, typer.Argument(metavar="RECORDING", help="A recording, such as run.h5.")]
BenchName = Annotated[
    str, typer.Argument(metavar="BENCH", help="A bench file, or a simulator such as sim:testbed or sim:photodiode.")
]
Output = Annotated[Destination, written("The file to write.")]
Pictures = Annotated[
    Destination, written(".npy, .tif, .ome.tif, .h5, .mat or .hdr for values; .png or .mp4 to look at.", suffixes=None)
]
Force = Annotated[bool, typer.Option("--force", help="Replace outputs that exist. An input is never replaced.")]
"""Every command that writes takes this. Its outputs know of it, so it need not be passed on."""
Patterns = Annotated[str, typer.Option("--patterns", help=PATTERNS_HELP)]
BlockSize = Annotated[
    str | None,
    typer.Option("--block", help="Pixels along a block's side, or HEIGHTxWIDTH. Default: 33, or 32 for some families."),
]
Rate = Annotated[
    float | None, fraction("--rate", "The measurement rate: patterns per pixel, as 0.1 or 10%. Default: 0.1.")
]
Count = Annotated[int | None, typer.Option("--count", help="The exact number of patterns, in place of --rate.")]
Order = Annotated[
    Literal["C", "F"], typer.Option("--order", help="F if the matrix's blocks were flattened by column, as in MATLAB.")
]
Sequence = Annotated[
    str | None,
    typer.Option(
        "--sequence",
        help="Hadamard order: frequency, natural, sequency, cake, zigzag, walsh, or a file of row numbers.",
    ),
]
Seed = Annotated[
    int | None, typer.Option("--seed", min=0, max=2**32 - 1, help="The random seed of gaussian and bernoulli patterns.")
]
MatrixVariable = Annotated[str | None, typer.Option("--matrix-variable", help="The matrix's name within its file.")]
Decimal = Annotated[
    Literal["point", "comma"] | None, typer.Option("--decimal", help="The decimal mark of text files, if ambiguous.")
]
Encoding = Annotated[
    Literal["offset", "differential"] | None,
    typer.Option(
        "--encoding", help="How m signed patterns are shown: offset takes m + 1 exposures, and differential 2m."
    ),
]
ExposureMs = Annotated[float | None, typer.Option(help="The exposure time of each pattern. Default: automatic.")]
Bits = Annotated[int | None, typer.Option("--bits", help="8 for grey patterns, 1 for binary.")]
MirrorsPerPixel = Annotated[
    int | None, typer.Option("--mirrors-per-pixel", help="Mirrors along a pattern pixel's side.")
]
Method = Annotated[
    str | None,
    typer.Option("--method", help=f"How to reconstruct: {', '.join(METHODS.built_in)}. Default: {DEFAULT_METHOD}."),
]
Fps = Annotated[
    float | None,
    typer.Option(
        "--fps",
        parser=parse_number,
        metavar="F",
        help="Pictures a second. Default: the schedule's, or one for each frame.",
    ),
]
SegmentNumber = Annotated[int | None, typer.Option("--segment", min=0, help="Only this segment, counted from 0.")]


def parse_size(option: str, text: str) -> Shape:
    """A side, or a height and a width."""
    if not (match := re.fullmatch(r"\s*0*([1-9]\d*)\s*(?:[xX×*,]\s*0*([1-9]\d*)\s*)?", text)):
        raise InputError(f"{option} takes a size in pixels such as 33, or HEIGHTxWIDTH such as 240x320, not '{text}'.")
    return int(match[1]), int(match[2] or match[1])


def parse_block(text: str | None) -> Shape | None:
    return None if text is None else parse_size("--block", text)


def _pattern_options(
    block: BlockSize = None,
    rate: Rate = None,
    count: Count = None,
    order: Order = "C",
    sequence: Sequence = None,
    seed: Seed = None,
    matrix_variable: MatrixVariable = None,
) -> dict[str, Any]:
    """The keywords of `load_patterns`."""
    sizes = {"block": parse_block(block), "rate": rate, "count": count}
    return sizes | {"order": order, "sequence": sequence, "seed": seed, "variable": matrix_variable}


def _method_options(
    option: Annotated[list[str] | None, typer.Option(help="NAME=VALUE, for a method from another package.")] = None,
    **flags: Any,
) -> dict[str, Any]:
    pairs = (text.partition("=") for text in option or ())
    flags |= {name.strip().replace("-", "_"): value.strip() for name, _, value in pairs}
    return {name: value for name, value in flags.items() if value is not None}


def _flags_of_methods() -> inspect.Signature:
    """Each option that a built-in method declares becomes a flag."""
    flags = {"option": inspect.signature(_method_options).parameters["option"]}
    for method in METHODS.built_in:
        for name, parameter in inspect.signature(METHODS[method]).parameters.items():
            kind, text = get_args(parameter.annotation)
            flags[name] = parameter.replace(default=None, annotation=Annotated[kind | None, typer.Option(help=text)])
    return inspect.Signature(list(flags.values()))


vars(_method_options)["__signature__"] = _flags_of_methods()
PatternOptions = Annotated[dict[str, Any], _pattern_options]
MethodOptions = Annotated[dict[str, Any], _method_options]
