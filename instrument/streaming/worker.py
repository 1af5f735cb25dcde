"""One processor on its own thread, always working on the newest frame."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..core import Frame, Processor
from .feed import Feed
from .host import Hosted

POLL_S = 0.05
"""Waits are this short, because Ctrl-C cannot interrupt one on Windows."""


@dataclass(frozen=True, eq=False)
class Arrival:
    """A frame on its way to the processors."""

    number: int
    """The frame's place in the stream or the recording, counted from 0."""
    frame: Any
    """A `Frame`, or whatever else the processors take."""
    received_s: float = field(default_factory=time.perf_counter)
    """`time.perf_counter()` when its last reading arrived."""
    earlier: tuple[Frame, ...] = field(default=(), kw_only=True)
    """The frames just before, if they follow a schedule. A processor that joins late or lags needs their readings."""


@dataclass(frozen=True, eq=False)
class Result(Arrival):
    """The `value` that a processor returned, with the frame that it came from."""

    value: Any = None


Deliver = Callable[[Result], object]


class Worker:
    """Made by `Stream.add`. It holds two frames at most: the one in hand, and the newest."""

    def __init__(
        self, name: str, processor: Processor[Any, Any], deliver: Deliver | None, failed: Callable[["Worker"], object]
    ) -> None:
        self.name, self.processor = name, processor
        self._feed = processor if isinstance(processor, Hosted) else Feed(processor)
        self.latest: Result | None = None
        self.processed = self.skipped = 0
        self.error: BaseException | None = None
        """What the processor or `deliver` raised. The worker takes no frames after that."""
        self._deliver, self._failed = deliver, failed
        self._changed = threading.Condition()
        self._in_hand: Arrival | None = None
        self._newest: Arrival | None = None
        self._closed = False
        threading.Thread(target=self._work, name=name, daemon=True).start()

    def offer(self, arrival: Arrival) -> None:
        """Give it a frame, and return at once. Any frame that was still waiting is skipped."""
        with self._changed:
            if self._closed:
                return
            if self._in_hand is None:
                self._in_hand = arrival
            else:
                self.skipped += self._newest is not None
                self._newest = arrival
            self._changed.notify_all()

    def idle(self, timeout_s: float = 0.0) -> bool:
        """Whether it has nothing left to do, after waiting up to `timeout_s` for that."""
        with self._changed:
            return self._changed.wait_for(lambda: self._closed or self._in_hand is None, timeout_s)

    def close(self) -> None:
        """Abandon any frame in hand."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _work(self) -> None:
        try:
            while (arrival := self._next()) is not None:
                self._process(arrival)
        except BaseException as error:  # Even sys.exit(), which would end the thread without a word.
            if not self._closed:
                self.error = error
                self._failed(self)
        finally:
            self.close()

    def _next(self) -> Arrival | None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._in_hand is not None)
            return None if self._closed else self._in_hand

    def _process(self, arrival: Arrival) -> None:
        missed = 0 if self.latest is None else arrival.number - self.latest.number - 1
        skipped = arrival.earlier[max(0, len(arrival.earlier) - missed) if self.latest and missed >= 0 else 0 :]
        result = Result(**vars(arrival) | {"value": self._feed.take(arrival.frame, missed, skipped)})
        if self._deliver is not None and not self._closed:
            self._deliver(result)
        with self._changed:
            self.latest, self.processed = result, self.processed + 1
            self._in_hand, self._newest = self._newest, None
            self._changed.notify_all()
