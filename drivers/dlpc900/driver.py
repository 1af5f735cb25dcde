"""The DLPC900 in pattern-on-the-fly mode."""

from contextlib import ExitStack, closing
from dataclasses import dataclass
from time import perf_counter, sleep
from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from ..arrays import ByteArray, Shape
from ..errors import DeviceError
from ..events import suppressed
from ..interfaces import Depth, Modulator, ModulatorLimits, Timing, UploadProgress
from ..playlist import Playlist
from ..polling import poll
from ..timing import check_load, whole_us
from .commands import CHUNK_BYTES, Command, LutEntry, announcement, chunks, lut_configuration, trigger_out
from .link import Link
from .uploads import STORED_PLANES, Upload, full_images, plan_uploads

_VIDEO, _ON_THE_FLY = 0, 3
_STOP, _START = 0, 2
_INITIALISED, _SECONDARY_READY = 0x01, 0x10
_FAULTS = {
    0x02: "its firmware does not match the DMD",
    0x04: "the DMD failed to reset",
    0x40: "the sequencer aborted",
    0x80: "the sequencer met an error",
}
_LEDS = {"red": 1, "green": 2, "blue": 4}
_LEDS_BY_SEQUENCER = 0x08
_CONTROLLERS = (Command.ANNOUNCE_PRIMARY, Command.DATA_PRIMARY), (Command.ANNOUNCE_SECONDARY, Command.DATA_SECONDARY)
_LONGEST_US = 2**24 - 1
_REQUEST_S = 0.002
_SAMPLED_IMAGES = 18
_IDLE_S = 3.0
_STANDBY_S = 123.0


@dataclass(frozen=True)
class Board:
    name: str
    shape: Shape
    controllers: int
    binary_us: int = 105
    """The shortest 1-bit exposure, and the shortest dark time other than none."""
    grey_us: int = 4046


_BOARDS = {
    1: Board("DLP6500", (1080, 1920), 1),
    2: Board("DLP9000", (1600, 2560), 2),
    3: Board("DLP670S", (1600, 2716), 2),
    4: Board("DLP500YX", (1200, 2048), 2, 62, 2263),
}


