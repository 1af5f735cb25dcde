"""Calibration of a single-pixel camera."""

from dataclasses import replace

import numpy as np

from ..drivers import LightError, Timing
from ..drivers.arrays import ByteArray, FloatArray, IntArray
from .amplifier import check_amplifier
from .errors import CalibrationError
from .exposure import Dark, choose_exposure, measure_dark
from .grey import LEVELS, fit_grey_response
from .model import Calibration, Devices, Response
from .probe import NO_MODULATION, Ask, Probe

# Whole cycles of the flicker of both 50 and 60 Hz mains, so readings this far apart see the same lamp.
_MAINS_S = 0.05
_SETTLED = 1e-3
_SLOWEST_S = 0.1
_FRACTIONS = np.arange(1, 8)


def calibrate_photodiode(probe: Probe, ask: Ask) -> Calibration:
    start_s = 2e-4 if probe.triggered else 1e-2
    ask("dark")
    count = 1000 if probe.triggered else 100
    dark = measure_dark(probe, start_s, count)
    if probe.triggered and dark.variances[1] < dark.step**2 / 4:
        # Averaging has hidden the noise below one step of the converter, and short exposures will bring it out.
        dark = measure_dark(probe, start_s / 10, count)
    ask("white")
    exposure_s, integrates = choose_exposure(probe, dark, start_s)
    delay_s, settling_s = _step_response(probe, dark) if probe.triggered and not integrates else (0.0, 0.0)
    settling_s = max(settling_s, probe.delay_s)
    exposure_s = probe.timing(1, exposure_s if integrates else max(exposure_s, 2 * settling_s), settling_s).exposure_s
    response = _dark_response(dark, exposure_s, integrates)
    if (found := check_amplifier(probe, probe.timing(1, exposure_s, 2 * settling_s))).grade == "poor":
        raise CalibrationError(f"The detector cannot be calibrated. {found.name}: {found.value}. {found.advice}")

    rows = np.arange(probe.shape[0])[:, None]
    # Rows in an even spread, so that each share of the mirrors gets that share of any smooth illumination.
    stripes = [np.where(rows * k % 8 < k, 255, 0).astype(np.uint8) for k in _FRACTIONS]
    values, on, off = _against_white(probe, stripes * 8, 1, _strobed(probe, 1, exposure_s, settling_s))
    level = response.dark(exposure_s).item()
    response = replace(response, curvature=_curvature(values - level, on - level, off - level))
    on, off = _linear(on, response, exposure_s), _linear(off, response, exposure_s)
    white = float(on.mean() - off)
    lit = _linear(probe.uniform(True, probe.timing(1, exposure_s, settling_s), count).ravel(), response, exposure_s)
    shot_variance = _white_variance(lit) - response.read_variance - response.rounding_variance
    response = replace(response, shot_gain=max(0.0, shot_variance) / float(on.mean()))

    grey_response: FloatArray = np.linspace(0, 1, 256)
    check_error = 0.0
    if probe.detector.limits.response != "samples" and probe.shows_greys:
        grey_response, check_error = _grey_response(probe, response, rows, white)
    figures = {
        "exposures": probe.exposures,
        "check_error": check_error,
        "nonlinearity": response.curvature * white / 4,
        "lamp_scatter": on.std() / white,
        "trigger_delay_s": delay_s,
    }
    devices, figures = Devices.of(probe.modulator, probe.detector), {k: float(v) for k, v in figures.items()}
    return Calibration(
        devices, response, np.full((1, 1), white), grey_response, float(off) / white, None, settling_s, figures
    )


def _dark_response(dark: Dark, exposure_s: float, integrates: bool) -> Response:
    rounding = dark.step**2 / 12
    (short_s, long_s), (first, second) = dark.exposures_s, (max(0.0, v - rounding) for v in dark.variances)
    exponent = 0.0
    if first > 0 and second > 0 and long_s > short_s:
        exponent = float(np.clip(np.log(second / first) / np.log(long_s / short_s), -1, 1))
    # The amplifier's own smoothing makes the fall of white noise look a little slower than it goes on.
    exponent = -1.0 if exponent < -0.8 else exponent
    read_variance = second * (exposure_s / long_s) ** exponent
    if not integrates and second < rounding < first:
        exponent, read_variance = -1.0, first * short_s / exposure_s
    if integrates:
        return Response(exposure_s, True, dark.offset, dark.rate, read_variance, 0.0, exponent, rounding)
    return Response(exposure_s, False, dark.levels.mean(0), np.zeros((1, 1)), read_variance, 0.0, exponent, rounding)


def _white_variance(values: FloatArray) -> float:
    """The floor of the spectrum, which the lamp's drift and the tones of its flicker hardly move."""
    window = np.blackman(len(values))
    powers = np.abs(np.fft.rfft((values - values.mean()) * window)) ** 2
    return float(np.median(powers) / (window @ window) / np.log(2))


