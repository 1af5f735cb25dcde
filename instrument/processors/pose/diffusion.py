"""The noise with which a body's poses are searched."""

import numpy as np

from ...core import FloatArray
from .body import Body
from .skeleton import BENDS, GROUPS, STEP, TWISTS

_STIFFNESS = 0.4
"""Near 0, the search follows every combination of angles that leaves the body in place. Large, it follows none."""
_STRAIGHT = np.array([0.2, 0.2, 0.4, 0.4])
"""The sine of a bend below which a limb's twist hardly shows. A foot gives a leg's away."""
_TRUSTED_MATCH = 0.5
_DOUBT = 6.0


def diffusion(body: Body, pose: FloatArray, limb_matches: FloatArray) -> FloatArray:
    """(25, 25): standard normal rows times this are the first layer's noise, for a frame that is 1/60 s on."""
    steps = STEP.copy()
    steps[:3] *= body.scale
    steps[TWISTS] /= np.hypot(np.sin(pose[BENDS]), _STRAIGHT)
    # A limb that has slipped off the subject is looked for further away.
    doubts = np.nan_to_num(_TRUSTED_MATCH - limb_matches).clip(0, 0.4)
    steps *= 1 + _DOUBT * np.array([0, 0, *doubts])[GROUPS]
    # Turning the torso alone would swing every limb off the subject, so each angle moves with those that undo it.
    capsules = body.capsules(pose + 1e-4 * np.eye(len(pose) + 1, len(pose), -1))
    slopes = ((capsules[1:] - capsules[0])[..., :3] * np.sqrt(capsules[0, ..., 3:])).reshape(len(pose), -1)
    slopes /= np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-12
    covariance = (1 + _STIFFNESS) * np.linalg.inv(slopes @ slopes.T + _STIFFNESS * np.eye(len(pose)))
    return np.asarray(np.linalg.cholesky(covariance).T * steps)
