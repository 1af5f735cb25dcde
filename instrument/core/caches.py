"""Caches of factorisations. A loop of small pattern sets needs many entries, and large matrices leave room for few."""

from collections.abc import Callable
from threading import Lock
from typing import Any, TypeVar, cast

from cachetools import LRUCache, cached

Function = TypeVar("Function", bound=Callable[..., Any])
_FEWEST, _MOST = 4, 128


def cached_by_size(size: Callable[[Any], int], room: int) -> Callable[[Function], Function]:
    """Keeps the latest results, as many as have `size`s that fit in `room`."""
    cache = LRUCache[Any, Any](room, lambda found: min(max(size(found), room // _MOST), room // _FEWEST))
    return cast("Callable[[Function], Function]", cached(cache, lock=Lock()))
