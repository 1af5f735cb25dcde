"""Caches of factorisations. A loop of small pattern sets needs many entries, and large matrices leave room for few."""

from collections.abc import Callable
from threading import Lock
from typing import Any, TypeVar, cast

from cachetools import LRUCache, cached

Function = TypeVar("Function", bound=Callable[..., Any])
_FEWEST = 4


def cached_by_size(size: Callable[[Any], int], room: int, most: int = 128) -> Callable[[Function], Function]:
    """Keeps the latest results, as many as have `size`s that fit in `room`, up to `most`."""
    cache = LRUCache[Any, Any](room, lambda found: min(max(size(found), room // most), room // _FEWEST))
    return cast("Callable[[Function], Function]", cached(cache, lock=Lock()))
