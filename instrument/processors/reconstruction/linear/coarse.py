"""A sensor too coarse to bin: every pixel is a channel, and the whole picture is solved at once."""

from ....arrays import FloatArray
from ....sensing import Sensing


def estimate(sensing: Sensing, readings: FloatArray, variance: FloatArray) -> FloatArray:
    raise NotImplementedError
