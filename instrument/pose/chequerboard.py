"""Calibrates the cameras' lenses and places from a chequerboard that they filmed together."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import RigidTransform, Rotation

from ..core import FloatArray, InputError, Progress, ignore
from ..files.output import RECORDING_SUFFIXES
from ..files.pictures import to_bytes, viewing_range
from ..processors.pose import Camera
from .agreement import check_in_step
from .layout import VIDEOS, listed
from .sources import Source, open_source, pair_by_time

_MOST_FRAMES = 60
_LEAST_VIEWS = 6
_MOST_ERROR_PX = 1.5
_MOST_FOCAL_DOUBT = 0.02


@dataclass(eq=False)
class _Lens:
    source: Source
    matrix: FloatArray
    corners: dict[int, FloatArray]
    boards: dict[int, RigidTransform]
    """By frame: from the board to the camera."""


def calibrate_cameras(
    folder: Path | str, corners: tuple[int, int], square_mm: float, progress: Progress = ignore
) -> tuple[tuple[Camera, ...], float]:
    """The cameras of a folder of synchronised videos or recordings, and the RMS error in pixels.

    `corners` counts the inner ones along each side. The world is the board where it is first seen, with Z out of its
    face.
    """
    if min(corners) < 3 or sum(corners) % 2 == 0:
        raise InputError(
            "Give the board's inner corners as an odd and an even number, both 3 or more, such as 9x6. Any other board "
            "looks the same when it is turned round."
        )
    if not 0 < square_mm < np.inf:
        raise InputError(f"The side of a square must be above 0 mm, not {square_mm:g}.")
    paths = listed(Path(folder), (*VIDEOS, *RECORDING_SUFFIXES))
    paths = [path for path in paths if path.name.lower() != "background"]
    if len(paths) < 2 or len({path.stem for path in paths}) < len(paths):
        raise InputError(f"{folder} must hold one video or recording of the board for each camera, and two or more.")
    across, down = np.meshgrid(*map(np.arange, corners))
    board = np.asarray(square_mm * np.column_stack([across.ravel(), -down.ravel(), np.zeros(across.size)]), float)
    with ExitStack() as stack:
        sources = [open_source(path, stack) for path in paths]
        pair_by_time(sources)
        check_in_step(sources, by_clock=False)
        lenses: list[_Lens] = []
        for source in sources:
            progress("find corners", len(lenses), len(sources))
            lenses.append(_lens(source, corners, board))
    return _adjusted(lenses, board)


def _find_corners(picture: FloatArray, counts: tuple[int, int]) -> FloatArray | None:
    """Row by row, as the face is read, from the corner whose first square is dark."""
    grey = np.nan_to_num(np.atleast_3d(picture).mean(2))
    found, points = cv2.findChessboardCornersSB(to_bytes(grey, viewing_range(grey)), counts)
    if not found:
        return None
    grid = points.reshape(counts[1], counts[0], 2).astype(float)
    if np.linalg.det([grid[0, -1] - grid[0, 0], grid[-1, 0] - grid[0, 0]]) < 0:
        grid = grid[:, ::-1]
    x, y = np.moveaxis(np.rint((grid[1:, 1:] + grid[:-1, :-1]) / 2).astype(int), 2, 0)
    like_first = np.indices(x.shape).sum(0) % 2 == 0
    is_turned = grey[y, x][like_first].mean() > grey[y, x][~like_first].mean()
    return np.asarray(grid[::-1, ::-1] if is_turned else grid).reshape(-1, 2)


def _lens(source: Source, counts: tuple[int, int], board: FloatArray) -> _Lens:
    numbers = np.unique(np.linspace(0, source.count - 1, _MOST_FRAMES).round().astype(int)).tolist()
    corners = {n: found for n in numbers if (found := _find_corners(source.picture(n), counts)) is not None}
    if len(corners) < _LEAST_VIEWS:
        raise InputError(
            f"A board of {counts[0]}x{counts[1]} inner corners shows whole in {len(corners)} frames of "
            f"{source.path.name}, and {_LEAST_VIEWS} are needed. Check the count, hold it nearer, or use more patterns."
        )
    seen = [points.astype(np.float32) for points in corners.values()]
    # The simplest lens, since one camera's views seldom settle more. All the cameras together do.
    plain = cv2.CALIB_FIX_PRINCIPAL_POINT | cv2.CALIB_FIX_ASPECT_RATIO | cv2.CALIB_ZERO_TANGENT_DIST
    plain |= cv2.CALIB_FIX_K1 | cv2.CALIB_FIX_K2 | cv2.CALIB_FIX_K3
    _, matrix, _, turns, shifts = cv2.calibrateCamera(
        [board.astype(np.float32)] * len(seen), seen, source.shape[::-1], np.eye(3), np.zeros(5), flags=plain
    )
    boards = {n: _transform(np.append(*pose)) for n, *pose in zip(corners, turns, shifts, strict=True)}
    return _Lens(source, np.asarray(matrix, float), corners, boards)


def _chained(lenses: list[_Lens]) -> tuple[dict[int, RigidTransform], dict[int, RigidTransform]]:
    """From the world to each camera, and from each frame's board to the world, through the frames that they share."""
    cameras: dict[int, RigidTransform] = {}
    boards = {min(min(lens.boards) for lens in lenses): RigidTransform.identity()}
    for _ in lenses:
        for place, lens in enumerate(lenses):
            if place not in cameras and (shared := sorted(lens.boards.keys() & boards.keys())):
                cameras[place] = lens.boards[shared[0]] * boards[shared[0]].inv()
                boards = {n: cameras[place].inv() * seen for n, seen in lens.boards.items()} | boards
    if alone := [lens.source.path.name for place, lens in enumerate(lenses) if place not in cameras]:
        raise InputError(f"{', '.join(alone)} never saw the board together with the other cameras. Film it again.")
    return cameras, boards


