"""The shipped sketch, compiled for an Arduino Uno and run instruction by instruction.

It needs Debian's gcc-avr, avr-libc, arduino-core-avr, libsimavr-dev and libelf-dev.
"""

import ctypes
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ....drivers.arrays import Pixels
from ....drivers.serial_photodiode import SKETCH
from ...dmd import Run
from ..base import Unavailable, build, require
from .line import BoardEmulator

_ARDUINO = Path("/usr/share/arduino/hardware/arduino/avr")
_CORE = ("hooks.c", "wiring.c", "wiring_analog.c", "wiring_digital.c", "WInterrupts.c", "abi.cpp", "main.cpp")
_SERIAL = ("HardwareSerial.cpp", "HardwareSerial0.cpp", "Print.cpp")
_PULSE_US = 20
_SLICE_US = 5000


class SimavrEmulator(BoardEmulator):
    def __init__(self, settling_us: int = 0, bands: tuple[str, ...] = ()) -> None:
        """The input is dark for `settling_us` after each trigger, and again once the pattern has gone."""
        super().__init__(bands=bands)
        self._settling_us = settling_us
        # The rig gives each pattern's settled light at once, because only the sketch knows when it will look.
        self.physics["photodiode"] |= {"bandwidth_hz": 1e7, "bits": 16}

    @contextmanager
    def connected(self, folder: Path) -> Iterator[None]:
        for name, content in _compiled().items():
            (folder / name).write_bytes(content)
        self._firmware, self._board = folder / "sketch.elf", ctypes.CDLL(str(folder / "board.so"))
        with super().connected(folder):
            yield

    def _boot(self) -> None:
        require(not self._board.board_boot(bytes(self._firmware)), "simavr cannot load the sketch")
        self._due: deque[tuple[Run, Pixels]] = deque()
        self._answer_owed = False

    def _step(self, received: bytes) -> bytes:
        detector, run = self.rig.detector, self.rig.modulator.run
        if received:
            self._light(detector.snap(1e-6)[0])
            self._arm(_PULSE_US / 1e6, 1e-6)
            self._due.clear()
            self._answer_owed = True
        for byte in received:
            self._board.board_receive(byte)
            self._board.board_run(12)
        if self._answer_owed:
            self._board.board_run(_SLICE_US)
        elif run and detector.armed:
            self._pass_on_triggers(run)
        output = ctypes.create_string_buffer(4096)
        size = self._board.board_sent(output)
        self._answer_owed &= not size
        return output.raw[:size]

    def _light(self, volts: Pixels) -> None:
        for pin, each in enumerate(volts.tolist()):
            self._board.board_light(pin, round(1e3 * each))

    def _pass_on_triggers(self, run: Run) -> None:
        if not self._due:
            self._due += [(run, volts) for volts in self._arrived().values[:, 0]]
        if not self._due:
            # The list has ended, and the last frame is still going out.
            self._board.board_run(1000)
        board, show_us, period_us = self._board, round(1e6 * run.timing.show_s), round(1e6 * run.timing.period_s)
        for _ in range(min(len(self._due), _SLICE_US // period_us + 1)):
            source, volts = self._due.popleft()
            if source is not run:
                continue
            events: list[tuple[int, Any, Any]] = [
                (0, board.board_trigger, 1),
                (_PULSE_US, board.board_trigger, 0),
                (self._settling_us, self._light, volts),
                (show_us, self._light, 0 * volts),
            ]
            now_us = 0
            for time_us, set_pin, level in sorted(events, key=lambda event: event[0]):
                board.board_run(time_us - now_us)
                set_pin(level)
                now_us = time_us
            board.board_run(period_us - now_us)


@cache
def _compiled() -> dict[str, bytes]:
    core = _ARDUINO / "cores" / "arduino"
    if not (core.exists() and Path("/usr/include/simavr").exists()):
        raise Unavailable("needs Linux, with Debian's arduino-core-avr and libsimavr-dev")
    chip = ["-mmcu=atmega328p", "-DF_CPU=16000000L", "-Os", "-flto", "-ffunction-sections", "-fdata-sections"]
    chip += [f"-I{core}", f"-I{_ARDUINO / 'variants' / 'standard'}"]
    plus = ["avr-g++", "-c", "-std=gnu++11", "-fno-exceptions", "-fno-threadsafe-statics", *chip]
    with TemporaryDirectory() as name:
        folder, sources = Path(name), [core / source for source in (*_CORE, *_SERIAL)]
        build("avr-gcc", "-c", *chip, *(source for source in sources if source.suffix == ".c"), folder=folder)
        build(*plus, *(source for source in sources if source.suffix == ".cpp"), folder=folder)
        build(*plus, "-Wall", "-Werror", "-include", "Arduino.h", "-x", "c++", SKETCH, folder=folder)
        build("avr-gcc", *chip, "-Wl,--gc-sections", *folder.glob("*.o"), "-o", "sketch.elf", folder=folder)
        harness = Path(__file__).with_name("simavr.c")
        build("gcc", "-O2", "-shared", "-fPIC", harness, "-lsimavr", "-lelf", "-o", "board.so", folder=folder)
        return {file: (folder / file).read_bytes() for file in ("sketch.elf", "board.so")}
