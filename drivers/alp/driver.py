"""An ALP as the master: it sends a synch pulse with each picture."""

import time
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np
from pydantic import NonNegativeInt

from ..arrays import ByteArray
from ..errors import BenchError, DeviceDisconnectedError, DeviceError, SettingsError
from ..events import suppressed
from ..interfaces import Depth, Modulator, ModulatorLimits, Timing, UploadProgress
from ..playlist import Playlist
from ..timing import check_load, whole_us
from .library import Library

# The names are those of alp.h, less their prefix.
_DEFAULT = 0
_DEVICE_NUMBER, _AVAIL_MEMORY, _DEV_DMDTYPE, _DEV_DISPLAY_HEIGHT, _DEV_DISPLAY_WIDTH = 2000, 2003, 2021, 2057, 2058
_SYNCH_POLARITY, _LEVEL_HIGH = 2004, 2006
_DEV_DMD_MODE, _DMD_RESUME, _DMD_POWER_FLOAT = 2064, 0, 1
_BIN_MODE, _BIN_UNINTERRUPTED = 2104, 2106
_PICTURE_TIME, _ILLUMINATE_TIME, _MIN_PICTURE_TIME, _MIN_ILLUMINATE_TIME, _MAX_PICTURE_TIME = (
    2203,
    2204,
    2211,
    2212,
    2213,
)
_PROJ_MODE, _MASTER, _PROJ_INVERSION, _PROJ_UPSIDE_DOWN = 2300, 2301, 2306, 2307
_UNUSABLE_TYPES = {
    254: "The ALP controller needs an update for this DMD. Ask ViALUX for it.",
    255: "The ALP has no DMD connected. Switch it off, and check the flex cable.",
}
_BYTES_IN_A_PUT = 2**24
_TIMED_PICTURES = 4