def _step_response(probe: Probe, dark: Dark) -> tuple[float, float]:
    """How far a reading lags its trigger on average, and when it has settled, from short readings at rising delays."""
    aperture_s = max(probe.detector.limits.shortest_s, 10e-6)

    def level(delay_s: float, exposure_s: float = aperture_s) -> float:
        # Eight phases of the flicker, which cancel, with darkness between for the amplifier to empty.
        timing = probe.timing(1, exposure_s, delay_s)
        timing = replace(timing, period_s=_MAINS_S / 8 + _MAINS_S * int(3 * timing.period_s / _MAINS_S + 0.9))
        return float(probe.uniform(True, timing, 8).mean() - dark.levels.mean())

    slowest_s = min(_SLOWEST_S, probe.modulator.limits.longest_s / 2)
    final = level(slowest_s)
    noise = float(np.sqrt(dark.variances[0] * max(1, dark.exposures_s[0] / aperture_s) / 8))
    if final <= 10 * noise + 2 * dark.step:
        raise LightError(NO_MODULATION)
    delays, shares = [], []
    for delay_s in (0.0, *np.geomspace(4e-6, slowest_s, 36)):
        delays.append(float(delay_s))
        shares.append(level(delays[-1]) / final)
        # Against each other, because the lamp may have drifted since the final value was read.
        last = np.array(shares[-3:])
        if len(last) == 3 and last.min() > 0.9 and np.ptp(last) < _SETTLED + 4 * noise / final:
            break
    settled_s = delays[-3] + min(aperture_s, delays[-2] - delays[-3])
    if probe.detector.limits.response == "samples":
        return float(np.trapezoid(1 - np.array(shares) / shares[-1], delays)), settled_s
    # An exposure that starts with the trigger misses just as much light as the lag is long.
    whole_s = probe.timing(1, 2 * settled_s, 0.0).exposure_s
    return max(0.0, whole_s * (1 - level(0.0, whole_s) / final / shares[-1])), settled_s


def _strobed(probe: Probe, bits: int, exposure_s: float, delay_s: float) -> Timing:
    timing = probe.timing(bits, exposure_s, delay_s)
    return replace(timing, period_s=_MAINS_S * np.ceil(timing.period_s / _MAINS_S - 1e-9))


def _against_white(
    probe: Probe, images: list[ByteArray], bits: int, timing: Timing
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each image's reading, the all-on readings before and after each, and the mean all-off reading."""
    on, off = np.full((1, 1), 255, np.uint8), np.zeros((1, 1), np.uint8)
    shown = [image for pair in zip([on] * len(images), images, strict=True) for image in pair] + [on] + [off] * 8
    result = probe.measure(probe.playlist(shown, bits), timing)
    if result.saturated.any():
        raise LightError("The white card saturates the detector. Dim the lamp or lower the gain.")
    values = result.patterns.ravel().astype(float)
    return values[1:-8:2], values[:-8:2], values[-8:].mean(keepdims=True).reshape(())


def _linear(values: FloatArray, response: Response, exposure_s: float) -> FloatArray:
    signal = values - response.dark(exposure_s).item()
    return np.asarray(signal + response.curvature * signal**2)


def _curvature(values: FloatArray, on: FloatArray, off: FloatArray) -> float:
    """The c for which v + c v² of the stripes is in proportion to their share of the mirrors."""
    share = np.resize(_FRACTIONS / 8, len(values))
    on = (on[:-1] + on[1:]) / 2
    first, second = ((values**p - off**p) - share * (on**p - off**p) for p in (1, 2))
    return float(-(first @ second) / (second @ second))


def _grey_response(probe: Probe, response: Response, rows: IntArray, white: float) -> tuple[FloatArray, float]:
    """The table, and its error beyond the noise on mixed greys that it was not fitted to, as a share of white."""
    mixes = np.random.default_rng(0).integers(0, 256, (16, 8), np.uint8)
    images = [np.full((1, 1), level, np.uint8) for level in LEVELS] + [mix[rows % 8] for mix in mixes]
    # The exposure has to span every bit plane, so it starts with the pattern.
    timing = _strobed(probe, 8, response.exposure_s, 0.0 if probe.triggered else probe.delay_s)
    values, on, off = (_linear(v, response, timing.exposure_s) for v in _against_white(probe, images, 8, timing))
    passed = (values - off) / ((on[:-1] + on[1:]) / 2 - off)
    noise = float(np.sqrt(np.mean(np.diff(on, 3) ** 2) / 20)) / (white * response.scale(timing.exposure_s))
    table = fit_grey_response(LEVELS, passed[: len(LEVELS)], max(noise, 1e-4))
    errors = passed[len(LEVELS) :] - table[mixes].mean(1)
    return table, float(np.sqrt(max(0.0, np.mean(errors**2) - 1.5 * noise**2)))
