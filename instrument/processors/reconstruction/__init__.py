"""Pictures from readings."""

from .methods import METHODS
from .processor import Reconstruction, StandardErrors, reconstruct
from .stacking import Estimator

__all__ = ["METHODS", "Estimator", "Reconstruction", "StandardErrors", "reconstruct"]
