"""The articulated skeleton: 10 segments, 25 degrees of freedom, and its fit to a subject's joints.

Each segment's axes are x forward, y to the subject's left and z up, and a limb hangs along -z.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import least_squares

from ...core import FloatArray, InputError

JOINTS = (
    *("Hip", "Neck", "Head"),
    *("LShoulder", "LElbow", "LWrist", "RShoulder", "RElbow", "RWrist"),
    *("LHip", "LKnee", "LAnkle", "RHip", "RKnee", "RAnkle"),
)
_HIP, _NECK, _HEAD = range(3)
_LIMB_STARTS = np.array([3, 6, 9, 12])
LIMBS = ("left arm", "right arm", "left leg", "right leg")
BONES = np.array(
    [(_HIP, _NECK), (_NECK, _HEAD), (_NECK, 3), (_NECK, 6), (_HIP, 9), (_HIP, 12)]
    + [(start + step, start + step + 1) for start in _LIMB_STARTS for step in (0, 1)]
)
"""(14, 2): the pairs of joints that a drawing connects."""

ANCHORS = (*JOINTS, "Waist", "Hips", "Shoulders")
"""The joints, then the torso's pivot and the midpoints of the hips and of the shoulders."""
AXES = ("chest", "pelvis", "head", *(f"{part} {limb}" for part in ("upper", "lower") for limb in LIMBS))
"""The torso is one segment that bends, so it has axes at both ends."""

# Least, greatest and resting value, and the usual surprise in 1/60 s. Millimetres, then degrees.
_FREE = (-np.inf, np.inf, 0)
_TORSO = [(*_FREE, 8)] * 3 + [(-150, 150, 0, 1.5)] * 2 + [(*_FREE, 2.5)]
_WAIST = [(-45, 45, 0, 2), (-50, 50, 0, 2.5)]
_NOD = [(-50, 60, 0, 2.5)]
_ARM = [(-100, 135, -45, 3.5), (-150, 90, 0, 4), (-110, 130, 0, 7), (0, 155, 20, 6)]
_LEG = [(-40, 95, 0, 2), (-140, 55, 0, 3), (-60, 75, 5, 4), (0, 155, 10, 4.5)]
_TABLE = np.array(_TORSO + _WAIST + _NOD + 2 * _ARM + 2 * _LEG, float)
_TABLE[3:] = np.radians(_TABLE[3:])
LOWEST, HIGHEST, RESTING, STEP = _TABLE.T
GROUPS = np.repeat(np.arange(6), [8, 1, 4, 4, 4, 4])
"""Which of the torso, the head and the four limbs each degree of freedom moves."""
TWISTS, BENDS = slice(11, None, 4), slice(12, None, 4)
"""Of the four limbs."""

_SIDE = np.array([1.0, -1.0, 1.0, -1.0])
_BEND = np.array([-1.0, -1.0, 1.0, 1.0])
_WAIST_HEIGHT = 0.4
_WORST_FIT = 0.1