class Dlpc900(Modulator):
    """TRIG_OUT_2 pulses at the start of each pattern, and TRIG_OUT_1 is high while one is shown."""

    def __init__(
        self,
        serial: str | None = None,
        leds: tuple[Literal["red", "green", "blue"], ...] = (),
        upload_bytes_per_s: PositiveFloat = 63_000,
        timeout_s: PositiveFloat = 10.0,
    ) -> None:
        self._leds = sum(_LEDS[colour] for colour in set(leds))
        self._bytes_per_s = upload_bytes_per_s
        self._entries = 0
        self._resident: tuple[int, list[Upload]] | None = None
        self._link = Link(serial, timeout_s)
        with ExitStack() as on_failure:
            on_failure.callback(self._link.close)
            self._link.wake()
            self._board = self._identify()
            self._take_over()
            on_failure.pop_all()
        binary_s, grey_s = self._board.binary_us / 1e6, self._board.grey_us / 1e6
        self._layout = self._board.shape, self._board.controllers
        byte_each_s = self._board.shape[0] * self._board.shape[1] / upload_bytes_per_s
        depths = {
            1: Depth(STORED_PLANES, binary_s, upload_s=byte_each_s / 8),
            8: Depth(STORED_PLANES // 8, grey_s, binary_s, grey_s, byte_each_s),
        }
        self.limits = ModulatorLimits(self._board.shape, depths, longest_s=16.0)
        self.identity = f"DLPC900 with {self._board.name}"

    def load(self, playlist: Playlist, timing: Timing, progress: UploadProgress | None = None) -> None:
        check_load(self.limits, playlist, timing)
        exposure_us, period_us = whole_us(timing.show_s), whole_us(timing.period_s)
        dark_us = min(period_us - exposure_us, _LONGEST_US)
        if dark_us < self._board.binary_us:
            # There is no dark time this short. A binary pattern can stay on instead, but a grey one must end on time.
            exposure_us, dark_us = (period_us, 0) if playlist.bits == 1 else (exposure_us, self._board.binary_us)
        self._store(playlist, exposure_us, dark_us, True, progress)
        self._entries = len(playlist)

    def start(self, loop: bool = False) -> None:
        if not self._entries:
            raise DeviceError("The DLPC900 has no patterns to play. Load some first.")
        self._play(self._entries, loop)

    def show(self, mirrors: ByteArray) -> None:
        self._store(Playlist.of([mirrors]), self._board.grey_us, 0, False, None)
        self._play(1, loop=True)

    def upload_s(self, playlist: Playlist) -> float:
        if len(playlist) <= self.limits.depths[playlist.bits].capacity:
            size = float(sum(upload.size for upload in plan_uploads(playlist, *self._layout)))
        else:
            images = full_images(playlist)
            sample = np.linspace(0, len(images) - 1, _SAMPLED_IMAGES).round().astype(int)
            size = len(images) * float(np.mean([Upload.of(playlist, images[n], *self._layout).size for n in sample]))
        return size / self._bytes_per_s + len(playlist) * _REQUEST_S

    def stop(self) -> None:
        if self._link.is_open:
            self._link.write(Command.RUN_CONTROL, _STOP)

    def standby(self) -> float:
        with closing(self._link):
            self._link.write(Command.RUN_CONTROL, _STOP)
            self._link.write(Command.POWER, 1)
        return _STANDBY_S

    def close(self) -> None:
        """Idle mode keeps the mirrors flipping, since a static image shortens their life."""
        with closing(self._link), suppressed(DeviceError):
            self.stop()
            self._link.write(Command.IDLE, 1)
            # It must stay on for this long, however soon the next program starts.
            sleep(_IDLE_S)

    def _identify(self) -> Board:
        code, status = self._link.read(Command.DMD_TYPE)[0], self._link.read(Command.HARDWARE_STATUS)[0]
        if code not in _BOARDS:
            known = ", ".join(board.name for board in _BOARDS.values())
            raise DeviceError(f"The DLPC900 reports DMD type {code}. Flash TI's firmware for one of: {known}.")
        board = _BOARDS[code]
        if not status & _INITIALISED or bool(status & _SECONDARY_READY) != (board.controllers == 2):
            raise DeviceError(
                f"The DLPC900 has firmware for a {board.name}, but has not started as one (status {status:#04x}). "
                "Check that this is the DMD's own firmware, and switch the board off and on again."
            )
        # A sequencer fault that an earlier program left behind ends with the next start.
        _check_status(status & 0x0F)
        return board

    def _take_over(self) -> None:
        """From whatever state the board was left in."""
        link = self._link
        mode = link.read(Command.DISPLAY_MODE)[0]
        if mode != _VIDEO:
            self.stop()
            link.write(Command.IDLE, 0)
        if mode != _ON_THE_FLY:
            link.write(Command.DISPLAY_MODE, _ON_THE_FLY)
            if not poll(lambda: link.read(Command.DISPLAY_MODE)[0] == _ON_THE_FLY, 1.0, 0.1):
                raise DeviceError("The DLPC900 does not change to on-the-fly mode. Check the flex cable to the DMD.")
            self.stop()
        patch_low, patch_high, minor, major = link.read(Command.VERSIONS)[:4]
        if (4, 1, 0) <= (major, minor, patch_low | patch_high << 8) <= (5, 0, 0):
            # This firmware can leave a band of mirrors frozen after a wake or a change of mode.
            link.write(Command.PARK, 1)
        if (major, minor) >= (4, 1):
            link.write(Command.PARK, 0)
        link.write(Command.INVERT, 0)
        link.write(Command.FLIP_SHORT_AXIS, 0)
        if self._board.controllers == 1:
            link.write(Command.FLIP_LONG_AXIS, 0)
        link.write(Command.TRIGGER_OUT_1, trigger_out(0, 0))
        link.write(Command.TRIGGER_OUT_2, trigger_out(0, 20))
        if self._leds:
            link.write(Command.LED_ENABLES, _LEDS_BY_SEQUENCER)

    def _store(
        self, playlist: Playlist, exposure_us: int, dark_us: int, triggers: bool, progress: UploadProgress | None
    ) -> None:
        playlist.placement.check_fits(self._board.shape)
        uploads = plan_uploads(playlist, *self._layout)
        self._entries = 0
        self._link.write(Command.RUN_CONTROL, _STOP)
        for image, upload in enumerate(uploads):
            for place, index in enumerate(upload.patterns):
                position = place * playlist.bits
                entry = LutEntry(index, exposure_us, dark_us, playlist.bits, image, position, self._leds, triggers)
                self._link.write(Command.LUT_ENTRY, bytes(entry))
        self._link.write(Command.LUT_CONFIGURATION, lut_configuration(len(playlist), loop=False))
        # A change of timing alone needs no upload.
        if (playlist.bits, uploads) != self._resident:
            self._resident = None
            self._upload(uploads, progress)
            self._resident = playlist.bits, uploads
        elif progress:
            progress(1, 1)

    def _upload(self, uploads: list[Upload], progress: UploadProgress | None) -> None:
        total, sent, started_s = sum(upload.size for upload in uploads), 0, perf_counter()
        for number, upload in reversed(list(enumerate(uploads))):
            for (announce, send), data in zip(_CONTROLLERS, upload.parts, strict=False):
                self._link.write(announce, announcement(number, len(data)))
                for count, chunk in enumerate(chunks(data), 1):
                    self._link.send(send, chunk)
                    if progress:
                        progress(sent + min(count * CHUNK_BYTES, len(data)), total)
                self._link.check(f"image {number}")
                sent += len(data)
        if (elapsed_s := perf_counter() - started_s) > 5:
            self._bytes_per_s = total / elapsed_s

    def _play(self, entries: int, loop: bool) -> None:
        self._link.write(Command.RUN_CONTROL, _STOP)
        self._link.write(Command.LUT_CONFIGURATION, lut_configuration(entries, loop))
        self._link.write(Command.RUN_CONTROL, _START)
        _check_status(self._link.read(Command.HARDWARE_STATUS)[0])


def _check_status(status: int) -> None:
    for bit, fault in _FAULTS.items():
        if status & bit:
            raise DeviceError(
                f"The DLPC900 reports that {fault}. Check its flex cable, and switch it off and on again."
            )
