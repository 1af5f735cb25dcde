"""A conversation in SCPI, in which no reply is ever taken for the answer to another question."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import cast

import numpy as np
import pyvisa
from pyvisa.constants import StatusCode
from pyvisa.resources import MessageBasedResource

from ..arrays import FloatArray
from ..errors import (
    DeviceBusyError,
    DeviceDisconnectedError,
    DeviceError,
    DeviceNotFoundError,
    DeviceTimeoutError,
    SettingsError,
)
from ..events import suppressed, trace

_MOST_STALE_LINES = 100_000
_MOST_ERRORS = 100


class Scpi:
    def __init__(self, resource: str, visa_library: str, timeout_s: float, models: tuple[str, ...]) -> None:
        """Refuses an instrument that is none of `models`."""
        self._name, self._timeout_s = resource, timeout_s
        self._resource = _open(resource, visa_library, timeout_s)
        self.is_open, self._in_step = True, True
        self._models = models
        self._queued: list[str] = []
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            try:
                with self._talking():
                    self._identity = self._identify()
            except (DeviceDisconnectedError, DeviceTimeoutError):
                raise DeviceNotFoundError(
                    f"No meter answers at {resource}. Check that it is on, that this is its address, and that no "
                    "other program is connected to it."
                ) from None
            on_failure.pop_all()
        _, model, self.serial, _ = (part.strip() for part in self._identity.split(","))
        self.model = model.removeprefix("MODEL ")

    def write(self, *commands: str) -> None:
        with self._talking():
            self._send(*commands)

    def queue(self, *commands: str) -> None:
        """To go with the next query. A write that gets no reply makes TCP hold the next one back for 40 ms."""
        self._queued += commands

    def ask(self, query: str) -> str:
        with self._talking():
            self._send(query)
            # Finding our place again may have taken more than one *IDN?, and each is answered in the end.
            while (reply := self._line()) == self._identity:
                pass
            return reply

    def number(self, query: str) -> float:
        reply = self.ask(query)
        try:
            return float(reply)
        except ValueError:
            raise self.nonsense(query, reply) from None

    def doubles(self, query: str, count: int) -> FloatArray:
        """A binary block that states no length. It is read by size, because its data may hold line feeds."""
        with self._talking():
            self._send(query)
            block = self._resource.read_bytes(2 + 8 * count + 1)
        trace("< %r (%d bytes)", block[:18], len(block))
        if block[:2] != b"#0" or block[-1:] != b"\n":
            raise self.nonsense(query, block)
        return np.frombuffer(block[2:-1], "<f8")

    def errors(self) -> list[str]:
        """Empties the error queue."""
        found: list[str] = []
        while len(found) < _MOST_ERRORS and "no error" not in (reply := self.ask(":SYST:ERR?")).lower():
            found.append(reply)
        return found

    def configure(self, *commands: str) -> None:
        self.queue(*commands)
        if errors := self.errors():
            raise SettingsError(
                f"The {self.model} refused its settings: {errors[0]}. It was sent {'; '.join(commands)}"
            )

    def confirm(self, query: str, wanted: float) -> None:
        """A meter rounds a setting that it does not offer, and reports no error."""
        if not np.isclose(taken := self.number(query), wanted, rtol=1e-3, atol=2e-6):
            raise SettingsError(
                f"The {self.model} took {wanted:g} for {taken:g} ({query}). Choose a value that it has."
            )

    def nonsense(self, query: str, reply: str | bytes) -> DeviceError:
        self._in_step = False
        return DeviceError(f"The {self.model} answered {query} with {reply[:40]!r}. Check its cable, and try again.")

    def close(self) -> None:
        self.is_open = False
        with suppressed(pyvisa.Error, OSError):
            self._resource.close()

    def _identify(self) -> str:
        """Whatever comes before the answer is left over from an earlier question, or from another program."""
        trace("> *IDN?")
        self._resource.write("*IDN?")
        other = None
        for _ in range(_MOST_STALE_LINES):
            try:
                line = self._line()
            except pyvisa.VisaIOError:
                if other is None:
                    raise
                break
            if line.count(",") == 3 and line[0].isalpha() and line.isprintable():
                if any(model in line.split(",")[1] for model in self._models):
                    return line
                other = line
        raise DeviceNotFoundError(f"The instrument at {self._name} is {other!r}, not one of {', '.join(self._models)}.")

    def _send(self, *commands: str) -> None:
        lines, self._queued = [*self._queued, *commands], []
        trace("> %s", "; ".join(lines))
        self._resource.write("\n".join(lines))

    def _line(self) -> str:
        line = self._resource.read_raw().decode("latin-1").strip()
        trace("< %.200s", line)
        return line

    @contextmanager
    def _talking(self) -> Iterator[None]:
        lost = f"The meter at {self._name} is no longer connected. Check its cable, and open the bench again."
        if not self.is_open:
            raise DeviceDisconnectedError(lost)
        # This stays false if anything interrupts the exchange, Ctrl-C included.
        was_in_step, self._in_step = self._in_step, False
        try:
            if not was_in_step:
                self._identify()
            yield
        except (pyvisa.VisaIOError, OSError) as error:
            if isinstance(error, pyvisa.VisaIOError) and error.error_code == StatusCode.error_timeout:
                raise DeviceTimeoutError(
                    f"The meter at {self._name} did not answer within {self._timeout_s:g} s. Check its power and cable."
                ) from None
            self.close()
            raise DeviceDisconnectedError(lost) from None
        self._in_step = True


def _open(resource: str, visa_library: str, timeout_s: float) -> MessageBasedResource:
    try:
        pyvisa.rname.parse_resource_name(resource)
    except pyvisa.rname.InvalidResourceName:
        raise SettingsError(
            f"'{resource}' is not a VISA resource. Write it as TCPIP::<address>::5025::SOCKET, or as USB0::...::INSTR."
        ) from None
    try:
        manager = pyvisa.ResourceManager(visa_library)
    except (OSError, ValueError):
        raise DeviceNotFoundError(
            f"The VISA library '{visa_library}' is missing. Install NI-VISA or Keysight's IO Libraries, or set "
            'visa_library = "@py", which needs neither for a meter on the network.'
        ) from None
    timeout_ms = max(1, round(1e3 * timeout_s))
    try:
        opened = manager.open_resource(
            resource, open_timeout=timeout_ms, timeout=timeout_ms, read_termination="\n", write_termination="\n"
        )
    except Exception as error:  # pyvisa-py raises Exception itself for some failures.
        if getattr(error, "error_code", None) in (StatusCode.error_resource_busy, StatusCode.error_resource_locked):
            raise DeviceBusyError(f"Another program is using the meter at {resource}. Close it.") from None
        raise DeviceNotFoundError(
            f"The meter at {resource} cannot be opened: {' '.join(str(error).split())} Check its address and cable. "
            'USB and GPIB are easiest with a maker\'s VISA library and visa_library = "@ivi".'
        ) from None
    return cast(MessageBasedResource, opened)
