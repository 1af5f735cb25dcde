"""A window that fills one screen pixel for pixel, for modulators that take video."""

from .remote import Screen

__all__ = ["Screen"]
