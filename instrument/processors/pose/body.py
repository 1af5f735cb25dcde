"""The body template: tapered capsules on the skeleton, each painted in bands along its length."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ...core import FloatArray
from .cameras import Camera
from .skeleton import ANCHORS, AXES, LIMBS, Skeleton

_USUAL_SIZE_MM = 1350.0
# The usual value of each measurement in millimetres, and how much people differ. Plain names are radii.
_BUILD = {
    "seat": (100, 15), "seat x": (0, 15), "seat y": (55, 15), "seat z": (35, 20),
    "waist": (95, 15), "waist x": (10, 20), "waist y": (40, 15),
    "chest": (100, 15), "chest x": (10, 15), "chest y": (55, 15), "chest z": (-70, 20),
    "yoke": (50, 8), "neck": (55, 8), "nape": (50, 8), "nape z": (-130, 15),
    "crown": (88, 10), "crown x": (0, 20), "crown z": (-70, 25),
    "jaw": (72, 10), "jaw x": (15, 20), "jaw z": (-130, 25),
    "shoulder": (50, 8), "elbow": (41, 6), "forearm": (41, 6), "hand": (28, 5), "hand z": (-90, 30),
    "thigh": (85, 12), "knee": (56, 8), "calf": (58, 8), "ankle": (38, 6),
    "heel": (40, 6), "heel z": (-25, 12), "toe": (28, 5), "toe x": (135, 25), "toe z": (-50, 20),
}  # fmt: skip
USUAL_BUILD, BUILD_SPREAD = np.array(list(_BUILD.values()), float).T
_PAINT = {"belly": 4, "chest": 3, "yoke": 1, "neck": 1, "head": 2} | {
    f"{side} {part}": bands
    for side in "LR"
    for part, bands in (("upper arm", 3), ("forearm", 3), ("thigh", 4), ("shin", 3), ("foot", 1))
}


class _End(NamedTuple):
    anchor: str
    axes: str
    measurement: str


class _Capsule(NamedTuple):
    paint: str
    start: _End
    end: _End
    side: int = 1
    limb: int = -1


def _capsules() -> list[_Capsule]:
    seat, waist = _End("Hips", "pelvis", "seat"), _End("Waist", "chest", "waist")
    jaw = _End("Head", "head", "jaw")
    capsules = [
        _Capsule("yoke", _End("LShoulder", "chest", "yoke"), _End("RShoulder", "chest", "yoke")),
        _Capsule("neck", _End("Shoulders", "chest", "neck"), _End("Head", "head", "nape")),
        _Capsule("head", jaw, _End("Head", "head", "crown")),
    ]
    for place, (side, sign) in enumerate((("L", 1), ("R", -1))):
        capsules += [
            _Capsule("belly", seat, waist, sign),
            _Capsule("chest", waist, _End("Shoulders", "chest", "chest"), sign),
        ]
        for paint, limb, part, start, end in (
            ("upper arm", place, "upper", ("Shoulder", "shoulder"), ("Elbow", "elbow")),
            ("forearm", place, "lower", ("Elbow", "forearm"), ("Wrist", "hand")),
            ("thigh", place + 2, "upper", ("Hip", "thigh"), ("Knee", "knee")),
            ("shin", place + 2, "lower", ("Knee", "calf"), ("Ankle", "ankle")),
            ("foot", place + 2, "lower", ("Ankle", "heel"), ("Ankle", "toe")),
        ):
            first, last = (_End(side + joint, f"{part} {LIMBS[limb]}", size) for joint, size in (start, end))
            capsules.append(_Capsule(f"{side} {paint}", first, last, sign, limb))
    return capsules


def _measurements(end: _End, side: int) -> FloatArray:
    """(measurements, 4): how the build gives an end's x, y and z from its anchor, and its radius."""
    names = [f"{end.measurement} {axis}" for axis in "xyz"] + [end.measurement]
    return np.where([[name == wanted for wanted in names] for name in _BUILD], [1.0, side, 1.0, 1.0], 0.0)


_CAPSULES = _capsules()
_ENDS = [(end, capsule.side) for capsule in _CAPSULES for end in (capsule.start, capsule.end)]
_END_ANCHORS = [ANCHORS.index(end.anchor) for end, _ in _ENDS]
_END_AXES = [AXES.index(end.axes) for end, _ in _ENDS]
_FROM_BUILD = np.hstack([_measurements(*end) for end in _ENDS])
_FIRST_BAND = dict(zip(_PAINT, accumulate(_PAINT.values(), initial=0), strict=False))

BAND_COUNT = sum(_PAINT.values())
BANDS = np.array([(_FIRST_BAND[capsule.paint], _PAINT[capsule.paint]) for capsule in _CAPSULES])
"""(capsules, 2): each one's first band, and its number of bands."""
LIMB_OF_CAPSULE = np.array([capsule.limb for capsule in _CAPSULES])
"""An index into `LIMBS`, or -1."""
ALIKE = np.array(
    [(_FIRST_BAND[name] + band, _FIRST_BAND[name] + band + 1) for name in _PAINT for band in range(_PAINT[name] - 1)]
    + [
        (_FIRST_BAND[name] + band, _FIRST_BAND["R" + name[1:]] + band)
        for name in _PAINT
        if name.startswith("L")
        for band in range(_PAINT[name])
    ]
    + [(_FIRST_BAND["yoke"], _FIRST_BAND["yoke"] - 1), (_FIRST_BAND["neck"], _FIRST_BAND["head"])]
)
"""Pairs of bands that tend to share a colour: neighbours, and left and right."""


@dataclass(frozen=True, eq=False)
class Body:
    skeleton: Skeleton
    build: FloatArray
    """Radii and offsets for a person of the usual size: (measurements,), or one row for each pose."""

    @cached_property
    def scale(self) -> float:
        """1 for a person of the usual size, who is 1.75 m tall."""
        return self.skeleton.size_mm / _USUAL_SIZE_MM

    def capsules(self, poses: FloatArray) -> FloatArray:
        """(n, capsules, 2 ends, 4): x, y, z and radius, in millimetres."""
        anchors, axes = self.skeleton.place(poses)
        sizes = (self.build @ _FROM_BUILD).reshape(-1, len(_ENDS), 4) * self.scale
        ends = np.empty((max(len(poses), len(sizes)), len(_ENDS), 4))
        ends[..., :3] = anchors[:, _END_ANCHORS] + np.einsum("...ij,...j->...i", axes[:, _END_AXES], sizes[..., :3])
        ends[..., 3] = sizes[..., 3]
        return ends.reshape(len(ends), -1, 2, 4)


def outlines(capsules: FloatArray, camera: Camera) -> FloatArray:
    """(n, capsules, 2 ends, 4): x, y and radius in pixels, and distance. An end behind the camera is NaN."""
    seen = camera.view(capsules).astype(np.float32)
    seen[..., 2] *= capsules[..., 3]
    return seen