@dataclass(frozen=True, eq=False)
class Skeleton:
    upright: FloatArray
    """(3, 3): the axes from which the torso's lean and turn are counted, so that any way may be up."""
    offsets_mm: FloatArray
    """(15, 3): each joint from the one that carries it, or from the waist, in its segment's axes."""

    @property
    def size_mm(self) -> float:
        """The length of a leg plus that of the torso."""
        lengths = np.linalg.norm(self.offsets_mm, axis=1)
        torso = self.offsets_mm[[3, 6], 2].mean() - self.offsets_mm[[9, 12], 2].mean()
        return float(lengths[[10, 11, 13, 14]].sum() / 2 + torso)

    def joints(self, poses: FloatArray) -> FloatArray:
        """(n, 25) to (n, 15, 3) in millimetres."""
        return self.place(poses)[0][:, : len(JOINTS)]

    def place(self, poses: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The `ANCHORS` (n, 18, 3) and the `AXES` (n, 11, 3, 3) of poses (n, 25)."""
        waist, limbs, offsets = poses[:, :3], poses[:, 9:].reshape(-1, 4, 4), self.offsets_mm
        chest = self.upright @ _swing(poses[:, 3], poses[:, 4]) @ _turn(2, poses[:, 5])
        pelvis = chest @ _turn(0, poses[:, 6]) @ _turn(2, poses[:, 7])
        head = chest @ _turn(1, poses[:, 8])
        carriers = np.stack([chest, chest, pelvis, pelvis], 1)
        upper = carriers @ _NEUTRAL @ _swing(_SIDE * limbs[..., 0], limbs[..., 1]) @ _turn(2, _SIDE * limbs[..., 2])
        lower = upper @ _turn(1, _BEND * limbs[..., 3])
        points = np.empty((len(poses), len(ANCHORS), 3))
        points[:, _HIP] = waist + pelvis @ offsets[_HIP]
        points[:, _NECK] = waist + chest @ offsets[_NECK]
        points[:, _HEAD] = points[:, _NECK] + head @ offsets[_HEAD]
        reached = waist[:, None]
        for step, axes in enumerate((carriers, upper, lower)):
            reached = reached + (axes @ offsets[_LIMB_STARTS + step, :, None])[..., 0]
            points[:, _LIMB_STARTS + step] = reached
        points[:, -3] = waist
        points[:, -2] = (points[:, 9] + points[:, 12]) / 2
        points[:, -1] = (points[:, 3] + points[:, 6]) / 2
        return points, np.concatenate([np.stack([chest, pelvis, head], 1), upper, lower], 1)


def fit_skeleton(joints_mm: FloatArray) -> tuple[Skeleton, FloatArray]:
    """A skeleton with the proportions of `joints_mm` (15, 3), and the pose (25,) that puts it there."""
    if joints_mm.shape != (len(JOINTS), 3) or not np.isfinite(joints_mm).all():
        raise InputError(f"The first pose must be {len(JOINTS)} rows of x, y, z, for {', '.join(JOINTS)}.")
    skeleton, waist = _measured(joints_mm)
    starts = np.tile(RESTING, (3, 1))
    starts[:, :3] = waist
    # A limb's twist has false minima, so it is tried from either side too.
    starts[:, TWISTS] += [[0.0], [-0.9], [0.9]]
    pose = starts[0]
    fits = np.array([_fit_pose(skeleton, joints_mm, start) for start in starts])
    misses = np.linalg.norm(skeleton.joints(fits) - joints_mm, axis=2)
    pose[:9] = fits[0, :9]
    for limb, start in enumerate(_LIMB_STARTS):
        own = limb + 2 == GROUPS
        pose[own] = fits[np.argmin(misses[:, start : start + 3].sum(1) + 5 * np.abs(fits[:, own][:, 2])), own]
    # What the symmetric torso could not reach is taken as the subject's own build.
    points, axes = (value[0] for value in skeleton.place(pose[None]))
    offsets = skeleton.offsets_mm.copy()
    offsets[[_NECK, 3, 6]] = (joints_mm[[_NECK, 3, 6]] - points[-3]) @ axes[0]
    offsets[[_HIP, 9, 12]] = (joints_mm[[_HIP, 9, 12]] - points[-3]) @ axes[1]
    offsets[_HEAD] = (joints_mm[_HEAD] - joints_mm[_NECK]) @ axes[2]
    skeleton = replace(skeleton, offsets_mm=offsets)
    pose = _fit_pose(skeleton, joints_mm, pose)
    miss = np.linalg.norm(skeleton.joints(pose[None])[0] - joints_mm, axis=1)
    if miss.max() > _WORST_FIT * skeleton.size_mm:
        raise InputError(
            f"The first pose is not one that a body can take: {JOINTS[miss.argmax()]} stays {miss.max():.0f} mm away. "
            "Check that left and right are the subject's own, and that no axis is mirrored."
        )
    return skeleton, pose


def _measured(joints: FloatArray) -> tuple[Skeleton, FloatArray]:
    """A symmetric torso with the subject's lengths, and roughly where its waist is."""
    hips, shoulders = joints[[9, 12]].mean(0), joints[[3, 6]].mean(0)
    lengths = np.linalg.norm(joints[BONES[6:, 0]] - joints[BONES[6:, 1]], axis=1)
    up, across = shoulders - hips, joints[3] - joints[6]
    torso, forward = float(np.linalg.norm(up)), np.cross(across, up)
    if min(lengths.min(), np.linalg.norm(forward) / max(torso, 1e-9)) <= 0.05 * max(torso, lengths.max()):
        raise InputError("The first pose has joints that nearly coincide. Check it for missing or repeated values.")
    if across @ (joints[9] - joints[12]) < 0:
        raise InputError("In the first pose the hips face away from the shoulders. Check their left and right.")
    forward /= np.linalg.norm(forward)
    upright = np.stack([forward, np.cross(up / torso, forward), up / torso], 1)
    waist = hips + _WAIST_HEIGHT * up
    offsets = np.zeros((len(JOINTS), 3))
    offsets[[_HIP, _NECK]] = (joints[[_HIP, _NECK]] - waist) @ upright * (1, 0, 1)
    offsets[_HEAD, 2] = np.linalg.norm(joints[_HEAD] - joints[_NECK])
    offsets[_LIMB_STARTS, 1] = _SIDE * np.repeat(np.linalg.norm([across, joints[9] - joints[12]], axis=1), 2) / 2
    offsets[_LIMB_STARTS, 2] = torso * (np.array([1, 1, 0, 0]) - _WAIST_HEIGHT)
    offsets[BONES[6:, 1], 2] = -lengths
    return Skeleton(upright, offsets), waist


def _fit_pose(skeleton: Skeleton, joints_mm: FloatArray, start: FloatArray) -> FloatArray:
    # A weak pull to rest settles what the joints leave open, such as the twist of a straight limb.
    pull = np.where(np.isfinite(LOWEST), 0.006 * skeleton.size_mm, 0)

    def misfits(poses: FloatArray) -> FloatArray:
        return np.hstack([(skeleton.joints(poses) - joints_mm).reshape(len(poses), -1), pull * (poses - RESTING)])

    def slopes(pose: FloatArray) -> FloatArray:
        return np.asarray((misfits(pose + 1e-5 * np.eye(len(pose))) - misfits(pose[None])).T / 1e-5)

    bounds = (LOWEST, HIGHEST)
    fit = least_squares(lambda pose: misfits(pose[None])[0], start, slopes, bounds, x_scale=STEP, ftol=1e-4)
    return np.asarray(fit.x)


def _turn(axis: int, angles: FloatArray) -> FloatArray:
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrices = np.zeros((*angles.shape, 3, 3))
    matrices[..., axis, axis] = 1
    matrices[..., first, first] = matrices[..., second, second] = np.cos(angles)
    matrices[..., second, first] = np.sin(angles)
    matrices[..., first, second] = -matrices[..., second, first]
    return matrices


def _swing(x: FloatArray, y: FloatArray) -> FloatArray:
    """The rotation by the vector (x, y, 0). Unlike Euler angles, it has no lock short of half a turn."""
    angle = np.sqrt(x * x + y * y) + 1e-12
    x, y, sine, cosine = x / angle, y / angle, np.sin(angle), np.cos(angle)
    rest = 1 - cosine
    entries = [cosine + x * x * rest, x * y * rest, y * sine]
    entries += [x * y * rest, cosine + y * y * rest, -x * sine, -y * sine, x * sine, cosine]
    return np.stack(entries, -1).reshape(*angle.shape, 3, 3)


_NEUTRAL = _turn(0, np.radians([55.0, -55.0, 0.0, 0.0]))
"""Arms swing about the middle of their range, which keeps an overhead arm well away from the lock."""
