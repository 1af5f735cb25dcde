"""A DMD or a projector that the computer sees as a second monitor."""

from .driver import Monitor

__all__ = ["Monitor"]
