"""The step between the network's stages, which alone knows the camera."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from ....arrays import FloatArray
from ..agreement import Agreement
from ..start import Start

Corrector = Callable[[Tensor], tuple[Tensor, Tensor]]
"""Gives two changes that would each bring pictures back to their readings: the smoothest, and the smallest."""

SHARP_VARIANCE = 0.003
"""The error that the smallest change expects in a picture of ordinary contrast, and weighs against the noise."""

_COARSE_STEPS = 2


def one_by_one(singles: Sequence[Callable[[FloatArray], FloatArray]]) -> Corrector:
    """From a function for each picture that gives its two changes, (2, height, width). No gradients pass."""

    def correct(pictures: Tensor) -> tuple[Tensor, Tensor]:
        found = [single(picture) for single, picture in zip(singles, pictures.cpu().numpy(), strict=True)]
        smooth, sharp = torch.from_numpy(np.stack(found, 1)).to(pictures.device)
        return smooth, sharp

    return correct


def for_coarse_sensor(starts: Sequence[Start]) -> Corrector:
    """The smallest change stands for both, as the smoothest would take a whole linear solve at every stage."""

    def single(start: Start) -> Callable[[FloatArray], FloatArray]:
        frame, spread = start.fitted, float(np.sqrt(SHARP_VARIANCE * start.statistics.contrast.mean()))
        agree = Agreement(frame.sensing, frame.readings, frame.uncertainty(), spread)

        def correct(picture: FloatArray) -> FloatArray:
            agree.forget()
            return np.stack([agree(picture, _COARSE_STEPS) - picture] * 2)

        return correct

    return one_by_one([single(start) for start in starts])
