"""The assessment of one pass: first what all channels share, and then each by itself. Each band counts as a channel."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ....drivers.arrays import BoolArray, FloatArray
from ....drivers.events import Flag
from ....drivers.playlist import ALL_OFF, ALL_ON
from ..findings import Findings
from ..frame import Frame
from ..linear import completed
from ..noise import Noise
from ..sensing import Sensing
from .covariance import SceneStatistics
from .events import MARGIN, is_suspect
from .explanation import LEAST_GAIN, Explanation
from .losses import doubtful_readings, expected_losses
from .motion import Stilled, stilled
from .scheduled import steadied
from .timeline import Timeline, pedestal, timeline

# As shares of a clean picture's squared error. A frame is flagged well before the expected loss reaches 1, which is
# 3 dB, because the real one scatters about it, and most where it rests on a few readings.
MOST_LOSS = {Flag.NONE: 0.3, Flag.SPIKES: 0.1, Flag.EXCESS_NOISE: 0.5}
# Of the all-on reading. A smaller shortfall is a bent response, which is corrected.
_MOST_CLIPPING = 0.04
# Quantiles of the channels' detail. The busy ones have most of a picture's error.
_TYPICAL = np.array([0.45, 0.65, 0.8, 0.9])
_FEWEST_EXPOSURES = 8
# The share of a lost reading's cost that remains once neighbouring blocks, or a coarse sensor's pixels, have spoken.
_UNRECOVERED = {False: 0.25, True: 0.02}
_SLIGHT_LOSS = 0.005
_FEW_MISSING = 0.002
# Of the largest reading: float32 sums are no more exact.
_ROUNDING = 1e-6


class Assessment(NamedTuple):
    flags: Flag
    """The likeliest cause of whatever could not be mended."""
    findings: Findings
    readings: FloatArray
    """What a still scene under a steady lamp would have given."""
    variance: FloatArray
    steady: FloatArray
    """What the scene gave under a steady lamp, each reading at its own time."""

    @classmethod
    def of(cls, frame: Frame, flags: Flag = Flag.NONE) -> "Assessment":
        """With nothing changed."""
        return cls(flags, Findings(), frame.readings, frame.variance, frame.readings)


class _AtRest(NamedTuple):
    """Channels as a still scene, in units of their noise."""

    level: FloatArray
    values: FloatArray
    """Less the level's pedestal."""
    features: FloatArray
    scene: SceneStatistics


def _at_rest(line: Timeline, values: FloatArray) -> _AtRest:
    values = values - (level := line.level(values))[:, None] * line.pedestal
    return _AtRest(level, values, features := values @ line.still.rotation, line.still.likeliest(features**2))


def assess_pass(frame: Frame) -> Assessment:
    if frame.offsets_s is None or not np.any(frame.readings, where=np.isfinite(frame.variance)):
        return Assessment.of(frame)
    if frame.schedule_fps:
        return Assessment.of(steadied(frame))
    missing = np.isinf(frame.variance)
    if frame.references is None and frame.bands is None and 0 < missing.mean() < _FEW_MISSING:
        # Filled in, they keep the factorisation that the picture needs too.
        found = _Pass(completed(frame)).result()
        return found._replace(variance=np.where(missing, np.inf, found.variance).astype(np.float32))
    found = _Pass(frame).result()
    lost = np.isinf(found.variance).all(0) & ~_by_channel(missing).all(0)
    if lost.any():
        # Their stand-ins would pass for motion, or for further spikes.
        again = _Pass(replace(frame, variance=np.where(lost, np.inf, frame.variance))).result()
        findings = again.findings._replace(
            outliers=again.findings.outliers + int(lost.sum()), loss_db=found.findings.loss_db
        )
        readings, steady = np.where(lost, (found.readings, found.steady), (again.readings, again.steady))
        found = Assessment(found.flags or again.flags, findings, readings, again.variance, steady)
    return Assessment(found.flags, found.findings, *(each.reshape(frame.readings.shape) for each in found[2:]))


def doubts(frame: Frame) -> FloatArray:
    """(exposures,): as `doubtful_readings`. One that is left out already costs 0: it may have been wrongly blamed."""
    return _Pass(frame).doubts()


