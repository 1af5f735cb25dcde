"""Runs the candidates, and scores each."""

import time
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ...calibration import Calibration
from ..bench import Bench
from ..core import FloatArray, Frame, InputError, assessed
from ..core.frame import LUMA
from ..files.pattern_sources import load_patterns
from ..files.pictures import viewable
from ..patterns import PatternSet
from ..patterns.pattern_set import Block
from ..processors.reconstruction import Reconstruction
from .scores import registered, score


class Row(NamedTuple):
    """The scores of the method or family called `name`: `psnr_db` and `ssim`, of its `picture` against `reference`."""

    name: str
    psnr_db: float
    ssim: float
    seconds: float
    """Of reconstruction for a method, and of acquisition for a family."""
    picture: FloatArray
    reference: FloatArray
    psnr_error_db: float | None = None
    """The standard error over repeats."""


def compare_methods(frame: Frame, reference: FloatArray, methods: Sequence[str], register: bool) -> Iterator[Row]:
    """A reference that is larger than the picture is shrunk to it. Times leave out each method's first call."""
    if not (frame := assessed(frame)).trusted_by_band.any():
        raise InputError(f"Frame {frame.index} is flagged ({frame.flags.describe()}). Choose another with `frame`.")
    if (zoom := min(np.divide(frame.sensing.shape, reference.shape[:2]))) < 1:
        size = np.rint(np.multiply(reference.shape[1::-1], zoom)).astype(int).tolist()
        reference = cv2.resize(reference, size, interpolation=cv2.INTER_AREA)
    for name, processor in [(name, Reconstruction(name)) for name in methods]:
        processor.process(frame)
        started_s = time.perf_counter()
        picture = viewable(processor.process(frame))
        seconds, truth = time.perf_counter() - started_s, reference
        if register or picture.shape != truth.shape:
            picture, truth = (each if each.ndim == 2 else each @ np.array(LUMA) for each in (picture, truth))
        if register or picture.shape != truth.shape:
            picture, truth = registered(picture, truth)
        yield Row(name, *score(picture, truth), seconds, picture, truth)


def compare_families(
    bench: Bench,
    calibration: Calibration,
    families: Sequence[str],
    block: Block,
    seconds: float,
    repeats: int = 5,
    method: str | None = None,
) -> Iterator[Row]:
    """On a simulated bench, each with as many patterns, and then passes, as fit into the same time."""
    if bench.rig is None or bench.detector.limits.bands:
        raise InputError("Families are compared on a simulated bench with one band, or on a twin of your rig.")
    if not 0 < seconds < np.inf or repeats < 2:
        raise InputError("Give `seconds` above 0, and at least 2 `repeats`.")
    processor = Reconstruction(method)
    for family in families:
        chosen = _as_many_as_fit(bench, calibration, family, block, seconds)
        average = max(1, int(seconds / bench.prepare(chosen, calibration).exposing_s()))
        run = bench.prepare(chosen, calibration, average=average)
        sensing, scores = run.plan.sensing, []
        light = bench.rig.stage.on_mirrors(0)[run.plan.channels.placement.area]
        truth = cv2.resize(light, sensing.shape[::-1], interpolation=cv2.INTER_AREA)
        # The largest square of a camera's round field.
        rim = np.multiply(sensing.shape, 0.2 * (sensing.channels > 1)).astype(int)
        inside = np.s_[rim[0] : sensing.shape[0] - rim[0], rim[1] : sensing.shape[1] - rim[1]]
        for picture in processor.process_all(run.frames(repeats)):
            scores.append(score(picture[inside], truth[inside]))
        (psnr_db, ssim), error = np.mean(scores, 0), float(np.std(scores, 0, ddof=1)[0] / np.sqrt(repeats))
        name = f"{family}, {chosen.count:,} patterns{f' x {average}' * (average > 1)}"
        yield Row(name, psnr_db, ssim, run.exposing_s(), picture[inside], truth[inside], error)


def _as_many_as_fit(bench: Bench, calibration: Calibration, family: str, block: Block, seconds: float) -> PatternSet:
    def taken_s(chosen: PatternSet) -> float:
        return bench.prepare(chosen, calibration, survey=False).exposing_s()

    few = load_patterns(family, block, 4)
    pixels = few.block[0] * few.block[1]
    run = bench.prepare(few, calibration, survey=False)
    each_s = run.plan.timing.period_s * (len(run.plan.playlist) // few.count)
    if (most := min(pixels, int(seconds / each_s))) < 1 or taken_s(few.first(1)) > seconds:
        raise InputError(f"Not even one {family} pattern fits into {seconds:g} s, with its references.")
    chosen = load_patterns(family, block, most)
    # References take up to a fifth of the time.
    counts = range(max(1, int(0.8 * most) - 8), chosen.count + 1, max(1, most // 200))
    fitting = bisect_right(counts, seconds, key=lambda count: taken_s(chosen.first(count)))
    return (
        chosen if fitting == len(counts) and taken_s(chosen) <= seconds else chosen.first(counts[max(0, fitting - 1)])
    )
