"""Asks for the first pose, joint by joint."""

from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from ..core import InputError, explain
from ..files.output import Destination
from ..pose import PoseSequence, joints_from_clicks, write_joints
from ..processors.pose import BONES, JOINTS
from . import theme
from .pose_board import PoseBoard
from .widgets import button, choice, heading
from .window import Window

_ASKED = [*range(3, len(JOINTS)), JOINTS.index("Head")]
_WORDS = {name: f"{'left' if name[0] == 'L' else 'right'} {name[1:].lower()}" for name in JOINTS[3:]}


class ClickWindow(Window):
    def __init__(self, sequence: PoseSequence, output: Destination) -> None:
        super().__init__(output.path.name)
        self._cameras, self._output = sequence.cameras, output
        self.saved = False
        self.pixels = np.full((len(self._cameras), len(JOINTS), 2), np.nan)
        self.board = PoseBoard(self._cameras, (self.width(), self.height()), in_3d=False)
        self.board.draw_pictures([source.picture(0) for source in sequence.sources])
        self.joint, self.prompt = choice(JOINTS[place] for place in _ASKED), heading("").yielding()
        self.next = button("Next", self._next, "Go on to the next joint")
        self.save = button("Save", self._save, "Check the pose, save it, and close")
        self._dots = [pg.ScatterPlotItem(pen=None, brush=theme.GREEN, size=7) for _ in self._cameras]
        for place, (tile, dots) in enumerate(zip(self.board.tiles, self._dots, strict=True)):
            tile.box.addItem(dots, ignoreBounds=True)
            tile.scene().sigMouseClicked.connect(partial(self._clicked, place))
        self.joint.setMaximumWidth(160)
        self.joint.currentIndexChanged.connect(self._draw)
        self.toolbar.addWidget(self.joint)
        self.add_button(self.next, "Space")
        self.add_button(self.save, "Ctrl+S")
        self.statusBar().addWidget(self.prompt, 1)
        self.pages.addWidget(self.board)
        self._draw()

    def _clicked(self, place: int, event: Any) -> None:
        at = self.board.tiles[place].box.mapSceneToView(event.scenePos())
        is_placed = event.button() == Qt.MouseButton.LeftButton
        self.pixels[place, _ASKED[self.joint.currentIndex()]] = (at.x() - 0.5, at.y() - 0.5) if is_placed else np.nan
        self._draw()

    def _next(self) -> None:
        self.joint.setCurrentIndex((self.joint.currentIndex() + 1) % len(_ASKED))

    def _draw(self) -> None:
        joint = _ASKED[self.joint.currentIndex()]
        self.prompt.say(
            f"Click the subject's {_WORDS.get(JOINTS[joint], 'crown')} in two cameras or more, and press Next. "
            "A right click takes it away, and the wheel zooms."
        )
        for tile, dots, own in zip(self.board.tiles, self._dots, self.pixels, strict=True):
            tile.draw_skeleton(own[BONES], False)
            dots.setData(pos=own[[joint]][np.isfinite(own[[joint], 0])] + 0.5)

    def _save(self) -> None:
        try:
            write_joints(joints_from_clicks(self._cameras, self.pixels)[None], self._output)
        except (InputError, OSError) as error:
            self.banner.say(explain(error), "warning")
            return
        self.saved = True
        self.close()
