"""An integral image, and sums over boxes taken from it."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...core import BoolArray, FloatArray, InputError, IntArray, Shape

Pair = tuple[float, float] | FloatArray
"""(down, across), in pixels."""


@dataclass(frozen=True, eq=False)
class IntegralImage:
    """A summed-area table, from which the sum over any box takes four values."""

    table: FloatArray
    """(height + 1, width + 1): table[y, x] is the sum above row y and left of column x, as in `cv2.integral`.

    It is float64, because a small box is the difference of large sums.
    """
    unknown: BoolArray | None = None
    """(height, width): pixels whose readings could not be trusted. `table` counts them at the mean of the others."""

    @classmethod
    def of(cls, picture: FloatArray) -> "IntegralImage":
        """Of a grey picture, in which NaN marks unknown pixels."""
        table = cv2.integral(picture, sdepth=cv2.CV_64F)
        if np.isfinite(table[-1, -1]):
            return cls(table)
        unknown = ~np.isfinite(picture)
        filled = np.where(unknown, 0 if unknown.all() else picture[~unknown].mean(), picture)
        return cls(cv2.integral(filled, sdepth=cv2.CV_64F), unknown)

    @property
    def shape(self) -> Shape:
        """The height and width of the picture."""
        return self.table.shape[0] - 1, self.table.shape[1] - 1

    def values(self) -> FloatArray:
        """(height, width) float32: the sum up to and including each pixel, or NaN if it takes in an unknown one."""
        values = self.table[1:, 1:].astype(np.float32)
        if self.unknown is not None:
            values[np.logical_or.accumulate(np.logical_or.accumulate(self.unknown), 1)] = np.nan
        return values

    def picture(self) -> FloatArray:
        """(height, width) float32: the picture that has this integral."""
        return np.diff(np.diff(self.table, axis=0), axis=1).astype(np.float32)

    def sums(self, rows: tuple[IntArray, IntArray], cols: tuple[IntArray, IntArray]) -> FloatArray:
        """Over each range of rows with each range of columns. Both are (starts, ends), the ends not included."""

        def total(table: FloatArray) -> FloatArray:
            strips = table[rows[1]] - table[rows[0]]
            return np.asarray(strips.take(cols[1], 1) - strips.take(cols[0], 1))

        if self.unknown is None:
            return total(self.table)
        return np.where(total(cv2.integral(self.unknown.view(np.uint8))) > 0, np.nan, total(self.table))

    def box_filter(self, size: int | Shape) -> FloatArray:
        """(height, width) float32: the mean over a box around each pixel. At the edges the box is cut short."""
        rows, cols = (
            (starts.clip(0, length), (starts + side).clip(0, length))
            for side, length in zip(window_shape(size, self.shape), self.shape, strict=True)
            for starts in [np.arange(length) - side // 2]
        )
        return np.asarray(self.sums(rows, cols) / np.outer(rows[1] - rows[0], cols[1] - cols[0]), np.float32)

    def resample(self, centre: Pair, size: Pair, shape: Shape) -> FloatArray:
        """Exact means over a grid of `shape` cells that covers a window, float32. Beyond the frame its edge repeats.

        `centre` and `size` need not be whole.
        """
        rows, cols = (_cell_edges(*axis) for axis in zip(centre, size, shape, self.shape, strict=True))
        first = int(cols[0, 0])
        strips = _cell_means(self.table[:, first : int(cols[1, -1]) + 2], rows)
        return np.ascontiguousarray(_cell_means(strips.T, cols - first).T, np.float32)


def window_shape(size: int | Shape, frame: Shape) -> Shape:
    height, width = size if isinstance(size, tuple) else (size, size)
    if not (1 <= height <= frame[0] and 1 <= width <= frame[1]):
        raise InputError(
            f"A window of {height}x{width} does not fit the {frame[0]}x{frame[1]} picture. "
            "Give a size from 1 pixel up to the picture's."
        )
    return height, width


def _cell_edges(centre: float, size: float, count: int, length: int) -> FloatArray:
    """(2, count). A cell is at least a pixel wide, which interpolates, and is pushed back inside the frame."""
    width = min(max(size / count, 1.0), length)
    starts = (centre - width / 2 + (np.arange(count) - (count - 1) / 2) * (size / count)).clip(0, length - width)
    return np.asarray(starts + np.array([[0], [width]]))


def _cell_means(cumulative: FloatArray, edges: FloatArray) -> FloatArray:
    below = np.minimum(edges.astype(int), len(cumulative) - 2)
    lower = cumulative[below]
    starts, ends = lower + (cumulative[below + 1] - lower) * (edges - below)[..., None]
    return np.asarray((ends - starts) / (edges[1, 0] - edges[0, 0]))
