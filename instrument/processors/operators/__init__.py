"""A frame as a linear inverse problem, for other people's algorithms in SciPy, torch and deepinv."""

from .problem import Problem

__all__ = ["Problem"]
