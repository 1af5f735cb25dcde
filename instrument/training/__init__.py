"""Trains the reconstruction networks, or patterns, on a user's pictures. torch loads when training starts."""

from .recipe import Recipe
from .run import checkpoint_path, train

__all__ = ["Recipe", "checkpoint_path", "train"]
