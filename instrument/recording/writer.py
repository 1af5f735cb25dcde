"""Writes a recording so that, whatever stops the program, it opens with every frame that was reported saved."""

import os
import time
from collections.abc import Iterable
from contextlib import ExitStack
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np

from ..errors import InputError
from ..files.output import check_destination
from ..frame import Frame
from ..limits import MAX_FRAMES, check_limit
from ..sensing import Sensing
from .journal import JournaledFile
from .layout import FORMAT, FORMAT_VERSION, Raw, Setup, write_sensing, write_setup

_BATCH_S = 0.25


class Recorder:
    """The file is made, or with `force` replaced, only when the first frame comes."""

    def __init__(self, path: Path | str, force: bool = False) -> None:
        self.path = check_destination(path, protect=not force)
        self.saved = 0
        """Frames that are safely in the file."""
        self._force = force
        self._written, self._due_s = 0, 0.0
        self._sensing: Sensing | None = None
        self._stack = ExitStack()
        self._file: h5py.File | None = None
        self._broken = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def write(self, frame: Frame, setup: Setup | None = None, raw: Raw | None = None, commit: bool = True) -> None:
        """Add a frame. One with a new `sensing` starts a segment, which keeps `setup`.

        Without `commit` it may wait for later frames, to be saved with them, which is much faster.
        """
        if self._broken:
            raise InputError(f"{self.path} can take no more frames, because it is closed or a write failed.")
        check_limit("The number of frames", self._written + 1, MAX_FRAMES, "Go on in another recording.")
        self._broken = True
        file = self._file or self._create()
        rows = {
            "readings": frame.readings.astype(np.float32, copy=False),
            "variance": frame.variance.astype(np.float32, copy=False),
            "times_s": np.asarray(frame.times_s, np.float64),
            "flags": np.uint8(frame.flags),
            "index": np.int64(frame.index),
            **({} if raw is None else {"raw": raw.frames, "raw_times_s": raw.times_s, "raw_faults": raw.faults}),
        }
        if frame.sensing is not self._sensing:
            segment = file["segments"].create_group(str(len(file["segments"])))
            write_sensing(segment.create_group("sensing"), frame.sensing)
            write_setup(segment, setup or Setup())
            self._datasets = {name: _growing(segment, name, row) for name, row in rows.items()}
            self._sensing, self._length = frame.sensing, 0
        for name, dataset in self._datasets.items():
            dataset.resize(self._length + 1, 0)
            dataset[self._length] = rows[name]
        self._length += 1
        self._written += 1
        if commit or time.monotonic() >= self._due_s:
            self._commit()
        self._broken = False

    def close(self) -> None:
        with self._stack:
            if self._file and not self._broken:
                self._broken = True
                self._commit()
                os.fsync(self._disk.fileno())
        if self._file is not None and not self.saved:
            self.path.unlink(missing_ok=True)
        self._file = None

    def _create(self) -> h5py.File:
        self._disk = self._stack.enter_context(self.path.open("w+b" if self._force else "x+b", buffering=0))
        self._journal = JournaledFile(self._disk)
        # A written frame is never read back, so a large chunk cache would only grow.
        self._file = self._stack.enter_context(h5py.File(self._journal, "w", rdcc_nbytes=2**16))
        self._file.attrs.update(
            format=FORMAT,
            format_version=FORMAT_VERSION,
            muxcam_version=version("muxcam"),
            created=datetime.now(UTC).isoformat(timespec="seconds"),
        )
        self._file.create_group("segments")
        return self._file

    def _commit(self) -> None:
        assert self._file is not None
        self._file.flush()
        try:
            self._journal.commit()
        except OSError as error:
            kept = f"The recording keeps the {self.saved} frames saved so far" if self.saved else "Nothing was saved"
            reason = f"{error.strerror}. {kept}"
            raise OSError(error.errno, reason, str(self.path)) from error
        self.saved, self._due_s = self._written, time.monotonic() + _BATCH_S


def record(frames: Iterable[Frame], path: Path | str, setup: Setup | None = None, force: bool = False) -> int:
    """Save frames that could be made again, committing in batches for speed. Returns their number."""
    with Recorder(path, force) as recorder:
        for frame in frames:
            recorder.write(frame, setup, commit=False)
    return recorder.saved


def _growing(group: h5py.Group, name: str, row: Any) -> h5py.Dataset:
    chunks = (max(1, 2048 // row.nbytes), *row.shape)
    if name == "raw":
        chunks = (1, 1, int(np.clip(2**20 // row[0, 0].nbytes, 1, row.shape[1])), *row.shape[2:])
    # Variance is often one number repeated.
    packing = (
        {"compression": "gzip", "compression_opts": 1} if name == "variance" and np.all(row == row.flat[0]) else {}
    )
    return group.create_dataset(
        name, (0, *row.shape), row.dtype, maxshape=(None, *row.shape), chunks=chunks, fletcher32=True, **packing
    )
