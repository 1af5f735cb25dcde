"""Keysight Truevolt multimeters."""

from dataclasses import replace

import numpy as np

from ..arrays import FloatArray
from ..interfaces import DetectorLimits, Readings, Timing
from .meter import Fetch, Meter

_LINE_CYCLES = (0.02, 0.2, 1, 10, 100)
_WAITING_FOR_TRIGGER = 32
_MEMORY_OVERFLOWED = 16384
_MOST_TRIGGERS = 1_000_000
_MOST_IN_A_REPLY = 1000


class Truevolt(Meter):
    models = ("34460A", "34461A", "34465A", "34470A")

    def _set_up(self, limits: DetectorLimits) -> DetectorLimits:
        scpi, range_v = self._scpi, self._amplifier.range_v
        scpi.configure("ABOR", "*RST", "*CLS", f"CONF:VOLT:DC {range_v:g}", "TRIG:SLOP POS", "SAMP:COUN 1")
        scpi.confirm("VOLT:DC:RANG?", range_v)
        self._mains_hz = scpi.number("SYST:LFR?")
        self._aperture_s: float | None = None
        if scpi.model in ("34460A", "34461A"):
            offered = tuple(cycles / self._mains_hz for cycles in _LINE_CYCLES)
            return replace(limits, shortest_s=offered[0], longest_s=offered[-1], exposures_s=offered)
        scpi.configure("VOLT:DC:APER:ENAB ON")
        return replace(limits, shortest_s=scpi.number("VOLT:DC:APER? MIN"), longest_s=scpi.number("VOLT:DC:APER? MAX"))

    def _initiate(self, timing: Timing, count: int | None, external: bool) -> Fetch:
        scpi = self._scpi
        if timing.exposure_s != self._aperture_s:
            setting, value = (
                ("NPLC", timing.exposure_s * self._mains_hz) if self.limits.exposures_s else ("APER", timing.exposure_s)
            )
            self._aperture_s = None
            # Zeroing once, and not with every reading, halves the time that each takes.
            scpi.configure(f"VOLT:DC:{setting} {value:.9g}", "VOLT:DC:ZERO:AUTO ONCE")
            scpi.confirm(f"VOLT:DC:{setting}?", value)
            self._aperture_s = timing.exposure_s
        triggers = count if count and count <= _MOST_TRIGGERS else "INF"
        source = "EXT" if external else "IMM"
        scpi.configure(f"TRIG:SOUR {source}", f"TRIG:DEL {timing.delay_s:.9g}", f"TRIG:COUN {triggers}")
        scpi.confirm("TRIG:DEL?", timing.delay_s)
        scpi.queue("INIT")
        overflowed = False

        def fetch() -> Readings:
            nonlocal overflowed
            if not scpi.number("DATA:POIN?"):
                return Readings.none()
            volts = self._drain()
            # A full memory drops its oldest readings, and does not say how many, so no later one has a known place.
            overflowed |= bool(int(scpi.number("STAT:QUES?")) & _MEMORY_OVERFLOWED)
            return Readings(self._amplifier.light(volts), failed=np.full(len(volts), overflowed))

        return fetch

    def _is_waiting(self) -> bool:
        return bool(int(self._scpi.number("STAT:OPER:COND?")) & _WAITING_FOR_TRIGGER)

    def _drain(self) -> FloatArray:
        """Numbers as text, behind a block header: #, a digit, and that many digits of length."""
        reply = self._scpi.ask(f"R? {_MOST_IN_A_REPLY}")
        try:
            start = 2 + int(reply[1:2])
            if reply[0] == "#" and int(reply[2:start]) == len(reply) - start:
                return np.array(reply[start:].split(","), float)
        except ValueError:
            pass
        raise self._scpi.nonsense("R?", reply)
