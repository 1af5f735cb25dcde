"""Imported readings as frames, with their noise."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...core import COMPLEX, Bands, FloatArray, Frame, InputError, Sensing, assessed, corrected
from ...core.linear import completed
from ...core.noise_law import NoiseLaw, estimate_noise
from .assignment import Assignment
from .evidence import without_drift
from .pairs import differences, mended, sum_variance
from .shapes import FEWEST_TO_CHECK

_NOISE_SAMPLE_BLOCKS = 1000
_MANY_BLOCKS = 12
_USUAL_PERIOD_S = 1 / 25


@dataclass(frozen=True, eq=False)
class Imported:
    """A sequence of frames, each made when it is asked for."""

    sensing: Sensing
    values: FloatArray
    """(frames, bands, channels, readings), as given."""
    match: Assignment
    law: NoiseLaw
    bands: Bands | None = None
    deviations: FloatArray | None = None
    """Of each of `values`, in place of `law`."""
    times_s: FloatArray | None = None
    """Of each reading of a single frame, or of each frame."""
    complements: bool = False
    """Whether they are pairs whose sums are all the same light."""
    notes: tuple[str, ...] = ()
    """What was assumed."""

    @property
    def noise(self) -> float:
        """The standard deviation in the first frame's noisiest block."""
        variance = self.as_given(0).variance
        return float(np.sqrt(variance.max(where=np.isfinite(variance), initial=0)))

    @property
    def doubt(self) -> str:
        """Why the readings do not show that they belong to their patterns. It is empty if they do."""
        return self.match.fit.partition("unknown: ")[2]

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[Frame]:
        return (self[number] for number in range(len(self)))

    def __getitem__(self, number: int) -> Frame:
        return assessed(self.as_given(number))

    def as_given(self, number: int) -> Frame:
        """Before its assessment."""
        sensing, readings = self.sensing, self._exposures(self.values[number])
        if self.match.paired:
            readings = differences(mended(readings)[0] if self.complements else readings)[:, : sensing.exposures]
        variance = np.repeat(self.law.variance(readings)[:, None], sensing.exposures, 1)
        if self.deviations is not None:
            variance = np.nan_to_num(self._exposures(self.deviations[number], False) ** 2, nan=np.inf, posinf=np.inf)
            if self.match.paired:
                variance = np.column_stack([variance[:, ::2] + variance[:, 1::2], 2 * np.median(variance, 1)])[
                    :, : sensing.exposures
                ]
        shape = (*(() if self.bands is None else (-1,)), sensing.channels, sensing.exposures)
        with np.errstate(over="ignore"):
            readings, variance = (each.astype(np.float32).reshape(shape) for each in (readings, variance))
        times_s, offsets_s = self._times(number)
        return Frame(
            sensing, readings, variance, times_s, index=number, bands=self.bands, offsets_s=offsets_s
        ).with_gaps_flagged()

    def with_estimated_noise(self) -> "Imported":
        channels = len(self.sensing.positions) * len(self.bands or [None])
        numbers = np.unique(np.linspace(0, len(self) - 1, 1 + _NOISE_SAMPLE_BLOCKS // channels).astype(int)).tolist()
        first = replace(self, law=self._estimate([self.as_given(number).frozen() for number in numbers]))
        # A drift or a spike would pass for noise.
        if (
            channels == 1
            and (frame := first[0]).findings
            and (frame.findings.stray_light or frame.findings.lamp_change or frame.findings.outliers)
        ):
            return replace(
                self, law=self._estimate([corrected(first.as_given(number), anyway=True) for number in numbers[:8]])
            )
        return first

    def _estimate(self, frames: list[Frame]) -> NoiseLaw:
        planes = [plane for frame in frames for plane in frame.planes() if plane.trusted.any()]
        if not planes:
            raise InputError("Every block has NaN, infinite or missing readings, so there is nothing to import.")
        sample = np.concatenate([completed(plane).readings[plane.trusted] for plane in planes])
        sample = sample[:: -(-len(sample) // _NOISE_SAMPLE_BLOCKS)]
        samples = [sample]
        if len(frames) * self.sensing.channels < _MANY_BLOCKS and sample.shape[1] >= FEWEST_TO_CHECK:
            design = np.column_stack([self.sensing.flat_response, np.ones(sample.shape[1])])
            # A trend may be a drift or the scene's own. Taken for the wrong one, it only adds to the noise.
            samples += [without_drift(sample)] if self.sensing.matrix.is_masks else []
            samples = [each - np.linalg.lstsq(design, each.T)[0][1, :, None] for each in samples]
        laws, sample = [estimate_noise(self.sensing.matrix, each) for each in samples], samples[0]
        law, given = min(laws, key=lambda each: each.variance(sample).sum()), self._exposures(self.values[0])
        if self.complements and len(given) == 1:
            # The sums hold whatever else changes from pair to pair, so they count only if the differences allow it.
            variance, smallest = 2 * float(sum_variance(given)[0]), float(np.quantile(np.abs(sample[0]), 0.3)) / 0.385
            if variance < max(1.4 * smallest**2, law.variance(sample[:1])[0]):
                law = NoiseLaw.constant(variance**0.5, self.sensing.exposures)
        return law.at_least(_rounding_variance(given) * (1 + self.match.paired))

    def _exposures(self, values: FloatArray, are_readings: bool = True) -> FloatArray:
        """(bands * channels, exposures)"""
        if self.bands == COMPLEX:
            values = np.stack([values.real, values.imag if are_readings else values.real])
        values = np.asarray(values, np.float64).reshape(-1, values.shape[-1])
        # Meters report an overload as 9.9e37.
        return self.match.pick(np.where(np.abs(values) < 9e37, values, np.nan))

    def _times(self, number: int) -> tuple[FloatArray, FloatArray]:
        """With no word of them, exposures are spread evenly in their order."""
        count, sources = self.sensing.exposures, self.match.sources
        places, start_s, period_s = (np.arange(count) + 0.5) / count, number * _USUAL_PERIOD_S, _USUAL_PERIOD_S
        if self.times_s is not None and len(self.times_s) == len(self) > 1:
            start_s, period_s = self.times_s[number], float(np.ptp(self.times_s)) / (len(self) - 1)
        elif self.times_s is not None and len(self.times_s) == self.values.shape[-1]:
            step = 1 + self.match.paired
            middles = np.interp(
                step * np.arange(count) + (step - 1) / 2,
                np.flatnonzero(sources >= 0),
                self.times_s[sources[sources >= 0]],
            )
            period_s = float(np.ptp(self.times_s)) * (1 + 1 / len(self.times_s))
            start_s, places = number * period_s, middles / period_s
        return np.array([start_s, start_s + period_s]), places * period_s


def _rounding_variance(values: FloatArray) -> float:
    """Of readings that are all whole multiples of one step."""
    levels = np.unique(values[np.isfinite(values)][:20_000])
    if len(levels) < 8 or not (steps := np.diff(levels)).min() > 1e-6 * np.abs(levels).max():
        return 0.0
    return (
        float(steps.min() ** 2 / 12) if np.abs(steps / steps.min() - np.rint(steps / steps.min())).max() < 0.05 else 0.0
    )
