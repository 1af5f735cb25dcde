"""A Keysight 34461A or 34465A, on 50 Hz mains."""

import math
from collections import deque
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ....drivers.arrays import FloatArray
from ..base import require
from .server import Handler, MeterEmulator, ScpiError, number, word

_MAINS_HZ = 50
_LINE_CYCLES = (0.02, 0.2, 1, 10, 100)
_APERTURES_S = {"MIN": 20e-6, "MAX": 2.0}
_WAITING, _INITIATED, _OVERFLOWED = 32, 16, 16384


@dataclass(frozen=True)
class _Settings:
    """As after a reset."""

    cycles: float = 10.0
    aperture_s: float = 0.1
    by_aperture: bool = False
    autozero: bool = True
    source: str = "IMM"
    slope: str = "NEG"
    delay_s: float | None = None
    triggers: float = 1


class TruevoltEmulator(MeterEmulator):
    def __init__(self, model: str = "34465A", memory: int = 10_000, dead_time_s: float = 0.0005) -> None:
        commands: dict[str, Handler] = {
            "*IDN?": lambda: f"Keysight Technologies,{model},MY00000001,A.03.00-02.40-03.00-00.52-02-01",
            "SYST:LFR?": lambda: _MAINS_HZ,
            "CONF:VOLT:DC": self._configure,
            "VOLT:DC:RANG?": lambda: float(self._range_v),
            "VOLT:DC:NPLC": lambda text: self._set(
                cycles=next(n for n in _LINE_CYCLES if n >= number(text, 0, 100) - 1e-9), by_aperture=False
            ),
            "VOLT:DC:NPLC?": lambda: float(self._settings.cycles),
            "VOLT:DC:ZERO:AUTO": lambda text: self._set(autozero=word(text, "ON", "OFF", "ONCE") == "ON"),
            "TRIG:SOUR": lambda text: self._set(source=word(text, "IMM", "EXT")),
            "TRIG:SLOP": lambda text: self._set(slope=word(text, "POS", "NEG")),
            "TRIG:DEL": lambda text: self._set(delay_s=round(number(text, 0, 3600), 6)),
            "TRIG:DEL?": lambda: self._settings.delay_s or 0.0,
            "TRIG:COUN": lambda text: self._set(triggers=math.inf if text == "INF" else number(text, 1, 1e6)),
            "SAMP:COUN": lambda text: require(text == "1", "the simulator takes one sample for each trigger"),
            "INIT": self._initiate,
            "STAT:OPER:COND?": lambda: (_WAITING | _INITIATED) * self._running,
            "STAT:QUES?": self._take_events,
            "DATA:POIN?": self._count,
            "R?": self._remove,
        }
        if model == "34465A":
            commands |= {
                "VOLT:DC:APER:ENAB": lambda text: self._set(by_aperture=word(text, "ON", "OFF") == "ON"),
                "VOLT:DC:APER": lambda text: self._set(aperture_s=number(text, *_APERTURES_S.values())),
                "VOLT:DC:APER?": self._aperture,
            }
        super().__init__("truevolt", commands)
        self._dead_time_s = dead_time_s
        self._memory: deque[float] = deque(maxlen=memory)
        self._events = 0

    def _reset(self) -> None:
        self._abort()
        self._settings = _Settings()

    def _clear(self) -> None:
        super()._clear()
        self._events = 0

    def _configure(self, range_v: str) -> None:
        self._set_range(range_v)
        self._set(source="IMM", cycles=10.0, by_aperture=False, autozero=True)

    def _aperture(self, end: str = "") -> float:
        return _APERTURES_S.get(end, self._settings.aperture_s)

    def _set(self, **changes: Any) -> None:
        if self._running:
            raise ScpiError('-221,"Settings conflict"')
        self._settings = replace(self._settings, **changes)
        self._memory.clear()

    def _initiate(self) -> None:
        settings = self._settings
        if self._running:
            raise ScpiError('-213,"Init ignored"')
        self._memory.clear()
        exposure_s = settings.aperture_s if settings.by_aperture else settings.cycles / _MAINS_HZ
        if settings.source == "IMM":
            self._memory.extend(self._displayed(self.rig.detector.snap(exposure_s)))
            return
        require(settings.slope == "POS", "the falling edge comes at the end of a pattern")
        require(settings.delay_s is not None, "the automatic trigger delay is not known")
        self._arm(settings.delay_s or 0.0, exposure_s)
        self._busy_s = (settings.delay_s or 0.0) + exposure_s * (1 + settings.autozero) + self._dead_time_s
        self._running, self._triggers, self._taken = True, 0, 0

    def _count(self) -> int:
        if self._running and (batch := self._arrived()):
            volts = self._served(self._displayed(batch.values))
            self._events |= _OVERFLOWED * (len(self._memory) + len(volts) > (self._memory.maxlen or 0))
            self._memory.extend(volts)
            self._running = self._taken < self._settings.triggers
        return len(self._memory)

    def _served(self, volts: FloatArray) -> FloatArray:
        """A trigger that comes too soon is held, so a meter that is too slow reads each pattern later than the last."""
        run, first = self.rig.modulator.run, self._triggers
        pace = max(1.0, self._busy_s / run.timing.period_s) if run else 1.0
        self._triggers += len(volts)
        end = int(min(math.ceil(self._triggers / pace - 1e-9), self._settings.triggers))
        seen = (np.arange(self._taken, end) * pace + 1e-9).astype(int)
        self._taken = end
        return np.asarray(volts[(seen - first).clip(0, len(volts) - 1)])

    def _take_events(self) -> int:
        events, self._events = self._events, 0
        return events

    def _remove(self, most: str) -> str:
        count = min(int(number(most, 1, 2e6)), len(self._memory))
        text = ",".join(f"{self._memory.popleft():+.8E}" for _ in range(count))
        return f"#{len(str(len(text)))}{len(text)}{text}"
