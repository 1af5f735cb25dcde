"""Array type names, and read-only arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]
ByteArray = NDArray[np.uint8]
Shape = tuple[int, int]


def freeze(record: object, *names: str) -> None:
    """Makes these arrays of a frozen dataclass read-only, since frames and caches share them."""
    for name in names:
        view = getattr(record, name).view()
        view.flags.writeable = False
        object.__setattr__(record, name, view)
