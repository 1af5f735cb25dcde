"""A plan on its devices, giving frames."""

import itertools
import math
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ....drivers import Detector, Hooks, Modulator, Pass, Playback
from ....drivers.looping import LoopPlayback
from ...core import (
    MAX_ARRAY_BYTES,
    MAX_FRAMES,
    Flag,
    Frame,
    InputError,
    Pixels,
    Progress,
    check_limit,
    duration,
    ignore,
)
from ...core.assessment.repeats import cross_checked
from ...core.frame import SCENE_STEP
from ...files.recording import Raw, Recorder, Setup
from .decode import decode, decode_part
from .plan import Plan
from .watch import Watch


@dataclass(frozen=True, eq=False)
class Capture:
    """A frame, with what the recorder and the live view need beside it. Processors get the frame alone."""

    frame: Frame
    setup: Setup
    all_on_frame: Pixels
    """The detector's own view with all mirrors on."""
    received_s: float
    """`time.perf_counter()` when the last reading arrived."""
    raw: Raw | None = None


class Acquisition:
    """A run that is ready to take frames. `Bench.prepare` makes it. Nothing is uploaded until frames are asked for."""

    def __init__(
        self,
        modulator: Modulator,
        detector: Detector,
        plan: Plan,
        average: int = 1,
        keep_raw: bool = False,
        about: Mapping[str, Any] | None = None,
        starting: Callable[[int], None] = ignore,
        notes: Mapping[str, str | float] | None = None,
        stepped: bool = False,
    ) -> None:
        """A `stepped` scene moves on only between frames."""
        self._stepped = stepped
        if average < 1:
            raise InputError(f"A frame is the average of at least 1 pass, not {average}.")
        self.plan, self.average, self._starting = plan, average, starting
        # The halves of a thresholded pair are not each other's complement, so they do not check each other.
        is_thresholded = plan.exposures.bits == 1 and not plan.patterns.matrix.is_two_level
        unchecked = plan.exposures.encoding == "offset" or is_thresholded
        self._cross_check = unchecked and not (plan.schedule or stepped)
        parts = plan.schedule and [part.tolist() for part in plan.schedule.parts]
        self.playback: Playback = (partial(LoopPlayback, parts=parts) if parts else Playback)(
            modulator,
            detector,
            plan.playlist,
            plan.timing,
            plan.channels.bin,
            keep_raw,
            variance=plan.channels.variance,
            close_start=unchecked and plan.sensing.channels == 1,
        )
        self._watch = Watch(plan, self.playback.shown)
        self.playback.witnesses = self._watch.places
        if keep_raw:
            size = 2 * average * len(self.playback.shown) * int(np.prod(detector.limits.shape))
            check_limit("The size of one frame's raw data in bytes", size, MAX_ARRAY_BYTES, "Average fewer passes.")
        settings = {
            "source": "bench",
            **(about or {}),
            "timing": asdict(plan.timing),
            "placement": asdict(plan.channels.placement),
            "planes": plan.planes,
            "average": average,
            "exposures_shown": len(self.playback.shown),
            **({"shown": self.playback.shown.tolist()} if keep_raw else {}),
        }
        self.setup = Setup(settings, plan.patterns, plan.calibration, dict(notes or {}))

    @property
    def uploads(self) -> int:
        """The number of uploads in each pass. With one, the list is loaded once and loops."""
        return len(self.playback.uploads)

    def upload_s(self, frames: int = 1) -> float:
        """The seconds that uploading the patterns will take, for this many frames."""
        return self.playback.upload_s() * (1 if self.uploads == 1 else frames * self.average)

    def exposing_s(self, frames: int = 1) -> float:
        """The seconds that the exposures of this many frames will take, references included."""
        return self.playback.exposing_s() * frames * self.average

    def describe_schedule(self) -> str:
        """Say which patterns were chosen for a `Video`, and how they are timed."""
        plan, patterns, shown = self.plan, self.plan.patterns, len(self.playback.shown)
        assert plan.schedule is not None
        loop_s, references = len(plan.schedule.parts) * self.exposing_s(), np.mean(np.less(plan.schedule.parts, 0))
        return (
            f"For {plan.fps:g} pictures a second, {patterns.count:,} binary {patterns.family} patterns of "
            f"{patterns.block[0]}x{patterns.block[1]} ({patterns.encoding}) are loaded once, and loop every "
            f"{duration(loop_s)}. A frame has {shown:,} exposures of {plan.timing.exposure_s * 1e3:.3g} ms, and "
            f"{references:.1%} of all are references."
        )

    def frames_in(self, seconds: float) -> int:
        """The number of frames that it takes to fill this time."""
        if not 0 < seconds < np.inf:
            raise InputError(f"`seconds` must be above 0, not {seconds:g}.")
        return max(1, math.ceil(seconds / self.exposing_s() - 0.05))

    def captures(
        self, count: int | None = None, progress: Progress = ignore, continuous: bool = False
    ) -> Generator[Capture, None, None]:
        """`count` frames, flagged ones included, or no end of them. Close the generator to stop early.

        Each is taken after it is asked for, with no new upload, so a stage may move in between. With `continuous`, as
        with a schedule, the devices run on without a pause, and frames wait their turn.

        `progress(stage, done, total)` hears of each "upload" and "expose", and may raise to stop at once.
        """
        check_limit("The number of frames", count or 0, MAX_FRAMES, "Take fewer.")
        self.playback.hooks = Hooks(progress, self._starting)
        started = datetime.now(UTC)
        kept: list[Pass] = []
        latest: list[tuple[Pixels, float]] = []

        def watched(passes: Iterator[Pass]) -> Iterator[Pass]:
            for one in itertools.islice(passes, self.average):
                if not one.fault and self._watch.has_moved(one):
                    one = replace(one, fault=Flag.RIG_MOVED)
                latest[:] = [(one.all_on_frame, time.perf_counter())]
                kept.extend([] if one.raw is None else [one])
                yield one

        def take(index: int) -> Capture:
            kept.clear()
            if self.plan.schedule:
                frame = decode_part(self.plan, next(watched(passes)), index, started)
            else:
                frame = decode(self.plan, watched(passes), index, started)
            frame = frame.at(**{SCENE_STEP: index}) if self._stepped else frame
            return Capture(frame, self.setup, *latest[0], _raw(kept) if kept else None)

        loop = bool(self.plan.schedule) or (continuous and not (self._cross_check and count == 1))
        total = None if count is None or not loop else count * self.average
        with closing(self.playback.passes(total, loop)) as passes:
            captures = map(take, itertools.count() if count is None else range(count))
            yield from _cross_checked(captures, None if loop else take) if self._cross_check else captures

    def frames(self, count: int | None = None, continuous: bool = False) -> Generator[Frame, None, None]:
        """Take `count` frames, flagged ones included. With no count, go on until the generator is closed.

        Each is taken after it is asked for, so a stage may move in between. With `continuous`, the devices do not
        pause.
        """
        with closing(self.captures(count, continuous=continuous)) as captures:
            yield from (capture.frame for capture in captures)

    def record(self, path: Path | str, count: int | None = 1, force: bool = False) -> int:
        """Write frames to a recording as they arrive, and return their number."""
        with Recorder(path, force) as recorder, closing(self.captures(count, continuous=True)) as captures:
            for capture in captures:
                recorder.write(capture.frame, capture.setup, capture.raw)
        return recorder.saved


def _raw(passes: list[Pass]) -> Raw:
    faults = np.array([one.fault for one in passes], np.uint16)
    return Raw(np.array([one.raw for one in passes]), np.array([one.times_s for one in passes]), faults)


def _cross_checked(captures: Iterator[Capture], retake: Callable[[int], Capture] | None) -> Iterator[Capture]:
    """Each against a further pass from `retake`, or else against the one before. The first is set against the next."""
    if retake:
        for capture in captures:
            yield _better(capture, cache(partial(retake, capture.frame.index)))
        return
    captures, ahead = itertools.tee(captures)
    before: Frame | Callable[[], Frame] = partial(_second_frame, ahead)
    del ahead  # It would hold on to every frame.
    for capture in captures:
        before = cross_checked(capture.frame, before)
        yield replace(capture, frame=before)


def _better(capture: Capture, again: Callable[[], Capture]) -> Capture:
    """If a second pass contradicts the first, it has all the readings that the first would lack."""
    return capture if cross_checked(capture.frame, lambda: again().frame) is capture.frame else again()


def _second_frame(captures: Iterator[Capture]) -> Frame:
    return next(itertools.islice(captures, 1, None)).frame
