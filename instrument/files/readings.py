"""Another camera's files: its readings, their matrix and the blocks' positions."""

from pathlib import Path

from ..core import FloatArray, InputError, IntArray
from ..patterns import FAMILIES, PatternSet
from ..patterns.encoding import Kind
from ..patterns.pattern_set import Block, block_shape
from .arrays import read_arrays, without_counters
from .importing import Imported, arrange, checked_positions, import_readings, mismatch, readings_per_block
from .matrices import Order
from .pairs import in_turn
from .pattern_sources import load_patterns
from .tables import Decimal, Table


def import_files(
    readings: Path,
    matrix: str | Path,
    positions: Path | None = None,
    *,
    block: Block | None = None,
    order: Order = "C",
    noise: float | None = None,
    kind: Kind = "signed",
    count: int | None = None,
    sequence: str | None = None,
    seed: int | None = None,
    variable: str | None = None,
    matrix_variable: str | None = None,
    decimal: Decimal | None = None,
) -> tuple[Imported, PatternSet]:
    """`matrix` is a file, or a family of which the readings are the first. `count` uses only the first patterns."""
    tables = read_arrays(readings, variable, decimal)
    if kind == "pairs":
        tables = [in_turn(table) for table in tables]
    places = None if positions is None else read_positions(positions)
    versions = [version for table in tables for version in (without_counters(table), table) if version]
    lengths = {side for version in versions for side in version.values.shape}
    if (family := str(matrix).lower()) in FAMILIES:
        if block is None or (family == "hadamard" and sequence is None):
            raise InputError(
                "To import without a matrix file, give `block`, and for hadamard also `sequence`: natural (the rows of "
                "scipy's or MATLAB's hadamard), sequency, cake, frequency, or a file of row numbers."
            )
        used = _patterns_measured(tables, block, kind, places, readings)
        patterns = load_patterns(family, block, used, order=order, sequence=sequence, seed=seed)
    else:
        counts = lengths | {(length + 1) // 2 for length in lengths if kind == "pairs"}
        patterns = load_patterns(matrix, block, order=order, variable=matrix_variable, decimal=decimal, counts=counts)
        if kind == "pairs" and patterns.matrix.is_masks and not lengths & readings_per_block(patterns.count, kind):
            # The matrix has both masks of each pair, which says more than their difference.
            kind, count = ("masks", count and 2 * count) if patterns.count in lengths else (kind, count)
        if Path(matrix).samefile(readings):
            size = patterns.count * patterns.block[0] * patterns.block[1]
            tables = [table for table in tables if table.values.size != size] or tables
    values = _choose(tables, patterns.count, kind, places, readings, count)
    if count is not None:
        if not 1 <= count <= patterns.count:
            raise InputError(f"`count` must be from 1 to the matrix's {patterns.count} patterns, not {count}.")
        patterns, values = patterns.first(count), values[..., : count * (2 if kind == "pairs" else 1)]
    return import_readings(values, patterns, places, noise, kind), patterns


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
    tables: list[Table], count: int, kind: Kind, positions: IntArray | None, path: Path, first: int | None
) -> FloatArray:
    """The one way to read the file that fits the patterns, arranged."""
    fitting = []
    lengths = readings_per_block(count, kind) | readings_per_block(first or count, kind)
    for table in tables:
        versions = (version for version in (without_counters(table), table) if version)
        fits = (values for version in versions if (values := arrange(version.values, lengths, positions)) is not None)
        if (values := next(fits, None)) is not None:
            fitting.append((table, values))
    if not fitting:
        raise mismatch([table.values for table in tables], count, kind, positions)
    if len(fitting) > 1:
        raise _ambiguous([table for table, _ in fitting], path)
    return fitting[0][1]


def _patterns_measured(tables: list[Table], block: Block, kind: Kind, positions: IntArray | None, path: Path) -> int:
    """With no matrix to go by, the readings' own shape has to say."""
    tables = [table for table in tables if table.values.size > 2] or tables
    if len(tables) > 1:
        raise _ambiguous(tables, path)
    shape = [side for side in (without_counters(tables[0]) or tables[0]).values.shape if side > 1] or [1]
    height, width = block_shape(block)
    if len(shape) == 2 and positions is not None:
        shape = shape[::-1] if shape[0] != len(positions) else shape
    elif len(shape) == 2 and (shape[1] < min(shape[0], 8) or shape[1] > height * width * (1 + (kind == "pairs"))):
        shape = shape[::-1]
    return int((shape[-1] + 1) // 2 if kind == "pairs" else shape[-1])


def _ambiguous(tables: list[Table], path: Path) -> InputError:
    ways = " or as ".join(table.reading for table in tables)
    option = "`decimal='point'` or `decimal='comma'`" if tables[0].text else "`variable`"
    return InputError(f"{path} is ambiguous: the readings can be read as {ways}. Say which with {option}.")
