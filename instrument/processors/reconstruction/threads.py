"""NumPy's idle threads spin, and so starve torch's. Where the two take short turns, that costs five times the time."""

from collections.abc import Iterator
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from ...core.process_settings import SharedSetting

T = TypeVar("T")
_pools = cache(ThreadpoolController)
ONE_BLAS_THREAD = SharedSetting(lambda: _pools().limit(limits=1, user_api="blas"))


def with_one_blas_thread(items: Iterator[T]) -> Iterator[T]:
    """While each is made, and not while the caller works on it."""
    while True:
        with ONE_BLAS_THREAD:
            item = next(items, None)
        if item is None:
            return
        yield item
