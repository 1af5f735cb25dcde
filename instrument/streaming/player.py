"""Plays, pauses and scrubs a recording through a stream."""

import threading
import time
from collections.abc import Callable
from typing import Any

from .stream import Stream
from .worker import POLL_S, Arrival


class Player:
    """Playing gives every frame to every processor, at `fps` if they keep up. Scrubbing skips to the newest.

    `read(number)` is only ever called on the player's own thread.
    """

    def __init__(self, read: Callable[[int], Any], count: int, fps: float, stream: Stream) -> None:
        self.count, self.fps = count, fps
        self.position = 0
        self.playing = False
        self.available = count
        """Playing waits at this frame, until the figure is raised."""
        self.error: Exception | None = None
        """Why the frame at `position` could not be read."""
        self._read, self._stream = read, stream
        self._sought = True
        self._closed = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._work, name="player", daemon=True)
        self._thread.start()

    def play(self) -> None:
        """Play on from the present frame."""
        with self._changed:
            self.playing = True
            self._changed.notify()

    def pause(self) -> None:
        """Stay at the present frame."""
        self.playing = False

    def seek(self, number: int) -> None:
        """Go to this frame, counted from 0."""
        with self._changed:
            self.position, self._sought = range(self.count)[number], True
            self._changed.notify()

    def close(self) -> None:
        """Stop, and end the thread."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def _work(self) -> None:
        due_s = 0.0
        while (number := self._next(due_s)) is not None:
            # Counting from when the last was due keeps the pace, and the bound stops a rush after a pause.
            due_s = max(due_s + 1 / self.fps, time.perf_counter() + 0.5 / self.fps)
            try:
                self._stream.push(Arrival(number, self._read(number)))
                self.error = None
            except Exception as error:
                self.error, self.playing = error, False

    def _next(self, due_s: float) -> int | None:
        while True:
            idle = self._stream.idle(POLL_S)
            with self._changed:
                if self._closed:
                    return None
                if self._sought:
                    self._sought = False
                    return self.position
                if not idle:
                    continue
                self.playing &= self.position + 1 < self.count
                wait_s = due_s - time.perf_counter()
                if self.playing and wait_s <= 0 and self.position + 1 < self.available:
                    self.position += 1
                    return self.position
                self._changed.wait(wait_s if wait_s > 0 else POLL_S)
