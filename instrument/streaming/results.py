"""Saves a processor's results as they come, however many there turn out to be."""

import io
import threading
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Self

from ..core import Closeable, InputError
from ..files.output import Target, destination
from ..files.writers import StackWriter, TableWriter
from .readout import Readout
from .recorder import QueuedRecorder
from .worker import Result


class ResultFiles:
    """STEM.csv has a row for each object in each frame that was processed, and STEM.npy any pictures.

    Give it to `Stream.add` as `deliver`, for a processor whose results are each a `Readout`.
    """

    def __init__(self, stem: Target, force: bool = False) -> None:
        stem = destination(stem, force)
        self._table_file, self._stack_file = (stem.beside(stem.path.name + end).claim() for end in (".csv", ".npy"))
        self.paths: list[Path] = []
        """The files written so far."""
        self.warning = ""
        """The first that a result gave."""
        self._lock = threading.Lock()
        self._files = ExitStack()
        self._table: TableWriter | None = None
        self._stack: StackWriter | None = None
        self._names: list[str] = []
        self._shape: tuple[int, ...] = ()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._files.close()

    def __call__(self, result: Result) -> None:
        readout: Readout = result.value
        if readout is None or (readout.picture is None and not readout.values):
            return
        with self._lock:
            table = self._table = self._table or self._begin(readout)
            if (() if readout.picture is None else readout.picture.shape) != self._shape:
                raise InputError(f"Its pictures change size at frame {result.number}, so they do not fit one file.")
            for each in (readout, *readout.others):
                row = {"frame": result.number, **each.values, "flags": result.frame.flags.describe()}
                if unknown := sorted(row.keys() - self._names):
                    raise InputError(f"'{unknown[0]}' was not in its first result. Return the same names every time.")
                table.write(map(row.get, self._names))
            self.warning = self.warning or readout.warning
            if self._stack and readout.picture is not None:
                self._stack.write(readout.picture.astype("<f4", copy=False))

    def _begin(self, first: Readout) -> TableWriter:
        if first.picture is None:
            # Pictures left by an earlier run would pass for this one's.
            self._stack_file.remove()
        else:
            self._stack = StackWriter(self._files.enter_context(io.BufferedWriter(self._stack_file.open())))
            self._shape = first.picture.shape
            self.paths.append(self._stack_file.path)
        text = io.TextIOWrapper(io.BufferedWriter(self._table_file.open()), "utf-8", newline="", line_buffering=True)
        self.paths.append(self._table_file.path)
        self._names = list(dict.fromkeys(["frame", *first.values, "flags"]))
        return TableWriter(self._files.enter_context(text), self._names)


class ResultTables(Closeable):
    """The tables of whichever processors run during a recording, beside it, with its own frame numbers.

    Pictures are left out: they are large, and the recording gives them again.
    """

    def __init__(self, recorder: QueuedRecorder) -> None:
        self.recorder = recorder
        self._files: dict[str, ResultFiles] = {}
        self._stack: ExitStack | None = ExitStack()
        self._lock = threading.Lock()

    @property
    def paths(self) -> list[Path]:
        with self._lock:
            return [path for files in self._files.values() for path in files.paths]

    def take(self, name: str, result: Result) -> None:
        numbers, path = self.recorder.numbers, self.recorder.path
        with self._lock:
            if self._stack is None or result.number not in numbers or result.value is None or not result.value.values:
                return
            if name not in self._files:
                self._files[name] = self._stack.enter_context(ResultFiles(path.with_name(f"{path.stem}-{name}")))
            row = replace(result, number=result.number - numbers.start, value=replace(result.value, picture=None))
            self._files[name](row)

    def close(self) -> None:
        with self._lock:
            stack, self._stack = self._stack, None
        if stack is not None:
            stack.close()
