"""ViALUX ALP-4 controllers, through the vendor's library."""

from .driver import Alp

__all__ = ["Alp"]
