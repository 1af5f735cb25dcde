"""The simulated studio: four cameras round the subject's path, in a room with cluttered walls."""

import cv2
import numpy as np
import pywt.data

from ..core import FloatArray
from ..processors.pose import Camera

_SHAPE = (490, 656)
_BEARINGS_DEG = (38, 131, 222, 305)
_HEIGHTS_MM = (1500, 1900, 1350, 2100)
_STAND_OFF_MM = 3500
_MARGIN_MM = 220


def place_cameras(points_mm: FloatArray) -> tuple[Camera, ...]:
    """Each zooms to keep all of `points_mm` (n, 3) in its picture."""
    middle = (points_mm.min(0) + points_mm.max(0)) / 2
    radius = np.linalg.norm((points_mm - middle)[:, :2], axis=1).max() + _STAND_OFF_MM
    half = np.array(_SHAPE[::-1]) / 2
    cameras = []
    for number, (bearing, height) in enumerate(zip(np.radians(_BEARINGS_DEG), _HEIGHTS_MM, strict=True), 1):
        place = np.array([*(middle[:2] + radius * np.array([np.cos(bearing), np.sin(bearing)])), height])
        place[2] += points_mm[:, 2].min()
        ahead = (middle - place) / np.linalg.norm(middle - place)
        right = np.cross(ahead, (0, 0, 1)) / np.linalg.norm(ahead[:2])
        rotation = np.array([right, np.cross(ahead, right), ahead])
        local = (points_mm - place) @ rotation.T
        focal = (half / ((np.abs(local[:, :2]) + _MARGIN_MM) / local[:, 2:]).max(0)).min()
        matrix = np.array([[focal, 0, half[0] + number - 3], [0, focal, half[1] + 2 - number], [0, 0, 1]])
        distortions = np.array([-0.1 - 0.02 * number, 0.05, 0.001, -0.0005])
        cameras.append(Camera(f"cam{number:02d}", _SHAPE, matrix, distortions, rotation, -rotation @ place))
    return tuple(cameras)


def pixel_rays(camera: Camera) -> FloatArray:
    """(height, width, 3): unit directions in the world, from OpenCV's lens model and not the tracker's."""
    pixels = np.indices(camera.shape, float)[::-1].reshape(2, -1).T
    ideal = cv2.undistortPoints(np.ascontiguousarray(pixels[:, None]), camera.matrix, camera.distortions).reshape(-1, 2)
    rays = np.column_stack([ideal, np.ones(len(ideal))]) @ camera.rotation
    return np.asarray(rays / np.linalg.norm(rays, axis=1, keepdims=True)).reshape(*camera.shape, 3)


def empty_room(camera: Camera, rays: FloatArray, middle_mm: FloatArray) -> FloatArray:
    """float32 RGB. `middle_mm` is the middle of the floor, and the wall is a circle behind the cameras."""
    place = -camera.rotation.T @ camera.translation_mm - middle_mm
    radius = np.linalg.norm(place[:2]) + 500
    a, b = (rays[..., :2] ** 2).sum(2), rays[..., :2] @ place[:2]
    to_wall = (np.sqrt(b * b - a * (place[:2] @ place[:2] - radius**2)) - b) / a
    to_floor = -place[2] / np.minimum(rays[..., 2], -1e-6)
    x, y, z = np.moveaxis(place + np.minimum(to_wall, to_floor)[..., None] * rays, 2, 0)
    around = np.arctan2(y, x) * radius
    tint = 1 + 0.22 * np.sin(np.floor(around / 1300)[..., None] * (1.7, 2.9, 4.3))
    wall = (0.25 + 0.55 * _texture(pywt.data.ascent(), around / 9, -z / 9)) * tint
    tiles = (np.floor(x / 600) + np.floor(y / 600))[..., None] % 2
    floor = (0.25 + 0.3 * _texture(pywt.data.aero(), x / 14, y / 14) + 0.07 * tiles) * (1, 0.95, 0.82)
    return np.asarray(np.where((to_floor < to_wall)[..., None], floor, wall), np.float32)


def _texture(photo: FloatArray, x: FloatArray, y: FloatArray) -> FloatArray:
    x, y = x.astype(np.float32), y.astype(np.float32)
    return np.asarray(cv2.remap(photo, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)[..., None] / 255)
