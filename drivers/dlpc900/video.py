"""The DLPC900 in video pattern mode. USB carries only the schedule, and the patterns come by HDMI or DisplayPort."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from ..arrays import ByteArray, IntArray
from ..errors import DeviceDisconnectedError, DeviceError, DeviceNotFoundError, SettingsError
from ..interfaces import Depth, ModulatorLimits, Picture, Timing, UploadProgress, VideoModulator
from ..playlist import ALL_OFF, ALL_ON, Placement, Playlist
from ..screen import Screen
from ..timing import check_load, video_layout, whole_us
from .board import VIDEO, VIDEO_PATTERN, Board, Leds
from .commands import Command, LutEntry
from .images import PLANES, pack_tiles
from .link import Link

_RECEIVERS = {"hdmi": 1, "displayport": 2}
_PARALLEL_24_BITS, _RGB, _SINGLE_PIXEL, _DUAL_PIXEL, _SWAP_BAC = 0x08, 0, 0, 2, 0x08
_RUNNING, _LOCKED = 0x02, 0x08
_SHIFTS = {"r": 16, "g": 8, "b": 0}
_RECEIVER_OFF_S, _LOCKING_S, _ENTERING_S = 0.5, 15.0, 2.0
_MOST_ENTRIES = 400
_BLACK_BEFORE_A_WAIT_US = 105
_PACKED_BYTES_PER_S = 100e6


class Dlpc900Video(Board, VideoModulator):
    """The triggers are evenly spaced. The last pattern of a frame gives up the end of its dark time, so that the
    table is over before the next frame comes."""

    _remedy = "The patterns of one frame may have run into the next: lower `fill` in [modulator]."

    def __init__(
        self,
        input: Literal["hdmi", "displayport"] = "hdmi",
        screen: NonNegativeInt | str | None = None,
        colours: Literal["grb", "gbr", "rgb", "rbg", "brg", "bgr"] = "grb",
        fill: Annotated[float, Field(ge=0.5, le=0.995)] = 0.99,
        dual_pixel: bool | None = None,
        latency_s: NonNegativeFloat = 0.2,
        leds: Leds = (),
        usb_path: str | None = None,
        wake: bool = False,
        timeout_s: PositiveFloat = 10.0,
    ) -> None:
        self.colours, self.latency_s = colours, latency_s
        self._input, self._wanted_screen, self._dual_pixel = input, screen, dual_pixel
        self._table: list[LutEntry] = []
        self._loaded_bits = self._frames_each = 0
        self._word: int | None = None
        """What `show_plane` has left on the screen."""
        super().__init__(Link(None, usb_path, timeout_s), leds, wake)
        frame_s = self._screen.frame_s
        self._filled_us = int(1e6 * fill * frame_s)
        # Two microseconds are for rounding.
        gap_s = frame_s + (max(self._dmd.binary_us, _BLACK_BEFORE_A_WAIT_US) + 2 - self._filled_us) / 1e6
        shortest_us = {1: self._dmd.binary_us, 8: self._dmd.grey_us}
        depths = {bits: Depth(2**31, time_us / 1e6, cycle_s=frame_s) for bits, time_us in shortest_us.items()}
        self.limits = ModulatorLimits(self._dmd.shape, depths, gap_s, frame_s - gap_s, frame_s=frame_s)
        self.identity += ", by video"

    def load(self, playlist: Playlist, timing: Timing, progress: UploadProgress | None = None) -> None:
        check_load(self.limits, playlist, timing)
        patterns, frames = video_layout(self.limits.frame_s, playlist.bits, timing.period_s)
        if frames > _MOST_ENTRIES:
            raise SettingsError(f"By video, patterns come at most {_MOST_ENTRIES * self.limits.frame_s:.1f} s apart.")
        self._forget()
        self._screen.clear(playlist.placement)
        for first in range(0, len(playlist), patterns):
            last = min(first + patterns, len(playlist))
            self._screen.add(self._colour(pack_tiles(playlist, range(first, last))))
            if progress:
                progress(last, len(playlist))
        show_us, step_us = whole_us(timing.show_s), int(1e6 * self.limits.frame_s / patterns)
        table = []
        for place in range(patterns):
            lasts_us = step_us if place < patterns - 1 else self._filled_us - place * step_us
            entry = LutEntry(place, show_us, lasts_us - show_us, playlist.bits, 0, place * playlist.bits, self._leds)
            table.append(replace(entry, awaits_trigger=not place))
        # A slow detector gets no trigger, and no light, in the frames between.
        table += [LutEntry(n, self._filled_us, 0, 1, 0, PLANES - 1, 0, False, True) for n in range(1, frames)]
        self._define(table)
        self._loaded_bits, self._frames_each = playlist.bits, frames

    def start(self, loop: bool = False) -> None:
        if not self._loaded_bits:
            raise DeviceError("The DLPC900 has no patterns to play. Load some first.")
        self._play()

    def present(self, intro: Sequence[Picture], cycle: Sequence[Picture]) -> None:
        dot = Playlist.of([np.zeros((1, 1), np.uint8)], self._loaded_bits)
        plain = {
            picture: ~self._colour(pack_tiles(dot, [ALL_ON if on else ALL_OFF for on in picture])).item()
            for picture in {*intro, *cycle}
            if isinstance(picture, tuple)
        }
        intro, cycle = ([each if isinstance(each, int) else plain[each] for each in part] for part in (intro, cycle))
        self._screen.play(intro, cycle, self._frames_each)

    def show(self, mirrors: ByteArray) -> None:
        self._hold(Playlist.still(mirrors))

    def hold(self, index: int) -> None:
        self._hold(self._stored.select([index]))

    def show_plane(self, word: int, plane: int) -> None:
        if word != self._word:
            planes = np.frombuffer(word.to_bytes(3, "little"), np.uint8).reshape(3, 1, 1)
            self._draw(self._colour(planes), Placement((1, 1), repeats=self.limits.shape))
            self._word = word
        self._hold_planes(1, plane)

    def hold_s(self, playlist: Playlist) -> float:
        return self.latency_s + 4 * self.limits.frame_s

    def upload_s(self, playlist: Playlist) -> float:
        return len(playlist) * int(np.prod(playlist.placement.tile_shape)) / _PACKED_BYTES_PER_S

    def _enter_mode(self, present: int) -> None:
        link = self._link
        self._change_mode(VIDEO, "video")
        # A change of pixel mode counts only once the receiver has been off.
        link.write(Command.RECEIVER, 0)
        dual = self._input == "displayport" and self._dmd.controllers == 2
        link.write(
            Command.PIXEL_MODE,
            _DUAL_PIXEL if (dual if self._dual_pixel is None else self._dual_pixel) else _SINGLE_PIXEL,
        )
        link.wait(_RECEIVER_OFF_S)
        link.write(Command.RECEIVER, _RECEIVERS[self._input])
        link.write(Command.INPUT_SOURCE, _PARALLEL_24_BITS)
        link.write(Command.PIXEL_FORMAT, _RGB)
        for port in (0, 1):
            link.write(Command.CHANNEL_SWAP, _SWAP_BAC | port)
        if self._firmware >= (6, 0, 0):
            link.write(Command.GAMMA, b"\0\0")
        if not link.wait_for(Command.MAIN_STATUS, _LOCKED.__and__, _LOCKING_S):
            raise DeviceNotFoundError(
                f"The DLPC900 gets no video on its {self._input} input. Check that cable, and `input` in [modulator]. "
                "The board now shows as a monitor: extend the desktop onto it, and open the bench again."
            )
        self._screen = Screen(self._wanted_screen, self._dmd.shape, every_frame=True)
        self._screen.show(np.zeros((1, 1), np.uint32), Placement((1, 1)))
        # Any reply that is asked for during this change can hang the board.
        link.send(Command.DISPLAY_MODE, bytes([VIDEO_PATTERN]))
        link.wait(_ENTERING_S)
        self._confirm_mode(VIDEO_PATTERN, "video pattern")
        self._halt()

    def _release(self) -> None:
        super()._release()
        if hasattr(self, "_screen"):
            self._screen.close()

    def _colour(self, planes: ByteArray) -> IntArray:
        """(height, width) words of 0xRRGGBB."""
        low, middle, high = (byte.astype(np.uint32) << _SHIFTS[c] for byte, c in zip(planes, self.colours, strict=True))
        return np.asarray(low | middle | high)

    def _forget(self) -> None:
        self._loaded_bits, self._word = 0, None
        self._halt()

    def _hold(self, picture: Playlist) -> None:
        # In every colour, so that it is right whatever their order.
        self._draw(picture.tile(0) * np.uint32(0x010101), picture.placement)
        self._hold_planes(picture.bits, 0)

    def _draw(self, tile: IntArray, placement: Placement) -> None:
        self._forget()
        self._screen.show(tile, placement)
        self._link.wait(self.latency_s)

    def _hold_planes(self, bits: int, first: int) -> None:
        self._halt()
        self._define([LutEntry(0, self._filled_us, 0, bits, 0, first, self._leds, False, True)])
        self._play()
        # The table starts with the next frame.
        self._link.wait(2 * self.limits.frame_s)

    def _define(self, table: list[LutEntry]) -> None:
        if table != self._table:
            self._table = []
            for entry in table:
                self._link.write(Command.LUT_ENTRY, bytes(entry))
            self._table = table

    def _play(self) -> None:
        if not self._link.read(Command.MAIN_STATUS)[0] & _LOCKED:
            raise DeviceDisconnectedError(
                "The DLPC900 has lost its video. Check that cable, turn off the screen saver and power saving, and "
                "open the bench again."
            )
        self._configure(len(self._table), loop=True)
        self._run()
        if not self._link.wait_for(Command.MAIN_STATUS, _RUNNING.__and__, 1.0):
            raise DeviceError(f"The DLPC900's sequencer does not start. {self._remedy}")
