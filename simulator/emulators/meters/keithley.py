"""A Keithley DMM6500 or DMM7510, on 50 Hz mains."""

from typing import Any

import numpy as np

from ..base import require
from .server import Handler, MeterEmulator, ScpiError, number, word

_AFTER_RESET = {
    "aperture_s": 0.02,
    "autozero": "ON",
    "auto_delay": "ON",
    "filter": "OFF",
    "edge": "FALL",
    "fill": "CONT",
    "format": "ASC",
    "order": "SWAP",
}


class KeithleyEmulator(MeterEmulator):
    """Of all trigger models it runs one: clear, wait or not, delay, measure, and branch back."""

    def __init__(
        self, model: str = "DMM6500", language: str = "SCPI", has_mdig: bool = True, most_readings: int = 7_000_000
    ) -> None:
        def choice(name: str, *words: str) -> Handler:
            return lambda text, buffer="defbuffer1": self._set(name, word(text, *words), buffer)

        commands: dict[str, Handler] = {
            "*IDN?": lambda: f"KEITHLEY INSTRUMENTS,MODEL {model},04000001,1.7.12b",
            "*LANG?": lambda: language,
            "SENS:FUNC": choice("function", "VOLT:DC"),
            "SENS:VOLT:RANG": self._set_range,
            "SENS:VOLT:RANG?": lambda: float(self._range_v),
            "SENS:VOLT:APER": lambda text: self._set("aperture_s", number(text, 10e-6, 0.24)),
            "SENS:VOLT:APER?": lambda: self._settings["aperture_s"],
            "SENS:VOLT:AZER": choice("autozero", "ON", "OFF"),
            "SENS:AZER:ONCE": lambda: None,
            "SENS:VOLT:DEL:AUTO": choice("auto_delay", "ON", "OFF"),
            "SENS:VOLT:AVER:STAT": choice("filter", "ON", "OFF"),
            "FORM:DATA": choice("format", "ASC", "REAL", "SREAL"),
            "FORM:BORD": choice("order", "SWAP", "NORM"),
            "TRAC:POIN": lambda text, buffer: self._set("size", min(int(number(text, 1, 7e6)), most_readings), buffer),
            "TRAC:POIN?": lambda buffer: self._settings["size"],
            "TRAC:FILL:MODE": choice("fill", "ONCE", "CONT"),
            "TRAC:CLE": lambda buffer: self._buffer.clear(),
            "TRAC:ACT?": self._count,
            "TRAC:DATA?": self._data,
            "TRIG:EXT:IN:EDGE": choice("edge", "RIS", "FALL", "EITH"),
            "TRIG:EXT:IN:CLE": lambda: None,
            "TRIG:LOAD": self._load,
            "TRIG:BLOC:BUFF:CLE": lambda place: self._block(place, "clear"),
            "TRIG:BLOC:WAIT": lambda place, event, clear="NEV": self._block(place, "wait", word(event, "EXT"), clear),
            "TRIG:BLOC:DEL:CONS": lambda place, text: self._block(
                place, "delay", float(text) and number(text, 167e-9, 1e4)
            ),
            f"TRIG:BLOC:{'MDIG' if has_mdig else 'MEAS'}": lambda place, _, n: self._block(place, "measure", int(n)),
            "TRIG:BLOC:BRAN:COUN": lambda place, n, to: self._block(place, "branch", int(n), int(to)),
            "TRIG:STAT?": lambda: "WAITING;WAITING;2" if self._running else "IDLE;IDLE;5",
            "INIT": self._initiate,
        }
        super().__init__("keithley", commands)
        self._buffer: list[tuple[float, float]] = []
        self._blocks: list[tuple[Any, ...]] = []

    def _reset(self) -> None:
        self._abort()
        self._settings: dict[str, Any] = {"size": 100_000, **_AFTER_RESET}

    def _set(self, name: str, value: object, buffer: str = "defbuffer1") -> None:
        word(buffer, "defbuffer1")
        self._check_idle()
        self._settings[name] = value

    def _check_idle(self) -> None:
        if self._running:
            raise ScpiError('-221,"Settings conflict: the trigger model is running"')

    def _load(self, template: str) -> None:
        word(template, "Empty")
        self._check_idle()
        self._blocks = []

    def _block(self, place: str, *block: object) -> None:
        self._check_idle()
        index = int(number(place, 1, len(self._blocks) + 1)) - 1
        self._blocks[index : index + 1] = [block]

    def _initiate(self) -> None:
        self._check_idle()
        settings = self._settings
        match self._blocks:
            case [("clear",), start, ("delay", delay_s), ("measure", 1), ("branch", count, 2)]:
                self._buffer.clear()
            case _:
                return require(False, "the emulator cannot run this trigger model")
        if start[0] == "delay":
            self._buffer += [(self._displayed(self.rig.detector.snap(settings["aperture_s"])).item(), 0.0)] * count
            return None
        require(start == ("wait", "EXT", "ENT"), "an early trigger would give a late reading")
        require(settings["edge"] == "RIS", "the falling edge comes at the end of a pattern")
        require(
            settings["autozero"] == settings["auto_delay"] == settings["filter"] == "OFF", "the timing is not known"
        )
        require(settings["fill"] == "ONCE", "readings would be overwritten")
        self._arm(delay_s, settings["aperture_s"], count)
        self._running = True
        return None

    def _count(self, buffer: str) -> int:
        if self._running and (batch := self._arrived()):
            assert batch.times_s is not None
            self._buffer += zip(self._displayed(batch.values), batch.times_s, strict=True)
            del self._buffer[self._settings["size"] :]
        return len(self._buffer)

    def _data(self, first: str, last: str, buffer: str, *elements: str) -> str | bytes:
        start = int(number(first, 1, len(self._buffer)))
        rows = np.array(self._buffer[start - 1 : int(number(last, start, len(self._buffer)))])
        rows[:, 1] -= self._buffer[0][1]
        values = rows[:, [("READ", "REL").index(word(name, "READ", "REL")) for name in elements]].ravel()
        if self._settings["format"] == "ASC":
            return ", ".join(f"{value:.6E}" for value in values)
        kind = ("<" if self._settings["order"] == "SWAP" else ">") + (
            "f8" if self._settings["format"] == "REAL" else "f4"
        )
        return b"#0" + values.astype(kind).tobytes()
