"""Arrays as labs save them: .npy, .npz, .mat of any version, HDF5 and text."""

import re
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy import io, sparse

from ..core import MAX_ARRAY_BYTES, InputError, check_limit
from .tables import Decimal, Table, read_tables

_COUNTER = re.compile(
    r"\b(t|x|index|idx|frame|sample|sequence|pattern|block|number|no|nr|n|id)\b|#|time|second|zeit|x_value"
)
_UNITS_S = {r"(?<![a-z])ms\b|milli": 1e-3, r"(?<![a-z])[uµμ]s\b|micro": 1e-6, r"(?<![a-z])ns\b|nano": 1e-9}
# Noise rises so many times in a row once in 40,000 tries.
_FEWEST_RISES = 7
_MATLAB_NUMBERS = re.compile(r"double|single|logical|sparse|u?int\d+")


@dataclass(frozen=True)
class _Entry:
    shape: tuple[int, ...]
    load: Callable[[], Any]


def read_arrays(path: Path | str, variable: str | None = None, decimal: Decimal | None = None) -> list[Table]:
    """As `read_complex_arrays`, for what must be real."""
    if not (
        real := [table for table in read_complex_arrays(path, variable, decimal) if table.values.dtype.kind != "c"]
    ):
        raise InputError(f"{path} holds complex values, but real numbers are needed.")
    return real


