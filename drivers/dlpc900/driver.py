"""The DLPC900 in pattern-on-the-fly mode."""

from time import perf_counter

import numpy as np
from pydantic import PositiveFloat

from ..arrays import ByteArray
from ..errors import DeviceError
from ..interfaces import Depth, ModulatorLimits, Timing, UploadProgress
from ..playlist import Playlist
from ..timing import check_load, check_store, whole_us
from .board import ON_THE_FLY, Board, Leds
from .commands import CHUNK_BYTES, Command, LutEntry, announcement, chunks, lut_configuration, lut_selection
from .link import Link
from .uploads import STORED_PLANES, Upload, full_images, plan_uploads

_CONTROLLERS = (Command.ANNOUNCE_PRIMARY, Command.DATA_PRIMARY), (Command.ANNOUNCE_SECONDARY, Command.DATA_SECONDARY)
_LONGEST_US = 2**24 - 1
_REQUEST_S = 0.002
_REQUESTS_IN_A_HOLD = 6
_SAMPLED_IMAGES = 18


class Dlpc900(Board):
    def __init__(
        self,
        serial: str | None = None,
        leds: Leds = (),
        upload_bytes_per_s: PositiveFloat = 63_000,
        timeout_s: PositiveFloat = 10.0,
        usb_path: str | None = None,
        wake: bool = False,
    ) -> None:
        self._bytes_per_s = upload_bytes_per_s
        self._playable = self._holdable = 0
        self._resident: tuple[int, list[Upload]] | None = None
        super().__init__(Link(serial, usb_path, timeout_s), leds, wake)
        binary_s, grey_s = self._dmd.binary_us / 1e6, self._dmd.grey_us / 1e6
        self._layout = self._dmd.shape, self._dmd.controllers
        byte_each_s = self._dmd.shape[0] * self._dmd.shape[1] / upload_bytes_per_s
        depths = {
            1: Depth(STORED_PLANES, binary_s, upload_s=byte_each_s / 8),
            8: Depth(STORED_PLANES // 8, grey_s, binary_s, grey_s, byte_each_s),
        }
        # Earlier firmware cannot pick one entry of its table.
        picks = self._firmware >= (5, 0, 0)
        self.limits = ModulatorLimits(self._dmd.shape, depths, longest_s=16.0, holds_from_memory=picks)

    def load(self, playlist: Playlist, timing: Timing, progress: UploadProgress | None = None) -> None:
        check_load(self.limits, playlist, timing)
        exposure_us, period_us = whole_us(timing.show_s), whole_us(timing.period_s)
        dark_us = min(period_us - exposure_us, _LONGEST_US)
        if dark_us < self._dmd.binary_us:
            # There is no dark time this short. A binary pattern can stay on instead, but a grey one must end on time.
            exposure_us, dark_us = (period_us, 0) if playlist.bits == 1 else (exposure_us, self._dmd.binary_us)
        self._write(playlist, exposure_us, dark_us, True, progress)
        self._playable = len(playlist)

    def start(self, loop: bool = False) -> None:
        if not self._playable:
            raise DeviceError("The DLPC900 has no patterns to play. Load some first.")
        self._configure(self._playable, loop)
        self._run()

    def show(self, mirrors: ByteArray) -> None:
        self._hold_alone(Playlist.still(mirrors))

    def store(self, playlist: Playlist, progress: UploadProgress | None = None) -> None:
        super().store(playlist)
        if self.limits.holds_from_memory:
            check_store(self.limits, playlist)
            self._write(playlist, self._dmd.grey_us, 0, False, progress)
            self._holdable = len(playlist)

    def hold(self, index: int) -> None:
        if not self._holdable:
            self._hold_alone(self._stored.select([index]))
            return
        self._configure(self._holdable, loop=True)
        self._link.send(Command.LUT_ORDER, lut_selection(index))
        self._link.check(f"to hold pattern {index}")
        self._run()

    def hold_s(self, playlist: Playlist) -> float:
        sample = () if self.limits.holds_from_memory else np.linspace(0, len(playlist) - 1, _SAMPLED_IMAGES).astype(int)
        uploads_s = sum(self.upload_s(playlist.select([index])) for index in sample)
        return _REQUESTS_IN_A_HOLD * _REQUEST_S + uploads_s / _SAMPLED_IMAGES

    def upload_s(self, playlist: Playlist) -> float:
        if len(playlist) <= self.limits.depths[playlist.bits].capacity:
            size = float(sum(upload.size for upload in plan_uploads(playlist, *self._layout)))
        else:
            images = full_images(playlist)
            sample = np.linspace(0, len(images) - 1, _SAMPLED_IMAGES).round().astype(int)
            size = len(images) * float(np.mean([Upload.of(playlist, images[n], *self._layout).size for n in sample]))
        return size / self._bytes_per_s + len(playlist) * _REQUEST_S

    def _enter_mode(self, present: int) -> None:
        if present != ON_THE_FLY:
            self._change_mode(ON_THE_FLY, "on-the-fly")
            self._halt()

    def _hold_alone(self, picture: Playlist) -> None:
        self._write(picture, self._dmd.grey_us, 0, False, None)
        self._configure(1, loop=True)
        self._run()

    def _write(
        self, playlist: Playlist, exposure_us: int, dark_us: int, triggers: bool, progress: UploadProgress | None
    ) -> None:
        playlist.placement.check_fits(self._dmd.shape)
        uploads = plan_uploads(playlist, *self._layout)
        self._playable = self._holdable = 0
        self._halt()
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
