"""Array type names for drivers, the simulator and calibration."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]
ByteArray = NDArray[np.uint8]
Pixels = NDArray[Any]
"""Detector values, in whatever type the device gives."""
Shape = tuple[int, int]
