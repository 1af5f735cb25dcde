"""Pairs the frames of cameras that run freely, by their times on one clock."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")


def paired(
    cameras: Sequence[Iterable[T]], middle_s: Callable[[T], float], periods_s: Sequence[float]
) -> Iterator[tuple[T, ...]]:
    """For each frame of the slowest camera, the nearest of every camera. One that lacks a partner is left out."""
    streams, period_s = [iter(frames) for frames in cameras], max(periods_s)
    leader = streams.pop(lead_place := periods_s.index(period_s))
    held = [(next(stream, None), next(stream, None)) for stream in streams]
    for lead in leader:

        def off_s(frame: T | None, lead: T = lead) -> float:
            return float("inf") if frame is None else abs(middle_s(frame) - middle_s(lead))

        for place, stream in enumerate(streams):
            while off_s(held[place][1]) < off_s(held[place][0]):
                held[place] = held[place][1], next(stream, None)
        near = [frame for frame, _ in held if frame is not None and off_s(frame) <= 0.55 * period_s]
        if len(near) == len(streams):
            yield (*near[:lead_place], lead, *near[lead_place:])
