"""Test patterns and a focus figure, for setting a bench up. They need no calibration."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass

import cv2
import numpy as np

from ...calibration.exposure import FILL
from ...calibration.probe import Probe
from ...drivers import Placement, Playback, Playlist, fastest_timing
from ..core import BoolArray, ByteArray, InputError, IntArray, Pixels, Shape

FOCUS_CELLS = "Focus cells"
_FIRST_EXPOSURE_S = 5e-3
_LONGEST_AUTOMATIC_S = 0.5
_PERIOD_S = 0.05
_FAINT = 0.02
_PAIRS = 16


def _target(rows: IntArray, cols: IntArray, cell: int) -> BoolArray:
    rings = (np.hypot(rows, cols) + cell / 4) % (2 * cell) < cell / 2
    return np.asarray(rings | (np.minimum(abs(rows), abs(cols)) < cell / 4))


def _letter(rows: IntArray, cols: IntArray, cell: int) -> BoolArray:
    """An F has no symmetry, so it shows both a turn and a mirror image."""
    down, across = rows // (2 * cell), cols // (2 * cell)
    bars = (across == -2) | (down == -3) | ((down == -1) & (across < 1))
    return np.asarray(bars & (down >= -3) & (down < 3) & (across >= -2) & (across < 2))


_DRAWINGS: dict[str, Callable[[IntArray, IntArray, int], BoolArray]] = {
    "Checkerboard": lambda rows, cols, cell: (rows // cell + cols // cell) % 2 == 0,
    "Vertical stripes": lambda rows, cols, cell: cols // cell % 2 == 0,
    "Horizontal stripes": lambda rows, cols, cell: rows // cell % 2 == 0,
    "Cross and rings": _target,
    "Letter F": _letter,
    "All on": lambda rows, cols, cell: np.array(True),
    "All off": lambda rows, cols, cell: np.array(False),
}
TEST_PATTERNS = (*_DRAWINGS, FOCUS_CELLS)


@dataclass(frozen=True, eq=False)
class Look:
    """One look through a test pattern."""

    mirrors: ByteArray
    frame: Pixels
    exposure_s: float
    fill: float
    """The brightest level, as a share of full scale."""
    focus: float
    """Larger is sharper, whatever the brightness. NaN where there is too little light, or a photodiode cannot tell."""


def draw_pattern(name: str, shape: Shape, cell: int = 32) -> ByteArray:
    """Centred on the modulator, with features of `cell` mirrors."""
    if name not in _DRAWINGS:
        raise InputError(f"There is no test pattern '{name}'. Choose from {', '.join(_DRAWINGS)}.")
    rows, cols = np.ogrid[: shape[0], : shape[1]]
    on = _DRAWINGS[name](rows - shape[0] // 2, cols - shape[1] // 2, cell)
    return np.broadcast_to(on, shape) * np.uint8(255)


def sharpness(frame: Pixels, black: float) -> float:
    """The RMS step between neighbouring pixels, in % of the mean light. A median first takes out hot pixels."""
    clean = cv2.medianBlur(frame.astype(np.float32), 3) - black
    steps = sum(float(np.mean(np.diff(clean, axis=axis) ** 2)) for axis in (0, 1))
    return float(100 * np.sqrt(steps) / max(float(clean.mean()), 1e-30))


def looks(probe: Probe, name: str, cell: int = 32, exposure_s: float | None = None) -> Generator[Look, None, None]:
    """No end of them. Without an exposure, it follows the light. The mirrors are turned off at the end."""
    if exposure_s is not None:
        fastest_timing(probe.modulator.limits, probe.detector.limits, 1, exposure_s, probe.delay_s)
    try:
        yield from _cells(probe, cell, exposure_s) if name == FOCUS_CELLS else _held(probe, name, cell, exposure_s)
    finally:
        probe.modulator.show(draw_pattern("All off", probe.shape))


def _held(probe: Probe, name: str, cell: int, fixed_s: float | None) -> Iterator[Look]:
    mirrors = draw_pattern(name, probe.shape, cell)
    exposure_s = probe.timing(1, fixed_s or _FIRST_EXPOSURE_S).exposure_s
    probe.modulator.show(np.zeros_like(mirrors))
    time.sleep(probe.delay_s)
    black = float(np.median(probe.detector.snap(exposure_s)))
    probe.modulator.show(mirrors)
    time.sleep(probe.delay_s)
    while True:
        due_s = time.perf_counter() + _PERIOD_S
        frame = probe.detector.snap(exposure_s)
        fill = _fill(probe, frame)
        lit = frame.size > 1 and fill - black / probe.full_scale > _FAINT
        yield Look(mirrors, frame, exposure_s, fill, sharpness(frame, black) if lit else np.nan)
        if fixed_s is None and mirrors.any():
            exposure_s = _followed(probe, exposure_s, fill)
        time.sleep(max(0.0, due_s - time.perf_counter()))


def _cells(probe: Probe, cell: int, fixed_s: float | None) -> Iterator[Look]:
    """Pairs of neighbouring cells, with random signs. Their readings sample the steps in the scene on the mirrors."""
    tiles = _paired_cells((max(2, probe.shape[0] // cell), max(2, probe.shape[1] // cell)))
    playlist = Playlist(len(tiles), tiles.__getitem__, Placement(tiles[0].shape[:2], scale=cell), bits=1)
    mirrors = playlist.render(0, probe.shape)
    timing = probe.timing(1, fixed_s or _FIRST_EXPOSURE_S)

    def totals(frames: Pixels) -> tuple[Pixels, BoolArray]:
        return frames.mean((1, 2), dtype=np.float64)[:, None], np.zeros((len(frames), 1), bool)

    while True:
        playback = Playback(probe.modulator, probe.detector, playlist, timing, totals, hooks=probe.hooks)
        with closing(playback.passes()) as passes:
            for one in passes:
                fill, light = _fill(probe, one.all_on_frame), float(one.all_on.mean() - one.all_off.mean())
                steps = np.diff(one.patterns.reshape(-1, 2))
                good = not one.fault and fill > _FAINT and light > 0
                focus = 100 * float(np.sqrt(np.mean(steps**2) * 2 * tiles[0].size)) / light if good else np.nan
                yield Look(mirrors, one.all_on_frame, timing.exposure_s, fill, focus)
                if fixed_s is None and (wanted_s := _followed(probe, timing.exposure_s, fill)) != timing.exposure_s:
                    timing = probe.timing(1, wanted_s)
                    break


def _paired_cells(shape: Shape) -> list[ByteArray]:
    """Each tile is followed by its inverse."""
    random, tiles = np.random.default_rng(0), []
    for axis in np.arange(_PAIRS) % 2:
        first = random.integers(2, size=(shape[0] // 2, shape[1] // 2))
        on = np.kron(first, np.ones((2, 2), int)) ^ np.indices(2 * np.array(first.shape))[axis] % 2
        tiles += [(255 * on).astype(np.uint8), (255 - 255 * on).astype(np.uint8)]
    return tiles


def _fill(probe: Probe, frame: Pixels) -> float:
    return float(cv2.medianBlur(frame.astype(np.float32), 3).max()) / probe.full_scale


def _followed(probe: Probe, exposure_s: float, fill: float) -> float:
    if probe.detector.limits.response != "integrates" or 0.4 < fill < 0.95:
        return exposure_s
    wanted_s = exposure_s * (0.5 if fill >= 1 else FILL / max(fill, 0.2))
    return probe.timing(1, min(wanted_s, _LONGEST_AUTOMATIC_S)).exposure_s
