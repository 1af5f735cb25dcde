"""Several cameras' recordings or videos, replayed together with the skeleton."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtWidgets import QGridLayout, QWidget

from ..core import FloatArray, Shape
from ..files.pictures import viewing_range
from ..pose import open_sequence
from ..processors.pose import BONES, JOINTS, PoseResult
from ..streaming import Arrival, Player, Stream
from ..streaming.pose import PoseFollower
from ..streaming.tasks import ProcessorSpec
from . import theme
from .canvas import Canvas
from .transport import Transport
from .widgets import Label, bar, column, heading
from .window import Window

_SIDES = np.array([JOINTS[joint][0] if JOINTS[joint][0] in "LR" else "" for _, joint in BONES])
_COLOURS = {"L": theme.BLUE, "R": theme.AMBER, "": "white"}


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


class PoseWindow(Window):
    """The tracker goes through every frame once, from the first. Its results are kept, so scrubbing is free."""

    def __init__(self, folder: Path, options: Mapping[str, Any]) -> None:
        """`options` are those of `open_sequence`."""
        sequence = open_sequence(folder, **options)
        super().__init__(folder.absolute().name)
        self._resources.enter_context(sequence)
        self.results: list[PoseResult] = []
        self._likelihood, self._pictures = sequence.likelihood, Stream()
        self._drawn: tuple[Arrival | None, PoseResult | None] = None, None
        self.rack.start(
            ProcessorSpec("pose", PoseFollower, (folder, options), lambda _, result: result),
            lambda result: self.results.append(result.value),
        )
        self._feeder = Player(int, len(sequence), math.inf, self.stream)
        self._resources.callback(self._feeder.close)
        self._feeder.play()
        self.player = Player(
            lambda number: [source.picture(number) for source in sequence.sources],
            len(sequence),
            sequence.fps,
            self._pictures,
        )
        self._resources.callback(self.player.close)
        self.tiles = [CameraTile() for _ in sequence.cameras]
        self.transport, self.state = Transport(self.player), Label().yielding()
        self.progress = bar(len(sequence))
        self.progress.setFormat("Tracked %v of %m")
        self._lay_out([camera.name for camera in sequence.cameras], sequence.cameras[0].shape)
        if sequence.notes:
            self.banner.say("\n".join(sequence.notes))

    def play_unattended(self, frames: int) -> None:
        self._feeder.available = frames
        self.player.play()

    def has_shown(self, frames: int) -> bool:
        arrival, result = self._drawn
        return arrival is not None and result is not None and arrival.number + 1 >= min(frames, self.player.count)

    def refresh(self) -> None:
        super().refresh()
        self.transport.refresh()
        self.progress.setValue(len(self.results))
        # Playing waits for the tracker, unless that has failed.
        self.player.available = len(self.results) if self.failure is None else self.player.count
        if self.player.error is not None and self.banner.kind != "error":
            self.fail(self.player.error)
        if (arrival := self._pictures.latest) is None:
            return
        result = self.results[arrival.number] if arrival.number < len(self.results) else None
        if (arrival, result) == self._drawn:
            return
        for place, tile in enumerate(self.tiles):
            if arrival is not self._drawn[0]:
                tile.draw_picture(arrival.frame[place])
            tile.draw_skeleton(result.segments_px[place] if result else None, bool(result and result.lost))
        self._drawn = arrival, result
        if result is None:
            self.state.say("The tracker has not reached this frame.", theme.FAINT)
        elif result.lost:
            self.state.say("The tracker has lost the subject. Do not trust this skeleton.", theme.RED)
        else:
            legend = "The subject's left is blue, and the right orange."
            self.state.say(f"Match {result.match:.2f}, by the {self._likelihood} likelihood. {legend}", theme.TEXT)

    def _lay_out(self, names: list[str], shape: Shape) -> None:
        self.toolbar.addWidget(self.transport)
        self.add_shortcut(self.transport.play, "F5")
        self.statusBar().addWidget(self.state, 1)
        self.statusBar().addPermanentWidget(self.progress)
        count, page = len(names), QWidget()
        across = max(
            range(1, count + 1),
            key=lambda n: min(self.width() / n / shape[1], self.height() / math.ceil(count / n) / shape[0]),
        )
        grid = QGridLayout(page)
        grid.setContentsMargins(0, 0, 0, 0)
        for place, (name, tile) in enumerate(zip(names, self.tiles, strict=True)):
            grid.addWidget(column(heading(name), tile), *divmod(place, across))
        self.pages.addWidget(page)
