"""The simulated subject, who shares nothing with the tracker's template.

It has the clip's own skeleton, with a spine, neck, wrists and ankles that move; oval flesh with muscles; patterned
clothes; and light and shade. Each pixel's ray is cast through the lens against some 200 ellipsoids.
"""

from typing import NamedTuple

import numpy as np

from ..core import FloatArray
from ..core.compiled import compiled
from ..processors.pose import Camera
from .bvh import LANDMARKS

_SKIN, _HAIR, _SHIRT = (0.86, 0.64, 0.5), (0.25, 0.16, 0.1), (0.8, 0.25, 0.2)
_TROUSERS, _SHOES = (0.2, 0.27, 0.5), (0.85, 0.85, 0.8)
_LIGHT = np.array([0.45, 0.35, 0.82])
_STRIPE_MM = 70.0


class _BodyPart(NamedTuple):
    start: str
    end: str
    turns_with: str
    span: tuple[float, float]
    """Along the bone, which runs from 0 to 1."""
    widths_mm: tuple[float, ...]
    """Half-widths at even steps."""
    depth: float
    """Front to back, as a share of the width."""
    colour: tuple[float, float, float]
    stripes: float = 0.0


_FLESH = [
    _BodyPart("Hip", "Spine", "Hip", (-0.8, 0.3), (150, 165, 145), 0.7, _TROUSERS),
    _BodyPart("Hip", "Spine", "Spine", (0.5, 1), (142, 135), 0.72, _SHIRT, 0.2),
    _BodyPart("Spine", "Neck", "Spine", (0.1, 0.95), (135, 150, 165, 160), 0.68, _SHIRT, 0.2),
    _BodyPart("Neck", "Skull", "Neck", (0.2, 0.8), (62, 50, 50), 1.05, _SKIN),
    _BodyPart("Skull", "Head", "Skull", (-0.25, 0.35), (58, 72, 76), 1.25, _SKIN),
    _BodyPart("Skull", "Head", "Skull", (0.55, 0.75), (79, 70), 1.22, _HAIR),
] + [
    _BodyPart(start if start == "Neck" else side + start, side + end, side + turns_with, *rest)  # type: ignore[arg-type]
    for side in "LR"
    for start, end, turns_with, *rest in (
        ("Neck", "Shoulder", "Shoulder", (0.3, 0.95), (55, 50, 54), 1.0, _SHIRT),
        ("Shoulder", "Elbow", "Shoulder", (0.05, 0.5), (54, 52, 49), 1.1, _SHIRT, 0.2),
        ("Shoulder", "Elbow", "Shoulder", (0.5, 1), (44, 41, 36), 1.1, _SKIN),
        ("Elbow", "Wrist", "Elbow", (0.05, 0.95), (38, 42, 33, 25), 1.1, _SKIN),
        ("Elbow", "Wrist", "Wrist", (1.1, 1.45), (18, 20, 14), 2.1, _SKIN),
        ("Hip", "Knee", "Hip", (0.05, 1), (88, 86, 72, 56), 1.08, _TROUSERS),
        ("Knee", "Ankle", "Knee", (0.05, 0.95), (54, 62, 48, 38), 1.08, _TROUSERS),
        ("Ankle", "Toe", "Ankle", (-0.15, 1.25), (38, 44, 42), 0.85, _SHOES),
    )
]
_PIECES = 8
_ALONG = np.linspace(0, 1, _PIECES)
_PAINT = np.repeat([(*flesh.colour, flesh.stripes) for flesh in _FLESH], _PIECES, 0)


