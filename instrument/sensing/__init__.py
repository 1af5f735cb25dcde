"""The linear map from a scene to its readings: all that a processor knows about the camera."""

from .footprints import Footprints
from .matrices import DenseMatrix, Matrix, TransformMatrix
from .model import Sensing

__all__ = ["DenseMatrix", "Footprints", "Matrix", "Sensing", "TransformMatrix"]
