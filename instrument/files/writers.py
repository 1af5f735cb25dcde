"""Tables and stacks of arrays, written a row at a time."""

import csv
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO, TextIO

import numpy as np

from ..core import InputError, Pixels
from .output import Target, destination


class TableWriter:
    """CSV. NaN and None are empty cells, and text stays text in a spreadsheet."""

    def __init__(self, file: TextIO, header: Sequence[str]) -> None:
        self._writer = csv.writer(file)
        self.write(header)

    def write(self, row: Iterable[object]) -> None:
        self._writer.writerow(map(_cell, row))


class StackWriter:
    """.npy. Its header leaves room for the count to grow, so the file is whole after every array."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._count = file, 0
        self._form: tuple[str, tuple[int, ...]] | None = None

    def write(self, array: Pixels) -> None:
        if self._form is None:
            self._form = array.dtype.str, array.shape
            self._write_header(*self._form)
        if array.shape != self._form[1]:
            raise InputError(f"The pictures change size at frame {self._count}. Save one `segment` at a time.")
        self._file.seek(0, 2)
        self._file.write(array.astype(self._form[0], copy=False).tobytes())
        self._count += 1
        self._write_header(*self._form)

    def _write_header(self, kind: str, shape: tuple[int, ...]) -> None:
        self._file.seek(0)
        header = {"descr": kind, "fortran_order": False, "shape": (self._count, *shape)}
        np.lib.format.write_array_header_1_0(self._file, header)
        self._file.flush()


def save_table(path: Target, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In UTF-8, with numbers rounded to three places."""
    with (
        destination(path).writing() as partial,
        partial.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        table = TableWriter(file, header)
        for row in rows:
            table.write(round(value, 3) if isinstance(value, float) else value for value in row)


@contextmanager
def growing_stack(path: Target) -> Iterator[Callable[[Pixels], None]]:
    with destination(path).writing() as partial, partial.open("wb") as file:
        yield StackWriter(file).write


def save_stack(arrays: Iterable[Pixels], path: Target) -> None:
    with growing_stack(path) as add:
        for array in arrays:
            add(array)


def _cell(value: object) -> object:
    if isinstance(value, str) and (value.startswith(("\t", "\r")) or value.lstrip().startswith(tuple("=+-@"))):
        return f"'{value}"
    return None if isinstance(value, float) and math.isnan(value) else value
