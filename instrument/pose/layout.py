"""Finds the calibration, the first pose and each camera's files in a folder."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from natsort import natsorted, ns

from ..core import InputError
from ..files.output import VIDEO_SUFFIXES
from ..files.picture_reader import PICTURE_SUFFIXES
from ..files.tables import read_text
from ..processors.pose import Camera
from .joints import SUFFIXES, plain, read_first_pose

VIDEOS = (*VIDEO_SUFFIXES, *PICTURE_SUFFIXES, "")
"""An empty suffix stands for a folder of frames."""
_SAME_POSE_MM = 50


def listed(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    entries = (path for path in folder.iterdir() if not path.name.startswith(".")) if folder.is_dir() else ()
    found = [path for path in entries if ("" if path.is_dir() else path.suffix.lower() or None) in suffixes]
    return natsorted(found, key=lambda path: path.name, alg=ns.IGNORECASE)


def find_calibration(folder: Path) -> Path:
    found = listed(folder, (".toml",))
    if len(found) > 1:
        found = [path for path in found if re.search(r"^\s*matrix\s*=", read_text(path), re.MULTILINE)]
    if len(found) != 1:
        names = f"several ({', '.join(path.name for path in found)})" if found else "none"
        raise InputError(
            f"{folder} must hold one camera calibration, a .toml file, but has {names}. Give `calibration`."
        )
    return found[0]


def find_first_pose(folder: Path, same_axes: bool) -> Path:
    """first_pose.csv or .trc, or else any TRC file. Where there are several, they must agree."""
    found = [path for path in listed(folder, SUFFIXES) if plain(path.stem) == "firstpose"] or listed(folder, (".trc",))
    if not found:
        raise InputError(
            f"{folder} has no first_pose.csv and no .trc file. Give the first frame's joints with `first_pose`, or "
            "click them with muxcam pose click."
        )
    if len(found) > 1:
        poses = np.array([read_first_pose(path, same_axes) for path in found])
        if np.linalg.norm(poses - poses[0], axis=2).mean(1).max() > _SAME_POSE_MM:
            names = ", ".join(path.name for path in found)
            raise InputError(f"{names} start with different poses. Choose one with `first_pose`.")
    return found[0]


def find_files(folder: Path, cameras: Sequence[Camera], suffixes: Sequence[str]) -> list[Path]:
    """One for each camera, or none at all. They pair by name, or else by the number in the name."""
    files = [path for path in listed(folder, suffixes) if plain(path.name) != "background"]
    for key in (_name, _number):
        matches = [[path for path in files if key(path.stem) == key(camera.name) != ""] for camera in cameras]
        if not any(matches):
            continue
        for camera, found in zip(cameras, matches, strict=True):
            if len(found) != 1:
                names = " and ".join(path.name for path in found) or "nothing"
                raise InputError(
                    f"The calibration has {len(cameras)} cameras, but for {camera.name} {folder} has {names}. "
                    "Keep one video or recording for each camera, named after it."
                )
        paired = [found[0] for found in matches]
        kinds = {(re.sub(r"\d+", "", path.stem), path.suffix) for path in paired}
        if spare := [p.name for p in files if p not in paired and (re.sub(r"\d+", "", p.stem), p.suffix) in kinds]:
            raise InputError(f"The calibration has no camera for {', '.join(spare)}. Add it, or move the file away.")
        if len(set(paired)) == len(paired):
            return paired
    return []


def _name(text: str) -> str:
    return re.sub(r"\d+", lambda digits: str(int(digits[0])), plain(text))


def _number(text: str) -> str:
    numbers = re.findall(r"\d+", text)
    return str(int(numbers[-1])) if numbers else ""
