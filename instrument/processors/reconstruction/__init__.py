"""Pictures from readings."""

from .linear import as_block_frame
from .methods import METHODS
from .processor import Reconstruction, reconstruct

__all__ = ["METHODS", "Reconstruction", "as_block_frame", "reconstruct"]