def read_complex_arrays(path: Path | str, variable: str | None = None, decimal: Decimal | None = None) -> list[Table]:
    """Every array that the file might mean: its variables, or the ways to read its text. The caller knows what fits."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no file at {path}.")
    suffix = path.suffix.lower()
    try:
        if suffix == ".npy":
            return [Table(_numbers(np.load(path, mmap_mode="r"), path))]
        if h5py.is_hdf5(path):
            with h5py.File(path, "r", locking=False) as file:
                return _chosen(_hdf5_entries(file), variable, path)
        if suffix == ".npz":
            with zipfile.ZipFile(path) as archive:
                return _chosen(_npz_entries(archive), variable, path)
        if suffix == ".mat":
            return _chosen(_mat_entries(path), variable, path)
        if suffix in (".h5", ".hdf5"):
            raise ValueError("it does not start as HDF5 does")
    except InputError:
        raise
    except (
        OSError,
        ValueError,
        EOFError,
        IndexError,
        TypeError,
        zipfile.BadZipFile,
        zlib.error,
        io.matlab.MatReadError,
    ) as error:
        raise InputError(f"{path} is damaged, cut short, or not a {suffix} file of numbers: {error}") from error
    if suffix in (".xls", ".ods"):
        raise InputError(f"{path} is a workbook of another kind. Save it as .xlsx or CSV.")
    tables = [_without_named_counters(table) for table in read_tables(path, decimal)]
    if not any(table.values.size for table in tables):
        raise InputError(f"The only numbers in {path} are times or indices. Add the values, without units.")
    return [table for table in tables if table.values.size]


def without_counters(table: Table) -> Table | None:
    """A text table less its numbered heading and any first columns that only count, or None if it has neither."""
    values, names = table.values, table.names
    if not table.text or values.ndim != 2:
        return None
    heading = values[0][np.isfinite(values[0])]
    if len(values) > 1 and not names and _counts(heading) and len(heading) >= values.shape[1] - 1:
        values = values[1:]
    table, shape = replace(table, values=values), table.values.shape
    while table.values.shape[1] > 1:
        steps = np.diff(table.values[:, 0])
        unnamed = bool(names) and not table.names[0].strip()
        even = len(steps) > 2 and np.ptp(steps) <= 1e-6 * steps[0]
        if not (_rises(table.values[:, 0]) and (unnamed or even or len(steps) >= _FEWEST_RISES)):
            break
        table = _without_column(table, 0)
    return None if table.values.shape == shape else table


def _without_named_counters(table: Table) -> Table:
    for place, name in reversed(list(enumerate(table.names))):
        if _COUNTER.search(name) and len(table.values) > 2 and _rises(table.values[:, place]):
            table = _without_column(table, place)
    return table


def _rises(column: Any) -> bool:
    """A clock may be too coarse to move on in every row."""
    steps = np.diff(column[np.isfinite(column)])
    return bool(steps.size and np.all(steps >= 0) and np.mean(steps > 0) > (0.99 if len(steps) < 20 else 0.05))


def _without_column(table: Table, place: int) -> Table:
    """A column of times is kept as such. One of indices says where rows are absent, which are then NaN."""
    column, name = table.values[:, place], table.names[place] if table.names else ""
    table = replace(
        table, values=np.delete(table.values, place, 1), names=table.names[:place] + table.names[place + 1 :]
    )
    steps = np.diff(column)
    if not np.isfinite(column).all() or (table.times_s is not None and steps.min() != 1):
        return table
    if steps.min() != 1 or np.any(steps % 1) or np.mean(steps == 1) < 0.9 or steps.sum() > 2 * len(steps):
        unit_s = next((size for pattern, size in _UNITS_S.items() if re.search(pattern, name)), 1.0)
        return replace(table, times_s=(column - column[0]) * unit_s)
    rows, whole = (column - column[0]).astype(int), np.full((int(steps.sum()) + 1, table.values.shape[1]), np.nan)
    whole[rows] = table.values
    times_s = None if table.times_s is None else np.interp(np.arange(len(whole)), rows, table.times_s)
    return replace(table, values=whole, times_s=times_s)


def _counts(values: Any) -> bool:
    return len(values) > 2 and values[0] in (0, 1) and bool(np.all(np.diff(values) == 1))


def _chosen(entries: dict[str, _Entry], variable: str | None, path: Path) -> list[Table]:
    if variable is not None:
        found = [name for name in entries if variable.strip("/") in (name, name.rpartition("/")[2])]
        if not found:
            raise InputError(f"{path} has no array '{variable}'. It holds {', '.join(entries) or 'none'}.")
        entries = {name: entries[name] for name in found}
    if not entries:
        raise InputError(f"{path} holds no array of numbers. In MATLAB, save the array itself, not a struct or cell.")
    size = 8 * sum(int(np.prod(entry.shape, dtype=float)) for entry in entries.values())
    check_limit(f"The size of the arrays in {path}, in bytes,", size, MAX_ARRAY_BYTES, "Name one, or save it as .npy.")
    arrays = {name: entry.load() for name, entry in entries.items()}
    return [Table(_numbers(array, path), reading=f"'{name}'") for name, array in arrays.items()]


def _numbers(array: Any, path: Path) -> Any:
    if array.dtype.kind not in "buifc":
        raise InputError(f"{path} holds {array.dtype} values, but numbers are needed.")
    return array.toarray() if sparse.issparse(array) else array


def _hdf5_entries(file: h5py.File) -> dict[str, _Entry]:
    entries = {}

    def visit(name: str, item: Any) -> None:
        if not isinstance(item, h5py.Dataset) or item.dtype.kind not in "buifc" or name.startswith("#"):
            return
        kind = item.attrs.get("MATLAB_class")
        if kind is None:
            entries[name] = _Entry(item.shape, lambda: np.asarray(item))
        elif _MATLAB_NUMBERS.fullmatch(np.asarray(kind, "S").item().decode()):
            # MATLAB writes its axes in reverse.
            entries[name] = _Entry(item.shape, lambda: np.asarray(item).T)

    file.visititems(visit)
    return entries


def _npz_entries(archive: zipfile.ZipFile) -> dict[str, _Entry]:
    def entry(member: str) -> tuple[Any, _Entry]:
        with archive.open(member) as file:
            old = np.lib.format.read_magic(file) == (1, 0)
            shape, _, dtype = (np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0)(
                file
            )
        return dtype, _Entry(shape, lambda: np.lib.format.read_array(archive.open(member)))

    found = {name.removesuffix(".npy"): entry(name) for name in archive.namelist() if name.endswith(".npy")}
    return {name: item for name, (dtype, item) in found.items() if dtype.kind in "buifc"}


def _mat_entries(path: Path) -> dict[str, _Entry]:
    def entry(name: str, shape: tuple[int, ...]) -> _Entry:
        return _Entry(shape, lambda: io.loadmat(path, variable_names=[name])[name])

    try:
        listed = io.whosmat(path)
    except TypeError:
        # It cannot list a MATLAB object, though the arrays beside one can be read.
        found = {name: each for name, each in io.loadmat(path).items() if isinstance(each, np.ndarray)}
        listed = [(name, each.shape, "double") for name, each in found.items() if each.dtype.kind in "buifc"]
    return {name: entry(name, shape) for name, shape, kind in listed if _MATLAB_NUMBERS.fullmatch(kind)}
