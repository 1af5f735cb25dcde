"""Patterns for video: a loop in which coarse detail is measured all the time, and fine detail in turn."""

import math
from bisect import bisect_right
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import fft, sparse

from ...drivers.playlist import ALL_OFF, ALL_ON
from ...drivers.sync import CLOSING, into_uploads
from ..core import DenseMatrix, FloatArray, IntArray, Shape, TransformMatrix
from .encoding import Exposures, binary_tile, half_on
from .families import hadamard
from .orders import by_frequency
from .pattern_set import Encoding, PatternSet, check_dense

# Of a loop's readings: the most that go to patterns which it shows just once.
_ONCE_SHARE = 0.45
_FALL = 0.8
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Schedule:
    patterns: PatternSet
    exposures: Exposures
    """The pattern bank. Its first row is all on, and its last is all off."""
    parts: list[IntArray]
    """The exposures of each frame of the loop: rows of the bank, ALL_ON and ALL_OFF. All are of one length."""

    def rows(self, shown: IntArray) -> IntArray:
        return np.select([shown == ALL_ON, shown == ALL_OFF], [0, len(self.exposures) - 1], shown)


def cycling(block: Shape, parts: int, length: int, encoding: Encoding = "offset", most: int = 2**31) -> Schedule:
    """Hadamard patterns, in `parts` frames of `length` exposures. The one of rank n comes n^-0.8 times as often.

    `most` limits their number, for light too dim to show the finest.
    """
    size = 1 + (encoding == "differential")
    slots = bisect_right(range(1, length), length, key=lambda n: len(into_uploads(n * size, 2**62)[0]))
    count = min(math.prod(block) - 1, max(slots, min(most, int(_ONCE_SHARE * slots * parts))))
    patterns = hadamard(block, count + 1).select(np.arange(1, count + 1)).shown_as(encoding, 1)
    assert isinstance(patterns.matrix, TransformMatrix)
    shown = half_on(patterns.matrix, encoding)
    all_on = sparse.eye_array(size - 1, len(shown.functions))
    displayed = replace(shown, mix=sparse.vstack([all_on, shown.mix, sparse.csr_array((1, all_on.shape[1]))], "csr"))
    layout = np.array(into_uploads(slots * size, 2**62)[0])
    layout = np.concatenate([np.full(length - len(layout), ALL_ON), layout])
    lists = []
    for ranks in _turns(count, parts, slots):
        # Pictures lie where frames meet, so that is where the coarsest patterns go.
        ranks = np.concatenate([ranks[::2], ranks[1::2][::-1]])
        rows = (1 + size * ranks[:, None] + np.arange(size)).ravel()
        lists.append(np.where(layout < 0, layout, rows[layout.clip(0)]))
    exposures = Exposures(encoding, 1, partial(binary_tile, displayed), displayed)
    return Schedule(patterns, exposures, lists)


def _turns(count: int, parts: int, slots: int) -> IntArray:
    """(parts, slots): the ranks in each frame, each spread evenly over the loop."""
    weights = (np.arange(count) + 1.0) ** -_FALL
    scales = np.geomspace(1, parts / weights[-1], 400)
    totals = [np.clip(scale * weights, 1, max(parts, slots * parts / count)).sum() for scale in scales]
    wanted = np.clip(np.interp(slots * parts, totals, scales) * weights, 1, max(parts, slots * parts / count))
    visits = np.diff(np.rint(np.cumsum(wanted * slots * parts / wanted.sum())), prepend=0).astype(int)
    ranks = np.repeat(np.arange(count), visits)
    turns = np.arange(len(ranks)) - np.repeat(np.cumsum(visits) - visits, visits)
    phases = np.where(visits[ranks] >= parts, 0.5, ranks * _GOLDEN % 1)
    return np.sort(ranks[np.argsort((turns + phases) / visits[ranks], kind="stable")].reshape(parts, slots))


def multiplexed(block: Shape, parts: int, length: int) -> Schedule:
    """For few exposures. Each pattern is the sign of a sum of cosines, and each cosine has a carrier wave in time.

    A coarse cosine is strong, and has its band of frequencies to itself, so that its changes can be followed. The fine
    ones lie between, and emerge where the scene is still for a whole loop.
    """
    loop = parts * length
    check_dense(loop, block)
    functions = by_frequency(block)[1 : loop - 1]
    carriers, random = _carriers(loop), np.random.RandomState(0)
    phases = 2 * np.pi * (np.outer(np.arange(loop), carriers) / loop + random.random(len(carriers)))
    waves = np.stack([np.cos(phases), np.sin(phases)], 2).reshape(loop, -1)[:, : len(functions)]
    table = np.zeros((loop, math.prod(block)), np.float32)
    table[:, functions] = waves / np.sqrt(np.arange(len(functions)) + 5)
    on = fft.idctn(table.reshape(loop, *block), axes=(1, 2), norm="ortho").reshape(loop, -1) > 0
    # The references close the first frame, so that every frame has a zero.
    shown = np.insert(np.arange(1, loop - 2), length - len(CLOSING), CLOSING)
    on = np.delete(on, np.flatnonzero(shown < 0), 0)
    displayed = DenseMatrix(np.vstack([np.ones_like(on[0]), on, np.zeros_like(on[0])]).astype(np.float32), block)
    patterns = PatternSet("multiplexed", DenseMatrix(np.where(on, np.float32(1), np.float32(-1)), block), "offset", 1)
    exposures = Exposures("offset", 1, lambda row: (displayed.row(row) * 255).astype(np.uint8), displayed)
    return Schedule(patterns, exposures, list(shown.reshape(parts, length)))


def _carriers(loop: int) -> IntArray:
    """In cycles per loop. Each next one is the furthest from the stronger ones and from their mirror images."""
    cycles, chosen = np.arange(1, loop // 2 + 1), []
    crowding: FloatArray = 1.3 * (cycles**-2.0 + (loop - cycles) ** -2.0)
    for rank in range(1, len(cycles) + 1):
        chosen.append(best := cycles[np.argmin(crowding + (loop - 2 * cycles + 1e-3) ** -2 / (2 * rank))])
        crowding += ((cycles - best + 1e-9) ** -2 + (loop - cycles - best + 1e-9) ** -2) / (2 * rank)
    return np.array(chosen)
