"""A recording as a job goes through it: frame by frame, or at evenly spaced instants."""

from collections.abc import Iterator

import numpy as np

from ...core import MAX_FRAMES, Frame, InputError, check_limit, resampled
from ...core.video import check_fps, count_instants, span_s
from .reader import Recording


class Sampling:
    """Its frames are the recording's own, unless an `fps` is given or the recording follows a schedule."""

    def __init__(
        self, run: Recording, segment: int | None = None, fps: float | None = None, live: bool = False
    ) -> None:
        self.run, self.sources, self.live = run, run.numbers(segment), live
        segments = run.segments if segment is None else [run.segments[segment]]
        scheduled = next(filter(None, (each.description.schedule_fps for each in segments)), None)
        self.is_video = fps is not None or scheduled is not None
        self.fps = check_fps(scheduled or run.fps if fps is None else fps)
        self.numbers = self.sources
        """Those of the frames, or of the instants."""
        if self.is_video:
            count = count_instants(span_s(np.concatenate([each.times_s for each in segments])), self.fps)
            check_limit("The number of pictures", count, MAX_FRAMES, "Lower `fps`, or take one `segment`.")
            self.numbers = range(count)
        elif live:
            raise InputError("`live=True` is for video. Give `fps` too.")

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[Frame]:
        return resampled(self.recorded(), self.fps, self.live) if self.is_video else self.recorded()

    def recorded(self) -> Iterator[Frame]:
        return map(self.run.__getitem__, self.sources)