class _Pass:
    """Arrays are (channels, exposures), in the order shown, with the references and without what is missing."""

    def __init__(self, frame: Frame) -> None:
        self._frame, sensing, references = frame, frame.sensing, frame.references
        assert frame.offsets_s is not None
        rows, times_s, readings, variance = (
            np.arange(sensing.exposures),
            frame.offsets_s,
            frame.readings,
            frame.uncertainty(),
        )
        if references is not None:
            rows = np.concatenate([rows, np.where(references.lit, ALL_ON, ALL_OFF)])
            times_s = np.concatenate([times_s, references.offsets_s])
            readings = np.concatenate([readings, references.readings], -1)
            variance = np.concatenate([variance, references.variance + frame.model_variance()], -1)
        order = np.argsort(times_s, kind="stable")
        readings, variance = (_by_channel(each).take(order, 1).astype(float) for each in (readings, variance))
        variance += (_ROUNDING * np.abs(readings).max(where=variance < np.inf, initial=0)) ** 2
        noise = Noise.of(variance, pedestal(sensing.matrix, rows[order]), np.ones(len(rows), bool))
        profile, levels = noise.profile, noise.levels
        self._whole: BoolArray = np.ones(len(readings), bool)
        """The channels that have all their readings."""
        if noise.excess is not None:
            # Exposures that most channels lack, or declare far noisier than the rest, take no part.
            bad, alive = variance > 30 * np.outer(levels, profile), np.isfinite(variance).any(1)
            kept = bad[alive].mean(0) <= 0.5
            order, readings, profile = order[kept], readings[:, kept], profile[kept]
            self._whole, levels = (
                np.asarray(alive & ~bad[:, kept].any(1)),
                (variance[:, kept] / profile).sum(1) / max(1, len(order)),
            )
        self._line = timeline(sensing.matrix, rows[order].tobytes(), profile.tobytes(), footprint_px(sensing))
        self._times_s, self._measured, self._sigma = np.asarray(times_s[order], float), readings, np.sqrt(levels)

    def result(self) -> Assessment:
        frame, line, whole, readings = self._frame, self._line, self._whole, self._measured
        if not whole.any() or len(line) < _FEWEST_EXPOSURES:
            return Assessment.of(frame)
        rest = self._at_rest(readings)
        if self._is_dark(rest):
            return Assessment.of(frame, Flag.DARK)
        story, several = None, int(whole.sum()) > 1
        pooled = _at_rest(line, (self._shares(rest) @ readings[whole])[None]) if several else rest
        if is_suspect(line, pooled.level[0], pooled.values[0], pooled.features[0], pooled.scene):
            story, shares, readings, rest = self._explained(rest)
        motion = stilled(line, rest.values, rest.scene, bool(story and not several and story.wanders))
        if story is None and not motion.moving.any() and motion.noise.max() == 1:
            return Assessment.of(frame)

        spiked = self._mend_own_spikes(rest, motion) if several else 0
        channels, patterns = np.flatnonzero(whole), line.rows >= 0
        readings, variance, rows = readings.copy(), _by_channel(frame.variance).copy(), line.rows[patterns]
        mended, steady, moving = *np.array([_by_channel(frame.readings)] * 2), channels[motion.moving]
        steady[:, rows] = readings[:, patterns]
        readings[channels] = (motion.values + np.outer(rest.level, line.pedestal)) * self._sigma[channels, None]
        findings = Findings(
            float(np.sqrt(np.median(np.where(motion.moving, 1, motion.noise)))),
            outliers=spiked,
            moving_share=float(motion.moving.mean()),
        )
        flags = Flag.NONE
        if story:
            variance[:, rows] /= story.gain[patterns].clip(LEAST_GAIN) ** 2
            losses = self._losses(story, findings.noise_ratio, rest)
            if frame.sensing.coarse or (frame.sensing.channels > 1 and losses.get(Flag.SPIKES, 0) > _SLIGHT_LOSS):
                # Neighbouring channels know more of a lost reading than its own channel does.
                variance[:, line.rows[patterns & story.outliers]] = np.inf
            flags, findings = self._verdict(story, findings, losses, shares.sum())
        variance[channels[:, None], rows] += np.outer(
            (motion.noise - 1) * self._sigma[whole] ** 2, line.profile[patterns]
        )
        mended[:, rows] = readings[:, patterns]
        steady[np.setdiff1d(channels, moving)] = mended[np.setdiff1d(channels, moving)]
        return Assessment(flags, findings, mended, variance, steady)

    def doubts(self) -> FloatArray:
        line, found = self._line, np.full(self._frame.sensing.exposures, np.nan)
        if self._whole.any() and len(line) >= _FEWEST_EXPOSURES:
            story = self._explained(self._at_rest(self._measured))[0]
            costs = doubtful_readings(line, story.fit, story.without_reading, story.channels) * self._unrecovered
            found[line.rows[line.rows >= 0]] = np.where(story.outliers, 0, costs)[line.rows >= 0]
        return found

    def _explained(self, rest: _AtRest) -> tuple[Explanation, FloatArray, FloatArray, _AtRest]:
        """What all channels share, their weights in that, and the readings without it: as they are, and at rest."""
        whole = self._whole
        pooled = min(whole.sum(), self._frame.sensing.channels) > 8
        # Once the worst has gone, it is clearer which channels say most.
        for _ in range(min(whole.sum(), 2)):
            shares = self._shares(rest)
            channels = float(shares @ self._sigma[whole]) ** 2
            story = Explanation(self._line, shares @ self._measured[whole], self._times_s, channels, pooled)
            is_quiet = len(story.fit.events) == 1 and not np.ptp(story.gain) and not story.has_offset
            rest = self._at_rest(readings := self._measured if is_quiet else self._steadied(story, shares))
            if is_quiet:
                break
        return story, shares, readings, rest

    @property
    def _unrecovered(self) -> float:
        sensing = self._frame.sensing
        return 1 if sensing.channels == 1 else _UNRECOVERED[sensing.coarse]

    def _losses(self, story: Explanation, noise_ratio: float, rest: _AtRest) -> dict[Flag, float]:
        typical = np.argsort(rest.scene.cost)[(len(rest.values) * _TYPICAL).astype(int)]
        typical = typical if story.pooled else typical[:0]
        # An error of the zero looks like noise in a channel by itself, and a common flicker does in their sum.
        noise = min(noise_ratio**2, float(story.fit.scene.noise[0]))
        losses = expected_losses(self._line, story.fit, rest.values[typical], noise, story.channels)
        if Flag.SPIKES in losses:
            losses[Flag.SPIKES] *= self._unrecovered
        # Without references the noise is itself only an estimate, and there is no cleaner pass to be had.
        if story.moving or not self._line.off.any() or noise_ratio < 1.5:
            losses.pop(Flag.EXCESS_NOISE, None)
        return losses

    def _verdict(
        self, story: Explanation, findings: Findings, losses: dict[Flag, float], pooling: float
    ) -> tuple[Flag, Findings]:
        line = self._line
        findings = findings._replace(
            stray_light=float(np.ptp(np.append(story.added(Flag.STRAY_LIGHT), 0)) / pooling / line.pixels),
            lamp_change=float(np.ptp(story.gain)),
            outliers=findings.outliers + float(story.outliers.sum()),
            loss_db=float(10 * np.log10(1 + max(0, sum(losses.values())))),
        )
        if story.has_slipped():
            return Flag.OUT_OF_STEP, findings
        if np.abs(story.bend).max() > _MOST_CLIPPING * abs(story.level) * line.pixels:
            return Flag.CLIPPED, findings
        if story.gain.min() < LEAST_GAIN:
            return Flag.LAMP_CHANGE, findings
        # So many are no longer exceptions, and with them almost any story would fit.
        if story.outliers.sum() > max(6, len(line) / 10):
            return Flag.SPIKES, findings
        risks = {cause: loss / MOST_LOSS.get(cause, MOST_LOSS[Flag.NONE]) for cause, loss in losses.items()}
        return max(risks, key=risks.__getitem__) if sum(risks.values()) > 1 else Flag.NONE, findings

    def _at_rest(self, readings: FloatArray) -> "_AtRest":
        return _at_rest(self._line, readings[self._whole] / self._sigma[self._whole, None])

    def _shares(self, rest: "_AtRest") -> FloatArray:
        """Weights that pool the channels into one of unit noise. Bright, plain and still ones say most."""
        line, sigma = self._line, self._sigma[self._whole]
        typical = 1 / line.still.weights(rest.scene)[:, len(line) * 3 // 4]
        brightness = np.abs(rest.level * sigma)
        shares = (brightness + 0.2 * brightness.mean() + 1e-300) / (typical * sigma**2)
        shares = np.minimum(shares, 4 * np.quantile(shares, 0.75))
        return np.asarray(shares / np.linalg.norm(shares / shares.max() * sigma) / shares.max())

    def _steadied(self, story: Explanation, shares: FloatArray) -> FloatArray:
        """The readings without what `story` found."""
        line, gain, bend = self._line, story.gain.clip(LEAST_GAIN), story.bend
        brightness, offset = line.level(np.nan_to_num(self._measured)), story.added(Flag.STRAY_LIGHT) / shares.sum()
        scale = brightness / (shares @ brightness[self._whole] or 1)
        readings = (self._measured - offset - np.outer(scale, bend + story.added(Flag.SPIKES))) / gain
        # Stray light need not fall evenly, so each channel may have more or less of each shape.
        shapes = [each for each in (offset / gain, bend / gain, line.pedestal * (gain - 1), gain - 1) if each.any()]
        spikes = [event.columns for event in story.fit.events if event.cause is Flag.SPIKES]
        if len(shares) > 1 and (shapes or spikes):
            columns = np.column_stack([*shapes, *spikes])
            readings[self._whole] -= self._own_amounts(readings, columns, len(shapes)) @ columns.T
        return np.asarray(readings)

    def _own_amounts(self, readings: FloatArray, columns: FloatArray, shrunk: int) -> FloatArray:
        """(whole channels, k). The first `shrunk` are drawn to zero, as far as the channels' scatter allows."""
        still, sigma = self._line.still, self._sigma[self._whole, None]
        _, _, features, scene = self._at_rest(readings)
        columns = np.column_stack([columns, self._line.pedestal])
        design = still.rotation.T @ columns
        scales = np.linalg.norm(design, axis=0) + 1e-300
        design, identity = design / scales, np.eye(len(scales))
        precisions = np.full((len(features), len(scales)), 1e-14)
        for _ in range(3):
            weighted = design.T * still.weights(scene)[:, None]
            information, scores = weighted @ design, np.vecdot(weighted, features[:, None])
            inverse = np.linalg.inv(information + 1e-9 * information * identity + 1e-30 * identity)
            for column in range(shrunk):
                free, error = (
                    np.vecdot(inverse[:, column], scores) * sigma[:, 0],
                    inverse[:, column, column] * sigma[:, 0] ** 2,
                )
                spreads = np.append(1e-6, np.geomspace(0.01, 1e6, 40)) * np.median(error)
                totals = error + spreads[:, None]
                costs = (np.log(totals) + 5 * np.log1p(free**2 / totals / 4)).sum(1)
                precisions[:, column] = sigma[:, 0] ** 2 / spreads[costs.argmin()]
            amounts = np.linalg.solve(information + precisions[:, None] * identity, scores[..., None])[..., 0]
            scene = still.likeliest(np.square(features - amounts @ design.T))
        return np.asarray((amounts / scales * sigma)[:, :-1])

    def _mend_own_spikes(self, rest: _AtRest, motion: Stilled) -> int:
        """Where one bad reading of a channel is likelier than its motion or its noise. Returns how many exposures."""
        still, suspects = self._line.still, np.flatnonzero(motion.moving | (motion.noise > 1))
        if not len(suspects):
            return 0
        weights = still.weights(rest.scene.of(suspects))
        pull, information = rest.features[suspects] * weights @ still.rotation.T, still.spike_information(weights)
        places, each, mended = (pull**2 / information).argmax(1), np.arange(len(suspects)), rest.values[suspects]
        mended[each, places] -= (pull / information)[each, places]
        after = still.likeliest(np.square(mended @ still.rotation))
        found = after.cost + MARGIN + np.log(rest.values.size) < motion.cost[suspects]
        channels = suspects[found]
        motion.values[channels], motion.noise[channels], motion.moving[channels] = mended[found], 1, False
        return len(np.unique(places[found]))

    def _is_dark(self, rest: _AtRest) -> bool:
        """Whether the readings are noise and nothing else, with not even one faint point."""
        line, values = self._line, rest.values
        bright = np.abs(rest.level).max() * line.pixels > 10
        if bright or not line.off.any() or np.mean(values**2 / line.profile) > 1.3 + 6 / np.sqrt(values.size):
            return False
        # The zero's own noise is in every reading, so the level is judged against it.
        readings = self._measured[self._whole] / self._sigma[self._whole, None]
        shape = line.pedestal - line.pedestal.mean()
        if abs(readings.sum(0) @ shape) > 4.5 * np.linalg.norm(shape) * np.sqrt(len(readings)):
            return False
        patterns = np.zeros((len(readings), len(line.matrix)))
        patterns[:, line.rows[line.rows >= 0]] = (readings - readings.mean(1, keepdims=True))[:, line.rows >= 0]
        projected = line.matrix.adjoint(patterns)
        return bool(np.abs(projected).max() < 5.8 * projected.std())


def _by_channel(values: FloatArray) -> FloatArray:
    return values.reshape(-1, values.shape[-1])


@lru_cache(maxsize=4)
def footprint_px(sensing: Sensing) -> float | None:
    """The RMS radius along one axis of what a coarse sensor's pixel sees."""
    if sensing.footprints is None or not sensing.coarse:
        return None
    # From the area of a Gaussian with the same sum of squares.
    weights = sensing.footprints.weights
    return float(
        np.sqrt(np.median(weights.sum((1, 2)) ** 2 / np.square(weights).sum((1, 2)).clip(1e-30)) / (4 * np.pi))
    )
