"""Smashed filters: actions and objects, recognised and located from readings (Kulkarni 2017, chapter 2)."""

from .filters import View
from .recogniser import NOTHING, ActionModel, ActionRecogniser, ClipRecognition, Recognition, classify
from .targets import TargetFinder, TargetModel

__all__ = [
    "NOTHING",
    "ActionModel",
    "ActionRecogniser",
    "ClipRecognition",
    "Recognition",
    "TargetFinder",
    "TargetModel",
    "View",
    "classify",
]