def ellipsoids(points_mm: FloatArray, axes: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Centres (n, 3), unit axes as rows (n, 3, 3) and half-lengths (n, 3), for one frame of a `Motion`."""
    pieces = []
    for flesh in _FLESH:
        start, end = points_mm[LANDMARKS.index(flesh.start)], points_mm[LANDMARKS.index(flesh.end)]
        length = np.linalg.norm(end - start) + 1e-6
        along = (end - start) / length
        forward = axes[LANDMARKS.index(flesh.turns_with)][:, 2 if flesh.end.endswith("Toe") else 0]
        forward = forward - along * (forward @ along)
        forward /= np.linalg.norm(forward) + 1e-9
        widths = np.interp(_ALONG, np.linspace(0, 1, len(flesh.widths_mm)), flesh.widths_mm)
        reach = np.maximum(np.minimum(0.9 * widths, 65), 1.5 * length * np.ptp(flesh.span) / _PIECES)
        centres = start + np.outer(np.interp(_ALONG, (0, 1), flesh.span), end - start)
        directions = np.tile([along, forward, np.cross(along, forward)], (_PIECES, 1, 1))
        pieces.append((centres, directions, np.stack([reach, widths * flesh.depth, widths], 1)))
    centres, directions, halves = map(np.concatenate, zip(*pieces, strict=True))
    return centres, directions, halves


def draw_actor(picture: FloatArray, camera: Camera, rays: FloatArray, flesh: tuple[FloatArray, ...]) -> None:
    """Paints `ellipsoids` over an RGB picture. `rays` (height, width, 3) are its pixels' directions in the world."""
    centres, directions, halves = flesh
    x, y, pixels_per_mm, _ = camera.view(centres).T
    reach = 1.15 * halves.max(1) * pixels_per_mm + 2
    boxes = np.nan_to_num([y - reach, y + reach, x - reach, x + reach]).T.clip(0, np.repeat(camera.shape, 2))
    origins = np.einsum("nij,nj->ni", directions, -camera.rotation.T @ camera.translation_mm - centres) / halves
    # Stripes are counted from each bone's first piece, so that they stay on the cloth.
    phases = np.einsum("nj,nj->n", directions[:, 0], centres - np.repeat(centres[::_PIECES], _PIECES, 0))
    scalings = directions / halves[..., None]
    _cast(picture, rays, boxes.astype(int), origins, scalings, halves, directions @ _LIGHT, phases, _PAINT)


@compiled
def _cast(
    picture: FloatArray, rays: FloatArray, boxes: FloatArray, origins: FloatArray,
    scalings: FloatArray, halves: FloatArray, lights: FloatArray, phases: FloatArray, paint: FloatArray,
) -> None:  # fmt: skip
    """`scalings` turn each ellipsoid into the unit sphere, and `origins` is the camera's place in those units."""
    nearest = np.full(picture.shape[:2], np.inf, np.float32)
    for piece in range(len(boxes)):
        scaling, origin = scalings[piece], origins[piece]
        c = (origin**2).sum() - 1
        for row in range(boxes[piece, 0], boxes[piece, 1]):
            for column in range(boxes[piece, 2], boxes[piece, 3]):
                x, y, z = rays[row, column, 0], rays[row, column, 1], rays[row, column, 2]
                ray = (
                    scaling[0, 0] * x + scaling[0, 1] * y + scaling[0, 2] * z,
                    scaling[1, 0] * x + scaling[1, 1] * y + scaling[1, 2] * z,
                    scaling[2, 0] * x + scaling[2, 1] * y + scaling[2, 2] * z,
                )
                a, b = (
                    ray[0] ** 2 + ray[1] ** 2 + ray[2] ** 2,
                    ray[0] * origin[0] + ray[1] * origin[1] + ray[2] * origin[2],
                )
                if b * b < a * c:
                    continue
                distance = (-b - np.sqrt(b * b - a * c)) / a
                if distance > nearest[row, column]:
                    continue
                nearest[row, column] = distance
                facing, size = 0.0, 0.0
                for i in range(3):
                    normal = (origin[i] + distance * ray[i]) / halves[piece, i]
                    facing, size = facing + normal * lights[piece, i], size + normal**2
                height = phases[piece] + (origin[0] + distance * ray[0]) * halves[piece, 0]
                cloth = 1 + paint[piece, 3] * np.sign(np.sin(2 * np.pi * height / _STRIPE_MM))
                for i in range(3):
                    picture[row, column, i] = paint[piece, i] * cloth * (0.68 + 0.32 * facing / np.sqrt(size))
