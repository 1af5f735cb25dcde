"""Processors turn frames into results. They know the camera through `Frame.sensing` alone."""

from .base import Processor

__all__ = ["Processor"]
