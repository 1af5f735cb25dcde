"""Pictures from readings."""

from .linear import as_block_frame
from .processor import METHODS, Reconstruction, reconstruct

__all__ = ["METHODS", "Reconstruction", "as_block_frame", "reconstruct"]
