"""Pictures from readings."""

from .methods import METHODS, Estimator
from .processor import Reconstruction, reconstruct

__all__ = ["METHODS", "Estimator", "Reconstruction", "reconstruct"]