class Alp(Modulator):
    """Its size, memory and speed are asked of the device, because they differ from one module to the next."""

    def __init__(self, library: Path | None = None, version: str | None = None, serial: NonNegativeInt = 0) -> None:
        self._api = Library(library, version)
        self._device = self._api.ask("AlpDevAlloc", serial, _DEFAULT)
        # An ALP that was not freed may refuse the next program, so this also runs when Python exits.
        self._release = weakref.finalize(self, _release, self._api, self._device)
        self._sequence: int | None = None
        self._loaded = False
        with ExitStack() as on_failure:
            on_failure.callback(self._release)
            self._take_over()
            on_failure.pop_all()

    def load(self, playlist: Playlist, timing: Timing, progress: UploadProgress | None = None) -> None:
        check_load(self.limits, playlist, timing)
        illuminate_us, picture_us = whole_us(timing.show_s), whole_us(timing.period_s)
        least_us, dark_us = self._normal_us[playlist.bits]
        sequence = self._replace_sequence(playlist.bits, len(playlist))
        if playlist.bits == 1 and max(illuminate_us, least_us) + dark_us > picture_us:
            # With no time for a dark phase, each picture stays until the next.
            self._call("AlpSeqControl", sequence, _BIN_MODE, _BIN_UNINTERRUPTED)
            self._set_times(sequence, _DEFAULT, picture_us)
        else:
            illuminate_us = max(illuminate_us, least_us)
            self._set_times(sequence, illuminate_us, max(picture_us, illuminate_us + dark_us))
        self._put(sequence, playlist, progress)
        self._loaded = True

    def start(self, loop: bool = False) -> None:
        if not self._loaded:
            raise DeviceError("The ALP has no patterns to play. Load some first.")
        self._call("AlpDevHalt")
        self._call("AlpProjStartCont" if loop else "AlpProjStart", self._sequence)

    def show(self, mirrors: ByteArray) -> None:
        self._hold(Playlist.still(mirrors))

    def hold(self, index: int) -> None:
        # At the list's own depth, so that the references among grey patterns have the same dark phase as they do.
        self._hold(self._stored.select([index]))

    def upload_s(self, playlist: Playlist) -> float:
        return len(playlist) * self._picture_upload_s[playlist.bits]

    def stop(self) -> None:
        if self._release.alive:
            self._call("AlpDevHalt")

    def standby(self) -> float:
        with closing(self):
            self._call("AlpDevHalt")
            self._call("AlpDevControl", _DEV_DMD_MODE, _DMD_POWER_FLOAT)
        return 0.0

    def close(self) -> None:
        self._release()

    def _hold(self, picture: Playlist) -> None:
        sequence = self._replace_sequence(picture.bits, 1)
        grey_us, dark_us = self._normal_us[8]
        if picture.bits == 1:
            self._call("AlpSeqControl", sequence, _BIN_MODE, _BIN_UNINTERRUPTED)
        self._set_times(sequence, _DEFAULT if picture.bits == 1 else grey_us, grey_us + dark_us)
        self._put(sequence, picture, None)
        self._call("AlpProjStartCont", sequence)

    def _take_over(self) -> None:
        kind, number, height, width, memory = (
            self._api.ask("AlpDevInquire", self._device, what)
            for what in (_DEV_DMDTYPE, _DEVICE_NUMBER, _DEV_DISPLAY_HEIGHT, _DEV_DISPLAY_WIDTH, _AVAIL_MEMORY)
        )
        if kind in _UNUSABLE_TYPES:
            raise DeviceError(_UNUSABLE_TYPES[kind])
        # Older modules cannot power their DMD down, so they refuse to resume it too.
        with suppressed(SettingsError):
            self._call("AlpDevControl", _DEV_DMD_MODE, _DMD_RESUME)
        self._call("AlpDevControl", _SYNCH_POLARITY, _LEVEL_HIGH)
        for setting, value in ((_PROJ_MODE, _MASTER), (_PROJ_INVERSION, _DEFAULT), (_PROJ_UPSIDE_DOWN, _DEFAULT)):
            self._call("AlpProjControl", setting, value)
        self._shape = height, width
        self._normal_us = {bits: self._shortest_us(bits) for bits in (1, 8)}
        grey_s, dark_s = (time_us / 1e6 for time_us in self._normal_us[8])
        self._picture_upload_s = {bits: self._time_upload_s(bits) for bits in (1, 8)}
        with self._trial(1, 1) as sequence:
            longest_s = self._inquire(sequence, _MAX_PICTURE_TIME) / 1e6 - dark_s
            self._call("AlpSeqControl", sequence, _BIN_MODE, _BIN_UNINTERRUPTED)
            binary_s = self._inquire(sequence, _MIN_PICTURE_TIME) / 1e6
        depths = {1: Depth(memory, binary_s), 8: Depth(memory // 8, grey_s, dark_s, grey_s + dark_s)}
        self.limits = ModulatorLimits(self._shape, depths, longest_s=longest_s)
        self.identity = f"ALP {number}"

    def _shortest_us(self, bits: int) -> tuple[int, int]:
        """The least illumination and dark phase."""
        with self._trial(bits, 1) as sequence:
            least_us = self._inquire(sequence, _MIN_ILLUMINATE_TIME)
            self._call("AlpSeqTiming", sequence, least_us, _DEFAULT, _DEFAULT, _DEFAULT, _DEFAULT)
            return least_us, self._inquire(sequence, _PICTURE_TIME) - least_us

    def _time_upload_s(self, bits: int) -> float:
        """For one picture. They are noise, because the library compresses what it sends."""
        noise = np.random.default_rng(0).integers(0, 2**bits, self._shape, np.uint8)
        with self._trial(bits, _TIMED_PICTURES) as sequence:
            started_s = time.perf_counter()
            self._put(sequence, Playlist.of([noise] * _TIMED_PICTURES, bits), None)
            return (time.perf_counter() - started_s) / _TIMED_PICTURES

    @contextmanager
    def _trial(self, bits: int, count: int) -> Iterator[int]:
        sequence = self._api.ask("AlpSeqAlloc", self._device, bits, count)
        yield sequence
        self._call("AlpSeqFree", sequence)

    def _replace_sequence(self, bits: int, count: int) -> int:
        self._call("AlpDevHalt")
        old, self._sequence, self._loaded = self._sequence, None, False
        if old is not None:
            self._call("AlpSeqFree", old)
        self._sequence = self._api.ask("AlpSeqAlloc", self._device, bits, count)
        return self._sequence

    def _set_times(self, sequence: int, illuminate_us: int, picture_us: int) -> None:
        self._call("AlpSeqTiming", sequence, illuminate_us, picture_us, _DEFAULT, _DEFAULT, _DEFAULT)
        for what, wanted_us in ((_PICTURE_TIME, picture_us), (_ILLUMINATE_TIME, illuminate_us)):
            if wanted_us != _DEFAULT and abs((taken_us := self._inquire(sequence, what)) - wanted_us) > 1:
                raise DeviceError(f"The ALP took {wanted_us} µs for {taken_us} µs. Choose another exposure.")

    def _put(self, sequence: int, playlist: Playlist, progress: UploadProgress | None) -> None:
        # The library takes a bare pointer: one byte for each mirror, in C order, and a binary mirror is the top bit.
        playlist.placement.check_fits(self._shape)
        step = min(len(playlist), max(1, _BYTES_IN_A_PUT // (self._shape[0] * self._shape[1])))
        pictures = np.zeros((step, *self._shape), np.uint8)
        for first in range(0, len(playlist), step):
            count = min(step, len(playlist) - first)
            for place in range(count):
                pictures[place][playlist.placement.area] = playlist.placement.expand(playlist.tile(first + place))
            self._call("AlpSeqPut", sequence, first, count, pictures.ctypes.data)
            if progress:
                progress(first + count, len(playlist))

    def _inquire(self, sequence: int, what: int) -> int:
        return self._api.ask("AlpSeqInquire", self._device, sequence, what)

    def _call(self, name: str, *arguments: object) -> None:
        if not self._release.alive:
            raise DeviceDisconnectedError("The ALP is closed. Open the bench again.")
        try:
            self._api.call(name, self._device, *arguments)
        except DeviceDisconnectedError:
            self._release()
            raise


def _release(api: Library, device: int) -> None:
    for name in ("AlpDevHalt", "AlpDevFree"):
        with suppressed(BenchError):
            api.call(name, device)
