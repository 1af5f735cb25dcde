"""Motion capture in BVH files, with the CMU skeleton in either of its namings."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.spatial.transform import Rotation, Slerp

from ..core import FloatArray, InputError, check_limit
from ..files.tables import read_text
from .joints import plain

_CMU_UNIT_MM = 56.444
_LEG_MM = (550, 1100)
_MOST_JOINTS = 500
_CHANNELS = [axis + kind for kind in ("position", "rotation") for axis in "xyz"]
_LANDMARKS = {
    "Hip": ("root", "hips"),
    "Spine": ("upperback", "spine"),
    "Neck": ("lowerneck", "neck"),
    "Skull": ("head",),
    "Head": ("headend",),
} | {
    side[0].upper() + landmark: (side[0] + cmu, side + other)
    for side in ("left", "right")
    for landmark, cmu, other in (
        ("Shoulder", "humerus", "arm"),
        ("Elbow", "radius", "forearm"),
        ("Wrist", "hand", "hand"),
        ("Hip", "femur", "upleg"),
        ("Knee", "tibia", "leg"),
        ("Ankle", "foot", "foot"),
        ("Toe", "toes", "toebase"),
    )
}
LANDMARKS = tuple(_LANDMARKS)
_Z_UP = Rotation.from_matrix([[0, 0, 1], [1, 0, 0], [0, 1, 0]])


@dataclass(frozen=True, eq=False)
class Motion:
    """The `LANDMARKS` in a world with Z up. At rest, each one's axes are x forward, y to the left and z up."""

    points_mm: FloatArray
    """(frames, landmarks, 3)"""
    axes: FloatArray
    """(frames, landmarks, 3, 3)"""


@dataclass
class _Joint:
    name: str
    parent: int
    offset: list[float] = field(default_factory=list)
    channels: list[str] = field(default_factory=list)


def read_motion(path: Path | str, fps: float = 60.0) -> Motion:
    """Resampled to `fps`, and without the T-pose that some converters put first."""
    path = Path(path)
    lines = list(enumerate(read_text(path).replace("\x1a", "").splitlines(), 1))
    words = _Words(path, lines)
    joints = _hierarchy(words)
    values, period_s = _frames(words, lines, sum(len(joint.channels) for joint in joints))
    names = [plain(joint.name.rpartition(":")[2]) for joint in joints]
    chosen = []
    for aliases in _LANDMARKS.values():
        if not (found := [place for place, name in enumerate(names) if name in aliases]):
            wanted = " or ".join(aliases).replace("headend", "End Site on its head")
            raise InputError(
                f"{path} has no {wanted}. Its joints must have the CMU names, such as lfemur or LeftUpLeg."
            )
        chosen.append(found[-1])
    points, turns = _animate(joints, values)
    places = np.stack([points[place] for place in chosen], 1)[..., [2, 0, 1]]
    places *= _unit_mm(places[0], path)
    steps = np.linalg.norm(np.diff(places[:3], axis=0), axis=2).mean(1)
    first = int(len(steps) == 2 and steps[0] > max(50, 5 * steps[1]))
    if len(values) - first < 2:
        raise InputError(f"{path} has only one frame. Give a clip with some motion.")
    times = np.arange(len(values) - first) * period_s
    check_limit(f"The length of {path} in seconds", int(times[-1]), 3600, "Check its Frame Time, or cut it.")
    wanted_times = np.minimum(np.arange(int(times[-1] * fps + 0.01) + 1) / fps, times[-1])
    axes = [(_Z_UP * Slerp(times, turns[place][first:])(wanted_times) * _Z_UP.inv()).as_matrix() for place in chosen]
    return Motion(make_interp_spline(times, places[first:], k=1)(wanted_times), np.stack(axes, 1))


