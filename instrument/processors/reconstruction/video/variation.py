"""A cell with no training: the picture before is moved along the motion, and mended under total variation."""

import cv2
import numpy as np
import torch
from torch import Tensor

from ..sparse import TotalVariation
from .network import Given

_ROUNDS, _STEPS = 4, 3
_SMOOTHING = 0.03
_GUIDE = 0.3
_STILL = 0.015
_NEAR_PX = 3.0


def total_variation(strength: float, given: Given, memory: Tensor | None) -> tuple[Tensor, Tensor]:
    """Old readings count where the picture before still agrees with the fresh ones."""
    picture, guide = given.start.numpy(), given.candidates[1].numpy()
    fresh = given.correct(given.start)[0].numpy()
    still = 1 / (1 + cv2.GaussianBlur(fresh**2, (0, 0), _NEAR_PX) / np.float32(_STILL**2))
    picture = picture + (0.5 if given.notes[4, 0, 0] else _GUIDE * still) * (guide - picture)
    penalty, step = TotalVariation(picture.shape), np.float32(_SMOOTHING * strength)
    for _ in range(_ROUNDS):
        smooth = picture
        for _ in range(_STEPS):
            smooth = picture - step * penalty.push(smooth / step)
        fast, likeliest, _ = given.correct(torch.from_numpy(smooth)).numpy()
        picture = smooth + fast + still * (likeliest - fast)
    return torch.from_numpy(picture), torch.zeros(0)
