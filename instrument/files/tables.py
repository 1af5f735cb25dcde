"""Finds the numbers in a text table, under any title and however its cells and decimals are marked."""

import csv
import re
import tomllib
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import numpy as np
import webencodings

from ..core import MAX_TEXT_BYTES, FloatArray, InputError, check_limit

Decimal = Literal["point", "comma"]

WORKBOOKS = (".xlsx", ".xlsm")
DELIMITERS = ",;\t| "
_GROUPED = {
    "point": re.compile(r"[+-]?[1-9]\d{0,2}([,' ])\d{3}(\1\d{3})*(\.\d*)?"),
    "comma": re.compile(r"[+-]?[1-9]\d{0,2}([.' ])\d{3}(\1\d{3})*(,\d*)?"),
}
_PLAIN = str.maketrans({"\u2212": "-", "\u2019": "'"} | dict.fromkeys("\u00a0\u202f\ufffd[]\x1a", " "))
# Nobody writes a whole number as -0 or 05, or with an exponent, so that comma is a decimal mark.
_HALF_A_NUMBER = re.compile(r"^\s*(-0,\d+|[+-]?\d+,(0\d+|\d+[eE][+-]?\d+))\s*$", re.MULTILINE)
_OVERLOADS = {"ovld", "ovl", "ol", "over", "overload", "overflow", "overrange", "ofl", "err", "error", "---"}
_MISSING = _OVERLOADS | {
    "",
    "none",
    "na",
    "n/a",
    "null",
    "#n/a",
    "#div/0!",
    "#value!",
    "#num!",
    "#ref!",
    "#name?",
    "#null!",
}
_NUMPY_NUMBER = re.compile(r"\bnp\.(?:float|u?int)\d*\(([^()]*)\)")
_SAMPLE_ROWS = 40


@dataclass(frozen=True, eq=False)
class Table:
    """One way to read a file."""

    values: FloatArray
    names: tuple[str, ...] = ()
    """Each column's heading, in lower case, where there are any."""
    reading: str = ""
    """How the file was read, for a message about an ambiguity."""
    text: bool = False
    times_s: FloatArray | None = None
    """Of each row, if a column gave them."""


def read_tables(path: Path, decimal: Decimal | None = None) -> list[Table]:
    """Every distinct way to read the file: "1,5" is one number or two, and only the caller knows which fits."""
    text = _sheet_as_text(path) if path.suffix.lower() in WORKBOOKS else read_text(path, "Save it as .npy or .mat.")
    text = _NUMPY_NUMBER.sub(r"\1", text)
    lines = [(n, line.strip(" ")) for n, line in enumerate(text.translate(_PLAIN).splitlines(), 1)]
    lines = [(n, line) for n, line in lines if line.strip(' \t,;|"')]
    marks: tuple[Decimal, ...] = (decimal,) if decimal else ("point", "comma")
    styles = [(delimiter, mark) for mark in marks for delimiter in DELIMITERS if (delimiter, mark) != (",", "comma")]
    styles += [(",", "comma")] * ("comma" in marks and '"' in text)
    scores = {style: _score(lines[-_SAMPLE_ROWS:], *style) for style in styles}
    if not any(scores.values()):
        raise InputError(f"{path} holds no table of numbers. Readings can be .npy, .npz, .mat, HDF5 or text.")
    tables: list[Table] = []
    failures: list[InputError] = []
    best = [style for style in styles if scores[style] == max(scores.values())]
    if any(mark == "comma" and delimiter != "," for delimiter, mark in best) and _HALF_A_NUMBER.search(text):
        best = [style for style in best if style[0] != ","]
    # Delimiters that the file does not use all give the same single column.
    for style in {(d if d in text else "", mark): (d, mark) for d, mark in best}.values():
        if style[1] == "comma" and tables and "," not in text:
            continue
        try:
            table = _parse(lines, *style, path)
        except InputError as failure:
            failures.append(failure)
            continue
        if not any(np.array_equal(table.values, other.values, equal_nan=True) for other in tables):
            tables.append(table)
    if not tables:
        raise failures[0]
    return tables


