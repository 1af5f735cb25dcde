"""The flat field of a single-pixel camera: how the light of the white card lies on the mirrors."""

from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.interpolate import make_interp_spline
from scipy.linalg import hadamard

from ..drivers import Placement, Playlist, Timing
from ..drivers.arrays import ByteArray, FloatArray, IntArray, Shape
from ..drivers.playlist import ALL_ON
from .probe import Probe

Field = tuple[int, int, int, int]
"""Top, left, height and width, in mirrors."""

_STRIPES, _CELLS = 64, 16
# Of the brightest stripe: with less, a stripe at the rim is outside the lit field.
_UNLIT = 0.05
# In standard deviations; and the unevenness that is too slight to correct.
_SIGNIFICANT, _EVEN = 4.5, 0.004


@dataclass(frozen=True, eq=False)
class Beam:
    field: tuple[int, int, int, int]
    """The lit mirrors."""
    cells: FloatArray
    """The light on a grid over them, where 1 is what each mirror would get if it were spread over the whole DMD."""

    def on_mirrors(self, shape: tuple[int, ...]) -> FloatArray:
        (top, left, height, width), light = self.field, np.zeros(shape, np.float32)
        down, across = map(_spreading, self.cells.shape, (height, width))
        light[top : top + height, left : left + width] = down @ self.cells @ across.T
        return light.clip(0)


def measure_beam(probe: Probe, timing: Timing, curvature: float, field: Field | None) -> tuple[Beam | None, float]:
    """Within `field`, or else wherever there is light. With it comes each cell's standard error, over the brightest."""
    whole = (0, 0, *probe.shape)
    if field is None:
        spans = []
        for side, shape in zip(probe.shape, ((_STRIPES, 1), (1, _STRIPES)), strict=True):
            profile, error, edges = _scan(probe, timing, curvature, whole, shape)
            lit = np.flatnonzero(
                profile.ravel() > _UNLIT * profile.max() - 3 * error * (_UNLIT * profile.max() < 6 * error)
            )
            spans.append(max(edges, key=len)[[lit[0], lit[-1] + 1]].tolist() if side > 1 else [0, 1])
        (top, bottom), (left, right) = spans
        field = top, left, bottom - top, right - left
    cells, error, _ = _scan(probe, timing, curvature, field, (_CELLS, _CELLS))
    # Light is smooth, so of its cosines only those that stand above the noise are kept.
    spectrum = fft.dctn(cells, norm="ortho")
    kept = np.abs(spectrum) > _SIGNIFICANT * error
    kept[0, 0] = True
    cells, error = fft.idctn(spectrum * kept, norm="ortho"), error * float(np.sqrt(kept.mean()))
    is_even = field == whole and cells.std() < _EVEN * cells.mean()
    return None if is_even else Beam(field, cells.astype(np.float32)), error / float(cells.max())


def _scan(
    probe: Probe, timing: Timing, curvature: float, field: Field, shape: Shape
) -> tuple[FloatArray, float, list[IntArray]]:
    """The light in each cell of a grid, its standard error, and the grid's edges. `curvature` is over all on."""
    shape = _power_of_two(min(shape[0], field[2])), _power_of_two(min(shape[1], field[3]))
    edges: list[IntArray] = list(map(_edges, shape, field[2:]))
    signs = hadamard(shape[0] * shape[1])
    # Shuffled, so that a flickering lamp looks like noise. Some are shown twice, which measures that noise.
    rows = np.random.default_rng(0).permutation(np.arange(len(signs) + max(16, len(signs) // 8)) % len(signs))

    def tile(index: int) -> ByteArray:
        on = np.uint8(255) * (signs[rows[index]].reshape(shape) > 0)
        return np.asarray(on.repeat(np.diff(edges[1]), 1).repeat(np.diff(edges[0]), 0))

    # The references light the field alone, so the whole DMD's light is read apart.
    one = probe.measure(Playlist(len(rows), tile, Placement(field[2:], field[:2]), 1), timing)
    zero, places = one.all_off.mean(), np.arange(len(one.shown))
    white = probe.uniform(True, timing, 4).mean() - zero
    light = (one.values.ravel() - zero) / white
    light = light * (1 + curvature * light) / (1 + curvature)
    on = light[one.shown == ALL_ON]
    lamp = np.polynomial.Polynomial.fit(places[one.shown == ALL_ON], on, min(3, len(on) // 3))(places)
    readings = (light / lamp)[one.shown >= 0]
    means = np.bincount(rows, readings) / np.bincount(rows)
    error = float(np.sqrt(np.sum((readings - means[rows]) ** 2) / (len(rows) - len(signs))))
    areas = np.outer(*map(np.diff, edges)) / np.prod(probe.shape)
    contrasts = 2 * means - 1
    # The first cell is on in every mask, and would gather any error of the all-on level. It is taken from the next.
    shares = (signs @ contrasts / len(signs)).reshape(shape)
    if min(shape) > 2:
        shares[0, 0] = max(0, shares[0, 1] + shares[1, 0] - shares[1, 1])
    elif shares.size > 2:
        shares.flat[0] = max(0, shares.flat[1])
    total = 1.0 if field[2:] == probe.shape else on.mean()
    return shares * total / shares.sum() / areas, 2 * error * total / np.sqrt(len(signs)) / areas.mean(), edges


def _edges(cells: int, mirrors: int) -> IntArray:
    return np.arange(cells + 1) * mirrors // cells


def _spreading(cells: int, mirrors: int) -> FloatArray:
    """(mirrors, cells): a smooth curve that keeps each cell's mean, as the slope of a spline through their sums."""
    edges = _edges(cells, mirrors)
    sums = np.tri(cells + 1, cells, -1) * np.diff(edges)
    return np.diff(make_interp_spline(edges, sums, min(3, cells))(np.arange(mirrors + 1)), axis=0)


def _power_of_two(most: int) -> int:
    return 1 << most.bit_length() - 1