def _adjusted(lenses: list[_Lens], board: FloatArray) -> tuple[tuple[Camera, ...], float]:
    """Bundle adjustment of the cameras' places, their lenses, and all boards but the first."""
    placed, boards = _chained(lenses)
    origin, *free = sorted(boards)
    inner = (0, 1, 0, 1), (0, 1, 2, 2)
    start = [(*_values(placed[place]), *lens.matrix[inner], 0, 0) for place, lens in enumerate(lenses)]
    split = np.size(start)

    def cameras(values: FloatArray) -> tuple[Camera, ...]:
        made = []
        for lens, own in zip(lenses, values[:split].reshape(len(lenses), -1), strict=True):
            matrix, turn = np.eye(3), Rotation.from_rotvec(own[:3]).as_matrix()
            matrix[inner], lens_model = own[6:10], np.pad(own[10:], (0, 2))
            made.append(Camera(lens.source.path.stem, lens.source.shape, matrix, lens_model, turn, own[3:6]))
        return tuple(made)

    def misses(values: FloatArray) -> FloatArray:
        poses = values[split:].reshape(-1, 6)
        moved = board @ Rotation.from_rotvec(poses[:, :3]).as_matrix().transpose(0, 2, 1) + poses[:, None, 3:]
        points = dict(zip([origin, *free], [board, *moved], strict=True))
        each = [
            _projected(camera, np.array([points[n] for n in lens.corners])) - np.concatenate([*lens.corners.values()])
            for camera, lens in zip(cameras(values), lenses, strict=True)
        ]
        return np.concatenate(each).ravel()

    guess = np.concatenate([*start, *(_values(boards[n]) for n in free)])
    fit = least_squares(misses, guess, x_scale="jac", ftol=1e-4, max_nfev=40)
    if (error_px := float(np.sqrt(2 * np.mean(fit.fun**2)))) > _MOST_ERROR_PX:
        raise InputError(
            f"The cameras disagree about the board by {error_px:.1f} pixels. Check that their frames are synchronised, "
            "and that the board is flat and moves slowly."
        )
    scales = np.linalg.norm(fit.jac, axis=0)
    doubts = error_px * np.sqrt(np.diag(np.linalg.pinv((fit.jac / scales).T @ (fit.jac / scales)))) / scales
    for lens, doubt, own in zip(
        lenses, *(each[:split].reshape(len(lenses), -1) for each in (doubts, fit.x)), strict=True
    ):
        if not doubt[6] < _MOST_FOCAL_DOUBT * own[6]:
            raise InputError(f"{lens.source.path.name} does not settle its focal length. Tilt and move the board more.")
    return cameras(fit.x), error_px


def _projected(camera: Camera, points_mm: FloatArray) -> FloatArray:
    placing = cv2.Rodrigues(camera.rotation)[0], camera.translation_mm
    return np.asarray(cv2.projectPoints(points_mm.reshape(-1, 3), *placing, camera.matrix, camera.distortions)[0][:, 0])


def _transform(values: FloatArray) -> RigidTransform:
    return RigidTransform.from_components(values[3:], Rotation.from_rotvec(values[:3]))


def _values(transform: RigidTransform) -> FloatArray:
    return np.append(transform.rotation.as_rotvec(), transform.translation)
