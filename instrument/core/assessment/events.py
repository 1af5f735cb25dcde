"""What may have happened during a pass. Each kind proposes its likeliest event, given the fit so far."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, lru_cache, partial

import numpy as np
import scipy
from numpy.polynomial import legendre
from scipy import fft, ndimage

from ....drivers.arrays import FloatArray, IntArray
from ....drivers.events import Flag
from .covariance import SceneStatistics
from .fit import Event, Fit, likeliest_size
from .timeline import Timeline

# In nats, beyond the number of places where an event could be. Noise alone gets this far once in 20,000 tries.
MARGIN = 7.0
# In standard deviations: with no score above this, nothing could reach the margin, and the search is skipped.
_SUSPECT = 3.7
_BELOW_ZERO = 3.5
_LONGEST_BURST = 96
_WANDER_ORDERS = 40
_MAINS_HZ = (100, 120)
Proposal = tuple[Event, float]
"""With the log evidence that it would add, less its penalty."""


class Catalogue:
    """`times_s` are the exposures'. With `pooled` channels the scene's detail averages out, and more can be told."""

    def __init__(self, line: Timeline, times_s: FloatArray, pooled: bool) -> None:
        self._line, self._times_s, self._pooled = line, times_s, pooled
        self._heights = {Flag.STRAY_LIGHT: np.ones(len(line)), Flag.LAMP_CHANGE: line.pedestal}
        self._search_penalty = MARGIN + np.log(len(line))

    def proposals(self, fit: Fit, kind: str | None = None) -> Iterator[Proposal]:
        """Of every kind that `fit` may take another of, or of just one."""
        makers: dict[str, Callable[[Fit], Proposal]] = {
            "spike": self._spike,
            "spikes": self._spikes,
            "burst": self._burst,
        }
        makers["mismatch"] = partial(self._best, events=[event for event in self._fixed if not _has(fit, event)])
        for cause in self._heights:
            for name, maker in (
                ("step", self._step),
                ("pulse", self._pulse),
                ("tone", self._tone),
                ("wander", self._wander),
            ):
                makers[f"{cause.name} {name}"] = partial(maker, f"{cause.name} {name}", cause)
        once = {event.kind for event in fit.events if event.kind.endswith("wander")}
        for name in makers.keys() - once if kind is None else [kind]:
            if (proposal := makers[name](fit))[1] > -np.inf:
                yield proposal

    def spikes(self, places: IntArray, kind: str, penalty: float = 0.0) -> Event:
        columns = np.zeros((len(self._line), len(places)))
        columns[places, np.arange(len(places))] = 1
        return Event(kind, Flag.SPIKES, self._line.zeroed(columns), np.ones(len(places)), penalty)

    def _spike(self, fit: Fit) -> Proposal:
        return self._best(
            fit, [self.spikes(np.abs(fit.spike_scores()).argmax(0, keepdims=True), "spike", self._search_penalty)]
        )

    def _spikes(self, fit: Fit) -> Proposal:
        if not 0 < len(places := outlying(self._line, fit.left)) <= min(_LONGEST_BURST, len(self._line) // 4):
            return _NOTHING
        # The gain is underrated while the scene's contrast covers for them.
        apart = np.count_nonzero(np.diff(places) > 1)
        event, gain = self._best(
            fit, [self.spikes(places, "spikes", self._search_penalty + 4 * apart + len(places) - 1)]
        )
        return replace(event, sizes=np.abs(fit.left[places])), max(gain, 0)

    def _burst(self, fit: Fit) -> Proposal:
        """Readings in a row that are all wrong in no one way, as they are between a lost trigger and an extra one."""
        start, stop = best_span(np.minimum(fit.spike_scores() ** 2, 25) - 2)
        if not 2 < stop - start <= min(_LONGEST_BURST, len(self._line) // 2):
            return _NOTHING
        return self._best(fit, [self.spikes(np.arange(start, stop), "burst", self._search_penalty + 4)])

    def _step(self, kind: str, cause: Flag, fit: Fit) -> Proposal:
        """Where its place is in doubt, it is spread over the likely ones."""
        squares = fit.step_scores(self._heights[cause])[:-1] ** 2
        # One reading is a spike.
        squares[[0, -1]] = 0
        chances = np.exp((squares - squares.max()) / 2)
        before = np.append(np.cumsum(chances[::-1])[::-1] / chances.sum(), 0)
        return self._best(fit, [self._event(kind, cause, before[:, None], self._search_penalty)])

    def _pulse(self, kind: str, cause: Flag, fit: Fit) -> Proposal:
        total = np.cumsum(self._heights[cause] * fit.pull)
        first, last = sorted((int(total.argmin()), int(total.argmax())))
        if last - first < 2:
            return _NOTHING
        during = (np.arange(len(total)) > first) & (np.arange(len(total)) <= last)
        return self._best(fit, [self._event(kind, cause, 1.0 * during[:, None], self._search_penalty + 4)])

    def _wander(self, kind: str, cause: Flag, fit: Fit) -> Proposal:
        """A smooth drift, a random walk, or for a lamp that keeps no rhythm, a brightness for each exposure."""
        event, orders = _wander(self._line, kind, cause)
        scores, information = fit.projected(event)
        found = []
        for sizes in (orders**-2.5, 1 / orders):
            size, gain = likeliest_size(scores, information, sizes)
            found.append((replace(event, sizes=size * sizes), gain - MARGIN))
        if self._pooled and cause is Flag.LAMP_CHANGE and fit.scene.noise[0] > 4 and len(self._line) <= 600:
            found.append(self._best(fit, [self._event(kind, cause, np.eye(len(self._line)), MARGIN)]))
        return max(found, key=lambda proposal: proposal[1])

    def _tone(self, kind: str, cause: Flag, fit: Fit) -> Proposal:
        """The strongest rhythm among the exposures. Where they keep no even time, also the mains by the clock."""
        pull, (counts, regular) = self._heights[cause] * fit.pull, self._clock
        power = _periodogram(pull, counts, 8)
        size = 2 * (len(power) - 1)
        searches = [(counts * 1.0, power.argmax() / size, 2 / size)] * bool(power.max() > 4)
        for mains_hz in () if regular else _MAINS_HZ:
            grid = mains_hz * np.linspace(0.997, 1.003, min(200, 3 + int(4 * np.ptp(self._times_s))))
            strength = np.abs(np.exp(2j * np.pi * np.outer(grid, self._times_s)) @ pull)
            searches.append((self._times_s, grid[strength.argmax()], grid[1] - grid[0]))

        def tone(clock: FloatArray, frequency: float) -> Event:
            phases = 2 * np.pi * frequency * clock
            return self._event(kind, cause, np.column_stack([np.cos(phases), np.sin(phases)]), self._search_penalty + 3)

        def refined(clock: FloatArray, frequency: float, width: float) -> Event:
            def misfit(shift: float) -> float:
                scores, information = fit.projected(tone(clock, frequency + shift * width))
                return -float(
                    scores @ np.linalg.solve(information + (1e-9 * information.trace() + 1e-300) * np.eye(2), scores)
                )

            if misfit(0) < -(_SUSPECT**2):
                frequency += width * scipy.optimize.minimize_scalar(misfit, bounds=(-1, 1), options={"xatol": 1e-4}).x
            return tone(clock, frequency)

        return self._best(fit, [refined(*search) for search in searches])

    @cached_property
    def _clock(self) -> tuple[IntArray, bool]:
        """Whole periods since the start if the exposures keep to them, or else their count."""
        periods = (self._times_s - self._times_s[0]) / (np.median(np.diff(self._times_s)) or 1)
        regular = bool(np.abs(periods - np.rint(periods)).max() < 0.02 and periods[-1] < 4 * len(periods))
        return (np.rint(periods).astype(int) if regular else np.arange(len(periods))), regular

    @property
    def _fixed(self) -> list[Event]:
        return _mismatches(self._line)

    def _event(self, kind: str, cause: Flag, course: FloatArray, penalty: float) -> Event:
        return _event(self._line, kind, cause, course, penalty)

    @staticmethod
    def _best(fit: Fit, events: list[Event]) -> Proposal:
        found = [(event, *likeliest_size(*fit.projected(event), event.sizes)) for event in events]
        sized = [(replace(event, sizes=size * event.sizes), gain - event.penalty) for event, size, gain in found]
        return max(sized, key=lambda proposal: proposal[1], default=_NOTHING)


_NOTHING = Event("", Flag.NONE, np.zeros((0, 0)), np.zeros(0)), -np.inf


def is_suspect(line: Timeline, level: float, values: FloatArray, features: FloatArray, scene: SceneStatistics) -> bool:
    """A quick test that few clean passes fail, on one channel's fit at rest. Wander and bursts show as steps."""
    still = line.still
    weights = still.weights(scene)[0]
    weighted = features * weights
    pull = still.rotation @ weighted
    if scene.noise[0] > 1.5 or np.any(pull**2 > (_SUSPECT + 0.7) ** 2 * still.spike_information(weights)):
        return True
    if (readings := values + level * line.pedestal).min() < -_BELOW_ZERO and len(dropouts(line, readings)):
        return True
    for heights in (np.ones(len(line)), line.pedestal):
        if np.any(np.cumsum(heights * pull) ** 2 > _SUSPECT**2 * still.step_information(weights, heights) + 1e-9):
            return True
    return bool(_periodogram(pull, np.arange(len(pull)), 2).max() > 9 or len(outlying(line, values)))


