"""Plays one long list in a loop, and gives its readings a part at a time, so that nobody waits for the whole."""

from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np

from .arrays import FloatArray
from .events import Flag
from .playback import Collector, Pass, Playback
from .playlist import ALL_OFF
from .sync import CLOSING, check_references


@dataclass(frozen=True, eq=False)
class Part(Pass):
    zero: FloatArray = field(default_factory=lambda: np.zeros(0))
    """The latest all-off readings, which may be those of an earlier part."""

    @property
    def all_off(self) -> FloatArray:
        return self.zero


@dataclass(eq=False)
class LoopPlayback(Playback):
    """Its passes are the `parts`, which must fit one upload together. The first, and any other, ends with `CLOSING`.

    A part is given once it is known to be in step: by time stamps or video markers, or else by the next
    closing references.
    """

    parts: list[list[int]] = field(default_factory=list)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.uploads, self.shown = [np.concatenate(self.parts).tolist()], np.array(self.parts[0])
        self._ready = deque[Pass]()

    def _one_pass(self, looped: bool) -> Pass:
        if not self._running or self._receiver.room < len(self.uploads[0]):
            self._stop()
            self._begin(0, looped)
            self._place, self._unchecked, self._ready = 0, list[tuple[Collector, list[int]]](), deque()
        held: list[Pass] = []
        while not self._ready:
            held.append(part := self._next_part())
            if part.fault:
                return part
            if not self._unchecked or self._receiver.sees_slips:
                self._ready += held
        return self._ready.popleft()

    def _next_part(self) -> Part:
        indices, self._place = self.parts[self._place], (self._place + 1) % len(self.parts)
        self.shown, expected_s = np.array(indices), self._clock_s
        self._receive(collected := Collector(self), len(indices))
        self._unchecked.append((collected, indices))
        one = collected.result()
        if self._receiver.evenly_spaced and abs(one.times_s[0] - expected_s) > self.timing.period_s / 4:
            one = replace(one, fault=one.fault | Flag.OUT_OF_STEP)
        if tuple(indices[-len(CLOSING) :]) == CLOSING:
            self._zero = one.values[one.shown == ALL_OFF]
            light = np.concatenate([(each.brightness, each.noise) for each, _ in self._unchecked], 1)
            shown, self._unchecked = [index for _, each in self._unchecked for index in each], []
            noise = None if self.variance is None else light[1]
            fault = one.fault or check_references(light[0], shown, self.detector.limits.full_scale, noise)
            one = replace(one, fault=fault)
        return Part(**vars(one), zero=self._zero)
