"""Calibration of a single-pixel camera."""

import json
import time
from dataclasses import replace

import numpy as np

from ..drivers import LightError, Timing
from ..drivers.adapters import OneBand
from ..drivers.arrays import ByteArray, FloatArray, IntArray
from ..drivers.bands import roles
from ..drivers.receiving import checked_snap
from .amplifier import check_amplifier
from .beam import Field, measure_beam
from .errors import CalibrationError
from .exposure import Dark, choose_exposure, measure_dark
from .grey import LEVELS, fit_grey_response
from .model import BandResponse, Calibration, Devices, Response
from .probe import NO_MODULATION, Ask, Probe

# Whole cycles of the flicker of both 50 and 60 Hz mains, so readings this far apart see the same lamp.
_MAINS_S = 0.05
_SETTLED = 1e-3
_SLOWEST_S = 0.1
# The white card must give a band this many times its noise.
_USABLE = 5.0
# The flat field's noise is in every picture, so a detector that averages is given time for it.
_FLAT_FIELD_S = 3e-3
_FRACTIONS = np.arange(1, 8)


def calibrate_photodiode(probe: Probe, ask: Ask, field: Field | None = None) -> Calibration:
    """With several channels, the brightest gives the timing, the greys and the flat field."""
    start_s = 2e-4 if probe.triggered else 1e-2
    ask("dark")
    count = 1000 if probe.triggered else 100
    dark = measure_dark(probe, start_s, count)
    if probe.triggered and dark.variances[1] < dark.step**2 / 4:
        # Averaging has hidden the noise below one step of the converter, and short exposures will bring it out.
        dark = measure_dark(probe, start_s / 10, count)
    ask("white")
    if not probe.detector.limits.bands:
        return _lit(probe, dark, start_s, count, field)
    place = _brightest_band(probe, choose_exposure(probe, dark, start_s)[0], dark.levels[0])
    alone = replace(probe, detector=OneBand(probe.detector, place))
    found = _lit(alone, dark.of_band(place), start_s, count, field)
    probe.exposures = alone.exposures
    return _for_each_band(probe, found, dark, count)


def single_channel(probe: Probe) -> Probe:
    """For work that needs only one band: the brightest, since that is the first to saturate."""
    if not probe.detector.limits.bands:
        return probe
    return replace(probe, detector=OneBand(probe.detector, _brightest_band(probe, probe.timing(1, 2e-4).exposure_s)))


def _brightest_band(probe: Probe, exposure_s: float, dark: FloatArray | float = 0.0) -> int:
    """Of those that follow the mirrors. It needs no trigger."""
    probe.modulator.show(np.full(probe.shape, 255, np.uint8))
    time.sleep(probe.delay_s)
    light, signals = (checked_snap(probe.detector, exposure_s) - dark).ravel(), roles(probe.detector.limits.bands)[0]
    return int(signals[light[signals].argmax()])


def _for_each_band(probe: Probe, found: Calibration, dark: Dark, count: int) -> Calibration:
    labels, (exposure_s, integrates) = (
        probe.detector.limits.bands,
        (found.response.exposure_s, found.response.integrates),
    )
    responses = [_dark_response(dark.of_band(place), exposure_s, integrates) for place in range(len(labels))]
    offset, rate = (np.hstack([getattr(each, name) for each in responses]) for name in ("offset", "dark_rate"))
    response = replace(found.response, offset=offset, dark_rate=rate)
    values, on, off = _against_white(probe, _stripes(probe), 1, _strobed(probe, 1, exposure_s, found.settling_s))
    values, on, off = (each - response.dark(exposure_s)[0] for each in (values, on, off))
    (_, complements, reference), read_variance = roles(labels), np.array([each.read_variance for each in responses])
    read_variance += response.rounding_variance
    white = np.abs(on.mean(0) - off * ~np.isin(np.arange(len(labels)), reference))
    # Both arms are lit by half the mirrors.
    half = _stripes(probe)[3] if len(complements) else np.full((1, 1), 255, np.uint8)
    timing = probe.timing(1, exposure_s, found.settling_s)
    lit = probe.measure(probe.playlist([half] * count, bits=1), timing).patterns - response.dark(exposure_s)[0]
    variance = _own_variance(lit)
    usable = white > _USABLE * np.sqrt(np.maximum(variance, read_variance))
    if not usable[complements].all() or not usable[reference].all():
        name = next(labels[place] for place in (*complements, *reference) if not usable[place])
        raise LightError(f"The channel '{name}' sees too little light. Check that its detector is in its beam.")
    curvature, error = _curvature(values, on, off)
    # A faint band shows too little of its curve, so it gets the others'. A reference is always equally bright.
    weights = (usable & ~np.isin(np.arange(len(labels)), reference)) / error.clip(1e-100) ** 2
    common = weights @ curvature / weights.sum()
    common *= abs(common) > 3 / np.sqrt(weights.sum())
    curvature = np.where(np.abs(curvature - common) * np.sqrt(weights) > 4, curvature, common)
    curvature[reference] = 0
    top = np.maximum(on.mean(0), off)
    white = np.where(usable, white * (1 + curvature * (2 * top - white)), white.max())
    shot_gain = np.maximum(variance - read_variance, 0) / np.where(usable, lit.mean(0), np.inf)
    bands = BandResponse(json.dumps(labels), read_variance - response.rounding_variance, shot_gain, curvature, usable)
    figures = found.figures | {"exposures": float(probe.exposures)}
    devices = Devices.of(probe.modulator, probe.detector)
    return replace(found, devices=devices, response=response, white=white[None], figures=figures, bands=bands)


