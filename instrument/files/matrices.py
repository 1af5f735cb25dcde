"""Pattern matrices from files, whichever way round they were saved."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import h5py

from ...calibration import hdf5
from ..core import FloatArray, InputError, Shape
from ..patterns import PatternSet, from_matrix
from ..patterns.pattern_set import Block, block_shape
from .arrays import read_arrays, without_counters
from .recording.layout import read_patterns, write_patterns
from .tables import Decimal, Table

Order = Literal["C", "F"]


def read_matrix(
    path: Path | str,
    block: Block | None = None,
    order: Order = "C",
    variable: str | None = None,
    decimal: Decimal | None = None,
    counts: set[int] | None = None,
) -> PatternSet:
    """`counts` holds the numbers of patterns that would fit the readings, which can settle a doubt."""
    shape = None if block is None else block_shape(block)
    if (own := read_pattern_file(path)) is not None:
        if order != "C" or shape not in (None, own.block):
            raise InputError(f"{path} states its own block and order. Leave out `block` and `order`.")
        return own
    tables = read_arrays(path, variable, decimal)
    found = [(table, rows) for table in tables for rows in _layouts(table, shape)]
    found = [entry for entry in found if counts and len(entry[1]) in counts] or found
    # With more patterns than pixels, a matrix is more likely the other way round.
    found = [entry for entry in found if len(entry[1]) <= entry[1][0].size] or found
    if not found:
        sizes = " or ".join("x".join(map(str, table.values.shape)) for table in tables)
        wanted = f"a {shape[0]}x{shape[1]} block" if shape else "a square block"
        raise InputError(
            f"{path} holds {sizes} values, but a matrix has one row for each pattern, as long as {wanted} has pixels. "
            "For another shape of block, give `block` as height and width."
        )
    if len({id(table) for table, _ in found}) > 1:
        ways = " or as ".join(dict.fromkeys(table.reading for table, _ in found))
        option = "`decimal`" if tables[0].text else "`matrix_variable`"
        raise InputError(f"{path} is ambiguous: the matrix can be read as {ways}. Say which with {option}.")
    return from_matrix(found[0][1], shape, order)


def _layouts(table: Table, block: Shape | None) -> Iterator[FloatArray]:
    """The documented layout comes first."""

    shape = table.values.shape

    def is_block(*sides: int) -> bool:
        if len(sides) == 2:
            return sides == block if block else sides[0] == sides[1] or (sides == shape[1:] and shape[0] > max(sides))
        return sides[0] == block[0] * block[1] if block else math.isqrt(sides[0]) ** 2 == sides[0] > 1

    for version in filter(None, (without_counters(table), table)):
        values = version.values.reshape(1, -1) if version.values.ndim == 1 else version.values
        if values.ndim in (2, 3) and values.size:
            options = [values, values.transpose(-1, *range(values.ndim - 1))]
            if fitting := [option for option in options if is_block(*option.shape[1:])]:
                yield from fitting
                return


FORMAT = "muxcam patterns"
FORMAT_VERSION = 1


def write_pattern_file(file: h5py.Group, patterns: PatternSet) -> None:
    file.attrs.update(format=FORMAT, format_version=FORMAT_VERSION)
    write_patterns(file, patterns)


def read_pattern_file(path: Path | str) -> PatternSet | None:
    """None if it is another kind of file."""
    if not h5py.is_hdf5(path):
        return None
    with hdf5.opened(path, "pattern file", InputError) as file:
        if str(file.attrs.get("format")) != FORMAT:
            return None
        hdf5.check_format(file.attrs, [FORMAT], FORMAT_VERSION, path, InputError)
        hdf5.verify(file)
        return read_patterns(file)