def dropouts(line: Timeline, readings: FloatArray) -> IntArray:
    """A few readings that are darker than all off, which no scene can give. `readings` are in units of their noise."""
    if not line.off.any():
        return np.zeros(0, int)
    lit = line.pedestal > 0.05 * line.pixels
    below, dim = lit & (readings < -_BELOW_ZERO), lit & (readings < 0.03 * np.median(readings[line.on]))
    # Nor can a scene darken one all-on reference, and leave the others.
    below |= dim & (dim & line.on).any()
    # With other readings near zero, it is likelier that the zero has moved.
    is_clear = np.count_nonzero(dim) == np.count_nonzero(below) <= max(4, len(line) // 10)
    return np.flatnonzero(below & is_clear)


def outlying(line: Timeline, values: FloatArray) -> IntArray:
    """Large spikes hide each other from a fit, so they are found by their size against the median one."""
    sizes = detail_sizes(line, values)
    return np.flatnonzero(sizes > np.maximum(9 * _median(sizes) + 6 / line.spreads, 0.2 * sizes.max()))


def detail_sizes(line: Timeline, values: FloatArray) -> FloatArray:
    """(exposures,): how far each is from the median level, over what is usual for its pattern."""
    lit = line.pedestal > 0.1 * line.pixels
    if 2 * np.count_nonzero(lit) > len(lit):
        values = values - line.pedestal * _median(values[lit] / line.pedestal[lit])
    return np.asarray(np.abs(values) / line.spreads)


def _median(values: FloatArray) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def best_span(gains: FloatArray) -> tuple[int, int]:
    """The start and the stop of the run with the largest sum."""
    totals = np.append(0, np.cumsum(gains))
    stop = int((totals - np.minimum.accumulate(totals)).argmax())
    return int(totals[: stop + 1].argmin()), stop


def _has(fit: Fit, event: Event) -> bool:
    return any(other.columns is event.columns for other in fit.events)


def _event(line: Timeline, kind: str, cause: Flag, course: FloatArray, penalty: float) -> Event:
    sizes = np.ones(course.shape[1])
    if cause is Flag.LAMP_CHANGE:
        return Event(kind, cause, line.pedestal[:, None] * course, sizes, penalty, course)
    return Event(kind, cause, line.zeroed(course), sizes, penalty)


@lru_cache(maxsize=4)
def _mismatches(line: Timeline) -> list[Event]:
    """Steady faults that only the references show: a wrong zero, all-on readings that are off, and a bent response."""
    share = line.pedestal / line.pixels
    shapes = [
        (Flag.STRAY_LIGHT, ~line.off),
        (Flag.NONE, line.on),
        (Flag.CLIPPED, share > 0.99),
        (Flag.CLIPPED, share**2),
    ]
    events = [
        Event("mismatch", cause, shape[:, None].astype(float), np.ones(1), MARGIN + (cause is Flag.CLIPPED))
        for cause, shape in shapes
    ]
    return events if line.off.any() else []


@lru_cache(maxsize=4)
def _wander(line: Timeline, kind: str, cause: Flag) -> tuple[Event, FloatArray]:
    """Cosines, with a slope and a bend for the ends, where they are all level. Also the order of each."""
    orders = np.arange(1.0, min(len(line) // 2, _WANDER_ORDERS))
    phases = (np.arange(len(line)) + 0.5) / len(line)
    course = np.column_stack([legendre.legvander(2 * phases - 1, 2)[:, 1:], np.cos(np.pi * np.outer(phases, orders))])
    return _event(line, kind, cause, course, MARGIN), np.append([1, 2], orders)


def _periodogram(values: FloatArray, counts: IntArray, padding: int) -> FloatArray:
    """Over its own local mean, without what is slow enough to be wander."""
    size = 2 * fft.next_fast_len(padding * (int(counts[-1]) + 1) // 2 + 1)
    power = np.abs(fft.rfft(np.bincount(counts, values), size)) ** 2
    power /= ndimage.uniform_filter1d(power, max(len(power) // 4, 24 * padding)) + 1e-300
    power[: 2 * padding] = 0
    return np.asarray(power)
