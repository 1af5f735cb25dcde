"""The lamp's drift and flicker within a pass.

A lamp scales every channel alike, and a scene does not, so the all-on references tell them apart. The correction keeps
the pass's mean brightness: from one frame to the next, a dimmer lamp and a darker scene look the same.

The model is total[j] = lamp[j] (level passed[j] + detail[j]) + noise, for the sum of the channels in exposure j, where
the detail has the prior's covariance. Drift is a polynomial through the references, of the degree that a penalised
chi-squared chooses. Flicker is 1 - 1 / lamp = a sum of sinusoids, which is linear in their amplitudes, and so is fitted
by generalised least squares (Kay, Fundamentals of Statistical Signal Processing, 1993, section 8.9).
"""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from numpy.polynomial import legendre
from scipy import fft
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize_scalar

from ...core import BoolArray, FloatArray, IntArray, Matrix, prior

# In standard errors. Noise alone gets this far about once in 15,000 tries.
_SIGNIFICANT = 4.0
_LARGEST_DRIFT = 0.15
# The mains and two harmonics.
_MOST_TONES = 3
# Of a total: about the error of a calibrated grey response, so nothing finer is taken for the lamp.
_FLOOR = 5e-4


def lamp_brightness(
    signal: FloatArray, variance: FloatArray, rows: IntArray, times_s: FloatArray, matrix: Matrix | None
) -> FloatArray:
    """(k,) with mean 1, for the `signal` (k, channels) of a pass without its all-off exposures.

    `rows` gives each exposure's row of `matrix`, or -1 for an all-on reference. With no matrix, only drift is found.
    """
    references = rows < 0
    seen, error = _common_change(signal[references], variance[references])
    if not np.ptp(seen) > _SIGNIFICANT * np.sqrt(2) * error:
        return np.ones(len(rows))
    span = (times_s - times_s[0]) / (np.ptp(times_s) or 1) * 2 - 1
    flicker: FloatArray = np.ones(len(rows))
    smooth = _drift(span, references, seen, error)
    # Two or three references always look smooth, whatever the lamp does.
    if matrix is not None and (len(seen) < 4 or np.std(seen - smooth[references]) > 2 * error):
        flicker = _flicker(signal, variance, rows, span, times_s, matrix, seen, error)
        smooth = _drift(span, references, seen / flicker[references], error)
    # More than this within one pass is the scene.
    lamp = flicker * (smooth if np.ptp(smooth) < _LARGEST_DRIFT else 1)
    return np.asarray(lamp / lamp.mean())


def _common_change(on: FloatArray, variance: FloatArray) -> tuple[FloatArray, float]:
    """Each reference's brightness as most of the bright channels see it, and the uncertainty of that."""
    level = on.mean(0, dtype=np.float64)
    bright = level > 0.2 * np.quantile(level, 0.98)
    if not bright.any():
        return np.ones(len(on)), np.inf
    ratios = on[:, bright] / level[bright]
    common = np.median(ratios, 1)
    noise = float(np.median(np.sqrt(variance[:, bright].mean(0)) / level[bright]))
    # Channels that disagree mean a moving scene, whose changes are not independent, so averaging gains little.
    disagreement = 1.48 * float(np.median(np.abs(ratios - common[:, None])))
    error = disagreement / 3 if disagreement > 3 * noise else 1.25 * noise / np.sqrt(np.count_nonzero(bright))
    return common, max(error, 1e-6)


