"""Joint positions as CSV, in the calibration's axes, and as TRC, turned from Z up to Y up as Pose2Sim does."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core import BoolArray, FloatArray, InputError
from ..files.output import Target, destination
from ..files.tables import DELIMITERS, Decimal, parse_number, read_text, split_cells
from ..files.writers import save_table
from ..processors.pose import JOINTS


def plain(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return "".join(filter(str.isalnum, name.lower()))


SUFFIXES = (".csv", ".trc")
_MILLIMETRES = {"mm": 1.0, "cm": 10.0, "m": 1000.0}
_LEG_MM = (200, 1500)
_MARKS: tuple[Decimal, ...] = ("point", "comma")
_NAMES = {plain(name): place for place, name in enumerate(JOINTS)}
_NAMES |= {"pelvis": 0, "midhip": 0, "chip": 0, "headtop": 2}
_NAMES |= {
    form: place
    for place, name in enumerate(JOINTS[3:], 3)
    for side in (name[0].lower(), "left" if name[0] == "L" else "right")
    for form in (side + name[1:].lower(), name[1:].lower() + side)
}


class _Entry(NamedTuple):
    line: int
    frame: str
    joint: int
    cells: list[str]


def write_joints(
    joints_mm: FloatArray,
    path: Target,
    fps: float = 60.0,
    same_axes: bool = False,
    force: bool = False,
    lost: BoolArray | None = None,
) -> None:
    """`joints_mm` is (frames, 15, 3). With `same_axes` a TRC file is not turned.

    `lost` (frames, 15) gives a CSV file a column of statuses, and leaves gaps in a TRC file.
    """
    output = destination(path, force).claim(SUFFIXES)
    if output.suffix == ".csv":
        rows = (
            (n, JOINTS[joint], *at, *(() if lost is None else ["lost" if lost[n, joint] else "tracked"]))
            for n, joints in enumerate(joints_mm.tolist())
            for joint, at in enumerate(joints)
        )
        save_table(output, ("frame", "joint", "x_mm", "y_mm", "z_mm", *["status"] * (lost is not None)), rows)
        return
    joints_mm = joints_mm if lost is None else np.where(lost[..., None], np.nan, joints_mm)
    count, metres = len(joints_mm), (joints_mm if same_axes else joints_mm[..., [1, 2, 0]]) / 1000
    lines = [
        f"PathFileType\t4\t(X/Y/Z)\t{output.path.name}",
        "DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\tOrigDataRate\tOrigDataStartFrame\tOrigNumFrames",
        f"{fps:g}\t{fps:g}\t{count}\t{len(JOINTS)}\tm\t{fps:g}\t1\t{count}",
        "Frame#\tTime\t" + "".join(f"{name}\t\t\t" for name in JOINTS)[:-1],
        "\t\t" + "\t".join(f"{axis}{number}" for number in range(1, len(JOINTS) + 1) for axis in "XYZ"),
    ] + [
        f"{frame + 1}\t{frame / fps:.6f}\t"
        + "\t".join(f"{value:.5f}" * bool(np.isfinite(value)) for value in joints.ravel())
        for frame, joints in enumerate(metres)
    ]
    with output.writing() as partial:
        partial.write_text("\n".join(lines) + "\n", encoding="utf-8")


def read_joints(path: Path | str, same_axes: bool = False) -> FloatArray:
    """(frames, 15, 3) in millimetres, in the order of `JOINTS`, with NaN where the file has none."""
    path = Path(path)
    lines = read_text(path).replace("\u2212", "-").replace("\u00a0", " ").replace("\x1a", "").splitlines()
    trc = path.suffix.lower() == ".trc"
    entries, scales = (_trc if trc else _csv)(lines, path)
    if not entries:
        raise InputError(f"{path} holds none of the joints {', '.join(JOINTS)}.")
    failures = []
    # "1,234" is one millimetre or a thousand, and only one of the two makes a person.
    for decimal in _MARKS:
        try:
            joints = _gathered(entries, decimal, path) * scales
            _check_size(joints, path)
            return joints[..., [2, 0, 1]] if trc and not same_axes else joints
        except InputError as failure:
            failures.append(failure)
    commas = sum(("," in cell) - ("." in cell) for entry in entries for cell in entry.cells) > 0
    raise failures[commas]


def read_first_pose(path: Path, same_axes: bool = False, notes: list[str] | None = None) -> FloatArray:
    """(15, 3). A missing Hip, Neck or Head is placed from the hips and shoulders, and `notes` is told."""
    joints = read_joints(path, same_axes)[0]
    known = np.isfinite(joints).all(1)
    if missing := [name for name, found in zip(JOINTS[3:], known[3:], strict=True) if not found]:
        raise InputError(f"The first frame of {path} has no position for {', '.join(missing)}. Add what is missing.")
    if notes is not None:
        notes += [f"{path.name} has no {JOINTS[place]}, so it is estimated." for place in np.flatnonzero(~known)]
    return with_spine(joints)


def with_spine(joints: FloatArray) -> FloatArray:
    """Fills in any Hip, Neck or Head that is NaN."""
    known = np.asarray(np.isfinite(joints).all(1))
    hips, shoulders = joints[[9, 12]].mean(0), joints[[3, 6]].mean(0)
    joints[:3] = np.where(known[:3, None], joints[:3], [hips, shoulders, shoulders + 0.55 * (shoulders - hips)])
    return np.asarray(joints)


def _tables(lines: list[str]) -> Iterator[list[list[str]]]:
    """The cells under each delimiter in turn."""
    return ([split_cells(line, delimiter) for line in lines] for delimiter in DELIMITERS)


def _csv(lines: list[str], path: Path) -> tuple[list[_Entry], FloatArray]:
    for rows in _tables(lines):
        for top, header in enumerate([plain(cell) for cell in row] for row in rows[:50]):
            axes = [[i for i, name in enumerate(header) if re.fullmatch(f"{axis}(mm|cm|m)?", name)] for axis in "xyz"]
            if "joint" not in header or not all(axes):
                continue
            columns = [found[0] for found in axes]
            units = [header[column][1:] for column in columns]
            if not all(units) or any(len(found) > 1 for found in axes):
                raise InputError(f"{path} must have one column for each axis, with its unit: x_mm, y_mm and z_mm.")
            entries = []
            for line, row in enumerate(rows[top + 1 :], top + 2):
                cells = row + [""] * len(header)
                name = cells[header.index("joint")]
                if plain(name) in _NAMES and not row[0].startswith("#"):
                    if any(row[len(header) :]):
                        raise InputError(f"{path}, line {line}: it has more cells than the header.")
                    frame = cells[header.index("frame")] if "frame" in header else "0"
                    entries.append(_Entry(line, frame, _NAMES[plain(name)], [cells[column] for column in columns]))
            return entries, np.array([_MILLIMETRES[unit] for unit in units])
    raise InputError(
        f"{path} has no header line with frame,joint,x_mm,y_mm,z_mm. Give such a CSV file, or a .trc file."
    )


def _trc(lines: list[str], path: Path) -> tuple[list[_Entry], FloatArray]:
    for rows in _tables(lines):
        starts = [[plain(cell) for cell in row] for row in rows[:50]]
        top = next((n for n, row in enumerate(starts) if row[:2] == ["frame", "time"]), None)
        facts = [row for row in starts[:top] if any(row)]
        units = [dict(zip(*pair, strict=False)).get("units") for pair in pairwise(facts)]
        if top is None:
            continue
        if (unit := next(filter(None, units), "")) not in _MILLIMETRES:
            raise InputError(f"The header of {path} must give its Units as m, cm or mm.")
        markers = list(filter(None, starts[top][2:]))
        entries = [
            _Entry(line, row[0], _NAMES[name], (row[2 + 3 * place :] + [""] * 3)[:3])
            for line, row in enumerate(rows[top + 1 :], top + 2)
            if row and row[0][:1].isdigit()
            for place, name in enumerate(markers)
            if name in _NAMES
        ]
        return entries, np.full(3, _MILLIMETRES[unit])
    raise InputError(f"{path} is not a TRC file: it has no line that starts with Frame# and Time.")


def _gathered(entries: list[_Entry], decimal: Decimal, path: Path) -> FloatArray:
    frames: dict[float, dict[int, list[float]]] = {}
    for entry in entries:
        values: list[float] = []
        for cell in (entry.frame, *entry.cells):
            value = parse_number(cell, decimal) if cell else np.nan
            if value is None or (not values and not value.is_integer()):
                raise InputError(
                    f"{path}, line {entry.line}: '{cell[:40]}' is not a {'' if values else 'frame '}number."
                )
            values.append(value)
        known = frames.setdefault(values[0], {}).setdefault(entry.joint, values[1:])
        if not np.array_equal(known, values[1:], equal_nan=True):
            raise InputError(f"{path}, line {entry.line}: {JOINTS[entry.joint]} has two positions in this frame.")
    if not 0 <= min(frames) <= 1:
        raise InputError(f"{path} starts at frame {min(frames):g}. It must start with the videos, at frame 0 or 1.")
    absent = [np.nan] * 3
    return np.array([[frames[frame].get(joint, absent) for joint in range(len(JOINTS))] for frame in sorted(frames)])


def _check_size(joints_mm: FloatArray, path: Path) -> None:
    leg = np.linalg.norm(np.diff(joints_mm[0, 9:12], axis=0), axis=1).sum()
    if leg < _LEG_MM[0] or leg > _LEG_MM[1]:
        raise InputError(f"The left leg in {path} is {leg:.4g} mm long. Check the units that the file states.")
