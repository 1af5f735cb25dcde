"""The step that every processor shares: do the readings fit a still scene and their stated noise, and if not, why?

Readings are taken as Gaussian, with a term in their covariance for each thing that may have happened, and the marginal
likelihood chooses among those models. docs/assessment.md gives the method.
"""

from dataclasses import replace

import numpy as np

from ....drivers.events import Flag
from ..frame import Frame
from ..noise_law import estimate_noise
from .plane import Assessment, assess_pass

__all__ = ["Assessment", "assess", "assessed", "corrected", "unflagged"]


def assess(frame: Frame) -> Assessment:
    """It is worked out once for each frame."""
    if "_assessment" not in vars(frame):
        vars(frame)["_assessment"] = assess_pass(frame.with_gaps_flagged())
    found: Assessment = vars(frame)["_assessment"]
    return found


def assessed(frame: Frame) -> Frame:
    """The frame with the assessment's flags and findings. Its readings stay as they were measured."""
    if frame.offsets_s is None:
        return frame
    found = assess(frame)
    frame = replace(frame, flags=frame.flags | found.flags, findings=found.findings)
    vars(frame)["_assessment"] = found
    return frame


def corrected(frame: Frame, anyway: bool = False) -> Frame:
    """What processors work from: the frame of the pass's mean scene, as if taken in an instant on a quiet bench.

    With `anyway` it has no flags, and readings that they spoilt are used with an estimate of their noise.
    """
    frame = unflagged(frame) if anyway else frame
    if frame.offsets_s is not None:
        found = assess(frame)
        flags = frame.flags if anyway else frame.flags | found.flags
        frame = replace(
            frame,
            readings=found.readings,
            variance=found.variance,
            flags=flags,
            offsets_s=None,
            references=None,
            findings=found.findings,
        )
    return frame.with_gaps_flagged()


def unflagged(frame: Frame) -> Frame:
    spoilt = np.isinf(frame.variance).all(-1) & np.isfinite(frame.readings).all(-1)
    if not spoilt.any():
        return replace(frame, flags=Flag.NONE) if frame.flags else frame
    variance, readings = frame.variance.copy(), frame.readings[spoilt]
    variance[spoilt] = estimate_noise(frame.sensing.matrix, readings).variance(readings)[:, None]
    return replace(frame, flags=Flag.NONE, variance=variance, references=None)