def _own_variance(values: FloatArray) -> FloatArray:
    """Of each column of (k, channels), without the lamp's noise, which is in proportion in them all."""
    changes, levels = np.diff(values.astype(float), axis=0), values.mean(0, dtype=float)
    others = levels @ levels - levels**2 + 1e-300
    left = changes - levels * ((changes @ levels)[:, None] - changes * levels) / others
    return np.asarray(np.minimum(np.mean(left**2, 0) / (1 + levels**2 / others), np.mean(changes**2, 0)) / 2)


def _stripes(probe: Probe) -> list[ByteArray]:
    """Rows in an even spread, so that each share of the mirrors gets that share of any smooth illumination."""
    rows = np.arange(probe.shape[0])[:, None]
    return [np.where(rows * k % 8 < k, 255, 0).astype(np.uint8) for k in _FRACTIONS] * 8


def _lit(probe: Probe, dark: Dark, start_s: float, count: int, field: Field | None) -> Calibration:
    exposure_s, integrates = choose_exposure(probe, dark, start_s)
    delay_s, settling_s = _step_response(probe, dark) if probe.triggered and not integrates else (0.0, 0.0)
    settling_s = max(settling_s, probe.delay_s)
    exposure_s = probe.timing(1, exposure_s if integrates else max(exposure_s, 2 * settling_s), settling_s).exposure_s
    response = _dark_response(dark, exposure_s, integrates)
    if (found := check_amplifier(probe, probe.timing(1, exposure_s, 2 * settling_s))).grade == "poor":
        raise CalibrationError(f"The detector cannot be calibrated. {found.name}: {found.value}. {found.advice}")

    rows = np.arange(probe.shape[0])[:, None]
    values, on, off = _against_white(probe, _stripes(probe), 1, _strobed(probe, 1, exposure_s, settling_s))
    level = response.dark(exposure_s).item()
    response = replace(response, curvature=_curvature(values - level, on - level, off - level)[0].item())
    on, off = _linear(on, response, exposure_s), _linear(off, response, exposure_s)
    white = float(on.mean() - off.item())
    lit = _linear(probe.uniform(True, probe.timing(1, exposure_s, settling_s), count).ravel(), response, exposure_s)
    shot_variance = _white_variance(lit) - response.read_variance - response.rounding_variance
    response = replace(response, shot_gain=max(0.0, shot_variance) / float(on.mean()))

    grey_response: FloatArray = np.linspace(0, 1, 256)
    check_error = 0.0
    if probe.detector.limits.response != "samples" and probe.shows_greys:
        grey_response, check_error = _grey_response(probe, response, rows, white)
    slow = probe.timing(1, exposure_s if response.integrates else max(exposure_s, _FLAT_FIELD_S), settling_s)
    beam, beam_error = measure_beam(probe, slow, response.curvature * white, field)
    figures = {
        "exposures": probe.exposures,
        "flat_field_error": beam_error,
        "check_error": check_error,
        "nonlinearity": response.curvature * white / 4,
        "lamp_scatter": on.std() / white,
        "trigger_delay_s": delay_s,
    }
    devices, figures = Devices.of(probe.modulator, probe.detector), {k: float(v) for k, v in figures.items()}
    return Calibration(
        devices,
        response,
        np.full((1, 1), white),
        grey_response,
        off.item() / white,
        None,
        settling_s,
        figures,
        beam=beam,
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
        return float(levels(delay_s, exposure_s, 8).mean())

    def levels(delay_s: float, exposure_s: float, count: int) -> FloatArray:
        # Eight phases of the flicker, which cancel, with darkness between for the amplifier to empty.
        timing = probe.timing(1, exposure_s, delay_s)
        timing = replace(timing, period_s=_MAINS_S / 8 + _MAINS_S * int(3 * timing.period_s / _MAINS_S + 0.9))
        return np.asarray(probe.uniform(True, timing, count).ravel() - dark.levels.mean())

    slowest_s = min(_SLOWEST_S, probe.modulator.limits.longest_s / 2)
    final = level(slowest_s)
    noise = float(np.sqrt(dark.variances[0] * max(1, dark.exposures_s[0] / aperture_s) / 8))
    if final <= 10 * noise + 2 * dark.step:
        raise LightError(NO_MODULATION)
    # A noisy lamp scatters readings that were taken at one phase of the flicker.
    scatter = float(np.diff(levels(min(slowest_s, 1e-3), aperture_s, 40).reshape(-1, 8), 2, 0).std()) / np.sqrt(6 * 8)
    tolerance = _SETTLED + 4 * max(noise, scatter) / final
    delays, shares = [], []
    for delay_s in (0.0, *np.geomspace(4e-6, slowest_s, 36)):
        delays.append(float(delay_s))
        shares.append(level(delays[-1]) / final)
        # Against each other, because the lamp may have drifted since the final value was read.
        last = np.array(shares[-3:])
        if len(last) == 3 and last.min() > 0.9 and np.ptp(last) < tolerance:
            break
    settled_s = delays[-3] + min(aperture_s, delays[-2] - delays[-3])
    # What noise hides of the approach is taken to go on exponentially.
    settled_s *= float(np.clip(np.log(3 * _SETTLED) / np.log(min(tolerance, 0.1)), 1, 2))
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
    """Each image's reading, the all-on readings before and after each, and the mean all-off reading, by channel."""
    on, off = np.full((1, 1), 255, np.uint8), np.zeros((1, 1), np.uint8)
    shown = [image for pair in zip([on] * len(images), images, strict=True) for image in pair] + [on] + [off] * 8
    result = probe.measure(probe.playlist(shown, bits), timing)
    if result.saturated.any():
        raise LightError("The white card saturates the detector. Dim the lamp or lower the gain.")
    values = result.patterns.astype(float)
    return values[1:-8:2], values[:-8:2], values[-8:].mean(0)


def _linear(values: FloatArray, response: Response, exposure_s: float) -> FloatArray:
    signal = values - response.dark(exposure_s).item()
    return np.asarray(signal + response.curvature * signal**2)


def _curvature(values: FloatArray, on: FloatArray, off: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The c for which v + c v² of the stripes is in proportion to their share of the mirrors, and its error."""
    share = np.resize(_FRACTIONS / 8, len(values))[:, None]
    on = (on[:-1] + on[1:]) / 2
    first, second = ((values**p - off**p) - share * (on**p - off**p) for p in (1, 2))
    found = -(first * second).sum(0) / (size := (second**2).sum(0) + 1e-300)
    return found, (first + found * second).std(0) / np.sqrt(size)


def _grey_response(probe: Probe, response: Response, rows: IntArray, white: float) -> tuple[FloatArray, float]:
    """The table, and its error beyond the noise on mixed greys that it was not fitted to, as a share of white."""
    mixes = np.random.default_rng(0).integers(0, 256, (16, 8), np.uint8)
    images = [np.full((1, 1), level, np.uint8) for level in LEVELS] + [mix[rows % 8] for mix in mixes]
    # The exposure has to span every bit plane, so it starts with the pattern.
    timing = _strobed(probe, 8, response.exposure_s, 0.0 if probe.triggered else probe.delay_s)
    values, on, off = (
        _linear(v.ravel(), response, timing.exposure_s) for v in _against_white(probe, images, 8, timing)
    )
    passed = (values - off) / ((on[:-1] + on[1:]) / 2 - off)
    noise = float(np.sqrt(np.mean(np.diff(on, 3) ** 2) / 20)) / (white * response.scale(timing.exposure_s))
    table = fit_grey_response(LEVELS, passed[: len(LEVELS)], max(noise, 1e-4))
    errors = passed[len(LEVELS) :] - table[mixes].mean(1)
    return table, float(np.sqrt(max(0.0, np.mean(errors**2) - 1.5 * noise**2)))
