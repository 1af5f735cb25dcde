"""Makes the filters of still targets from example pictures, each cropped to its target."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from ..core import FloatArray, InputError
from ..files.picture_reader import read_picture
from ..files.scenes import picture_files
from ..processors.smashed import TargetModel
from ..processors.smashed.filters import mach, unit
from ..processors.smashed.responses import cut
from .clips import label_folders

SIDES = (5, 512)
_ALPHA = 1000.0
_SAME_LOOK = 0.8
_MOST_LOOKS = 8


def train_targets(examples: Path | str | Mapping[str, Sequence[FloatArray]]) -> TargetModel:
    """From grey pictures by label, or a folder laid out as DIR/<label>/<picture>. One picture of each is enough.

    Pictures of a label that look alike make one MACH filter, and other looks get filters of their own.
    """
    if isinstance(examples, Path | str):
        named = {
            home.name: {str(f): read_picture(f) for f in picture_files(home)}
            for home in label_folders(examples, "picture")
        }
    else:
        named = {label: {f"Picture {n} of '{label}'": p for n, p in enumerate(own)} for label, own in examples.items()}
    if not named or not all(named.values()):
        raise InputError("Give at least one target, and at least one picture of each.")
    templates = [[_template(picture, name) for name, picture in own.items()] for own in named.values()]
    height, width = (max(t.shape[axis] for own in templates for t in own) | 1 for axis in (0, 1))
    filters, targets, sizes = [], [], []
    for target, own in enumerate(templates):
        centred = [cut(t, ((t.shape[0] - height) // 2, (t.shape[1] - width) // 2), (height, width)) for t in own]
        for look in _looks(centred):
            filters.append(unit(mach(np.stack(list(look.values()))[:, None], _ALPHA))[0])
            targets.append(target)
            sizes.append(np.mean([own[number].shape for number in look], 0))
    return TargetModel(tuple(named), np.stack(filters), np.array(targets), np.array(sizes))


def _template(picture: FloatArray, name: str) -> FloatArray:
    """The target less the level of its surroundings, fading out at the edge, with norm 1."""
    picture = np.asarray(picture, np.float32)
    if picture.ndim != 2 or not np.isfinite(picture).all():
        raise InputError(f"{name} must be a grey picture of finite numbers, (height, width).")
    if min(picture.shape) < SIDES[0] or max(picture.shape) > SIDES[1]:
        raise InputError(
            f"{name} is {picture.shape[0]}x{picture.shape[1]}, and a target's sides are from {SIDES[0]} to {SIDES[1]} "
            "pixels. Crop it to the target, at the size that the patterns will see."
        )
    if not np.ptp(picture):
        raise InputError(f"{name} is all one level. Leave a little of the background around the target.")
    fade = np.outer(*(np.minimum(np.hanning(side + 2)[1:-1] / 0.1, 1) for side in picture.shape))
    template = (picture - np.average(picture, weights=1 - fade + 1e-6)) * fade
    return np.asarray(template / np.linalg.norm(template), np.float32)


def _looks(templates: list[FloatArray]) -> list[dict[int, FloatArray]]:
    """The templates by number, sorted into sets, and aligned with the first of their set."""
    looks: list[dict[int, FloatArray]] = []
    for number, template in enumerate(templates):
        matches = [_match(template, next(iter(look.values()))) for look in looks]
        best = max(range(len(looks)), key=lambda place: matches[place][0], default=None)
        if best is None or (matches[best][0] < _SAME_LOOK and len(looks) < _MOST_LOOKS):
            looks.append({number: template})
        else:
            looks[best][number] = matches[best][1]
    return looks


def _match(template: FloatArray, reference: FloatArray) -> tuple[float, FloatArray]:
    """The correlation of their edges at the best shift, and the template at that shift."""
    first, second = (unit(cv2.Laplacian(cv2.GaussianBlur(p, (0, 0), 1.5), -1)[None])[0] for p in (template, reference))
    correlation = cv2.filter2D(first, -1, second, borderType=cv2.BORDER_CONSTANT)
    row, col = np.subtract(np.unravel_index(correlation.argmax(), correlation.shape), np.array(first.shape) // 2)
    return float(correlation.max()), cut(template, (row, col), template.shape)
