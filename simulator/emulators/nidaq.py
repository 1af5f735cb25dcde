"""An NI X Series device, in place of the DAQmx C library. The nidaqmx package itself runs unchanged on top."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from nidaqmx.constants import AcquisitionType, DigitalWidthUnits, Edge, FillMode, TerminalConfiguration
from nidaqmx.errors import DaqError
from nidaqmx.utils import unflatten_channel_string

from ...drivers.arrays import FloatArray
from .base import Emulator, require

# Attribute numbers of the C library.
_AVAILABLE, _BUFFER_SIZE, _FASTEST_RATE, _RETRIGGERABLE = 0x1223, 0x186C, 0x22C8, 0x190F
_CLOCK_DELAY, _CLOCK_DELAY_UNITS, _START_DELAY, _START_DELAY_UNITS = 0x1317, 0x1304, 0x1856, 0x18C8
_SIMULTANEOUS, _INPUTS = 0x298F, 0x2181
_FASTEST_HZ = 250e3
_RECENT_S = 0.005
_TERMINAL = "/Dev1/PFI0"


@dataclass(eq=False)
class _Task:
    inputs: list[int] = field(default_factory=list)
    top_v: float = 0.0
    floating: bool = False
    rate_hz: float = 0.0
    samples: int = 0
    finite: bool = False
    clock: str = ""
    start_trigger: str = ""
    attributes: dict[int, Any] = field(default_factory=dict)
    buffer: FloatArray = field(default_factory=lambda: np.zeros((0, 1)))
    """(samples, inputs)"""
    triggered: bool = False


class NiDaqEmulator(Emulator):
    """Its public methods are those of nidaqmx's interpreter, with the same signatures."""

    def __init__(
        self, mode: str = "sample", can_retrigger: bool = True, simultaneous: bool = False, bands: tuple[str, ...] = ()
    ) -> None:
        """The amplifiers are wired between AI0 onwards and AI GND. A `simultaneous` model has differential inputs."""
        self.table = {"driver": "nidaq", "channel": "Dev1/ai0", "trigger": _TERMINAL, "mode": mode}
        self.table["terminals"] = "diff" if simultaneous else "rse"
        self._simultaneous = simultaneous
        response = "samples" if mode == "sample" and not simultaneous else "averages"
        self.physics = {
            "photodiode": {"response": response, "full_scale_v": 10.0, "fastest_hz": _FASTEST_HZ, "timestamps": True}
        }
        if bands:
            self.table |= {"channel": f"Dev1/ai0:{len(bands) - 1}", "bands": bands}
            self.physics["photodiode"]["bands"] = bands
        self.holder: object = None
        """The task, or other program, that has the converter."""
        self._can_retrigger = can_retrigger

    @contextmanager
    def connected(self, folder: Path) -> Iterator[None]:
        with patch("nidaqmx._library_interpreter.LibraryInterpreter", lambda: self):
            yield

    def create_task(self, session_name: str) -> tuple[_Task, bool]:
        return _Task(), True

    def clear_task(self, task: _Task) -> None:
        if self.holder is task:
            self.holder = None
            self.rig.detector.stop()

    def get_task_attribute_string(self, task: _Task, attribute: int) -> str:
        return "task"

    def get_task_attribute_uint32(self, task: _Task, attribute: int) -> int:
        require(attribute == _INPUTS, "an attribute that is not emulated")
        return len(task.inputs)

    def internal_get_last_created_chan(self) -> None:
        return None

    def create_ai_voltage_chan(
        self,
        task: _Task,
        physical_channel: str,
        name_to_assign_to_channel: str,
        terminal_config: int,
        min_val: float,
        max_val: float,
        units: int,
        custom_scale_name: str,
    ) -> None:
        wired = [f"ai{place}" for place in range(self.rig.detector.limits.shape[1])]
        for device, _, channel in (name.partition("/") for name in unflatten_channel_string(physical_channel)):
            _check(device == "Dev1" and self.plugged_in, "Device identifier is invalid.", -200220)
            _check(channel in wired, "Physical channel specified does not exist on this device.", -200170)
            task.inputs.append(wired.index(channel))
        task.buffer = np.zeros((0, len(task.inputs)))
        _check(-10 <= min_val < max_val <= 10, "Requested value is not a supported value.", -200077)
        task.top_v = next(top for top in (0.2, 1, 5, 10) if top >= max(-min_val, max_val))
        differential = terminal_config in (TerminalConfiguration.DEFAULT.value, TerminalConfiguration.DIFF.value)
        _check(differential or not self._simultaneous, "Requested value is not a supported value.", -200077)
        task.floating = differential and not self._simultaneous

    def get_device_attribute_bool(self, device_name: str, attribute: int) -> bool:
        require((device_name, attribute) == ("Dev1", _SIMULTANEOUS), "an attribute that is not emulated")
        return self._simultaneous

    def get_timing_attribute_double(self, task: _Task, attribute: int) -> float:
        require(attribute == _FASTEST_RATE, "an attribute that is not emulated")
        return _FASTEST_HZ / (1 if self._simultaneous else len(task.inputs))

    def cfg_samp_clk_timing(
        self, task: _Task, rate: float, source: str, active_edge: int, sample_mode: int, samps_per_chan: int
    ) -> None:
        require(active_edge == Edge.RISING.value, "the falling edge comes at the end of a pattern")
        task.rate_hz, task.clock, task.samples = rate, source, samps_per_chan
        task.finite = sample_mode == AcquisitionType.FINITE.value

    def cfg_dig_edge_start_trig(self, task: _Task, trigger_source: str, trigger_edge: int) -> None:
        require(trigger_edge == Edge.RISING.value, "the falling edge comes at the end of a pattern")
        task.start_trigger = trigger_source

    def set_trig_attribute_bool(self, task: _Task, attribute: int, value: Any) -> None:
        # With no multiplexer there is no convert clock to delay.
        lacks = {_RETRIGGERABLE: not self._can_retrigger, _CLOCK_DELAY: self._simultaneous}
        _check(not lacks.get(attribute), "Specified property is not supported.", -200452)
        task.attributes[attribute] = value

    set_trig_attribute_double = set_trig_attribute_int32 = set_buffer_attribute_uint32 = set_trig_attribute_bool
    set_timing_attribute_double = set_timing_attribute_int32 = set_trig_attribute_bool

    def start_task(self, task: _Task) -> None:
        self._check_present()
        _check(self.holder is None, "The specified resource is reserved.", -50103)
        fastest_hz = self.get_timing_attribute_double(task, _FASTEST_RATE)
        _check(0 < task.rate_hz <= fastest_hz, "Requested value is not a supported value.", -200077)
        _check(not task.finite or task.samples >= 2, "Requested value is not a supported value.", -200077)
        _check({task.clock, task.start_trigger} <= {"", _TERMINAL}, "Source terminal could not be found.", -89120)
        self.holder, task.triggered = task, bool(task.clock or task.start_trigger)
        if task.clock:
            self._arm(_delay_s(task, _CLOCK_DELAY, _CLOCK_DELAY_UNITS), 1e-6, task.samples if task.finite else None)
        elif task.start_trigger:
            require(task.finite, "only a finite task can be retriggered")
            count = None if task.attributes.get(_RETRIGGERABLE) else 1
            self._arm(_delay_s(task, _START_DELAY, _START_DELAY_UNITS), task.samples / task.rate_hz, count)
        else:
            self._store(task, self.rig.detector.snap(task.samples / task.rate_hz))

    def get_read_attribute_uint32(self, task: _Task, attribute: int) -> int:
        require(attribute == _AVAILABLE and self.holder is task, "an attribute that is not emulated")
        self._check_present()
        # A real device fills its buffer whether it is asked or not, so in real time all that is due comes now.
        asked_s = self.rig.clock.now_s()
        while task.triggered and (batch := self._arrived()):
            self._store(task, batch.values[:, 0])
            assert batch.times_s is not None
            if not self.rig.clock.realtime or batch.times_s[-1] > asked_s - _RECENT_S:
                break
        return len(task.buffer)

    def read_analog_f64(
        self, task: _Task, num_samps_per_chan: int, timeout: float, fill_mode: int, read_array: FloatArray
    ) -> tuple[FloatArray, int]:
        self._check_present()
        require(timeout >= 0, "a read with no time-out can hang")
        shape, by_input = (len(task.inputs), num_samps_per_chan), fill_mode == FillMode.GROUP_BY_CHANNEL.value
        require(by_input and read_array.dtype == np.float64 and read_array.shape == shape, "the array does not fit")
        room = task.attributes.get(_BUFFER_SIZE, task.samples)
        _check(len(task.buffer) <= room, "The application is not able to keep up with the hardware.", -200279)
        _check(len(task.buffer) >= num_samps_per_chan, "Some of the samples have not yet been acquired.", -200284)
        read_array.T[:], task.buffer = np.split(task.buffer, [num_samps_per_chan])
        return read_array, num_samps_per_chan

    def _store(self, task: _Task, volts: FloatArray) -> None:
        if task.floating:
            # AI8, the other side of the pair, is wired to nothing, and follows the converter's own charge.
            volts = 0.1 * volts - 0.4 * task.top_v
        # The rig gives a burst's mean. A ripple about it shows whether the driver takes all the samples.
        ripple = np.zeros(1) if task.clock else np.linspace(-0.02, 0.02, task.samples)
        samples = (volts[:, None, task.inputs] * (1 + ripple[:, None])).reshape(-1, len(task.inputs))
        task.buffer = np.concatenate([task.buffer, samples.clip(max=task.top_v)])

    def _check_present(self) -> None:
        _check(self.plugged_in, "The specified device is not present or is not active in the system.", -88709)


def _delay_s(task: _Task, delay: int, units: int) -> float:
    in_seconds = task.attributes.get(units) == DigitalWidthUnits.SECONDS.value
    require(delay not in task.attributes or in_seconds, "a delay is in ticks unless its units are set")
    return float(task.attributes.get(delay, 0.0))


def _check(allowed: bool, message: str, code: int) -> None:
    if not allowed:
        raise DaqError(message, code)
