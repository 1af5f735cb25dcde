"""Draws capsules as runs of pixels along rows, so that a likelihood never touches the rest of the picture."""

from collections.abc import Iterator

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ...arrays import FloatArray, IntArray, Shape
from .compiled import compiled

_BATCH = 20
"""Bodies whose runs fit in the processor's cache together."""


class Rasteriser:
    """A run is (row, first column, last column + 1, band). The runs of one body never overlap."""

    def __init__(self, shape: Shape, bands: IntArray) -> None:
        self.shape, self._bands = shape, bands
        words = shape[1] // 64 + 1
        self._covered = np.zeros((shape[0], words), np.uint64)
        # A row breaks at most at each capsule's two edges, between its bands, and between words.
        most = shape[0] * (2 * len(bands) + int(bands[:, 1].sum()) + words)
        self._runs = np.empty((_BATCH * most, 4), np.uint16)

    def batches(self, outlines: FloatArray) -> Iterator[tuple[IntArray, IntArray]]:
        """Runs, and where each body's start and end. They are valid until the next batch."""
        order = np.argsort(outlines[..., 0, 3] + outlines[..., 1, 3], axis=1)
        for first in range(0, len(outlines), _BATCH):
            batch = slice(first, first + _BATCH)
            yield (
                self._runs,
                _draw(outlines[batch], order[batch], self._bands, self.shape[1], self._covered, self._runs),
            )

    def labels(self, outline: FloatArray) -> IntArray:
        """The band that each pixel shows of one body, or -1."""
        runs, limits = next(self.batches(outline[None]))
        labels = np.full(self.shape, -1, np.int16)
        for row, start, stop, band in runs[: limits[1]].tolist():
            labels[row, start:stop] = band
        return labels


@compiled
def _draw(
    outlines: FloatArray, order: IntArray, bands: IntArray, width: int, covered: IntArray, runs: IntArray
) -> IntArray:
    """Nearest capsule first, with a bit for each pixel that is already taken."""
    height, count = len(covered), 0
    limits = np.zeros(len(outlines) + 1, np.int64)
    starts, stops = np.empty(height + 16, np.int32), np.empty(height + 16, np.int32)
    ones, one = ~np.uint64(0), np.uint64(1)
    for body in range(len(outlines)):
        covered[:] = 0
        for capsule in order[body]:
            ax, ay, ar = outlines[body, capsule, 0, 0], outlines[body, capsule, 0, 1], outlines[body, capsule, 0, 2]
            bx, by, br = outlines[body, capsule, 1, 0], outlines[body, capsule, 1, 1], outlines[body, capsule, 1, 2]
            if not (ar > 0 and br > 0):
                continue
            top = int(min(max(np.ceil(min(ay - ar, by - br)), 0), height))
            bottom = int(min(max(np.floor(max(ay + ar, by + br)) + 1, 0), height))
            _spans(ax, ay - np.float32(top), ar, bx, by - np.float32(top), br, bottom - top, width, starts, stops)
            first_band, last = bands[capsule, 0], bands[capsule, 1] - 1
            scale = (last + 1) / ((bx - ax) ** 2 + (by - ay) ** 2 + 1e-6)
            across, down = (bx - ax) * scale, (by - ay) * scale
            for row in range(top, bottom):
                left, right = np.int64(starts[np.uint64(row - top)]), np.int64(stops[np.uint64(row - top)])
                origin = (row - ay) * down - ax * across
                while left < right:
                    word, base = np.uint64(left >> 6), left & ~63
                    end = min(right, base + 64)
                    wanted = (ones << np.uint64(left - base)) & (ones >> np.uint64(base + 64 - end))
                    free = wanted & ~covered[np.uint64(row), word]
                    covered[np.uint64(row), word] |= wanted
                    left = end
                    while free:
                        # Adding the lowest bit carries through the lowest run, and sets the bit just past it.
                        carried = free + (free & (~free + one))
                        start = base + np.int64(trailing_zeros(free))
                        stop = base + np.int64(trailing_zeros(carried))
                        free &= carried
                        band = min(max(int(origin + across * start), 0), last)
                        final = min(max(int(origin + across * (stop - 1)), 0), last)
                        while True:
                            cut = stop
                            if band != final:
                                cut = min(max(int((band + (final > band) - origin) / across) + 1, start), stop)
                            place = np.uint64(count)
                            runs[place, 0], runs[place, 1], runs[place, 2] = row, start, cut
                            runs[place, 3] = first_band + band
                            count += cut > start
                            if band == final:
                                break
                            start, band = cut, band + (1 if final > band else -1)
        limits[body + 1] = count
    return limits


@compiled
def _spans(
    ax: float, ay: float, ar: float, bx: float, by: float, br: float,
    rows: int, width: int, starts: IntArray, stops: IntArray,
) -> None:  # fmt: skip
    """The columns, in each row, of the hull of two discs: the discs themselves and their two common tangents."""
    real = np.float32
    far, zero, limit = real(1e9), real(0), real(width)
    length = real(np.sqrt((bx - ax) ** 2 + (by - ay) ** 2) + 1e-6)
    ux, uy = (bx - ax) / length, (by - ay) / length
    sine = min(max((ar - br) / length, real(-1)), real(1))
    cosine = np.sqrt(real(1) - sine * sine)
    nx, ny, mx, my = ux * sine - uy * cosine, uy * sine + ux * cosine, ux * sine + uy * cosine, uy * sine - ux * cosine
    x1, y1, end1 = ax + ar * nx, ay + ar * ny, by + br * ny
    x2, y2, end2 = ax + ar * mx, ay + ar * my, by + br * my
    slope1 = (bx + br * nx - x1) / (end1 - y1) if end1 != y1 else zero
    slope2 = (bx + br * mx - x2) / (end2 - y2) if end2 != y2 else zero
    # Whole vectors of rows, which spares the compiler's slow loop for the remainder.
    for row in range((rows + 15) & ~15):
        y = real(np.int32(row))
        inside_a, inside_b = ar * ar - (y - ay) * (y - ay), br * br - (y - by) * (y - by)
        half_a = np.sqrt(abs(inside_a)) if inside_a >= 0 else -far
        half_b = np.sqrt(abs(inside_b)) if inside_b >= 0 else -far
        on1, on2 = x1 + slope1 * (y - y1), x2 + slope2 * (y - y2)
        off1 = zero if (y - y1) * (y - end1) < 0 else far
        off2 = zero if (y - y2) * (y - end2) < 0 else far
        left = min(min(ax - half_a, bx - half_b), min(on1 + off1, on2 + off2))
        right = max(max(ax + half_a, bx + half_b), max(on1 - off1, on2 - off2))
        starts[row] = np.int32(np.ceil(min(max(left, zero), limit)))
        stops[row] = np.int32(min(max(right + real(1), zero), limit))
