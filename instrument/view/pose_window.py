"""Several cameras' recordings or videos, replayed together with the skeleton."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..pose import open_sequence
from ..processors.pose import PoseResult
from ..streaming import Arrival, Player, Stream
from ..streaming.pose import PoseFollower
from ..streaming.tasks import ProcessorSpec
from .pose_board import PoseBoard
from .transport import Transport
from .widgets import bar
from .window import Window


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
        self.board, self.transport = PoseBoard(sequence.cameras, (self.width(), self.height())), Transport(self.player)
        self.progress = bar(len(sequence))
        self.progress.setFormat("Tracked %v of %m")
        self.progress.setMinimumWidth(self.progress.maximumWidth())
        self.toolbar.addWidget(self.transport)
        self.add_shortcut(self.transport.play, "F5")
        self.statusBar().addWidget(self.board.state, 1)
        self.statusBar().addPermanentWidget(self.progress)
        self.pages.addWidget(self.board)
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
        if arrival is not self._drawn[0]:
            self.board.draw_pictures(arrival.frame)
        self.board.draw_result(result, self._likelihood)
        self._drawn = arrival, result
