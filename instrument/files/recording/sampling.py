"""A recording as a job goes through it: frame by frame, or at evenly spaced instants."""

from collections.abc import Iterator
from itertools import islice
from typing import TypeVar

import numpy as np

from ...core import MAX_FRAMES, Frame, InputError, Instant, Instants, Processor, check_limit, resampled
from ...core.video import check_fps, count_instants, span_s
from ..annotated import About
from .reader import Recording

T = TypeVar("T")


class Sampling:
    """Its frames are the recording's own, unless an `fps` is given or the recording follows a schedule."""

    def __init__(
        self, run: Recording, segment: int | None = None, fps: float | None = None, live: bool = False
    ) -> None:
        self.run, self.sources, self.live = run, run.numbers(segment), live
        segments = run.segments if segment is None else [run.segments[segment]]
        scheduled = next(filter(None, (each.description.schedule_fps for each in segments)), None)
        self._segments = segments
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

    def results(self, processor: Processor[Frame, T]) -> Iterator[T]:
        """What the processor makes of each."""
        if self.is_video:
            return map(processor.process_instant, Instants(self.fps, self.live).all(self.recorded()))
        return map(processor.process, self.recorded())

    def spread(self, most: int, seconds: float) -> Iterator[Frame | Instant]:
        """Frames or instants that are evenly spread over the first `seconds`."""
        count = min(len(self), max(most, round(seconds * self.fps)))
        step = -(-count // most)
        if self.is_video:
            return islice(Instants(self.fps, self.live).all(self.recorded()), 0, count, step)
        return map(self.run.__getitem__, self.sources[:count:step])

    def about(self, method: str, **options: object) -> About:
        """For saving what `method` makes of these frames."""
        first, starts_s = self._segments[0], np.concatenate([each.times_s[:, 0] for each in self._segments])
        times_s = starts_s[0] + np.arange(len(self)) / self.fps if self.is_video else starts_s
        made: dict[str, object] = {"recording": self.run.path.name, "recorded": self.run.created, "method": method}
        options |= {"fps": self.fps, "live": self.live} if self.is_video else {}
        made |= {name: value for name, value in (options | {"notes": first.notes}).items() if value}
        names = () if self.is_video else first.description.coordinates
        places = np.array(
            [[each.coordinates.get(name, np.nan) for name in names] for each in self.recorded()] if names else []
        )
        sensing, coordinates = first.sensing, dict(zip(names, places.T.tolist(), strict=True))
        return About(
            made, times_s.tolist(), first.description.bands, sensing.origin, sensing.mirrors_per_pixel, coordinates
        )

    def recorded(self) -> Iterator[Frame]:
        return map(self.run.__getitem__, self.sources)
