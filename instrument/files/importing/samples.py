"""Logs with several samples for each pattern, or with several scans one after another."""

import numpy as np

from ...core import FloatArray

_MOST_SAMPLES = 4096


def samples_per_pattern(sample: FloatArray) -> int:
    """Of (channels, readings): the length of the runs within which the readings hardly change, or 1."""
    steps, length = np.nansum(np.abs(np.diff(sample)), 0), sample.shape[1]
    best = 1
    for count in range(2, min(_MOST_SAMPLES, length // 16) + 1):
        if length % count == 0:
            by_place = np.append(steps, np.nan).reshape(-1, count)
            # The detector may still be settling in the first half of a run.
            within, between = by_place[:, (count - 1) // 2 : -1].mean(), by_place[:-1, -1].mean()
            if within < 0.3 * between and by_place[:, :-1].mean(0).max() < between:
                # Hadamard's natural order has a large reading at even intervals too, but that does not last.
                levels = np.median(np.nan_to_num(sample).reshape(len(sample), -1, count)[..., count // 2 :], -1)
                if np.abs(np.diff(levels)).sum(0).mean() > 1.5 * within and np.median(by_place[:-1, -1]) > 0:
                    best = count
    return best


def averaged(values: FloatArray, count: int) -> FloatArray:
    """The mean of each run, without the first samples if the detector had not yet settled in them."""
    runs = values.reshape(*values.shape[:-1], -1, count)
    flat = np.nan_to_num(runs.reshape(-1, count)[:100_000])
    scatter = np.mean(np.abs(flat - np.median(flat[:, count // 2 :], 1, keepdims=True)) ** 2, 0)
    settled = scatter <= 3 * scatter[count // 2 :].mean() if count > 3 else np.ones(count, bool)
    return np.asarray(runs[..., settled].mean(-1))


def scans_in_a_row(sample: FloatArray, lengths: set[int]) -> int:
    """How many times the readings repeat with one of these periods, or 1."""
    for length in sorted(lengths):
        if sample.shape[1] > length and sample.shape[1] % length == 0:
            scans = np.nan_to_num(sample - np.nanmedian(sample, 1, keepdims=True)).reshape(len(sample), -1, length)
            if np.vdot(scans[:, 1:], scans[:, :-1]) > 0.7 * np.linalg.norm(scans[:, 1:]) * np.linalg.norm(
                scans[:, :-1]
            ):
                return scans.shape[1]
    return 1
