"""A recording's readings for other software."""

from typing import Any

import numpy as np
from scipy.io import savemat

from ...core import MAX_MATRIX_VALUES, InputError, check_limit, corrected
from ..output import Target, destination
from ..writers import save_stack
from .reader import Recording

SUFFIXES = (".mat", ".npz", ".npy", ".csv")
_MAX_BYTES = 2**30


def export(recording: Recording, path: Target, segment: int | None = None, force: bool = False) -> None:
    """.mat and .npz hold all that is needed to reconstruct; .npy and .csv just the readings, NaN where untrusted."""
    output = destination(path, force).claim(SUFFIXES)
    output.guard.protect([recording.path])
    if segment is None and len(recording.segments) > 1:
        raise InputError(f"{recording.path} has {len(recording.segments)} segments. Choose one with `segment`.")
    numbers, suffix = recording.numbers(segment), output.suffix
    trusted = (
        np.where(np.isfinite(frame.variance) & frame.trusted[:, None], frame.readings, np.nan)
        for frame in map(recording.__getitem__, numbers)
    )
    if suffix == ".npy":
        save_stack(trusted, output)
        return
    with output.writing() as partial, partial.open("wb") as file:
        if suffix == ".csv":
            for readings in trusted:
                np.savetxt(file, readings.reshape(-1, readings.shape[-1]), "%.9g", ",")
        elif suffix == ".npz":
            np.savez(file, **_arrays(recording, numbers))
        else:
            # MATLAB will not multiply whole numbers by reals.
            savemat(file, {name: np.asarray(values, float) for name, values in _arrays(recording, numbers).items()})


def _arrays(recording: Recording, numbers: range) -> dict[str, Any]:
    first = recording[numbers[0]]
    size = len(numbers) * first.readings.nbytes
    check_limit("The size of the readings in bytes", size, _MAX_BYTES, "Export to .npy, or read the recording itself.")
    frames, sensing = [recording[number] for number in numbers], first.sensing.bank
    names = ("readings", "variance", "flags", "times_s", "exposure_times_s")
    arrays: dict[str, Any] = {name: np.array([getattr(frame, name) for frame in frames]) for name in names}
    mended = list(map(corrected, frames))
    arrays |= {f"corrected_{name}": np.array([getattr(frame, name) for frame in mended]) for name in names[:2]}
    if sensing is not first.sensing:
        arrays["rows"] = np.array([frame.sensing.rows for frame in frames])
    parts = sensing.parts()
    arrays |= {
        name: parts[name] for name in parts.keys() & {"positions", "block", "shape", "origin", "footprints", "corners"}
    }
    if sensing.exposures * sensing.block[0] * sensing.block[1] <= MAX_MATRIX_VALUES // 2:
        arrays["matrix"] = sensing.matrix.dense()
    return arrays
