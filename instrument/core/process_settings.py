"""Settings of the whole process, changed only while some thread needs that."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ContextDecorator, ExitStack
from threading import Lock


class SharedSetting(ContextDecorator):
    """Threads may enter and leave in any order. The first in makes the `change`, and the last out undoes it."""

    def __init__(self, change: Callable[[], AbstractContextManager[object]]) -> None:
        self._change, self._lock, self._users, self._changed = change, Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._changed.enter_context(self._change())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._changed.close()
