"""Saves a processor's results as they come, however many there turn out to be."""

import csv
import io
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np

from ..arrays import FloatArray
from ..errors import InputError
from ..files.output import Target, destination
from ..files.tables import as_text
from .readout import Cell, Readout
from .worker import Result


class ResultFiles:
    """STEM.csv has a row for each frame that was processed, and STEM.npy its picture, if there are pictures.

    Give it to `Stream.add` as `deliver`, for a processor whose results are each a `Readout`.
    """

    def __init__(self, stem: Target, force: bool = False) -> None:
        stem = destination(stem, force)
        self._table_file, self._stack_file = (stem.beside(stem.path.name + end).claim() for end in (".csv", ".npy"))
        self.paths: list[Path] = []
        """The files written so far."""
        self._lock = threading.Lock()
        self._files = ExitStack()
        self._table: csv.DictWriter[str] | None = None
        self._stack: BinaryIO | None = None
        self._shape: tuple[int, ...] = ()
        self._pictures = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._files.close()

    def __call__(self, result: Result) -> None:
        readout: Readout = result.value
        if readout.picture is None and not readout.values:
            return
        with self._lock:
            if self._table is None:
                self._begin(readout)
            if (() if readout.picture is None else readout.picture.shape) != self._shape:
                raise InputError(f"Its pictures change size at frame {result.number}, so they do not fit one file.")
            self._write({"frame": result.number, **readout.values, "flags": result.frame.flags.describe()})
            if readout.picture is not None:
                self._append(readout.picture)

    def _begin(self, first: Readout) -> None:
        if first.picture is None:
            # Pictures left by an earlier run would pass for this one's.
            self._stack_file.remove()
        else:
            self._stack = self._files.enter_context(io.BufferedWriter(self._stack_file.open()))
            self._shape = first.picture.shape
            self.paths.append(self._stack_file.path)
        text = io.TextIOWrapper(io.BufferedWriter(self._table_file.open()), "utf-8", newline="", line_buffering=True)
        file = self._files.enter_context(text)
        self.paths.append(self._table_file.path)
        self._table = csv.DictWriter(file, list(dict.fromkeys(["frame", *first.values, "flags"])))
        self._write({name: name for name in self._table.fieldnames})

    def _write(self, row: dict[str, Cell]) -> None:
        assert self._table is not None
        if unknown := sorted(row.keys() - self._table.fieldnames):
            raise InputError(f"'{unknown[0]}' was not in its first result. Return the same names for every frame.")
        self._table.writerow({name: as_text(cell) for name, cell in row.items()})

    def _append(self, picture: FloatArray) -> None:
        """The header leaves room for the count to grow, so the file is whole after every picture."""
        assert self._stack is not None
        if not self._pictures:
            self._write_header()
        self._stack.seek(0, 2)
        self._stack.write(picture.astype("<f4").tobytes())
        self._pictures += 1
        self._write_header()

    def _write_header(self) -> None:
        assert self._stack is not None
        self._stack.seek(0)
        header = {"descr": "<f4", "fortran_order": False, "shape": (self._pictures, *self._shape)}
        np.lib.format.write_array_header_1_0(self._stack, header)
        self._stack.flush()
