"""The likeliest story of what all channels share: stray light, the lamp, spikes, and readings out of step.

Events are added one at a time, while the evidence rises. A scene may be anything, so an event must also be borne out by
readings that no scene can explain, or else leave behind something much more like a photograph.
"""

from dataclasses import replace
from functools import cache, cached_property

import numpy as np
from scipy import ndimage

from ....drivers.arrays import BoolArray, FloatArray, IntArray
from ....drivers.events import Flag
from .. import prior
from .events import MARGIN, Catalogue, best_span, detail_sizes, dropouts
from .fit import Event, Fit
from .losses import effect
from .motion import fine_wander
from .timeline import Timeline

_MOST_EVENTS = 14
_TRIED_IN_FULL = 3
# Of the picture's squared error. Events are found from the largest down, so after one this slight the search ends.
_NEGLIGIBLE = 0.002
# In nats: for an event that only the prior speaks for. The more readings, the more a real scene departs from the prior.
_IMPLAUSIBLE = ((256, 512, 4096), (12.0, 18.0, 30.0))
# A real grating spreads over several patterns, so a spike must stand this far above the next. Charts need more.
_ISOLATION = {True: 2.8, False: 6.0}
# Of a typical photograph's detail at the same brightness.
_PLAIN = 0.12
# A pixel that is in every mask reads just as an offset does. No pixel is so far over the scene's mean, or its detail.
_BRIGHTEST_PIXEL, _OVER_SHARPEST = 10.0, 1.5
# With less of the lamp's light than this, readings are drop-outs, and dividing by it would only amplify noise.
LEAST_GAIN = 0.3


