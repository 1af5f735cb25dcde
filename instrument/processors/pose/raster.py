"""Draws capsules as runs of pixels, so that a likelihood never touches the rest of the picture."""

from collections.abc import Iterator

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ...core import FloatArray, IntArray, Shape
from ...core.compiled import compiled

Real = np.float32

_BATCH = 50
"""Bodies whose runs fit in the processor's cache together."""


class Rasteriser:
    """Draws in strips of `strip` rows, each as its middle line shows the body.

    A run is (strip, first column, last column + 1, band). The runs of one body never overlap.
    """

    def __init__(self, shape: Shape, bands: IntArray, strip: int = 1) -> None:
        self.shape, self.strip, self._bands = shape, strip, bands
        self.strips = -(-shape[0] // strip)
        words = shape[1] // 64 + 1
        self._covered = np.zeros((words, self.strips), np.uint64)
        # A strip breaks at most at each capsule's two edges, between its bands, and between words.
        most = self.strips * (2 * len(bands) + int(bands[:, 1].sum()) + words)
        self._runs = np.empty((_BATCH * most, 4), np.uint16)

    def batches(self, outlines: FloatArray) -> Iterator[tuple[IntArray, IntArray]]:
        """Runs, and where each body's start and end. They are valid until the next batch."""
        order = np.argsort(outlines[..., 0, 3] + outlines[..., 1, 3], axis=1)
        canvas = (self._bands, self.shape[1], self.strip, self._covered, self._runs)
        for first in range(0, len(outlines), _BATCH):
            yield self._runs, _draw(outlines[first : first + _BATCH], order[first : first + _BATCH], *canvas)

    def labels(self, outline: FloatArray) -> IntArray:
        """(height, width): the band that each pixel shows of one body, or -1."""
        runs, limits = next(self.batches(outline[None]))
        labels = np.full((self.strips, self.shape[1]), -1, np.int16)
        for row, start, stop, band in runs[: limits[1]].tolist():
            labels[row, start:stop] = band
        return labels.repeat(self.strip, 0)[: self.shape[0]]


@compiled
def _draw(
    outlines: FloatArray, order: IntArray, bands: IntArray, width: int, strip: int, covered: IntArray, runs: IntArray
) -> IntArray:
    """Nearest capsule first, with a bit for each pixel that is already taken."""
    real, index = np.float32, np.uint64
    strips, count, pitch = covered.shape[1], 0, real(strip)
    limits = np.zeros(len(outlines) + 1, np.int64)
    spans = np.empty((4, strips + 16), np.int32)
    ones, one = ~np.uint64(0), np.uint64(1)
    for body in range(len(outlines)):
        covered.fill(0)
        for place in range(order.shape[1]):
            capsule = order[body, place]
            ax, ay, ar = outlines[body, capsule, 0, 0], outlines[body, capsule, 0, 1], outlines[body, capsule, 0, 2]
            bx, by, br = outlines[body, capsule, 1, 0], outlines[body, capsule, 1, 1], outlines[body, capsule, 1, 2]
            if not (ar > 0 and br > 0):
                continue
            middle = real(strip - 1) / real(2)
            top = int(min(max(np.ceil((min(ay - ar, by - br) - middle) / pitch), 0), strips))
            bottom = int(min(max(np.floor((max(ay + ar, by + br) - middle) / pitch) + 1, 0), strips))
            ay, by = ay - middle - real(top) * pitch, by - middle - real(top) * pitch
            first_band, last = bands[capsule, 0], bands[capsule, 1] - 1
            scale = real(last + 1) / ((bx - ax) ** 2 + (by - ay) ** 2 + real(1e-6))
            across, down = (bx - ax) * scale, (by - ay) * scale
            _spans(ax, ay, ar, bx, by, br, across, down, last, pitch, bottom - top, width, spans)
            for row in range(index(top), index(bottom)):
                line = row - index(top)
                left, right = np.int64(spans[0, line]), np.int64(spans[1, line])
                band, final = np.int64(spans[2, line]), np.int64(spans[3, line])
                while left < right:
                    base, cut = left & ~63, right
                    if band != final:
                        edge = real(band + (final > band)) - (real(line) * pitch - ay) * down
                        cut = min(max(np.int64(ax + edge / across + real(1)), left), right)
                    end = min(cut, base + 64)
                    wanted = (ones << index(left - base)) & (ones >> index(base + 64 - end)) if end > left else index(0)
                    free = wanted & ~covered[index(left >> 6), row]
                    covered[index(left >> 6), row] |= wanted
                    while free:
                        # Adding the lowest bit carries through the lowest run, and sets the bit just past it.
                        carried, run = free + (free & (~free + one)), index(count)
                        runs[run, 0], runs[run, 3] = row, first_band + band
                        runs[run, 1] = base + np.int64(trailing_zeros(free))
                        runs[run, 2] = base + np.int64(trailing_zeros(carried))
                        free &= carried
                        count += 1
                    left = end
                    band += (end == cut) * (1 if final > band else -1)
        limits[body + 1] = count
    return limits


@compiled
def _spans(
    ax: Real, ay: Real, ar: Real, bx: Real, by: Real, br: Real, across: Real, down: Real,
    last: int, pitch: Real, rows: int, width: int, spans: IntArray,
) -> None:  # fmt: skip
    """In each row: the start and stop of the hull of two discs, and the bands there.

    The hull is the discs and their two common tangents. Bands rise by `across` and `down` per pixel, from 0 to `last`.
    """
    real = np.float32
    far, zero, one, limit = real(1e9), real(0), real(1), real(width)
    length = np.sqrt((bx - ax) ** 2 + (by - ay) ** 2) + real(1e-6)
    ux, uy = (bx - ax) / length, (by - ay) / length
    sine = min(max((ar - br) / length, -one), one)
    cosine = np.sqrt(one - sine * sine)
    nx, ny, mx, my = ux * sine - uy * cosine, uy * sine + ux * cosine, ux * sine + uy * cosine, uy * sine - ux * cosine
    x1, y1, end1 = ax + ar * nx, ay + ar * ny, by + br * ny
    x2, y2, end2 = ax + ar * mx, ay + ar * my, by + br * my
    slope1 = (bx + br * nx - x1) / (end1 - y1) if end1 != y1 else zero
    slope2 = (bx + br * mx - x2) / (end2 - y2) if end2 != y2 else zero
    # Whole vectors of rows, which spares the compiler's slow loop for the remainder.
    for row in range((rows + 7) & ~7):
        y = real(np.int32(row)) * pitch
        inside_a, inside_b = ar * ar - (y - ay) * (y - ay), br * br - (y - by) * (y - by)
        half_a = np.sqrt(abs(inside_a)) if inside_a >= 0 else -far
        half_b = np.sqrt(abs(inside_b)) if inside_b >= 0 else -far
        on1, on2 = x1 + slope1 * (y - y1), x2 + slope2 * (y - y2)
        off1 = zero if (y - y1) * (y - end1) <= 0 and cosine > 0 else far
        off2 = zero if (y - y2) * (y - end2) <= 0 and cosine > 0 else far
        left = min(min(ax - half_a, bx - half_b), min(on1 + off1, on2 + off2))
        right = max(max(ax + half_a, bx + half_b), max(on1 - off1, on2 - off2))
        start, stop = np.ceil(min(max(left, zero), limit)), np.floor(min(max(right + one, zero), limit))
        spans[0, row], spans[1, row] = np.int32(start), np.int32(stop)
        spans[2, row] = np.int32(min(max((start - ax) * across + (y - ay) * down, zero), real(last)))
        spans[3, row] = np.int32(min(max((stop - one - ax) * across + (y - ay) * down, zero), real(last)))