class _Words:
    def __init__(self, path: Path, lines: list[tuple[int, str]]) -> None:
        self.path, self.line = path, 1
        self._words: Iterator[tuple[int, str]] = (
            (number, word) for number, line in lines for word in line.replace("{", " { ").replace("}", " } ").split()
        )

    def fault(self, message: str) -> InputError:
        return InputError(f"{self.path} is not a valid BVH file. Line {self.line}: {message}.")

    def take(self, *expected: str) -> str:
        """The next word. If some are expected, it is given in lower case."""
        self.line, word = next(self._words, (self.line, ""))
        if not word:
            raise self.fault("the file ends too soon")
        if expected and word.lower().rstrip(":") not in expected:
            raise self.fault(f"expected {' or '.join(expected).upper()}, but found '{word[:40]}'")
        return word.lower().rstrip(":") if expected else word

    def number(self) -> float:
        word = self.take()
        return self.parse(self.take() if word == ":" else word)

    def parse(self, word: str) -> float:
        try:
            value = float(word)
        except ValueError:
            value = np.nan
        if not abs(value) < 1e9:
            raise self.fault(f"'{word[:40]}' is not a usable number")
        return value


def _hierarchy(words: _Words) -> list[_Joint]:
    words.take("hierarchy")
    joints: list[_Joint] = []
    parent, keyword = -1, words.take("root")
    while True:
        if keyword == "}":
            parent = joints[parent].parent
            if parent < 0:
                return joints
        else:
            name = words.take()
            joint = _Joint(f"{joints[parent].name} end" if keyword == "end" else name, parent)
            words.take("{")
            words.take("offset")
            joint.offset = [words.number() for _ in range(3)]
            if keyword != "end":
                words.take("channels")
                joint.channels = [words.take(*_CHANNELS) for _ in range(int(words.take(*"0123456")))]
            parent = len(joints)
            joints.append(joint)
            check_limit(f"The number of joints in {words.path}", len(joints), _MOST_JOINTS, "Export the body alone.")
        keyword = words.take("joint", "end", "}")


def _frames(words: _Words, lines: list[tuple[int, str]], channels: int) -> tuple[FloatArray, float]:
    words.take("motion")
    words.take("frames")
    count = words.number()
    words.take("frame")
    words.take("time")
    period_s = words.number()
    if period_s <= 0:
        raise words.fault("the Frame Time must be above 0")
    rows = []
    for number, line in lines[words.line :]:
        words.line = number
        if cells := line.split():
            if len(cells) != channels:
                raise words.fault(f"it has {len(cells)} values, but the skeleton has {channels} channels")
            rows.append([words.parse(cell) for cell in cells])
    if len(rows) != count or not rows:
        raise words.fault(f"the file ends after {len(rows)} frames, but its header promises {count:g}")
    return np.array(rows), period_s


def _animate(joints: list[_Joint], values: FloatArray) -> tuple[list[FloatArray], list[Rotation]]:
    """Each joint's place (frames, 3) and rotation in the file's world."""
    columns = iter(values.T)
    points: list[FloatArray] = []
    turns: list[Rotation] = []
    for joint in joints:
        offset, turn = np.tile(joint.offset, (len(values), 1)), Rotation.identity(len(values))
        for channel, column in zip(joint.channels, columns, strict=False):
            if channel.endswith("position"):
                offset[:, "xyz".index(channel[0])] = column
            else:
                turn = turn * Rotation.from_euler(channel[0], column[:, None], degrees=True)
        if joint.parent >= 0:
            offset, turn = points[joint.parent] + turns[joint.parent].apply(offset), turns[joint.parent] * turn
        points.append(offset)
        turns.append(turn)
    return points, turns


def _unit_mm(points: FloatArray, path: Path) -> float:
    """BVH states no unit, so it is the one that makes the legs human."""
    leg = np.linalg.norm(
        np.diff(points[[LANDMARKS.index(name) for name in ("LHip", "LKnee", "LAnkle")]], axis=0), axis=1
    )
    for unit in (_CMU_UNIT_MM, 1.0, 10.0, 25.4, 1000.0):
        if _LEG_MM[0] <= leg.sum() * unit <= _LEG_MM[1]:
            return unit
    raise InputError(f"The legs in {path} are {leg.sum():.4g} units long. Scale it to CMU units, mm, cm, inches or m.")
