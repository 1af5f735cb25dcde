"""Every camera's picture with the skeleton, and the skeleton by itself in 3-D."""

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QSlider, QWidget

from ..core import FloatArray
from ..files.pictures import viewing_range
from ..processors.pose import BONES, JOINTS, Camera, PoseResult
from ..processors.pose.triangulation import upwards
from . import theme
from .canvas import Canvas
from .widgets import Label, column, heading

_SIDES = np.array([JOINTS[joint][0] if JOINTS[joint][0] in "LR" else "" for _, joint in BONES])
_COLOURS = {"L": theme.BLUE, "R": theme.AMBER, "": "white"}
_TILT = math.radians(15)
_REACH_MM, _TILE_MM = 1200, 500


class CameraTile(Canvas):
    def __init__(self) -> None:
        super().__init__()
        self.bones = {side: self.add_lines(colour, 2) for side, colour in _COLOURS.items()}
        self.lost = self.add_lines(theme.RED, 2)
        self._levels: tuple[float, float] | None = None

    def draw_picture(self, picture: FloatArray) -> None:
        self._levels = self._levels or viewing_range(picture[::4, ::4])
        self.draw(picture, self._levels)

    def draw_skeleton(self, segments_px: FloatArray | None, lost: bool) -> None:
        segments = np.full((len(BONES), 2, 2), np.nan) if segments_px is None else segments_px + 0.5
        self.lost.draw(segments[: len(segments) * lost])
        for side, lines in self.bones.items():
            lines.draw(segments[(side == _SIDES) & (not lost)])


class SkeletonView(QWidget):
    """Seen from a little above, and turned by a slider. It follows the hips over a floor of half-metre tiles."""

    def __init__(self, cameras: Sequence[Camera]) -> None:
        super().__init__()
        up = upwards(cameras)
        # A calibration usually has an axis that points straight up.
        up = np.sign(up) * (np.abs(up) > 0.9) if np.abs(up).max() > 0.9 else up
        right = np.cross(cameras[0].rotation[2], up)
        right /= np.linalg.norm(right)
        self._axes = np.array([right, np.cross(up, right), up])
        self._result: PoseResult | None = None
        self._floor_mm: float | None = None
        self.tile, self.turn = CameraTile(), QSlider(Qt.Orientation.Horizontal)
        self.turn.setRange(-180, 180)
        self._floor = self.tile.add_lines((154, 161, 169, 90))
        self.tile.box.setRange(xRange=(-0.6 * _REACH_MM, 0.6 * _REACH_MM), yRange=(-_REACH_MM, _REACH_MM))
        self.turn.setToolTip("Walk round the skeleton")
        self.turn.valueChanged.connect(lambda: self.draw(self._result))
        QGridLayout(self).addWidget(column(heading("3-D"), self.tile, self.turn))

    def draw(self, result: PoseResult | None) -> None:
        self._result = result
        if result is None:
            self.tile.draw_skeleton(None, False)
            return
        joints = result.joints_mm @ self._axes.T
        self._floor_mm = floor_mm = joints[:, 2].min() - 50 if self._floor_mm is None else self._floor_mm
        angle = math.radians(self.turn.value())
        right, away = np.array([(math.cos(angle), math.sin(angle), 0), (-math.sin(angle), math.cos(angle), 0)])
        screen = np.column_stack([right, -away * math.sin(_TILT) - (0, 0, math.cos(_TILT))])
        self.tile.draw_skeleton((joints - joints[0])[BONES] @ screen, result.lost)
        steps, middle = np.arange(-2, 3), np.round(joints[0, :2] / _TILE_MM)
        lines = np.array([[(step, -2), (step, 2)] for step in steps])
        places = _TILE_MM * (np.concatenate([lines, lines[..., ::-1]]) + middle)
        self._floor.draw((np.dstack([places, np.full((len(places), 2), floor_mm)]) - joints[0]) @ screen)


class PoseBoard(QWidget):
    def __init__(self, cameras: Sequence[Camera], room: tuple[int, int], in_3d: bool = True) -> None:
        """`room` is the width and height that it will have."""
        super().__init__()
        self.tiles, self.skeleton = [CameraTile() for _ in cameras], SkeletonView(cameras)
        self.state = Label().yielding()
        count, (height, width) = len(cameras), cameras[0].shape
        across = max(
            range(1, count + 1), key=lambda n: min(0.75 * room[0] / n / width, room[1] / math.ceil(count / n) / height)
        )
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        for place, (camera, tile) in enumerate(zip(cameras, self.tiles, strict=True)):
            grid.addWidget(column(heading(camera.name), tile), *divmod(place, across))
            grid.setColumnStretch(place % across, 3)
        grid.addWidget(self.skeleton, 0, across, -1, 1)
        grid.setColumnStretch(across, across * in_3d)
        self.skeleton.setVisible(in_3d)

    def draw_pictures(self, pictures: Sequence[FloatArray]) -> None:
        for tile, picture in zip(self.tiles, pictures, strict=True):
            tile.draw_picture(picture)

    def draw_result(self, result: PoseResult | None, likelihood: str) -> None:
        for place, tile in enumerate(self.tiles):
            tile.draw_skeleton(result.segments_px[place] if result else None, bool(result and result.lost))
        self.skeleton.draw(result)
        if result is None:
            self.state.say("The tracker has not reached this frame.", theme.FAINT)
        elif result.lost:
            self.state.say("The tracker has lost the subject. Do not trust this skeleton.", theme.RED)
        else:
            legend = "The subject's left is blue, and the right orange."
            self.state.say(f"Match {result.match:.2f}, by the {likelihood} likelihood. {legend}", theme.TEXT)
