"""Writes a recording so that, whatever stops the program, it opens with every frame that was reported saved."""

import io
import json
import os
import threading
import time
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

import h5py
import numpy as np

from ... import __version__
from ...core import MAX_FRAMES, Closeable, Frame, InputError, Sensing, check_limit
from ..output import Target, destination
from .journal import JournaledFile
from .layout import (
    FORMAT,
    FORMAT_VERSION,
    PACKED,
    RAW,
    Description,
    Raw,
    Setup,
    frame_rows,
    row_checksum,
    rows_per_chunk,
    write_parts,
    write_patterns,
    write_text,
)

_BATCH_S = 0.25
_SYNC_S = 0.5


class _Common(NamedTuple):
    """To all the frames of a segment."""

    bank: Sensing
    description: Description
    setup: Setup
    raw_shapes: list[tuple[int, ...]]


class Recorder(Closeable):
    """Writes frames to a recording, one at a time. Use it in a `with` block.

    The file is made, or with `force` replaced, only when the first frame is ready to go in it.
    """

    def __init__(self, path: Target, force: bool = False) -> None:
        self._output = destination(path, force).claim()
        self.saved = 0
        """Frames that are safely in the file."""
        self._written, self._due_s = 0, 0.0
        self._length = 0
        self._segment: _Common | None = None
        self._stack = ExitStack()
        self._file: h5py.File | None = None
        self._syncer: _Syncer | None = None
        self._broken = False

    @property
    def path(self) -> Path:
        """Where the recording is written."""
        return self._output.path

    def write(self, frame: Frame, setup: Setup | None = None, raw: Raw | None = None, commit: bool = True) -> None:
        """Add a frame. One with other patterns, another form or another `setup` starts a segment.

        Without `commit` it may wait for later frames, to be saved with them, which is much faster.
        """
        if self._broken:
            raise InputError(f"{self.path} can take no more frames, because it is closed or a write failed.")
        check_limit("The number of frames", self._written + 1, MAX_FRAMES, "Go on in another recording.")
        self._broken = True
        file = self._file or self._create()
        last, start = self._segment, self._segment and self._segment.description.start
        shift_s = (frame.run_start - start).total_seconds() if start and frame.run_start else 0.0
        rows = frame_rows(frame, shift_s)
        raws = {} if raw is None else dict(zip(RAW, (raw.frames, raw.times_s + shift_s, raw.faults), strict=True))
        description = replace(Description.of(frame, rows), start=start or frame.run_start)
        shapes = [value.shape for value in raws.values()]
        wanted = _Common(frame.sensing.bank, description, setup or (last.setup if last else Setup()), shapes)
        if last and setup is None and wanted.bank != last.bank:
            wanted = wanted._replace(setup=Setup())
        checked = [*([row] for row in rows.values()), list(raws.values())]
        self._length = self._length if wanted == last else 0
        rows = raws | {"checksums": np.array([row_checksum(self._length, *part) for part in checked], "<u4")} | rows
        if wanted != last:
            group = _begin_segment(file["segments"], wanted, last)
            self._segment, self._datasets = wanted, {name: _growing(group, name, row) for name, row in rows.items()}
        for name, dataset in self._datasets.items():
            dataset.resize(self._length + 1, 0)
            dataset[self._length] = rows[name]
        self._length += 1
        self._written += 1
        if commit or time.monotonic() >= self._due_s:
            self._commit()
        self._broken = False

    def close(self) -> None:
        """Save any frames that are waiting, and close the file."""
        with self._stack:
            if self._file and not self._broken:
                self._broken = True
                self._commit()
        self._file = None

    def _create(self) -> h5py.File:
        self._start = io.BytesIO()
        self._journal = JournaledFile(self._start)
        # A written frame is never read back, so a large chunk cache would only grow.
        self._file = self._stack.enter_context(h5py.File(self._journal, "w", rdcc_nbytes=2**16))
        self._file.attrs.update(
            format=FORMAT,
            format_version=FORMAT_VERSION,
            muxcam_version=__version__,
            created=datetime.now(UTC).isoformat(timespec="seconds"),
        )
        self._file.create_group("segments").attrs["count"] = 0
        return self._file

    def _commit(self) -> None:
        assert self._file is not None
        self._file.flush()
        try:
            self._journal.commit()
            if self._syncer is None:
                disk = self._stack.enter_context(self._output.open(self._start.getvalue()))
                self._journal.move_to(disk)
                self._start.close()
                self._syncer = self._stack.enter_context(_Syncer(disk))
            self._syncer.request()
        except OSError as error:
            kept = f"The recording keeps the {self.saved} frames saved so far" if self.saved else "Nothing was saved"
            reason = f"{error.strerror}. {kept}"
            raise OSError(error.errno, reason, str(self.path)) from error
        self.saved, self._due_s = self._written, time.monotonic() + _BATCH_S


class _Syncer:
    """Forces a file to the disk soon after each change. That can take longer than a frame, so it has a thread."""

    def __init__(self, disk: io.FileIO) -> None:
        self._disk = disk
        self._changed, self._closing = threading.Event(), threading.Event()
        self._error: OSError | None = None
        self._thread = threading.Thread(target=self._run, name="sync", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._changed.set()
        self._thread.join()
        self.request()

    def request(self) -> None:
        if self._error is not None:
            raise self._error
        self._changed.set()

    def _run(self) -> None:
        last = False
        try:
            while not last and self._changed.wait():
                self._changed.clear()
                last, due_s = self._closing.is_set(), time.monotonic() + _SYNC_S
                os.fsync(self._disk.fileno())
                self._closing.wait(due_s - time.monotonic())
        except OSError as error:
            self._error = error


def record(frames: Iterable[Frame], path: Target, setup: Setup | None = None, force: bool = False) -> int:
    """Write frames to a new recording, and return their number. They are committed in batches, for speed."""
    with Recorder(path, force) as recorder:
        for frame in frames:
            recorder.write(frame, setup, commit=False)
    return recorder.saved


def _begin_segment(segments: h5py.Group, common: _Common, last: _Common | None) -> h5py.Group:
    group, setup = segments.create_group(str(len(segments))), common.setup
    segments.attrs.modify("count", len(segments))
    write_text(group, "description", common.description.text())
    if last and last.bank == common.bank:
        group["sensing"] = segments[f"{len(segments) - 2}/sensing"]
    else:
        write_parts(group.create_group("sensing"), common.bank.parts())
    settings = dict(setup.settings)
    if calibration := setup.calibration:
        settings["calibration"] = {**vars(calibration.devices), "figures": calibration.figures}
        # A camera's is tens of bytes for each pixel, and only raw frames have a use for it.
        if common.raw_shapes or calibration.optics is None:
            calibration.write(group.create_group("calibration"))
    write_text(group, "settings", json.dumps(settings))
    if setup.notes:
        write_text(group, "notes", json.dumps(dict(setup.notes)))
    if setup.patterns is not None:
        write_patterns(group.create_group("patterns"), setup.patterns)
    return group


def _growing(group: h5py.Group, name: str, row: Any) -> h5py.Dataset:
    chunks = (rows_per_chunk(row.nbytes), *row.shape)
    if name == "raw":
        chunks = (1, 1, int(np.clip(2**20 // row[0, 0].nbytes, 1, row.shape[1])), *row.shape[2:])
    packing = (
        {"compression": "gzip", "compression_opts": 1}
        if name in PACKED and (row.ndim == 1 or np.all(row == row.flat[0]))
        else {}
    )
    return group.create_dataset(
        name, (0, *row.shape), row.dtype, maxshape=(None, *row.shape), chunks=chunks, fletcher32=True, **packing
    )
