"""The search for slips and for lost or added readings. Assignments are compared by their marginal likelihood."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from ...core import FloatArray, plural
from .assignment import LONGEST_SLIP, Assignment, reduced
from .evidence import judge, student
from .pairs import differences

# In nats: what a slip or a break must gain, and what another order or layout must gain over the user's word.
_IRREGULARITY, _DECISIVE = 16.0, 12.0
# For each reading, since no real scene quite follows the prior.
_EACH = 0.008
# Readings that are unrelated to their patterns gain less than this, and their picture has less structure.
_RELATED, _STRUCTURED = 5.0, 5.0
# Noise gives -0.23.
_SPARSE = -0.6
_MOST_BREAKS = 3


class Search:
    """`sample` is (channels, readings), and `count` the number of patterns."""

    def __init__(self, sample: FloatArray, count: int) -> None:
        self._sample, self._costs = sample, dict[Assignment, float]()
        centred = sample - np.nanmedian(sample, 1, keepdims=True)
        spread = np.nanmedian(np.abs(centred), 1, keepdims=True) * 1.5 + 1e-6 * np.nanmax(np.abs(sample)) + 1e-300
        self._unused = np.nansum(student(centred, spread, 2), 0)
        """What each reading costs if no pattern takes it."""
        # A line that the logger wrote twice needs no other explanation, unless many readings are alike.
        repeats = 1 + np.flatnonzero((np.diff(sample) == 0).all(0))
        self._repeats = repeats[: _MOST_BREAKS * (len(np.unique(sample[0])) >= sample.shape[1] - _MOST_BREAKS)]
        self._unused[self._repeats] -= _DECISIVE * len(sample)
        self._count, self._slack = count, _EACH * min(sample.size, 4000)
        self.slipped = cache(self._slipped)

    def cost(self, match: Assignment) -> float:
        if match not in self._costs:
            self._cheapest([match])
        return self._costs[match]

    def beats(self, first: Assignment, second: Assignment, share: float = 1.0) -> bool:
        return self.cost(first) < self.cost(second) - share * (_DECISIVE + self._slack)

    def mended(self, start: Assignment) -> Assignment:
        """A reading may also have been lost or added on the way."""
        found = []
        for match in dict.fromkeys((start, self.slipped(start))):
            best = match
            for _ in range(_MOST_BREAKS):
                broken = min(
                    (self._best_break(best, shift) for shift in (1, -1, *(2, -2) * start.paired)), key=self.cost
                )
                if not self._is_shown(broken, best):
                    break
                best = broken
            found.append(best)
        return min(found, key=self.cost)

    def is_broad(self, first: Assignment, second: Assignment) -> bool:
        """Whether the first does more than move a grating's few large readings to where they are more usual."""
        if self._shows_points(second) and self._sparsity(first) > self._sparsity(second) - 0.1:
            return False
        is_unrelated = self._gain(second) < _RELATED < self._gain(first) - _RELATED
        return is_unrelated or self._broad_gain(first) > max(0, self._broad_gain(second)) + _RELATED / 2

    def regroups(self, first: Assignment, second: Assignment) -> bool:
        """Whether the first is the better picture too. Noisy sums count against true pairs, and points imitate them."""
        return self._gain(first) > self._gain(second) and not (first.paired and self._shows_points(second))

    def _shows_points(self, match: Assignment) -> bool:
        """A slip can make a spot too, but then the all-on reading is not the largest."""
        return self._sparsity(match) < _SPARSE and self._all_on_is_largest(match)

    def _broad_gain(self, match: Assignment) -> float:
        matrix, readings = reduced(match, self._sample)
        centred = readings - np.nanmedian(readings, 1, keepdims=True)
        limit = np.nanquantile(np.abs(centred), 0.93, 1, keepdims=True)
        return judge(matrix).gain(readings - centred + centred.clip(-limit, limit))

    def _is_shown(self, changed: Assignment, match: Assignment) -> bool:
        """By the count, the sums of pairs or the all-on reading, or else by most of the readings."""
        sure = self._penalty(changed) < self._penalty(match) + _IRREGULARITY or (
            match.paired and np.any((changed.shifts - match.shifts) % 2)
        )
        return self.cost(changed) < self.cost(match) and bool(sure or self.is_broad(changed, match))

    def _slipped(self, match: Assignment) -> Assignment:
        """The readings may start early or late."""
        spare = self._sample.shape[1] - len(match.sources)
        shifts = {
            *range(-LONGEST_SLIP, LONGEST_SLIP + 1),
            *([spare] if 0 < spare < len(match.sources) / 4 else []),
        } - {0}
        options = [self._shifted(match, 0, shift) for shift in sorted(shifts)]
        options += [each for shift in range(1, LONGEST_SLIP + 1) if not spare and (each := self._wrapped(match, shift))]
        # Points suit the prior in no order, but only in the right one are they points.
        if (best := self._cheapest([match, *options])) is match and self._gain(match) < _RELATED:
            sparsest = min(options, key=self._sparsity)
            return sparsest if self._sparsity(sparsest) < self._sparsity(match) - 0.3 else match
        return best if self._is_shown(best, match) else match

    def _wrapped(self, match: Assignment, count: int) -> Assignment | None:
        """A log that starts late on a looping modulator ends with the first patterns. None if all-on would be dim."""
        note = f"the first {plural(count, 'reading')} at the end, from the next loop"
        wrapped = replace(match, sources=np.roll(match.sources, count), shifts=-count, notes=(*match.notes, note))
        return wrapped if self._all_on_is_largest(wrapped) else None

    def _all_on_is_largest(self, match: Assignment) -> bool:
        matrix, readings = reduced(match, self._sample[:1])
        sizes, all_on = np.nan_to_num(np.abs(readings[0])), judge(matrix).all_on
        return bool(not len(all_on) or sizes[all_on[0]] > 0.8 * sizes.max())

    def _penalty(self, match: Assignment) -> float:
        """A count that is out shows that something happened, so the first irregularity is then free."""
        length, sources = self._sample.shape[1], match.sources
        is_out = 0 < abs(length - self._count * (1 + match.paired)) <= LONGEST_SLIP
        ragged = bool(sources[-1] != length - 1)
        penalty = max(0, len(match.notes) - (is_out and not ragged)) * (_IRREGULARITY + self._slack) + 2.0 * len(
            match.notes
        )
        # No pattern passes more light than the all-on one, so a far larger reading beside it has been displaced.
        matrix, readings = reduced(match, self._sample[:1])
        if len(all_on := judge(matrix).all_on):
            sizes = np.nan_to_num(np.abs(readings[0] - np.nanmedian(readings[0])))
            beside = sizes[(all_on[0] + np.arange(-LONGEST_SLIP, LONGEST_SLIP + 1)) % len(sizes)]
            excess = beside.max() / (max(sizes[all_on[0]], np.partition(sizes, -2)[-2]) + 1e-300)
            penalty += 3 * _IRREGULARITY * np.log2(np.clip(excess, 2, 16)) * (excess > 1.8)
            # Most labs show the positive mask first.
            penalty += _IRREGULARITY / 2 * (match.paired and readings[0, all_on[0]] * np.nanmedian(self._sample) < 0)
        return float(penalty)

    def relation(self, match: Assignment, sure: bool) -> str | None:
        """What shows that they belong together, if anything. `sure` if their numbers agree."""
        matrix, readings = reduced(match, self._sample)
        own = judge(matrix)
        # A few large readings may fall in likely places by luck.
        if (gain := self._gain(match)) > _RELATED and (gain > 0.1 * readings.size or self._broad_gain(match) > 0):
            return f"good: a natural scene beats chance by {gain / np.log(2) / readings.size:.2g} bits for each reading"
        if own.gain_of_points(readings) > _RELATED:
            return "good: a few points explain the readings"
        if (structure := own.structure(readings)) > _STRUCTURED:
            return f"good: unlike a photograph, but with structure at {structure:.0f} standard deviations above chance"
        # Noise, or a scene as rough as noise, suits orthogonal patterns in any order.
        untestable = (
            len(own.all_on)
            or not matrix.flat_response.any()
            or matrix.energies.max() == 1 == matrix.flat_response.max()
        )
        return (
            "unknown: the picture is as rough as noise" if sure and untestable and own.kurtosis(readings) < 5 else None
        )

    def _gain(self, match: Assignment) -> float:
        matrix, readings = reduced(match, self._sample)
        return judge(matrix).gain(readings)

    def _sparsity(self, match: Assignment) -> float:
        matrix, readings = reduced(match, self._sample)
        return judge(matrix).sparsity(readings)

    def _best_break(self, match: Assignment, shift: int) -> Assignment:
        """Its place is found on a grid, and then more finely. Within the first pair it would be a slip."""
        first = 1 + 2 * match.paired
        places = np.unique(
            np.r_[np.geomspace(first, len(match.sources) - 1, 8), np.linspace(first, len(match.sources) - 1, 8)].astype(
                int
            )
        )
        repeated = np.flatnonzero(np.isin(match.sources, self._repeats))
        places = np.union1d(places, repeated[repeated >= first])
        while True:
            options = [self._shifted(match, place, shift) for place in places.tolist()]
            at = options.index(best := self._cheapest(options))
            low, high = places[max(at - 1, 0)], places[min(at + 1, len(places) - 1)]
            if high - low <= 2 or self.cost(best) > self.cost(match) + _IRREGULARITY:
                return best
            places = np.unique(np.r_[np.linspace(low, high, 9), places[at]].astype(int))

    def _shifted(self, match: Assignment, place: int, shift: int) -> Assignment:
        """From this exposure on, each takes the reading `shift` further on."""
        shifts = shift * (np.arange(len(match.sources)) >= place).astype(int) + match.shifts
        moved = np.arange(len(shifts)) + shifts
        earlier = np.append(-1, np.maximum.accumulate(moved)[:-1].clip(-1))
        sources = np.where((moved > earlier) & (moved < self._sample.shape[1]), moved, -1)
        many = plural(abs(shift), "reading")
        if place:
            at = max(0, match.sources[place])
            note = f"{many} {'too many' if shift > 0 else 'lost'} at about number {at}, counted from 0"
        else:
            note = f"{many} before the first pattern" if shift > 0 else f"the first {many} lost"
        return replace(match, sources=sources, shifts=shifts, notes=(*match.notes, note))

    def _cheapest(self, options: Sequence[Assignment]) -> Assignment:
        """They share their patterns."""
        picked = np.array([each.pick(self._sample) for each in options])
        matrix, costs = reduced(options[0], self._sample)[0], np.zeros(len(options))
        if options[0].paired:
            # Differences and sums are a rotation of the readings. A sum is predicted by the one before.
            steps = np.diff(picked[..., ::2] + picked[..., 1::2]) / 2
            scale = (
                1.35 * np.nanmedian(np.abs(steps), -1, keepdims=True) + 1e-6 * np.nanmax(np.abs(self._sample)) + 1e-300
            )
            costs += np.nansum(student(steps, scale, 4), (1, 2)) + np.log(scale).sum((1, 2))
            picked = differences(picked)[..., : len(matrix)] / np.sqrt(2)
        costs += judge(matrix).costs(picked)
        for each, cost in zip(options, costs, strict=True):
            whole = each.sources.reshape(-1, 1 + each.paired)
            self._costs[each] = (
                cost + self._unused.sum() - self._unused[whole[whole.min(1) >= 0]].sum() + self._penalty(each)
            )
        return min(options, key=self.cost)
