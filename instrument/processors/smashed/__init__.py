"""Smashed filters: actions and objects, recognised and located from readings (Kulkarni 2017, chapter 2)."""

from .clip import ClipRecognition, classify
from .filters import View
from .model import ActionModel
from .recognition import NOTHING, UNKNOWN, Recognition
from .stream import ActionRecogniser, watch
from .targets import TargetFinder, TargetModel

__all__ = [
    "NOTHING",
    "UNKNOWN",
    "ActionModel",
    "ActionRecogniser",
    "ClipRecognition",
    "Recognition",
    "TargetFinder",
    "TargetModel",
    "View",
    "classify",
    "recogniser",
    "watch",
]


def recogniser(model: ActionModel | TargetModel) -> ActionRecogniser | TargetFinder:
    """The processor for either kind of model."""
    return ActionRecogniser(model) if isinstance(model, ActionModel) else TargetFinder(model)
