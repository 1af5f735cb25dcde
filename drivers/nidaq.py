"""Photodiodes on the analog inputs of an NI-DAQmx device."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from pydantic import PositiveFloat

from .arrays import Pixels
from .bands import checked_labels
from .errors import (
    BenchError,
    DeviceBusyError,
    DeviceDisconnectedError,
    DeviceError,
    DeviceNotFoundError,
    SettingsError,
)
from .events import suppressed, trace
from .interfaces import Detector, DetectorLimits, Readings, Timing
from .polling import armed, poll
from .timing import check_exposure
from .volts import Amplifier

try:
    import nidaqmx
    import nidaqmx.system
    from nidaqmx.constants import AcquisitionType, DigitalWidthUnits, Edge, TerminalConfiguration
    from nidaqmx.stream_readers import AnalogMultiChannelReader
except ImportError:
    raise DeviceNotFoundError('The nidaqmx package is missing. Install it with: pip install "muxcam[ni]"') from None

_POLL_S = 0.005
_BUFFER_S = 20.0
_LARGEST_BUFFER = 2**24
_MOST_IN_A_BURST = 4096
# DAQmx leaves this between one input and the next, for the multiplexer to settle.
_SWITCHING_S = 10e-6
_TOO_FAST = (DeviceError, "The triggers come faster than the NI device can sample. Check the trigger cable for noise.")
_FAILURES: dict[int, tuple[type[BenchError], str]] = {
    -200220: (DeviceNotFoundError, "There is no such NI device. Check its cable, and its name in NI MAX."),
    -200170: (DeviceNotFoundError, "The NI device has no such input. Check `channel`."),
    -89120: (SettingsError, "The NI device has no such terminal. Check `trigger`."),
    -50103: (DeviceBusyError, "Another program is using the NI device. Close it, and any test panel in NI MAX."),
    -200452: (SettingsError, "This NI device lacks a feature that the mode needs. Try the other `mode`."),
    -200077: (SettingsError, "The NI device cannot take one of the settings."),
    -200279: (
        DeviceError,
        "The computer fell so far behind the NI device that readings were lost. Close other programs.",
    ),
    -200019: _TOO_FAST,
    -200361: _TOO_FAST,
    **dict.fromkeys(
        (-200045, -201003, -200324, -88709, -50405),
        (DeviceDisconnectedError, "The NI device is no longer connected. Check its cable, and open the bench again."),
    ),
}


@dataclass
class _Run:
    task: Any
    burst: int
    """Samples in each reading."""
    left: float


class NiDaq(Detector):
    """In "sample" mode each trigger clocks one sample. In "burst" mode it starts a run of them, which is averaged."""

    def __init__(
        self,
        channel: str,
        trigger: str,
        mode: Literal["sample", "burst"] = "sample",
        range_v: PositiveFloat = 10.0,
        clips_v: PositiveFloat | None = None,
        inverted: bool = False,
        terminals: Literal["default", "rse", "nrse", "diff", "pseudo_diff"] = "default",
        bands: tuple[str | float, ...] = (),
    ) -> None:
        self._channel, self._trigger = channel, trigger
        self._terminals = TerminalConfiguration[terminals.upper()]
        self._amplifier = Amplifier(range_v, clips_v, inverted)
        self._run: _Run | None = None
        with _explained(), closing(self._task()) as task:
            self._inputs = int(task.number_of_channels)
            self._fastest_hz = float(task.timing.samp_clk_max_rate)
            device = nidaqmx.system.Device(channel.lstrip("/").partition("/")[0])
            # A simultaneous model has no convert clock, so only a burst can wait for the amplifier to settle.
            self._bursts = mode == "burst" or bool(device.ai_simultaneous_sampling_supported)
        if self._inputs != max(1, len(bands)):
            raise SettingsError(
                f"{channel} is {self._inputs} inputs, and `bands` has {len(bands)} names. Name each input, as in "
                'bands = ["red", "green", "blue"].'
            )
        self.identity = f"NI {channel} in {'burst' if self._bursts else mode} mode, {self._amplifier}"
        step_s, full_scale = 1 / self._fastest_hz, self._amplifier.full_scale
        limits = (
            DetectorLimits((1, 1), full_scale, "averages", 2 * step_s, gap_s=2 * step_s)
            if self._bursts
            else DetectorLimits((1, 1), full_scale, "samples", step_s + (self._inputs - 1) * _SWITCHING_S)
        )
        self.limits = replace(limits, shape=(1, self._inputs), bands=checked_labels(bands))
        # Only a start shows that the device is free, and has the terminal and the features.
        self.arm(Timing(self.limits.shortest_s, 1.0, 1e-5), 2)
        self.stop()

    def arm(self, timing: Timing, count: int | None) -> None:
        check_exposure(self.limits, timing.exposure_s)
        self.stop()
        with _explained():
            task = self._task()
            try:
                burst = self._time_bursts(task, timing) if self._bursts else self._time_samples(task, timing)
                readings = min(count or np.inf, _BUFFER_S / timing.period_s, _LARGEST_BUFFER / burst / self._inputs)
                # Some devices insist on an even size.
                task.in_stream.input_buf_size = 2 * burst * (int(readings) // 2 + 512)
                trace("start %s on %s, %d samples for each trigger", self._channel, self._trigger, burst)
                task.start()
            except BaseException:
                task.close()
                raise
        self._run = _Run(task, burst, count or np.inf)

    def read(self, timeout_s: float) -> Readings:
        run = armed(self._run)
        with _explained():
            stream = run.task.in_stream
            count = poll(lambda: int(min(stream.avail_samp_per_chan // run.burst, run.left)), timeout_s, _POLL_S)
            if not count:
                return Readings.none(self.limits.shape)
            run.left -= count
            return Readings(self._averages(run.task, count, run.burst, 1.0))

    def snap(self, exposure_s: float) -> Pixels:
        check_exposure(self.limits, exposure_s)
        self.stop()
        burst = self._burst(exposure_s)
        with _explained(), closing(self._task()) as task:
            rate_hz = min(burst / exposure_s, self._fastest_hz)
            task.timing.cfg_samp_clk_timing(rate_hz, sample_mode=AcquisitionType.FINITE, samps_per_chan=burst)
            task.start()
            return self._averages(task, 1, burst, exposure_s + 5)[0, :]

    def stop(self) -> None:
        run, self._run = self._run, None
        if run:
            with suppressed(nidaqmx.DaqError):
                run.task.close()

    def close(self) -> None:
        self.stop()

    def _task(self) -> Any:
        task, range_v = nidaqmx.Task(), self._amplifier.range_v
        try:
            task.ai_channels.add_ai_voltage_chan(
                self._channel, terminal_config=self._terminals, min_val=-range_v, max_val=range_v
            )
        except BaseException:
            task.close()
            raise
        return task

    def _time_samples(self, task: Any, timing: Timing) -> int:
        rate_hz = min(1 / timing.period_s, self._fastest_hz)
        task.timing.cfg_samp_clk_timing(rate_hz, self._trigger, Edge.RISING, AcquisitionType.CONTINUOUS)
        if timing.delay_s:
            task.timing.delay_from_samp_clk_delay_units = DigitalWidthUnits.SECONDS
            task.timing.delay_from_samp_clk_delay = timing.delay_s
        return 1

    def _time_bursts(self, task: Any, timing: Timing) -> int:
        burst = self._burst(timing.exposure_s)
        rate_hz = min(burst / timing.exposure_s, self._fastest_hz)
        task.timing.cfg_samp_clk_timing(rate_hz, sample_mode=AcquisitionType.FINITE, samps_per_chan=burst)
        start = task.triggers.start_trigger
        start.cfg_dig_edge_start_trig(self._trigger, Edge.RISING)
        start.retriggerable = True
        if timing.delay_s:
            start.delay_units = DigitalWidthUnits.SECONDS
            start.delay = timing.delay_s
        return burst

    def _burst(self, exposure_s: float) -> int:
        return int(np.clip(exposure_s * self._fastest_hz + 1e-6, 2, _MOST_IN_A_BURST))

    def _averages(self, task: Any, count: int, burst: int, timeout_s: float) -> Pixels:
        volts = np.empty((self._inputs, count * burst))
        reader = AnalogMultiChannelReader(task.in_stream)
        reader.verify_array_shape = False
        reader.read_many_sample(volts, count * burst, timeout_s)
        light, full_scale = self._amplifier.light(volts).reshape(-1, count, burst), self.limits.full_scale
        # One clipped sample spoils its burst, though the mean may be well within range.
        return np.where(light.max(2) >= full_scale, full_scale, light.mean(2)).T[:, None]


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (nidaqmx.errors.DaqNotFoundError, nidaqmx.errors.DaqNotSupportedError):
        raise DeviceNotFoundError("NI's DAQmx driver is missing. Install it with: nidaqmx installdriver") from None
    except nidaqmx.DaqError as error:
        kind, text = _FAILURES.get(error.error_code, (DeviceError, "The NI device failed."))
        raise kind(f"{text} NI-DAQmx says: {' '.join(str(error).split())}") from None