def parse_number(cell: str, decimal: Decimal) -> float | None:
    if decimal == "comma" or not cell.replace(".", "", 1).isdigit():
        if _GROUPED[decimal].fullmatch(cell):
            cell = re.sub("[,' ]" if decimal == "point" else "[.' ]", "", cell)
        if "_" in cell or (decimal == "comma" and "." in cell):
            return None
    try:
        return float(cell.replace(",", ".") if decimal == "comma" else cell)
    except ValueError:
        return None


def _rows(lines: list[tuple[int, str]], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    return ((number, split_cells(line, delimiter)) for number, line in lines)


def split_cells(line: str, delimiter: str) -> list[str]:
    try:
        line = line.expandtabs(1) if delimiter == " " else line
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:
        return [line]


def _score(lines: list[tuple[int, str]], delimiter: str, decimal: Decimal) -> int:
    """How many of the lines' digits end up in numbers."""
    cells = (cell for _, row in _rows(lines, delimiter) for cell in row)
    return sum(sum(map(str.isdigit, cell)) for cell in cells if parse_number(cell, decimal) is not None)


def _is_data(cells: list[str], numbers: list[float | None], model: list[str], first: bool) -> bool:
    """Whether a line above or below the table is a damaged part of it, and not a title, a note or numbered headings."""
    found = [number for number in numbers if number is not None]
    if not found or (first and (len(cells) != len(model) or (len(found) > 2 and set(np.diff(found)) == {1}))):
        return False
    numerals = sum(2 * sum(map(str.isdigit, cell)) >= len(cell) for cell in cells if cell)
    return 2 * (numerals if len(cells) == len(model) else len(found)) > sum(map(bool, cells))


def _parse(lines: list[tuple[int, str]], delimiter: str, decimal: Decimal, path: Path) -> Table:
    rows = list(_rows(lines, delimiter))
    numbers = [[parse_number(cell, decimal) for cell in cells] for _, cells in rows]
    layouts = [tuple(i for i, value in enumerate(row) if value is not None) for row in numbers]
    remarks = [cells[0].startswith(("#", "%", "//")) and cells[0].lower() not in _MISSING for _, cells in rows]
    # The table's columns are those of the layout that holds the most numbers; a title may hold a few too.
    weights: dict[tuple[int, ...], int] = {}
    for layout, remark in zip(layouts, remarks, strict=True):
        weights[layout] = weights.get(layout, 0) + len(layout) * (not remark)
    columns = max(reversed(weights), key=weights.__getitem__)
    model = rows[len(layouts) - 1 - layouts[::-1].index(columns)][1]
    margin = columns[0] if columns and not any(model[: columns[0]]) else 0

    def fault(place: int) -> str | None:
        # Some oscilloscopes write their settings to the left of the first rows.
        cells, layout = [""] * margin + rows[place][1][margin:], tuple(i for i in layouts[place] if i >= margin)
        if not layout and any(cell.lower() not in _MISSING for cell in cells):
            return f"'{cells[0][:40]}' is not a number"
        for i, cell in enumerate(cells):
            unexpected = i not in layout and (i in columns or i >= len(model) or not model[i])
            if unexpected and cell.lower() not in _MISSING:
                return f"'{cell[:40]}' is not a number"
        if extra := [i for i in layout if i not in columns and i < len(model) and model[i]]:
            return f"it has a number in column {extra[0] + 1}, where other lines have '{model[extra[0]][:40]}'"
        if len(cells) <= columns[-1] or not set(layout) <= set(columns):
            return f"it has {len(layout)} numbers where the other lines have {len(columns)}"
        return None

    faults = {place: fault(place) for place in range(len(rows)) if not remarks[place]}
    good = [place for place, found in faults.items() if found is None]
    if not good or not columns:
        raise InputError(f"{path} holds no table of numbers.")
    for place, found in faults.items():
        if found and (good[0] < place < good[-1] or _is_data(rows[place][1], numbers[place], model, place == 0)):
            raise InputError(f"{path}, line {rows[place][0]}: {found}.")
    values = np.array([[np.nan if (v := numbers[place][i]) is None else v for i in columns] for place in good])
    if len(columns) == 1:
        values = _with_empty_cells(
            values,
            [rows[place][0] for place in good],
            {n for (n, _), is_remark in zip(rows, remarks, strict=True) if is_remark},
        )
    headings = [cells for _, cells in rows[: good[0]] if len(model) <= len(cells) <= len(model) + 1]
    names = tuple(" ".join(cells[i] for cells in headings[-2:]).lower() for i in columns) if headings else ()
    times_s = _stamps([rows[place][1] for place in good]) if len(values) == len(good) else None
    return Table(values, names, f"{values.shape[0]}x{values.shape[1]} numbers with a decimal {decimal}", True, times_s)


def _with_empty_cells(column: FloatArray, numbers: list[int], remarks: set[int]) -> FloatArray:
    """In a single column an empty line is an empty cell, unless such lines just set off groups of one length."""
    places = np.array(numbers) - np.searchsorted(sorted(remarks), numbers)
    lengths = np.diff([0, *np.flatnonzero(np.diff(places) > 1) + 1, len(places)])
    if len(lengths) == 1 or (
        np.ptp(lengths[:-1]) == 0 and lengths[-1] <= lengths[0] and (len(lengths) > 2 or np.ptp(lengths) == 0)
    ):
        return column
    whole = np.full((places[-1] - places[0] + 1, 1), np.nan)
    whole[places - places[0]] = column
    return whole


def _stamps(rows: list[list[str]]) -> FloatArray | None:
    """Seconds from a first column of ISO dates and times."""
    try:
        moments = [datetime.fromisoformat(cells[0]) for cells in rows if ":" in cells[0]]
        return (
            np.array([(each - moments[0]).total_seconds() for each in moments]) if len(moments) == len(rows) else None
        )
    except (ValueError, TypeError):
        return None


def _sheet_as_text(path: Path) -> str:
    """The one sheet that holds numbers, with tabs between its cells."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            check_limit(
                f"The size of {path} in bytes",
                sum(part.file_size for part in archive.infolist()),
                MAX_TEXT_BYTES,
                "Save it as .npy.",
            )
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            sheets = [list(sheet.iter_rows(values_only=True)) for sheet in book.worksheets]
    except (zipfile.BadZipFile, KeyError, ValueError, EOFError, SyntaxError, zlib.error) as error:
        raise InputError(f"{path} is damaged, cut short, or not a workbook: {error}") from error
    filled = [
        rows for rows in sheets if sum(isinstance(cell, int | float) for row in rows for cell in row) > 8
    ] or sheets
    if len(filled) > 1 and filled is not sheets:
        raise InputError(f"{path} has numbers on {len(filled)} sheets. Save the one with the readings by itself.")
    return "\n".join(
        "\t".join("" if cell is None else " ".join(str(cell).split()) for cell in row) for row in filled[0]
    )


def read_text(path: Path, remedy: str = "Check that it is the right file.") -> str:
    """UTF-8, or what a byte-order mark says. Another code page's accents are lost, and its numbers are not."""
    check_limit(f"The size of {path} in bytes", path.stat().st_size, MAX_TEXT_BYTES, remedy)
    return str(webencodings.decode(path.read_bytes(), "utf-8")[0])


def read_toml(path: Path) -> dict[str, Any]:
    """Lines that were pasted from a page may have no-break spaces. Raises `tomllib.TOMLDecodeError`."""
    return tomllib.loads(re.sub("\u00a0*=\u00a0*", "=", "\n".join(read_text(path).splitlines())))
