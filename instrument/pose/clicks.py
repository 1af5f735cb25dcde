"""A first pose from points that were clicked in the cameras' pictures."""

from collections.abc import Sequence

import numpy as np

from ..core import FloatArray, InputError
from ..processors.pose import JOINTS, Camera
from ..processors.pose.skeleton import fit_skeleton
from ..processors.pose.triangulation import triangulate
from .joints import with_spine

_MOST_MISS_MM = 80


def joints_from_clicks(cameras: Sequence[Camera], pixels: FloatArray) -> FloatArray:
    """(15, 3) from (cameras, 15, 2) as x, y, or NaN where a joint was not clicked.

    Each joint of a limb needs two cameras. Hip, Neck and Head may be left out.
    """
    pixels = np.asarray(pixels, float)
    if pixels.shape != (len(cameras), len(JOINTS), 2):
        raise InputError(f"The clicks must have the shape {len(cameras), len(JOINTS), 2}, not {pixels.shape}.")
    joints = triangulate(cameras, pixels)
    if missing := [name for name, place in zip(JOINTS[3:], joints[3:], strict=True) if np.isnan(place).any()]:
        raise InputError(f"Click {', '.join(missing)} in at least two cameras.")
    seen = np.array([camera.view(joints) for camera in cameras])
    misses_mm = np.nan_to_num(np.linalg.norm(seen[..., :2] - pixels, axis=2) / seen[..., 2]).max(0)
    if misses_mm.max() > _MOST_MISS_MM:
        raise InputError(
            f"The clicks on {JOINTS[misses_mm.argmax()]} are {misses_mm.max():.0f} mm from meeting. Check that left "
            "and right are the subject's own in every camera."
        )
    joints = with_spine(joints)
    fit_skeleton(joints)
    return joints