def _drift(span: FloatArray, references: BoolArray, seen: FloatArray, error: float) -> FloatArray:
    """The lowest polynomial that follows the references within their noise."""
    at = span[references]
    most = max(1, min(len(at) - 3, len(at) // 3 + 1, 12))
    fits = [legendre.legfit(at, seen, degree) for degree in range(most + 1)]
    misfits = np.array([np.sum((legendre.legval(at, fit) - seen) ** 2) for fit in fits])
    noise = max(error**2, misfits[-1] / max(1, len(at) - most - 1))
    return np.asarray(legendre.legval(span, fits[np.argmin(misfits / noise + 6 * np.arange(len(fits)))]))


def _flicker(
    signal: FloatArray,
    variance: FloatArray,
    rows: IntArray,
    span: FloatArray,
    times_s: FloatArray,
    matrix: Matrix,
    seen: FloatArray,
    error: float,
) -> FloatArray:
    """Tones in the sum of all channels, which the patterns hardly change because the blocks' details average out."""
    total = signal.sum(1, dtype=np.float64)
    references = rows < 0
    light = signal[references].mean(0, dtype=np.float64).clip(0)
    blocks = light.sum() ** 2 / (light @ light)
    passed = np.append(matrix.flat_response, np.prod(matrix.block))[rows].astype(float)
    level = total[references].mean() / np.prod(matrix.block)
    noise = variance.sum(1) + (_FLOOR * total) ** 2
    weigh = _weigher(matrix, rows, (level / prior.MEAN) ** 2 / blocks, noise)
    # total = lamp * (level * passed + detail), so total / lamp is what the prior has to explain.
    steady = np.column_stack([passed, total[:, None] * legendre.legvander(span, 3)[:, 1:]])

    def fit(tones: FloatArray) -> tuple[FloatArray, FloatArray, float]:
        design = np.column_stack([steady, total[:, None] * tones])
        weighted = weigh(design)
        weights = np.linalg.lstsq(weighted.T @ design, weighted.T @ total)[0]
        misfit = total - design @ weights
        pull = weigh(misfit[:, None])[:, 0]
        return 1 / (1 - tones @ weights[steady.shape[1] :]), pull, float(misfit @ pull)

    def added_cost(tones: FloatArray, tone: FloatArray) -> float:
        return fit(np.column_stack([tones, tone]))[2]

    def roughness(lamp: FloatArray) -> float:
        corrected = seen / lamp[references]
        return float(np.std(corrected - _drift(span, references, corrected, error)[references]))

    tones = np.zeros((len(rows), 0))
    lamp, pull, cost = fit(tones)
    for _ in range(min(_MOST_TONES, (len(rows) - 6) // 4)):
        cost_with = partial(added_cost, tones)
        best = np.column_stack([tones, min(_tones(pull * total, times_s, cost_with), key=cost_with)])
        found, new_pull, new_cost = fit(best)
        spare = len(rows) - steady.shape[1] - best.shape[1]
        # The references must bear it out, or a scene that happens to beat with the patterns would pass for flicker.
        if (cost - new_cost) * spare < 25 * new_cost or (len(seen) >= 4 and roughness(found) > roughness(lamp) + error):
            break
        tones, lamp, pull, cost = best, found, new_pull, new_cost
    rough = roughness(lamp)
    if blocks > 8 and len(seen) >= 4 and rough > max(_SIGNIFICANT * error, 4 * _FLOOR):
        # No tone fits, as when a stepped camera keeps no rhythm: estimate each exposure's own brightness.
        total = total / lamp
        weigh = _weigher(matrix, rows, (level / prior.MEAN) ** 2 / blocks, noise + (2 * rough * total) ** 2)
        weighted = weigh(passed[:, None])[:, 0]
        misfit = total - passed * (weighted @ total) / (weighted @ passed)
        lamp = lamp / (1 - (2 * rough) ** 2 * total * weigh(misfit[:, None])[:, 0])
    return np.asarray(lamp)


def _tones(pull: FloatArray, times_s: FloatArray, cost: Callable[[FloatArray], float]) -> list[FloatArray]:
    """Cosine and sine columns: for the strongest rhythm among the exposures, and for the mains by the clock."""
    steps = np.diff(times_s)
    period_s = float(np.median(steps))
    regular = np.allclose(steps, np.rint(steps / period_s) * period_s, rtol=0, atol=1e-2 * period_s)
    counts = np.rint((times_s - times_s[0]) / period_s).astype(int) if regular else np.arange(len(pull))
    size = fft.next_fast_len(8 * (counts[-1] + 1))
    power = np.abs(fft.rfft(np.bincount(counts, pull), size))
    # Slower than this is drift.
    slowest = int(1.5 * size / (counts[-1] + 1))
    searches = [(counts.astype(float), (slowest + power[slowest:].argmax()) / size, 2 / size)]
    if not regular:
        for mains_hz in (100, 120):
            grid = mains_hz * np.linspace(0.997, 1.003, min(200, 3 + int(4 * np.ptp(times_s))))
            strength = np.abs(np.exp(2j * np.pi * np.outer(grid, times_s)) @ pull)
            searches.append((times_s, grid[strength.argmax()], grid[1] - grid[0]))

    def columns(clock: FloatArray, frequency: float) -> FloatArray:
        return np.column_stack([np.cos(2 * np.pi * frequency * clock), np.sin(2 * np.pi * frequency * clock)])

    def refined(clock: FloatArray, frequency: float, width: float) -> FloatArray:
        search = minimize_scalar(
            lambda x: cost(columns(clock, frequency + x * width)), bounds=(-1, 1), options={"xatol": 1e-3}
        )
        return columns(clock, frequency + search.x * width)

    return [refined(*search) for search in searches]


def _weigher(matrix: Matrix, rows: IntArray, contrast: float, noise: FloatArray) -> Callable[[FloatArray], FloatArray]:
    """Applies the inverse covariance of the exposures' totals to columns."""
    covariance = _scene_covariance(matrix)
    if covariance.ndim == 1:
        return lambda columns: columns / (contrast * covariance[rows] + noise)[:, None]
    factor = cho_factor(contrast * covariance[np.ix_(rows, rows)] + np.diag(noise), check_finite=False)
    return lambda columns: cho_solve(factor, columns, check_finite=False)


@lru_cache(maxsize=2)
def _scene_covariance(matrix: Matrix) -> FloatArray:
    """With a last row for all on, which sees no detail."""
    return np.pad(matrix.detail_covariance(), (0, 1))
