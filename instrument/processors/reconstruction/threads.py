"""NumPy's idle threads spin, and so starve torch's. Where the two take short turns, that costs five times the time."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
_pools, _lock, _limit, _users = cache(ThreadpoolController), Lock(), ExitStack(), list[None]()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting is the whole process's, so the last thread to leave puts it back."""
    with _lock:
        if not _users:
            _limit.enter_context(_pools().limit(limits=1, user_api="blas"))
        _users.append(None)
    try:
        yield
    finally:
        with _lock:
            _users.pop()
            if not _users:
                _limit.close()


def with_one_blas_thread(items: Iterator[T]) -> Iterator[T]:
    """While each is made, and not while the caller works on it."""
    while True:
        with one_blas_thread():
            item = next(items, None)
        if item is None:
            return
        yield item
