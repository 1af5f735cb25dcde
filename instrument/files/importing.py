"""Readings from another camera, as frames."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..core import (
    MAX_FRAMES,
    FloatArray,
    Frame,
    InputError,
    IntArray,
    Sensing,
    assessed,
    check_limit,
    completed,
    snapshot,
)
from ..core.noise_law import NoiseLaw, estimate_noise
from ..patterns import PatternSet
from ..patterns.encoding import Kind, measured_matrix

_NOISE_SAMPLE_BLOCKS = 1000


@dataclass(frozen=True, eq=False)
class Imported:
    """A sequence of frames, each made when it is asked for."""

    sensing: Sensing
    values: FloatArray
    """(frames, ..., readings), as given."""
    pairs: bool
    law: NoiseLaw
    """As given, or else estimated."""

    @property
    def noise(self) -> float:
        """The standard deviation in the first frame's noisiest block."""
        variance = self.as_given(0).variance
        return float(np.sqrt(variance.max(where=np.isfinite(variance), initial=0)))

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[Frame]:
        return (self[number] for number in range(len(self)))

    def __getitem__(self, number: int) -> Frame:
        return assessed(self.as_given(number))

    def as_given(self, number: int) -> Frame:
        with np.errstate(invalid="ignore", over="ignore"):
            values = np.asarray(self.values[number], np.float64).reshape(self.sensing.channels, -1)
            # Meters report an overload as 9.9e37.
            values = np.where(np.abs(values) < 9e37, values, np.nan)
            readings = (_differences(values, self.sensing.exposures) if self.pairs else values).astype(np.float32)
        variance = np.repeat(self.law.variance(readings).astype(np.float32)[:, None], readings.shape[1], 1)
        times_s = np.array([number, number + 1]) / 25
        # Nothing says when each was taken, so they are spread evenly in their order.
        offsets_s = (np.arange(readings.shape[1]) + 0.5) / readings.shape[1] / 25
        return Frame(self.sensing, readings, variance, times_s, index=number, offsets_s=offsets_s).with_gaps_flagged()


def import_readings(
    readings: ArrayLike,
    patterns: PatternSet,
    positions: ArrayLike | None = None,
    noise: float | None = None,
    kind: Kind = "signed",
) -> Imported:
    """Frames from (m,), (frames, m), (rows, cols, m) or (frames, rows, cols, m) readings.

    With `positions`, each block's row and column, they are (blocks, m) or (frames, blocks, m). The m axis may also
    come first. `noise` is each reading's standard deviation, estimated if not given.
    """
    if noise is not None and not 0 <= noise < np.inf:
        raise InputError(f"Noise is a standard deviation, so it cannot be {noise:g}.")
    places = None if positions is None else checked_positions(np.asarray(positions))
    given = snapshot(readings)
    values = arrange(given, readings_per_block(patterns.count, kind), places)
    if values is None:
        raise mismatch([given], patterns.count, kind, places)
    places = np.argwhere(np.ones(values.shape[1:3], bool)) if places is None else places
    height, width = (int(last + 1) * side for last, side in zip(places.max(0), patterns.block, strict=True))
    check_limit("The number of frames", len(values), MAX_FRAMES, "Import a part of it.")
    sensing = Sensing(measured_matrix(patterns.matrix, kind).stored_if_small(), (height, width), places)
    law = NoiseLaw.constant((noise or 0.0) * (2**0.5 if kind == "pairs" else 1), sensing.exposures)
    imported = Imported(sensing, values, kind == "pairs", law)
    if noise is not None:
        return imported
    numbers = np.unique(np.linspace(0, len(values) - 1, 1 + _NOISE_SAMPLE_BLOCKS // len(places)).astype(int))
    sample = np.concatenate([_sample(imported.as_given(number)) for number in numbers.tolist()])
    if not len(sample):
        raise InputError("Every block has NaN, infinite or missing readings, so there is nothing to import.")
    return replace(imported, law=estimate_noise(sensing.matrix, sample[:: -(-len(sample) // _NOISE_SAMPLE_BLOCKS)]))


def _sample(frame: Frame) -> FloatArray:
    """The readings from which to estimate the noise."""
    return completed(frame).readings[frame.trusted] if frame.trusted.any() else frame.readings[:0]


def readings_per_block(count: int, kind: Kind) -> set[int]:
    """The last pair may lack its second reading."""
    return {2 * count, 2 * count - 1} if kind == "pairs" else {count}


def arrange(values: FloatArray, lengths: set[int], positions: IntArray | None) -> FloatArray | None:
    """As (frames, rows, cols, m), or (frames, blocks, m) with positions; None if they do not fit."""
    if not values.size or not values.ndim:
        return None
    for option in (values, np.moveaxis(values, 0, -1)):
        if option.shape[-1] not in lengths:
            continue
        if positions is None and option.ndim <= 4:
            return (
                option.reshape(-1, 1, 1, option.shape[-1])
                if option.ndim < 3
                else option.reshape(-1, *option.shape[-3:])
            )
        if positions is not None and option.ndim <= 3 and np.atleast_2d(option).shape[-2] == len(positions):
            return option.reshape(-1, len(positions), option.shape[-1])
    return None


def checked_positions(positions: FloatArray) -> IntArray:
    if positions.ndim != 2 or positions.shape[1] != 2 or not positions.size:
        raise InputError(f"Positions are a row and a column for each block, not an array of shape {positions.shape}.")
    if not np.all((positions >= 0) & (positions < 2**31) & (positions == np.rint(positions))):
        raise InputError("Positions must be whole numbers, counted from 0.")
    places, counts = np.unique(positions.astype(int), axis=0, return_counts=True)
    if counts.max() > 1:
        row, column = places[counts.argmax()]
        raise InputError(f"The positions put more than one block at row {row}, column {column}.")
    return positions.astype(int)


def mismatch(arrays: list[FloatArray], count: int, kind: Kind, positions: IntArray | None) -> InputError:
    shapes = " or ".join(str(array.shape) for array in arrays)
    each = f"{2 * count} readings, in pairs," if kind == "pairs" else f"{count} readings"
    blocks = "each block" if positions is None else f"each of the {len(positions)} blocks in the positions"
    paired = kind != "pairs" and any(2 * count in array.shape for array in arrays)
    remedy = (
        "If they are positive and negative pairs, give `kind='pairs'`."
        if paired
        else "Check that they belong together."
    )
    return InputError(
        f"The matrix has {count} patterns, which needs {each} for {blocks}, "
        f"but the readings are shaped {shapes}. {remedy}"
    )


def _differences(values: FloatArray, exposures: int) -> FloatArray:
    """Pairs of complementary masks add up to the all-on reading, which is appended if the matrix has a row for it."""
    whole = values.shape[1] // 2 * 2
    positive, negative = values[:, 0:whole:2], values[:, 1:whole:2]
    total = (positive + negative).mean(1, keepdims=True)
    return np.concatenate([positive - negative, 2 * values[:, whole:] - total, total], 1)[:, :exposures]
