"""Points in the room, from where several cameras see them."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...core import FloatArray
from .cameras import Camera


def triangulate(cameras: Sequence[Camera], pixels: FloatArray) -> FloatArray:
    """(cameras, n, 2) as x, y, or NaN where unseen, to the (n, 3) nearest to their rays. NaN with under two rays."""
    normal, target = np.zeros((pixels.shape[1], 3, 3)), np.zeros((pixels.shape[1], 3))
    seen = np.asarray(np.isfinite(pixels).all(2))
    for camera, points, known in zip(cameras, np.nan_to_num(pixels), seen, strict=True):
        undistort = cv2.fisheye.undistortPoints if camera.fisheye else cv2.undistortPoints
        ideal = undistort(np.ascontiguousarray(points[:, None], float), camera.matrix, camera.distortions)
        rays = np.column_stack([ideal.reshape(-1, 2), np.ones(len(points))]) @ camera.rotation
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        across = (np.eye(3) - rays[:, :, None] * rays[:, None]) * known[:, None, None]
        normal, target = normal + across, target + across @ (-camera.rotation.T @ camera.translation_mm)
    return np.where(seen.sum(0)[:, None] > 1, (np.linalg.pinv(normal) @ target[..., None])[..., 0], np.nan)


def upwards(cameras: Sequence[Camera]) -> FloatArray:
    """Roughly, for cameras that stand upright."""
    up = -np.sum([camera.rotation[1] for camera in cameras], 0)
    return np.asarray(up / np.linalg.norm(up))
