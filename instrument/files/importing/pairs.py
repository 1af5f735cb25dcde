"""Positive and negative readings, however a file lays them out.

Complementary masks add up to the same light in every pair, so the right pairing has far steadier sums than any other.
"""

from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter
from scipy.special import fdtri

from ...core import FloatArray
from ..arrays import without_counters
from ..tables import Table

_LEAST_RATIO = 3.0
_CHANCE = 1e-5
_FEWEST_PAIRS = 4
_SMOOTHED_PAIRS = 31
# Of the light. A smaller change does not show in a picture.
_LEAST_DRIFT = 0.005


def in_turn(table: Table, known: bool = True) -> Table:
    """With each positive reading before its negative, if they were side by side or in two halves.

    Unless it is `known` that they are pairs, their sums must be much steadier than their differences.
    """
    values = (without_counters(table) or table).values
    if values.size < 2 * _FEWEST_PAIRS or (values.dtype.kind == "c"):
        return table
    # Each layout is (..., pairs, 2).
    lines = np.moveaxis(values, 0, -1) if values.ndim == 2 and values.shape[1] <= 2 else values
    pairs = lines.shape[-1] // 2
    layouts = [np.moveaxis(values, axis, -1) for axis in (-1, 0) if values.ndim > 1 and values.shape[axis] == 2]
    if lines.shape[-1] == 2 * pairs:
        layouts.append(lines.reshape(*lines.shape[:-1], 2, pairs).swapaxes(-1, -2))
    layouts = [layout for layout in layouts if layout.shape[-2] >= _FEWEST_PAIRS]
    if not layouts:
        return table
    best = min(layouts, key=_unsteadiness)
    if not known and not _LEAST_RATIO * _unsteadiness(best[..., 2:, :]) < _unsteadiness(best[..., 2:, :] * [1, -1]):
        return table
    freedom = best.shape[-2] - 1
    clearly = max(_LEAST_RATIO, float(fdtri(freedom, freedom, 1 - _CHANCE)) ** 0.5)
    usual = _unsteadiness(lines[..., : 2 * pairs].reshape(*lines.shape[:-1], pairs, 2)) if pairs > 1 else np.inf
    if not clearly * _unsteadiness(best) < usual:
        # Two columns are a pair unless the sums say otherwise, since not all pairs are complements.
        if values.shape[1:] != (2,) or clearly * usual < _unsteadiness(values):
            return table
        best = values
    times_s = (without_counters(table) or table).times_s
    times_s = times_s.repeat(2) if times_s is not None and len(times_s) == best.shape[-2] else None
    return replace(table, values=best.reshape(*best.shape[:-2], -1), names=(), times_s=times_s)


def _unsteadiness(layout: FloatArray) -> float:
    """Of the sums of one block's pairs, from the middle of the file."""
    with np.errstate(invalid="ignore", over="ignore"):
        sums = layout[tuple(side // 2 for side in layout.shape[:-2])].sum(1, dtype=float)
    sums = sums[np.abs(sums) < 9e37]
    return float(sums.std()) if sums.size else np.inf


def differences(values: FloatArray) -> FloatArray:
    """(..., 2 m) to (..., m + 1). The last is the all-on reading, which is the typical sum of a pair."""
    positive, negative = values[..., ::2], values[..., 1::2]
    sums = positive + negative
    present = np.isfinite(sums)
    total = np.where(present, sums, 0).sum(-1, keepdims=True) / np.maximum(present.sum(-1, keepdims=True), 1)
    return np.concatenate([positive - negative, total], -1)


def mended(values: FloatArray) -> tuple[FloatArray, float]:
    """(channels, 2 m) of complementary masks, with what their sums show put right, and the range of the lamp.

    A reading that is missing or has a spike is its pair's sum less the other. A drift of the sums is the lamp's.
    """
    pairs = values.reshape(len(values), -1, 2).copy()
    sums = pairs.sum(2)
    filled = np.where(np.isfinite(sums), sums, differences(values)[:, -1:])
    usual = (
        median_filter(filled, (1, _SMOOTHED_PAIRS), mode="reflect")
        if sums.shape[1] > _SMOOTHED_PAIRS
        else np.median(filled, 1, keepdims=True) + 0 * filled
    )
    others, noise = usual[..., None] - pairs[..., ::-1], np.sqrt(2 * sum_variance(values))[:, None]
    # The bad half is the one whose repair leaves far the smaller difference.
    repaired = np.abs(others - pairs[..., ::-1])
    wild = np.abs(sums - usual) > 8 * noise + 1e-6 * np.abs(usual)
    # Where many sums are wild, it is the optics that treat the masks unequally.
    wild &= wild.sum(1, keepdims=True) <= max(2, 0.005 * wild.shape[1])
    spiked = wild[..., None] & (repaired < 0.3 * np.abs(np.diff(pairs)))
    pairs = np.where(spiked | np.isnan(pairs), others, pairs)
    light = usual.sum(0)
    if (
        not np.ptp(light) > max(_LEAST_DRIFT * abs(light.mean()), 2 * np.linalg.norm(noise))
        or light.min() / light.mean() < 0.3
    ):
        return pairs.reshape(values.shape), 0.0
    return (pairs * (light[0] / light)[:, None]).reshape(values.shape), float(np.ptp(light) / abs(light.mean()))


def sum_variance(values: FloatArray) -> FloatArray:
    """(channels,): of one reading, from the steps between the sums of pairs, which hold nothing but noise."""
    steps = np.abs(np.diff(values[:, ::2] + values[:, 1::2]))
    # A quantile above the median, so that rounding to a few levels does not make it zero.
    return np.array(
        [(np.quantile(row[np.isfinite(row)], 0.75) / 1.15) ** 2 / 4 if np.isfinite(row).any() else 0 for row in steps]
    )


def are_complements(values: FloatArray) -> bool:
    """Whether the sums of (channels, 2 m) are steady, as those of masks and their complements are."""
    signed = differences(values)[:, :-1]
    return signed.shape[1] >= _FEWEST_PAIRS and bool(
        2 * sum_variance(values).sum() * _LEAST_RATIO < np.nansum(signed**2) / signed.shape[1]
    )
