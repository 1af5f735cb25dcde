"""What to show for a number of pictures a second, from the devices' limits and the light."""

import math
from bisect import bisect_right
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ....calibration import Calibration
from ....calibration.probe import Probe
from ....drivers import DetectorLimits, ModulatorLimits, Timing
from ....drivers.sync import REFERENCES, into_uploads
from ....drivers.timing import is_triggered
from ...core import MAX_MATRIX_VALUES, InputError, Shape, prior
from ...core.video import check_fps
from ...patterns import Encoding, PatternSet, designed, hadamard, schedules
from ...patterns.families import LARGEST_EIGENPROBLEM
from ...patterns.pattern_set import Block, block_shape

LOOP_S = 2.0
FEWEST_EXPOSURES = REFERENCES
"""In a frame."""
# Multiplexed patterns are solved for all together, which limits their number.
_LONGEST_MULTIPLEX, _LONGEST_PART = 400, 32
# With more exposures than these for each picture, a camera does as well with fixed patterns, and a photodiode cycles.
_MANY_FOR_CAMERA, _MANY_FOR_PHOTODIODE = 200, 64
_USUAL_RATE = 0.035
_WITH_REFERENCES, _LEAST_OVER_SETTLING, _LEAST_OVER_IDLE = 1.05, 1.2, 4.0
# Of the variances in a pixel.
_SHOT_OVER_READ = 3.0


@dataclass(frozen=True)
class Video:
    """A request for `fps` pictures a second. Give it to `Bench.prepare` in place of patterns.

    The bench chooses the patterns, and also `block`, `encoding` and `mirrors_per_pixel` if they are None.
    """

    fps: float
    block: Block | None = None
    encoding: Encoding | None = None
    mirrors_per_pixel: int | None = None

    def __post_init__(self) -> None:
        check_fps(self.fps)

    def exposure_s(self, probe: Probe, calibration: Calibration, outline: PatternSet | None = None) -> float:
        """As short as loses little light, since more patterns are then worth more than less noise in each.

        Given an `outline`, it is as long as a full scan allows.
        """
        response, limits = calibration.response, probe.detector.limits
        settling_s, longest_s = max(calibration.settling_s, probe.delay_s), response.exposure_s
        # A detector that averages loses nothing by short exposures but the time that it takes to settle.
        idle_s, shortest_s = settling_s, _LEAST_OVER_SETTLING * settling_s
        if response.integrates:
            idle_s += limits.gap_s
            # A mid-grey scene behind a mask gives a quarter of white.
            shot_variance = response.shot_gain * float(np.quantile(calibration.white, 0.9)) / 4 + 1e-30
            quiet_s = longest_s * _SHOT_OVER_READ * response.read_variance / shot_variance
            fastest_s = max(limits.shortest_period_s - idle_s, _LEAST_OVER_IDLE * idle_s)
            shortest_s = max(quiet_s, fastest_s) if is_triggered(probe.modulator.limits, limits) else longest_s
            # Video needs a few exposures for each picture, even if they are then dim.
            longest_s = min(longest_s, 1 / (FEWEST_EXPOSURES * self.fps) - idle_s)
        full_scan_s = 1 / (_WITH_REFERENCES * self.fps * math.prod(outline.block)) - idle_s if outline else 0
        return min(longest_s, max(shortest_s, full_scan_s))

    def outline(self, period_s: float, is_camera: bool) -> PatternSet:
        """One pattern of the right size. A photodiode gets the most pixels that its readings can fill."""
        side = 2 ** int(np.clip(np.log2(1 / (self.fps * period_s * _USUAL_RATE)) / 2, 5, 8))
        return hadamard(self.block or (33 if is_camera else side), 1).shown_as(self.encoding, 1, self.mirrors_per_pixel)


class Programme(NamedTuple):
    patterns: PatternSet
    timing: Timing
    schedule: schedules.Schedule | None = None
    average: int = 1


