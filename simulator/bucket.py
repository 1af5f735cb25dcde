"""A detector that collects from every mirror: how much light each pattern sends it, in each band of the scene."""

from collections import deque

import cv2
import numpy as np

from ..drivers import Playlist, Timing
from ..drivers.arrays import BoolArray, FloatArray, IntArray
from ..drivers.bands import Labels, roles
from .clock import Clock
from .detector import SimulatedDetector
from .dmd import Run, SimulatedDmd
from .stage import Stage

_SHORT_LIST = 256
# More than any DMD stores. Such a list is a stream of video frames, which cannot be read ahead.
_STREAM = 2**19


class Bucket(SimulatedDetector):
    def __init__(self, dmd: SimulatedDmd, stage: Stage, clock: Clock, timestamps: bool, lag_s: float = 0.0) -> None:
        """`lag_s` is the time constant of its single pole."""
        super().__init__(dmd, stage, clock, timestamps)
        self._lag_s = lag_s
        self._patterns: _Patterns | None = None
        self._sums = deque[_PatternSums](maxlen=2)

    def arm(self, timing: Timing, count: int | None) -> None:
        # Before the clock runs, as a real bench uploads its patterns.
        if self._dmd.loaded:
            self._study(self._dmd.loaded[0])
        super().arm(timing, count)

    def _photons_per_s(
        self, run: Run | None, triggers: IntArray, numbers: IntArray, times_s: FloatArray, timing: Timing
    ) -> FloatArray:
        """(k, channels), as if each had all the light of its band."""
        (signals, complements, reference), mirrors = roles(self.limits.bands), np.prod(self._dmd.limits.shape)
        on, total = (
            each @ spectrum_weights(each.shape[1], self.limits.bands)
            for each in self._mirrors_lit(run, triggers, times_s, timing)
        )
        light = np.empty((len(triggers), self.limits.shape[1]))
        light[:, signals], light[:, complements] = on, (total - on)[:, : len(complements)]
        light[:, reference] = mirrors
        lamp, room = self._light(numbers, times_s, timing.exposure_s)
        return np.asarray((lamp[:, None] * light + room[:, None] * mirrors) * self._stage.light.photons_per_mirror_s)

    def _study(self, playlist: Playlist) -> "_Patterns":
        if self._patterns is None or self._patterns.playlist is not playlist:
            self._patterns = _Patterns(playlist)
        return self._patterns

    def _mirrors_lit(self, run: Run | None, triggers: IntArray, times_s: FloatArray, timing: Timing) -> FloatArray:
        """(2, k, bands of the scene): in white mirrors, what each reading sees, and what falls on the whole DMD."""
        dmd, stage = self._dmd, self._stage
        patterns = self._study(run.playlist if run else dmd.held)
        shares = np.array([dmd.grey_response])
        if run:
            memory = int((12 * self._lag_s + dmd.settings.latency_s) / run.timing.period_s) + 2
            shares = np.array([dmd.on_share(run, timing, self._lag_s, later) for later in range(memory)])
        numbers, parts = stage.seen(triggers // len(patterns.playlist), times_s, timing.exposure_s)
        # Some of the earlier patterns' light lingers.
        earlier, lit = triggers[:, None] - np.arange(len(shares)), None
        for number in np.unique(numbers[parts > 0]):
            scene, weights = stage.for_bucket(number), np.sum(parts * (numbers == number), 1)
            if not (sums := next((each for each in self._sums if each.serves(patterns, scene, shares)), None)):
                folded = stage.folded(scene, patterns.playlist.placement)
                self._sums.append(sums := _PatternSums(patterns, scene, shares, *folded))
            these, leakage = weights > 0, dmd.settings.leakage
            on = sums.at(earlier[these] % len(patterns.playlist), earlier[these] >= 0)
            lit = np.zeros((2, len(triggers), on.shape[1])) if lit is None else lit
            lit[0, these] += weights[these, None] * (leakage * sums.total + (1 - leakage) * on)
            lit[1, these] += weights[these, None] * sums.total
        assert lit is not None
        return lit


def spectrum_weights(count: int, labels: Labels) -> FloatArray:
    """(count, bands): a scene's bands, from blue to red, spread evenly over a detector's. Named ones start at red."""
    signals = roles(labels)[0]
    if len(signals) == 1:
        return np.full((count, 1), 1 / count)
    places = np.linspace(0, count - 1, len(signals))[:: -1 if isinstance(labels[0], str) else 1]
    return np.asarray((1 - np.abs(np.arange(count)[:, None] - places)).clip(0))


class _Patterns:
    """A list of patterns. Hadamard's are each one row and its opposite, and knowing that keeps pace with 20 kHz."""

    def __init__(self, playlist: Playlist) -> None:
        self.playlist = playlist
        self._stripes = _stripes(playlist) if playlist.bits == 1 and _SHORT_LIST < len(playlist) < _STREAM else None

    def light(self, indices: IntArray, scene: FloatArray, table: FloatArray) -> FloatArray:
        """(k, bands): what each passes of `scene` (h, w, bands), where `table` has the share for each mirror value."""
        pixels = scene.reshape(-1, scene.shape[2])
        if self._stripes is None:
            return np.array([cv2.LUT(self.playlist.tile(n), table).ravel() @ pixels for n in indices])
        down, across = (each[indices].astype(float) for each in self._stripes)
        by_column = (down @ scene.reshape(len(scene), -1)).reshape(*across.shape, -1)
        return np.asarray(table[255] * (pixels.sum(0) + (across[:, None] @ by_column)[:, 0]) / 2)


def _stripes(playlist: Playlist) -> tuple[IntArray, IntArray] | None:
    """Two rows of ±1 for each binary pattern, whose outer product is 1 where it is on. None if any has no such form."""
    down, across = (np.empty((len(playlist), side), bool) for side in playlist.placement.tile_shape)
    for index in range(len(playlist)):
        on = playlist.tile(index) > 0
        down[index], across[index] = on[:, 0] == on[0, 0], on[0]
        if not np.array_equal(on, down[index, :, None] == across[index]):
            return None
    return np.where(down, np.int8(1), np.int8(-1)), np.where(across, np.int8(1), np.int8(-1))


class _PatternSums:
    """Each pattern's light for one scene, worked out once however often the list loops."""

    def __init__(
        self, patterns: _Patterns, scene: object, shares: FloatArray, folded: FloatArray, total: FloatArray
    ) -> None:
        self._patterns, self._scene, self._shares, self._folded, self.total = patterns, scene, shares, folded, total
        self._sums = np.full((len(patterns.playlist), len(total)), np.nan)
        # What an earlier pattern leaves behind is taken in proportion to its own light.
        strongest = int(shares[:, 255].argmax())
        self._table = shares[strongest]
        self._ratios = shares[:, 255] / (shares[strongest, 255] or 1)

    def serves(self, patterns: _Patterns, scene: object, shares: FloatArray) -> bool:
        return patterns is self._patterns and scene is self._scene and np.array_equal(shares, self._shares)

    def at(self, indices: IntArray, shown: BoolArray) -> FloatArray:
        """`indices` (k, memory) names the pattern of 0, 1, ... readings ago, where one was `shown`."""
        if len(new := np.unique(indices[np.isnan(self._sums[indices, 0])])):
            self._sums[new] = self._patterns.light(new, self._folded, self._table)
        return np.asarray(((shown * self._ratios)[:, None] @ self._sums[indices])[:, 0])
