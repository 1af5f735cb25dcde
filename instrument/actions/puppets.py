"""Drawn figures that perform ten actions, for trying the recogniser without any video."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ..core import FloatArray, Shape
from ..files.output import Target, destination

_SUBPIXELS = 16


@dataclass(frozen=True)
class _Gait:
    period: float
    """Frames in a cycle."""
    speed: float = 0.0
    """Body heights per frame."""
    bounce: float = 0.0
    """Body heights."""


_GAITS = {
    "walk": _Gait(28, 0.030, 0.01),
    "run": _Gait(19, 0.056, 0.035),
    "hop": _Gait(12, 0.046, 0.05),
    "leap": _Gait(13, 0.032, 0.07),
    "gallop": _Gait(16, 0.038, 0.06),
    "bounce": _Gait(15, 0, 0.09),
    "star": _Gait(29, 0, 0.06),
    "wave": _Gait(28),
    "flap": _Gait(28),
    "bow": _Gait(62),
}
ACTIONS = tuple(_GAITS)


def puppet_clip(action: str, person: int, frames: int = 48, shape: Shape = (144, 180)) -> tuple[FloatArray, FloatArray]:
    """White on black, (frames, height, width), and the figure's x, y, w, h in each frame, or NaN out of view.

    Each person has a build, a tempo and a style, and each clip its own direction and place.
    """
    gait = _GAITS[action]
    own, chance = np.random.default_rng(person), np.random.default_rng([person, ACTIONS.index(action)])
    height, girth = shape[0] * own.uniform(0.42, 0.54), own.uniform(0.8, 1.25)
    tempo, pace, vigour = chance.uniform([0.85, 0.75, 0.7], [1.15, 1.25, 1.25])
    style, facing, start = chance.normal(0, 0.13, 9), chance.choice([-1, 1]), chance.uniform(0, 2 * np.pi)
    middle = np.array([shape[1] * chance.uniform(0.4, 0.6), shape[0] * chance.uniform(0.52, 0.64)])
    pictures, boxes = np.zeros((frames, *shape), np.uint8), np.full((frames, 4), np.nan)
    for number, picture in enumerate(pictures):
        phase = start + 2 * np.pi * number * tempo / gait.period
        angles, lift = _pose(action, phase)
        hips = middle + height * np.array(
            [facing * gait.speed * pace * (number - frames / 2), -gait.bounce * vigour * lift]
        )
        # A little tremor, as the outline of a real silhouette has.
        angles = angles * vigour**0.5 + style * np.minimum(np.abs(angles) + 0.2, 1) + chance.normal(0, 0.015, 9)
        for ends, width in _limbs(angles):
            first, last = np.rint(_SUBPIXELS * (hips + height * ends * [facing, 1])).astype(int).tolist()
            cv2.line(picture, first, last, 255, max(1, round(width * girth * height)), cv2.LINE_AA, shift=4)
        if picture.any():
            boxes[number] = cv2.boundingRect(picture)
    return pictures / np.float32(255), boxes


def write_puppets(
    folder: Target, actions: tuple[str, ...] = ACTIONS, people: int = 4, frames: int = 48, shape: Shape = (144, 180)
) -> Path:
    """Saves folder/ACTION/personN.npy, as training expects."""
    folder = destination(folder)
    clips = {(action, n): folder.inside(f"{action}/person{n}.npy").claim() for action in actions for n in range(people)}
    for (action, person), output in clips.items():
        with output.writing() as partial:
            np.save(partial, (255 * puppet_clip(action, person, frames, shape)[0]).astype(np.uint8))
    return folder.path


def _pose(action: str, phase: float) -> tuple[FloatArray, float]:
    """The lean, then the upper and lower part of each leg and arm, in radians from hanging down; and the lift."""
    swing, other = np.sin(phase), np.cos(phase)
    up, arc = (1 - other) / 2, abs(np.sin(phase / 2))
    crouch, kick, back = 0.5 * (1 - arc), max(other, 0), max(-other, 0)
    match action:
        case "walk":
            legs = [0.4 * swing, 0.4 * swing - 0.8 * kick, -0.4 * swing, -0.4 * swing - 0.8 * back]
            return np.array([0.03, *legs, -0.3 * swing, 0.2 - 0.4 * swing, 0.3 * swing, 0.2 + 0.4 * swing]), abs(other)
        case "run":
            legs = [
                0.15 + 0.5 * swing,
                0.5 * swing - 0.3 - 1.2 * kick,
                0.15 - 0.5 * swing,
                -0.5 * swing - 0.3 - 1.2 * back,
            ]
            return np.array([0.15, *legs, -0.5 * swing, 1.4, 0.5 * swing, 1.4]), abs(swing)
        case "hop":
            legs = [0.2 - 0.35 * swing, -0.2 - 0.5 * swing, 0.1 + 0.3 * swing, -1.3]
            return np.array([0.15, *legs, -0.3 * swing, 1.2, 0.3 * swing, 1.2]), arc
        case "leap":
            leg = [0.15 + crouch - 0.2 * swing, -0.1 - crouch - 0.3 * swing]
            return np.array([0.15, *leg, *leg, -0.2 * swing, 0.9, -0.2 * swing, 0.9]), arc
        case "gallop":
            return np.array([0, *np.repeat([0.45 - 0.4 * up, 0.4 * up - 0.45, 0.25, -0.25], 2)]), arc
        case "bounce":
            return np.array([0, 0.08, 0, -0.08, 0, 0.2, 0.1, -0.2, -0.1]), arc
        case "star":
            return np.array(
                [0, *np.repeat([0.05 + 0.3 * up, -0.05 - 0.3 * up, 0.2 + 2.6 * up, -0.2 - 2.6 * up], 2)]
            ), abs(swing)
        case "bow":
            return np.array([1.7 * up**1.5, 0.3 * up, -0.1 * up, 0.2 * up, -0.1 * up, 0.2, 0.3, 0.1, 0.2]), 0.0
    arm = np.array([1.1 + 1.5 * up, 1.3 + 2.2 * up])
    return np.array([0, 0.06, 0.06, -0.06, -0.06, *arm, *(-arm if action == "flap" else [-0.2, -0.1])]), 0.0


def _limbs(angles: FloatArray) -> list[tuple[FloatArray, float]]:
    """The ends and the width of each part, in body heights from the hips, with y downwards."""
    spine = np.array([np.sin(angles[0]), -np.cos(angles[0])])
    parts = [(np.outer([0.02, 0.26], spine), 0.16), (np.outer([0.39, 0.42], spine), 0.11)]
    for limb, bends in enumerate(angles[1:].reshape(4, 2)):
        joint, length, width = (0 * spine, 0.24, 0.08) if limb < 2 else (0.29 * spine, 0.18, 0.05)
        for bend in bends:
            end = joint + length * np.array([np.sin(bend), np.cos(bend)])
            parts.append((np.stack([joint, end]), width))
            joint = end
    return parts