def choose_programme(
    video: Video, outline: PatternSet, timing: Timing, limits: tuple[ModulatorLimits, DetectorLimits], noise: float
) -> Programme:
    """`timing` is the fastest that suits the light, and `noise` the variance of a reading of a mid-grey scene."""
    block, is_camera = block_shape(outline.block), limits[1].is_camera
    count, pixels = math.floor(1 / (video.fps * timing.period_s) + 1e-6), math.prod(block)
    room = min(limits[0].depths[1].capacity, limits[1].capacity // 2)
    loop = min(round(LOOP_S / timing.period_s), room)
    is_orthogonal, schedule = not any(side & (side - 1) for side in block), None
    if is_triggered(*limits) and 2 * count <= loop:
        if not is_camera and is_orthogonal and _MANY_FOR_PHOTODIODE <= count < pixels:
            parts = min(max(2, round(min(LOOP_S * video.fps, 2.5 * pixels / count))), room // count)
            most = _useful_count(block, parts * count, noise)
            schedule = schedules.cycling(block, parts, count, outline.encoding or "offset", most)
        elif count < (_MANY_FOR_CAMERA if is_camera else _MANY_FOR_PHOTODIODE) and outline.encoding != "differential":
            splits = max(1, -(-count // _LONGEST_PART))
            length = max(count // splits, FEWEST_EXPOSURES)
            loop = min(loop, _LONGEST_MULTIPLEX, 2 * pixels, MAX_MATRIX_VALUES // 8 // pixels)
            count, schedule = min(count, length * splits), schedules.multiplexed(block, max(2, loop // length), length)
    if schedule is None:
        return _still(outline, timing, count, room, noise, is_camera)
    # A whole number of exposures fills each picture's time, so that every picture meets the schedule alike.
    timing = replace(timing, period_s=max(timing.period_s, 1 / (video.fps * count))) if count else timing
    return Programme(schedule.patterns.shown_as(mirrors_per_pixel=outline.mirrors_per_pixel), timing, schedule)


def _still(outline: PatternSet, timing: Timing, exposures: int, room: int, noise: float, is_camera: bool) -> Programme:
    """The best fixed patterns, and as many passes as the time allows."""
    block, pixels = outline.block, math.prod(outline.block)
    useful = _useful_count(block, max(exposures, 1), noise)
    # Pairs cancel stray light, and cost nothing once every useful pattern can be shown twice.
    encoding = outline.encoding or ("differential" if min(exposures, room) > 2.2 * useful else "offset")
    size = 1 + (encoding == "differential")

    def length(count: int) -> int:
        return len(into_uploads(size * count + 2 - size, 2**62, size == 1 and not is_camera)[0])

    average = max(1, round(exposures / min(length(useful), room)))
    most = min(exposures // average, room)
    count = bisect_right(range(1, pixels + 1), most, key=length)
    if count < 1:
        raise InputError(
            f"These devices take {1 / timing.period_s:.3g} exposures a second, which is too few for that. Lower `fps`."
        )
    family = designed if pixels <= LARGEST_EIGENPROBLEM and count < pixels / 4 else hadamard
    return Programme(family(block, count).shown_as(encoding, 1, outline.mirrors_per_pixel), timing, None, average)


def _useful_count(block: Shape, exposures: int, noise: float) -> int:
    """How many patterns to share these exposures among, for the least error under the prior. Dim light wants few."""
    signal = np.sort(prior.cosine_variances(block), None)[::-1]
    counts = np.unique(np.geomspace(1, min(len(signal), exposures), 40).round().astype(int))
    # A mask passes half of a function of unit length times the root of the pixels.
    errors = 4 * noise / len(signal) * counts / exposures
    explained = [np.sum(signal[:n] ** 2 / (signal[:n] + error)) for n, error in zip(counts, errors, strict=True)]
    return int(counts[np.argmax(explained)])
