"""What every layer reports in the same way: the faults of a frame, progress, and the log."""

import enum
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG = logging.getLogger("muxcam")
"""Retries are logged as INFO, and errors that were passed over as DEBUG."""
TRAFFIC = logging.getLogger("muxcam.traffic")
"""What goes to the devices and comes back. It is logged at the level `TRACE`, so DEBUG does not show it."""
TRACE = 5


def trace(message: str, *values: object) -> None:
    TRAFFIC.log(TRACE, message, *values, stacklevel=2)


class Flag(enum.IntFlag):
    """What is wrong with a pass or a frame. The values are stored in recordings."""

    NONE = 0
    SATURATED = 1
    OUT_OF_STEP = 2
    MISSING_READINGS = 4
    DARK = 8
    DAMAGED = 16
    STRAY_LIGHT = 32
    LAMP_CHANGE = 64
    SPIKES = 128
    EXCESS_NOISE = 256
    CLIPPED = 512
    RIG_MOVED = 1024

    def describe(self) -> str:
        """The flags in words, such as "saturated, out of step", or "good"."""
        return ", ".join(str(flag.name).lower().replace("_", " ") for flag in self) or "good"


Progress = Callable[[str, int, int], object]
"""Called with (stage, done, total), where a total of 0 is not known. It may raise, to stop the job at once."""


def ignore(*_: object) -> None:
    """The callback that does nothing."""


@contextmanager
def suppressed(*kinds: type[Exception]) -> Iterator[None]:
    """For a failure that need not stop the work, but may explain a later one."""
    try:
        yield
    except kinds:
        LOG.debug("An error was passed over.", exc_info=True)
