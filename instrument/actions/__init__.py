"""Training, evaluation and model files for the smashed filters in `processors.smashed`."""

from .answers import classify_all
from .clips import Clip, find_clips
from .evaluation import Evaluation, evaluate
from .model_file import load_model, save_model
from .target_training import train_targets
from .training import Settings, Training, train

__all__ = [
    "Clip",
    "Evaluation",
    "Settings",
    "Training",
    "classify_all",
    "evaluate",
    "find_clips",
    "load_model",
    "save_model",
    "train",
    "train_targets",
]
