"""Camera calibrations in the TOML layout of Pose2Sim and Anipose: one table for each camera, in metres."""

import json
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ..core import MAX_PICTURE_PIXELS, FloatArray, InputError, check_limit
from ..files.output import Target, destination
from ..files.tables import read_toml
from ..processors.pose import Camera
from .joints import plain

_KEYS = ("size", "matrix", "distortions", "rotation", "translation")
_MOST_CAMERAS = 32


def read_cameras(path: Path | str) -> tuple[Camera, ...]:
    """The cameras of a calibration file in the TOML layout of Pose2Sim and Anipose."""
    path = Path(path)
    try:
        tables = read_toml(path)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    cameras = tuple(
        _camera(str(table.get("name", key)), table, f"{path}, [{key}]")
        for key, table in tables.items()
        if isinstance(table, dict) and any(name in table for name in _KEYS)
    )
    if not cameras:
        raise InputError(f"{path} describes no camera. Each needs a table with {', '.join(_KEYS)}.")
    check_limit("The number of cameras", len(cameras), _MOST_CAMERAS, "Choose those with the best views.")
    if len({plain(camera.name) for camera in cameras}) < len(cameras):
        raise InputError(f"{path} gives two cameras the same name. Name each after its video.")
    return cameras


def write_cameras(cameras: Sequence[Camera], path: Target, force: bool = False) -> None:
    """The reverse of `read_cameras`. An existing file is replaced only with `force`."""
    lines = []
    for number, camera in enumerate(cameras, 1):
        values = {
            "name": camera.name,
            "size": camera.shape[::-1],
            "matrix": camera.matrix.tolist(),
            "distortions": camera.distortions.tolist(),
            "rotation": Rotation.from_matrix(camera.rotation).as_rotvec().tolist(),
            "translation": (camera.translation_mm / 1000).tolist(),
            "fisheye": camera.fisheye,
        }
        lines += [f"[cam_{number:02d}]", *(f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in values.items()), ""]
    with destination(path, force).writing() as partial:
        partial.write_text("\n".join(lines), encoding="utf-8")


def _camera(name: str, table: dict[str, Any], where: str) -> Camera:
    def numbers(key: str, *counts: int) -> FloatArray:
        try:
            values = np.array(table[key], float).ravel()
        except KeyError:
            raise InputError(f"{where} has no {key}. Each camera needs {', '.join(_KEYS)}.") from None
        except (TypeError, ValueError):
            values = np.empty(0)
        if len(values) not in counts or not np.isfinite(values).all():
            raise InputError(f"{where}: {key} must be {' or '.join(map(str, counts))} numbers.")
        return values

    fisheye = table.get("fisheye", False)
    if not isinstance(fisheye, bool):
        raise InputError(f"{where}: fisheye must be true or false, without quotes.")
    size, matrix, rotation = numbers("size", 2), numbers("matrix", 9).reshape(3, 3), numbers("rotation", 3)
    if size.min() < 1 or (size % 1).any():
        raise InputError(f"{where}: size must be the width and the height, in whole pixels.")
    width, height = map(int, size)
    check_limit(f"{where}: the number of pixels", width * height, MAX_PICTURE_PIXELS, "Check its size.")
    check_limit(f"{where}: the longer side", max(width, height), 2**15, "Check its size.")
    if min(matrix[0, 0], matrix[1, 1]) <= 0 or matrix[1, 0] or tuple(matrix[2]) != (0, 0, 1):
        raise InputError(f"{where}: matrix must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]. MATLAB's is its transpose.")
    if np.linalg.norm(rotation) > 2 * np.pi:
        raise InputError(f"{where}: rotation must be a Rodrigues vector in radians, not degrees.")
    distortions = numbers("distortions", *((4,) if fisheye else (4, 5, 8)))
    turned = Rotation.from_rotvec(rotation).as_matrix()
    return Camera(name, (height, width), matrix, distortions, turned, 1000 * numbers("translation", 3), fisheye)
