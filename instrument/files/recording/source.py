"""A recording's file as a reader sees it. It may be cut short, or still growing."""

import io
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import h5py
import numpy as np

from ....calibration.hdf5 import DAMAGE
from ...core import InputError
from .journal import JournaledFile

T = TypeVar("T")
_TRIES = 100
_PAUSE_S = 0.01


class DamagedError(InputError):
    """A part of a recording cannot be read."""


class Source:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.disk = io.FileIO(path)
        self.journal = JournaledFile(self.disk)
        self._file: h5py.File | None = None
        self._lock = threading.RLock()
        self._state, self._settled = self._disk_state(), False

    @property
    def file(self) -> h5py.File:
        """Only within `read`. It is another object whenever the file has been opened again."""
        if self._file is None:
            self.journal = JournaledFile(self.disk)
            self.journal.ignore_lost_tail()
            self._file = h5py.File(self.journal, "r")
        return self._file

    def group(self, place: str | int) -> h5py.Group:
        """By name, or by its address in the file."""
        if isinstance(place, str):
            return self.file[place]
        # h5py makes a reference only by reading one.
        with h5py.File(io.BytesIO(), "w") as scratch:
            slot = scratch.create_dataset("address", (1,), h5py.ref_dtype)
            slot.id.write(h5py.h5s.ALL, h5py.h5s.ALL, np.array([place], np.uint64), h5py.h5t.STD_REF_OBJ)
            return self.file[slot[0]]

    def read(self, job: Callable[[], T], whole: Callable[[T], object] = lambda _: True) -> T:
        """What `job` gives. If it fails, or its result is not `whole`, it is tried again while the file changes.

        A run that is being recorded changes HDF5's tables under a reader, and that must not be taken for damage.
        """
        with self._lock:
            if self.disk.closed:
                raise InputError(f"{self.path} has been closed. Read its frames inside the `with` block.")
            for left in reversed(range(_TRIES)):
                last = not left or (self._settled and self._state == self._disk_state())
                try:
                    if whole(result := job()) or last:
                        break
                except DAMAGE as error:
                    if last and isinstance(error, InputError):
                        raise
                    if last:
                        raise DamagedError(f"{self.path} is damaged or cut short: {error}.") from error
                time.sleep(_PAUSE_S)
                self._forget()
                state = self._disk_state()
                self._state, self._settled = state, state == self._state
            return result

    def close(self) -> None:
        with self._lock, self.disk:
            self._forget()

    def _forget(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            file.close()

    def _disk_state(self) -> tuple[int, int]:
        found = os.fstat(self.disk.fileno())
        return found.st_size, found.st_mtime_ns
