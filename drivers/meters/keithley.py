"""Keithley DMM6500 and DMM7510 multimeters, through their trigger model."""

from dataclasses import replace

from ..errors import DeviceError
from ..interfaces import DetectorLimits, Readings, Timing
from .meter import Fetch, Meter

_BUFFER = '"defbuffer1"'
_BUFFER_READINGS = 100_000
_MOST_IN_A_REPLY = 5000
# The apertures that both 50 and 60 Hz mains allow.
_SHORTEST_S, _LONGEST_S = 10e-6, 0.24


class Keithley(Meter):
    models = ("DMM6500", "DMM7510")

    def _set_up(self, limits: DetectorLimits) -> DetectorLimits:
        scpi, range_v = self._scpi, self._amplifier.range_v
        if (language := scpi.ask("*LANG?")) != "SCPI":
            raise DeviceError(
                f"The {scpi.model} is set to the {language} command set. Choose SCPI under Menu, System Settings, "
                "and let it restart."
            )
        scpi.configure(
            ":ABOR",
            "*RST",
            "*CLS",
            ':SENS:FUNC "VOLT:DC"',
            f":SENS:VOLT:RANG {range_v:g}",
            ":SENS:VOLT:AZER OFF",
            ":SENS:VOLT:DEL:AUTO OFF",
            ":SENS:VOLT:AVER:STAT OFF",
            f":TRAC:POIN {_BUFFER_READINGS}, {_BUFFER}",
            f":TRAC:FILL:MODE ONCE, {_BUFFER}",
            ":TRIG:EXT:IN:EDGE RIS",
            ":FORM:DATA REAL",
            ":FORM:BORD SWAP",
        )
        scpi.confirm(":SENS:VOLT:RANG?", range_v)
        # Older firmware has another name for the block that measures.
        scpi.queue(':TRIG:LOAD "Empty"', f":TRIG:BLOC:MDIG 1, {_BUFFER}, 1")
        self._measure = "MEAS" if scpi.errors() else "MDIG"
        capacity = int(scpi.number(f":TRAC:POIN? {_BUFFER}"))
        return replace(limits, shortest_s=_SHORTEST_S, longest_s=_LONGEST_S, capacity=capacity)

    def _initiate(self, timing: Timing, count: int | None, external: bool) -> Fetch:
        scpi = self._scpi
        # With ENT, a trigger that comes too soon is lost, which shows. Otherwise it would give a late reading.
        start = ":TRIG:BLOC:WAIT 2, EXT, ENT" if external else ":TRIG:BLOC:DEL:CONS 2, 0"
        scpi.configure(
            f":SENS:VOLT:APER {timing.exposure_s:.9g}",
            ":SENS:AZER:ONCE",
            f":TRAC:CLE {_BUFFER}",
            ':TRIG:LOAD "Empty"',
            ":TRIG:BLOC:BUFF:CLE 1",
            start,
            f":TRIG:BLOC:DEL:CONS 3, {timing.delay_s:.6f}",
            f":TRIG:BLOC:{self._measure} 4, {_BUFFER}, 1",
            f":TRIG:BLOC:BRAN:COUN 5, {count or self.limits.capacity}, 2",
            ":TRIG:EXT:IN:CLE",
        )
        scpi.confirm(":SENS:VOLT:APER?", timing.exposure_s)
        scpi.queue(":INIT")
        taken, wanted = 0, count or self.limits.capacity

        def fetch() -> Readings:
            nonlocal taken
            last = min(int(scpi.number(f":TRAC:ACT? {_BUFFER}")), taken + _MOST_IN_A_REPLY, wanted)
            if last <= taken:
                return Readings.none()
            values = scpi.doubles(f":TRAC:DATA? {taken + 1}, {last}, {_BUFFER}, READ, REL", 2 * (last - taken))
            taken = last
            return Readings(self._amplifier.light(values[::2]), values[1::2])

        return fetch

    def _is_waiting(self) -> bool:
        return self._scpi.ask(":TRIG:STAT?").partition(";")[0] in ("RUNNING", "WAITING")