class Explanation:
    """Of `values` (exposures,) in units of their noise: values = `gain` still readings + `offset` + spikes.

    They are the sum of as many `channels` of equal weight. If `pooled`, those saw many different parts of the scene.
    """

    def __init__(self, line: Timeline, values: FloatArray, times_s: FloatArray, channels: float, pooled: bool) -> None:
        self.channels = channels
        self._line, self.pooled, self._catalogue = line, pooled, Catalogue(line, times_s, pooled)
        self._level = line.level(values)
        self._values = values - self._level * line.pedestal
        # The zero is known as well as the all-off references are, and without them not at all.
        free = float(np.abs(values).max()) + 1
        sizes = np.array([free / line.pixels, 0.7 if line.off.any() else free])
        self._base = Event("base", Flag.NONE, np.column_stack([line.pedestal, np.ones(len(line))]), sizes)
        events = [self._base]
        if len(dark := dropouts(line, values)):
            events.append(self._blind(self._catalogue.spikes(dark, "spikes")))
        self.fit = fit = self._settled(Fit(line.still, self._values, events, None))
        if Flag.SPIKES in self.causes:
            self.fit = Fit(fit.covariance, fit.values, list(map(self._blind, fit.events)), fit.scene, 0)
        self._settled_cost = fit.cost

    @property
    def causes(self) -> Flag:
        return Flag(np.bitwise_or.reduce([event.cause for event in self.fit.events]).item())

    @cached_property
    def has_offset(self) -> bool:
        """Whether readings with no all-off reference clearly have a dark level, and not a bright corner pixel."""
        fit, line = self.fit, self._line
        if line.off.any() or (not (_has_detail(fit) and self._is_natural(fit)) and not line.still.redundant.any()):
            return False
        offset = abs(fit.amounts[0][1])
        stands_out = offset * self._sharpest(np.ones(len(line))) > _OVER_SHARPEST * self._sharpest(self._detail(fit))
        if offset < _BRIGHTEST_PIXEL * abs(self.level) and not stands_out:
            return False
        level = replace(self._base, sizes=self._base.sizes * [1, 0], _rotated={})
        return Fit(fit.covariance, fit.values, [level, *fit.events[1:]], fit.scene).cost > fit.cost + MARGIN

    @property
    def wanders(self) -> bool:
        return self.moving or any(event.kind.endswith(("wander", "tone")) for event in self.fit.events)

    @property
    def moving(self) -> bool:
        return self.fit.covariance is not self._line.still

    @cached_property
    def gain(self) -> FloatArray:
        """(exposures,). It is 1 before a step, which is when the lamp is likeliest to be as it was calibrated."""
        brightness = self._brightness(self.fit) + fine_wander(self._line, self.fit)
        anchor = np.median(self._brightness(self.fit, steps_only=True)[:7])
        typical = np.median(brightness)
        return (
            np.asarray(brightness / (anchor if anchor / (typical or 1) > LEAST_GAIN else typical or 1))
            if typical
            else brightness + 1
        )

    @property
    def bend(self) -> FloatArray:
        """(exposures,): what a bent response adds, and what sets the all-on references apart from the patterns."""
        return self._added(self.fit, Flag.CLIPPED) + self._added(self.fit, Flag.NONE)

    def added(self, cause: Flag) -> FloatArray:
        """(exposures,): to the readings, by the events with this cause."""
        total = self._added(self.fit, cause)
        return (
            total + self.fit.amounts[0][1] if cause is Flag.STRAY_LIGHT and (total.any() or self.has_offset) else total
        )

    @property
    def level(self) -> float:
        """The scene's mean."""
        return self._mean(self.fit)

    @cached_property
    def outliers(self) -> BoolArray:
        spikes = [event.columns.argmax(0) for event in self.fit.events if event.cause is Flag.SPIKES]
        return np.isin(np.arange(len(self._line)), np.concatenate([[], *spikes]))

    def without_reading(self, place: IntArray) -> Event:
        """What leaves out the reading at this one place."""
        return self._blind(self._catalogue.spikes(place, "spike"))

    def has_slipped(self) -> bool:
        """Whether it is likelier that some readings belong to the patterns beside their own."""
        line, values = self._line, self._values + self._level * self._line.pedestal
        for shift in (1, -1, 2, -2):
            moved = np.roll(values, shift) - self._level * line.pedestal
            scale = np.median(np.minimum(self._values**2, moved**2)) + 1
            # Only the pedestals can tell, since a scene may have its detail in any order.
            telling = np.square(self._level * (line.pedestal - np.roll(line.pedestal, shift))) > 4 * scale
            gains = np.where(telling, np.log1p(self._values**2 / scale / 9) - np.log1p(moved**2 / scale / 9), 0)
            start, stop = best_span(gains - 0.01)
            if stop - start < 3 or np.sort(gains[start:stop])[:-2].sum() < 3:
                continue
            mended = np.concatenate([self._values[:start], moved[start:stop], self._values[stop:]])
            ends = np.unique(
                np.clip(np.r_[start - abs(shift) : start + 1, stop - 1 : stop + abs(shift)], 0, len(line) - 1)
            )
            lost = self._catalogue.spikes(ends, "burst", MARGIN + 2 * np.log(len(line)))
            lost = replace(lost, sizes=np.abs(mended[ends]) + np.sqrt(scale))
            if Fit(line.still, mended, [self._base, lost], None).cost < self._settled_cost - MARGIN * (
                len(self.fit.events) == 1
            ):
                return True
        return False

    def _settled(self, fit: Fit) -> Fit:
        for _ in range(_MOST_EVENTS):
            hopeful = self._hopeful(fit)
            if fit.scene.noise[0] > 2:
                # The noise has been raised to cover for something, which shows better without that.
                hopeful += self._hopeful(Fit(fit.covariance, fit.values, fit.events, fit.scene.quiet(), 0))
            trials = sorted(
                (Fit(fit.covariance, fit.values, [*fit.events, event], fit.scene) for event in hopeful), key=_cost
            )
            # An event is proposed again once the scene's statistics no longer have to cover for it.
            tried = (self._again(trial, trial.events[-1]) for trial in trials if trial.cost < fit.cost + MARGIN)
            better = next((trial for trial in tried if trial.cost < fit.cost and self._is_credible(fit, trial)), fit)
            if (best := min(better, self._at_other_speed(fit), key=self._cost_with_motion)) is fit:
                break
            slight = (
                best is better and effect(self._line, best, best.events[-1]) < _NEGLIGIBLE and best.scene.noise[0] < 2
            )
            fit = best if slight else self._revised(best)
            if slight:
                break
        return fit

    def _at_other_speed(self, fit: Fit) -> Fit:
        """The same events, with the motion or the rest that best suits what they leave."""
        line, left = self._line, self._detail(fit)
        options = [line.still, *map(line.moving, line.distances_px)]

        @cache
        def cost(place: int) -> float:
            return float(options[place].likeliest(np.square(left @ options[place].rotation)[None]).cost[0])

        # The evidence has one peak over the speeds, so it is climbed.
        place = options.index(fit.covariance) or len(options) // 3
        while place and (step := min(range(max(1, place - 1), min(place + 2, len(options))), key=cost)) != place:
            place = step
        chosen = options[place if cost(place) + MARGIN < cost(0) else 0]
        return fit if chosen is fit.covariance else Fit(chosen, fit.values, fit.events, None)

    def _cost_with_motion(self, fit: Fit) -> float:
        return fit.cost + MARGIN * (fit.covariance is not self._line.still)

    def _hopeful(self, fit: Fit) -> list[Event]:
        proposals = sorted(self._catalogue.proposals(fit), key=lambda proposal: (-proposal[1], proposal[0].kind))
        return [
            event
            for place, (event, gain) in enumerate(proposals)
            if (place < _TRIED_IN_FULL or event.kind == "spikes") and gain > -MARGIN - 3
        ]

    def _again(self, fit: Fit, event: Event) -> Fit:
        others = [other for other in fit.events if other is not event]
        without = Fit(fit.covariance, fit.values, others, fit.scene, 0)
        fresh = [
            Fit(fit.covariance, fit.values, [*others, new], fit.scene)
            for new, _ in self._catalogue.proposals(without, event.kind)
        ]
        return min([fit, *fresh], key=_cost)

    def _revised(self, fit: Fit) -> Fit:
        """Each event in the light of the others: it may move, change its size, or go."""
        if any(event.cause is Flag.LAMP_CHANGE for event in fit.events):
            fit = Fit(fit.covariance, self._detail_steadied(fit), fit.events, fit.scene)
        for event in (
            fit.events[1:]
            if len(fit.events) > 2 or fit.events[-1].cause is Flag.LAMP_CHANGE or fit.covariance is not self._line.still
            else ()
        ):
            if not event.penalty:
                continue
            without = Fit(fit.covariance, fit.values, [other for other in fit.events if other is not event], fit.scene)
            fit = (
                without
                if without.cost < fit.cost
                else fit
                if event.kind.startswith("spike")
                else self._again(fit, event)
            )
        return fit

    def _is_credible(self, before: Fit, after: Fit) -> bool:
        still, event = self._line.still, after.events[-1]
        left = after.left @ still.rotation
        unmended = left + event.features(still) @ after.amounts[-1]
        weights = still.weights(still.likeliest(left[None] ** 2))[0]
        # Each further column explains some noise, and each further spike must be borne out by itself.
        needed = 2 * MARGIN + (len(event.sizes) - 1) * (8 if event.cause is Flag.SPIKES else 1)
        # A point in a block's corner reads like an offset, which any one reading seems to bear out a little.
        shares = np.square(event.features(still))
        checked = event.cause is not Flag.SPIKES or shares[still.redundant].sum() > 0.03 * shares.sum()
        checked &= still.redundant.sum() > 2
        if checked and (unmended**2 - left**2)[still.redundant] @ weights[still.redundant] > needed:
            return True
        if event.kind.startswith("spike"):
            # Where pairs are complements, their sums would have shown a spike.
            return shares[still.empty].sum() < 0.3 * shares.sum() and self._are_spikes(after)
        plausible = _has_detail(after) and self._is_natural(after)
        gain = before.cost - after.cost - float(np.interp(len(self._line), *_IMPLAUSIBLE))
        return plausible and gain > 0 and event.kind not in ("burst", "mismatch")

    def _is_natural(self, fit: Fit) -> bool:
        """Whether the detail fades towards the fine patterns, as a photograph's does. Pooled, it need not."""
        return self.pooled or bool(fit.covariance.slopes[fit.scene.slope[0]] > 0.5)

    def _are_spikes(self, fit: Fit) -> bool:
        """With nothing redundant, a spike reads just as a grating in the shape of its pattern does."""
        line, places = self._line, fit.events[-1].columns.argmax(0)
        level = self._mean(fit)
        readings = (fit.values[places] + self._level * line.pedestal[places]) / (line.pixels * level or np.inf)
        # No scene can take a reading below all off or above all on, and few can take it there.
        beyond = (np.maximum(-readings, readings - 1) if line.matrix.is_masks else np.abs(readings) - 1).min()
        # A complex or a difference picture has no such bound, and its other readings show that.
        if not line.matrix.is_masks and np.abs(self._detail(fit)).max() > line.pixels * abs(level):
            return False
        if beyond > 0.1:
            return True
        # A grating leaves little behind. Summing many channels averages their detail away.
        rest = np.median(detail_sizes(line, fit.left)[line.rows >= 0]) * np.sqrt(self.channels if self.pooled else 1)
        is_plain = rest * prior.MEAN < _PLAIN * abs(level)
        if beyond > -0.02 and not is_plain and (self.pooled or _has_detail(fit)):
            return True
        without = Fit(fit.covariance, fit.values, fit.events[:-1], fit.scene, 0)
        if (
            is_plain
            or len(places) > 1
            or abs(without.spike_scores()[places[0]])
            < _ISOLATION[self._is_natural(fit)] * np.abs(fit.spike_scores()).max()
        ):
            return False
        # A coarse grating is no stronger than the shading of any photograph.
        return self.pooled or bool(abs(fit.amounts[-1][0]) * prior.MEAN > 2 * abs(level) * line.spreads[places[0]])

    def _detail_steadied(self, fit: Fit) -> FloatArray:
        """The events model the lamp's effect on the pedestal. Its smaller effect on the detail is divided out."""
        brightness = self._brightness(fit)
        gain = (brightness / (brightness.mean() or 1)).clip(LEAST_GAIN)
        modelled = fit.values - self._detail(fit)
        return np.asarray(modelled + (self._values - modelled) / gain * np.exp(np.log(gain).mean()))

    def _mean(self, fit: Fit) -> float:
        """Of the scene. The fit's own level is that of the prior, about which the scene's mean scatters."""
        return float(self._level + fit.amounts[0][0] + self._line.level(fit.left))

    def _detail(self, fit: Fit) -> FloatArray:
        return fit.left - float(self._line.level(fit.left)) * self._line.pedestal

    def _sharpest(self, values: FloatArray) -> float:
        """How far any pixel of their back projection stands from its surroundings."""
        line, readings = self._line, np.zeros((1, len(self._line.matrix)))
        readings[0, line.rows[line.rows >= 0]] = values[line.rows >= 0]
        picture = line.matrix.adjoint(readings).reshape(line.matrix.block).astype(float)
        return float(np.abs(picture - ndimage.uniform_filter(picture, 7)).max())

    def _brightness(self, fit: Fit, steps_only: bool = False) -> FloatArray:
        total = np.full(len(self._line), self._mean(fit))
        for event, amount in zip(fit.events, fit.amounts, strict=True):
            if event.course is not None and (not steps_only or event.kind.endswith(("step", "pulse"))):
                total += event.course @ amount
        return total

    def _added(self, fit: Fit, cause: Flag) -> FloatArray:
        parts = zip(fit.events, fit.amounts, strict=True)
        return sum(
            (event.columns @ amount for event, amount in parts if event.cause is cause and event is not self._base),
            np.zeros(len(self._line)),
        )

    def _blind(self, event: Event) -> Event:
        """Readings with a spike are left out altogether."""
        return (
            replace(event, sizes=np.full_like(event.sizes, self._base.sizes[0] * self._line.pixels))
            if event.cause is Flag.SPIKES
            else event
        )


def _has_detail(fit: Fit) -> bool:
    return bool(np.mean(fit.weights * fit.scene.noise < 0.5) > 0.1)


def _cost(fit: Fit) -> float:
    return fit.cost
