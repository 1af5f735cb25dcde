"""Waiting for a device that can only be asked."""

import time
from collections.abc import Callable
from typing import TypeVar

from .errors import DeviceError

T = TypeVar("T")


def poll(ask: Callable[[], T], timeout_s: float, every_s: float = 0.002) -> T:
    """The first answer that is true, or the last one once the time is up."""
    deadline_s = time.monotonic() + timeout_s
    while not (answer := ask()) and time.monotonic() < deadline_s:
        time.sleep(every_s)
    return answer


def armed(state: T | None) -> T:
    """What a detector keeps while it is armed, for `read`."""
    if state is None:
        raise DeviceError("The detector is not armed.")
    return state
