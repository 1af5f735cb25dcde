"""Another camera's files: its readings, their matrix and the blocks' positions."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ...core import Bands, FloatArray, InputError, IntArray
from ...patterns import PatternSet
from ...patterns.encoding import Kind
from ...patterns.families import is_family
from ...patterns.pattern_set import Block, block_shape
from ..arrays import read_arrays, read_complex_arrays, without_counters
from ..matrices import Order
from ..pattern_sources import load_patterns
from ..tables import Decimal, Table, parse_number
from . import Imported, columns, import_readings
from .axes import TURNED
from .coefficients import Listed, from_fourier_steps, from_steps, from_table
from .pairs import in_turn
from .programs import import_program, program_inputs
from .shapes import arrange, arrange_loosely, checked_positions, mismatch, readings_per_block

Layout = Kind | Literal["steps"]
"""Or three or four readings at even steps of a reference beam's phase, which give a complex one."""


def import_files(
    readings: Path,
    matrix: str | Path | None,
    positions: Path | None = None,
    *,
    block: Block | None = None,
    order: Order | None = None,
    noise: float | str | None = None,
    kind: Layout | None = None,
    count: int | None = None,
    sequence: str | None = None,
    seed: int | None = None,
    variable: str | None = None,
    matrix_variable: str | None = None,
    decimal: Decimal | None = None,
    column: str | None = None,
    reference: str | None = None,
    bands: str | None = None,
    check: bool = True,
) -> tuple[Imported, PatternSet]:
    """`matrix` is a file, a folder of masks, or a family of which the readings are the first.

    `count` uses only the first patterns. `noise` and `reference` may name a file, a variable or a column.
    """
    if isinstance(noise, str) and (number := parse_number(noise, "comma" if "," in noise else "point")) is not None:
        noise = number
    if matrix is None:
        if not program_inputs(readings):
            raise InputError(
                "Give `matrix`: a file, a folder of masks or a family. Only spas and ONE-PIX state their own."
            )
        imported = import_program(readings, noise=noise, check=check)
        return imported, imported.match.patterns
    source = _Source(readings, variable, decimal)
    options: dict[str, Any] = {"noise": source.beside(noise) if isinstance(noise, str) else noise, "check": check}
    options["reference"] = None if reference is None else source.beside(reference)
    source.settle_columns(column, bands, kind)
    plain: Kind | None = "signed" if kind == "steps" or source.are_steps else kind
    places, family = None if positions is None else read_positions(positions), str(matrix).lower()
    if is_family(family):
        if block is None:
            raise InputError("To import without a matrix file, give `block`.")
        table = source.only()
        listed = (
            None
            if places is not None or source.bands
            else _as_listed(table, family, block_shape(block), sequence, plain)
        )
        if listed is None:
            options["find_sequence"] = (
                family == "hadamard" and sequence is None and not any(n & (n - 1) for n in block_shape(block))
            )
            used = _patterns_measured(table, block, plain, places, source.bands)
            patterns = load_patterns(family, block, used, order=order or "C", sequence=sequence, seed=seed)
        else:
            source.tables, patterns, plain = [Table(listed.readings)], listed.patterns, "signed"
            source.notes += [listed.note] * bool(listed.note)
    else:
        lengths = {
            side
            for table in source.tables
            for version in (without_counters(table), table)
            if version
            for side in version.values.shape
        }
        counts = lengths | {(length + 1) // 2 for length in lengths if plain == "pairs"}
        patterns = load_patterns(
            matrix, block, order=order or "C", variable=matrix_variable, decimal=decimal, counts=counts
        )
        if (
            plain == "pairs"
            and patterns.matrix.is_masks
            and patterns.count in lengths
            and not lengths & readings_per_block(patterns.count, plain)
        ):
            # The matrix has both masks of each pair, which says more than their difference.
            plain, count = "masks", count and 2 * count
        if Path(matrix).samefile(readings):
            size = patterns.count * patterns.block[0] * patterns.block[1]
            source.tables = [table for table in source.tables if table.values.size != size] or source.tables
    table, length = _choose(source, patterns.count, plain, places, count, check)
    values = table.values
    if count is not None:
        if not 1 <= count <= patterns.count:
            raise InputError(f"`count` must be from 1 to the matrix's {patterns.count} patterns, not {count}.")
        kept, axis = count * (2 if plain == "pairs" else 1), -1 if values.shape[-1] == length else 0
        patterns, values = patterns.first(count), values.take(range(min(kept, length)), axis)
        table = replace(
            table,
            times_s=table.times_s[:kept]
            if table.times_s is not None and len(table.times_s) == length
            else table.times_s,
        )
    imported = import_readings(
        values, patterns, places, kind=plain, bands=source.bands, times_s=table.times_s, **options
    )
    if order and TURNED in imported.notes:
        raise InputError(f"The blocks do not join as given. They do with `order='{'C' if order == 'F' else 'F'}'`.")
    return replace(imported, notes=(*source.notes, *imported.notes)), imported.match.patterns


class _Source:
    """The ways to read the file of readings, and what its headings say of them."""

    def __init__(self, path: Path, variable: str | None, decimal: Decimal | None) -> None:
        self.path, self._decimal = path, decimal
        self.tables = read_complex_arrays(path, variable, decimal)
        self.bands: Bands | None = None
        self.notes: list[str] = []
        self.are_steps = False

    def beside(self, name: str) -> FloatArray:
        """From another file, or else from this one, whose readings then leave it out."""
        if Path(name).is_file():
            table = read_arrays(name, None, self._decimal)[0]
            return (without_counters(table) or table).values
        if not self.tables[0].text:
            self.tables = [table for table in self.tables if table.reading != f"'{name}'"]
            return read_arrays(self.path, name)[0].values
        table = without_counters(self.only()) or self.only()
        place = columns.column(table, name)
        self.tables = [columns.with_columns(table, [n for n in range(table.values.shape[1]) if n != place])]
        return table.values[:, place]

    def settle_columns(self, column: str | None, bands: str | None, kind: Layout | None) -> None:
        wavelengths = [table for table in self.tables if re.search("wavel|lambda", table.reading.lower())]
        if wavelengths and len(self.tables) > 1:
            self.bands = Bands("wavelength", tuple(np.ravel(wavelengths[0].values).tolist()), "nm")
            self.tables = [table for table in self.tables if table not in wavelengths]
        if column is not None:
            table = without_counters(self.only()) or self.only()
            self.tables = [columns.with_columns(table, [columns.column(table, name) for name in column.split(",")])]
        if len(self.tables) == 1 and self.tables[0].text:
            self.tables[0], self.bands = columns.named_bands(self.tables[0])
        if bands is not None:
            self.bands = columns.parse_bands(bands, (without_counters(self.tables[0]) or self.tables[0]).values.shape)
        if kind == "steps" or (kind is None and columns.are_phase_steps(self.tables[0])):
            self._take_steps()
        elif self.bands is None and kind in ("pairs", None):
            paired = [in_turn(table, kind == "pairs") for table in self.tables]
            self.notes += ["positives and negatives side by side"] * (kind is None and paired != self.tables)
            self.tables = paired
        if column is None and self.bands is None and len(self.tables) == 1:
            columns.check_alike(without_counters(self.tables[0]) or self.tables[0], self.path)

    def only(self) -> Table:
        tables = (
            [table for table in self.tables if table.values.size > 8]
            or [table for table in self.tables if table.values.size > 2]
            or self.tables
        )
        if len(tables) > 1:
            raise _ambiguous(tables, self.path)
        return tables[0]

    def _take_steps(self) -> None:
        table = without_counters(self.only()) or self.only()
        axes = [axis for axis, side in enumerate(table.values.shape) if side in (3, 4)]
        if not axes:
            raise InputError(f"Phase steps need three or four columns, but {self.path} is shaped {table.values.shape}.")
        steps = np.moveaxis(table.values, axes[-1], -1)
        self.tables, self.are_steps = [Table(from_steps(steps, steps.shape[-1]), times_s=table.times_s)], True
        self.notes.append(f"{steps.shape[-1]} phase steps, which give a complex picture")


def _as_listed(
    table: Table, family: str, block: tuple[int, int], sequence: str | None, kind: Kind | None
) -> Listed | None:
    """Readings that are not yet one for each of the family's rows."""
    values = next(
        (each.values for each in (table, without_counters(table)) if each and each.values.shape == block), None
    )
    if values is not None and min(block) >= 8 and kind != "pairs" and (listed := from_table(values, family, sequence)):
        return listed
    if steps := re.fullmatch(r"fourier-(\d)step", family):
        values = (without_counters(table) or table).values
        in_columns = values.ndim == 2 and values.shape[1] in (1, int(steps[1]))
        return from_fourier_steps(values.ravel() if in_columns else values, block, int(steps[1]))
    if values is not None and family == "raster":
        return Listed(values.ravel(), load_patterns(family, block), "a table of pixels")
    return None


def read_positions(path: Path) -> IntArray:
    """A table of each block's row and column, counted from 0. Headings may name the columns in either order."""
    for table in read_arrays(path):
        table = (table.values.ndim == 2 and table.values.shape[1] == 3 and without_counters(table)) or table
        values = table.values.T if table.values.ndim == 2 and table.values.shape[1] != 2 else table.values
        if values.ndim == 2 and values.shape[1] == 2:
            first = table.names[0].split() if table.names else []
            column_first = any("col" in word or word.startswith("x") for word in first) and "row" not in " ".join(first)
            return checked_positions(values[:, ::-1] if column_first else values)
    raise InputError(f"{path} must have two columns: the row and the column of each block, counted from 0.")


def _choose(
    source: _Source, count: int, kind: Kind | None, positions: IntArray | None, first: int | None, loosely: bool
) -> tuple[Table, int]:
    """The one way to read the file that fits the patterns, and its number of readings for each block."""
    lengths = readings_per_block(count, kind) | readings_per_block(first or count, kind)

    def fits(table: Table, exactly: bool) -> tuple[Table, int] | None:
        for version in filter(None, (without_counters(table), table)):
            values = version.values
            if source.bands and len(source.bands) in values.shape:
                values = np.moveaxis(values, -1 - values.shape[::-1].index(len(source.bands)), 0)[0]
            found = arrange(values, lengths, positions) if exactly else arrange_loosely(values, max(lengths), positions)
            if found is not None:
                return version, found.shape[-1]
        return None

    for exactly in (True, False)[: 1 + loosely]:
        if len(fitting := [found for table in source.tables if (found := fits(table, exactly))]) > 1:
            raise _ambiguous([table for table, _ in fitting], source.path)
        if fitting:
            return fitting[0]
    raise mismatch([table.values for table in source.tables], count, kind, positions)


def _patterns_measured(
    table: Table, block: Block, kind: Kind | None, positions: IntArray | None, bands: Bands | None
) -> int:
    """With no matrix to go by, the readings' own shape has to say."""
    shape = list((without_counters(table) or table).values.shape)
    if bands and len(bands) in shape:
        del shape[len(shape) - 1 - shape[::-1].index(len(bands))]
    shape, pixels = [side for side in shape if side > 1] or [1], int(np.prod(block_shape(block)))
    if len(shape) == 2 and positions is not None:
        shape = shape[::-1] if shape[0] != len(positions) else shape
    elif len(shape) == 2 and (shape[1] < min(shape[0], 8) or shape[1] > pixels * (1 + (kind == "pairs"))):
        shape = shape[::-1]
    count = (shape[-1] + 1) // 2 if kind == "pairs" else shape[-1]
    # So near a full scan, it is one with a reading lost.
    return pixels if count > pixels - 3 and pixels >= 64 else min(pixels, count)


def _ambiguous(tables: list[Table], path: Path) -> InputError:
    ways = " or as ".join(table.reading for table in tables)
    option = "`decimal='point'` or `decimal='comma'`" if tables[0].text else "`variable`"
    return InputError(f"{path} is ambiguous: the readings can be read as {ways}. Say which with {option}.")
