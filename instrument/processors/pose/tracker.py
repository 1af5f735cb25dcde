"""The pose processor."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal, TypeVar, get_args

import numba
import numpy as np

from ...core import FloatArray, Frame, InputError, Processor, check_limit, corrected
from .annealing import AnnealedFilter, Settings, Space
from .appearance import learn_body
from .body import LIMB_OF_CAPSULE, USUAL_BUILD, Body
from .cameras import Camera
from .diffusion import diffusion
from .likelihoods import MULTILEVEL, BlockView, CameraLikelihood, CompressiveView, FullView, measurements_needed
from .pictures import check_fit, working_factor, working_picture
from .skeleton import BONES, GROUPS, HIGHEST, JOINTS, LIMBS, LOWEST, fit_skeleton

Likelihood = Literal["full", "compressive", "multilevel", "block"]
Observations = tuple[Frame | FloatArray, ...]
T = TypeVar("T")

_STRIPS_PER_BODY = 75
_USUAL_HEIGHT_MM = 1750
_STEPS_A_SECOND = 60
_SUDDEN_SEARCH = 3
"""How much further the torso is looked for while its speed is unknown: at first, and when the match slips."""
_SLIP = 0.9
"""A match below this share of the usual is searched again, and is lost if it stays there."""
_RETRIES = 2
_WORTH_A_JUMP = 0.03
"""A wide search always finds something a little better, such as a shadow."""
_MOST_SMEAR_MM = 150
"""Wider than a limb. Beyond it, a frame's first and last patterns see the limb in different places."""
_USUAL_S = 0.25
_LEAST_FPS = 4
_LEAST_MATCH = 0.25
_PAPER_FRAMES = 1260
_SPACE = Space(LOWEST, HIGHEST, GROUPS, loose=(2, 3, 2, 3, 4, 5))
"""The limbs are scouted, and the arms twice as hard as the legs."""
_PARTS = np.array([LIMB_OF_CAPSULE >= -1, *(limb == LIMB_OF_CAPSULE for limb in range(len(LIMBS)))])
"""The capsules of the whole body, and of each limb."""


@dataclass(frozen=True, eq=False)
class PoseResult:
    """The pose in one frame, and how well the body matches the subject."""

    joints_mm: FloatArray
    """(15, 3) in the calibration's axes, in the order of `JOINTS`."""
    pose: FloatArray
    """(25,): the waist's place in millimetres, then angles in radians."""
    segments_px: tuple[FloatArray, ...]
    """For each camera, (14 bones, 2 ends, 2) as x, y. Ends behind the camera are NaN."""
    match: float
    """About 1 where the body covers the subject, -1 before bare background, and NaN if nothing saw it."""
    limb_matches: FloatArray
    """The same for each of `LIMBS`. About 0.6 is usual, since the body hides part of a limb."""

    usual_match: float = 0.0
    """Over the last few frames."""
    smear_mm: float = 0.0
    """How far the joints moved, on average, while a bench took the frame."""

    @property
    def lost(self) -> bool:
        """Whether the joints cannot be trusted, because the match is poor or the subject moved too fast."""
        return not self.match >= max(_LEAST_MATCH, _SLIP * self.usual_match) or self.smear_mm > _MOST_SMEAR_MM


class PoseTracker(Processor[Observations, PoseResult]):
    """Takes one picture from each camera, or for the `block` likelihood one `Frame`.

    The first call must show the subject at `first_joints_mm` (15, 3): it learns the body there. `backgrounds` are
    pictures of the empty scene, in the same units; if any is grey, all tracking is. `measurements` is the M of
    `compressive`, by default from Lemma 1 for a run of `frames`. The body is drawn in strips of `strip` rows, by
    default the power of 2 that makes it about 75 strips tall.
    """

    needs_continuity = True

    def __init__(
        self,
        cameras: Sequence[Camera],
        backgrounds: Sequence[FloatArray],
        first_joints_mm: FloatArray,
        likelihood: Likelihood = "full",
        *,
        fps: float = 60.0,
        settings: Settings | None = None,
        measurements: int | None = None,
        frames: int = _PAPER_FRAMES,
        strip: int | None = None,
        seed: int = 0,
    ) -> None:
        settings = settings or Settings()
        _check_choices(likelihood, measurements, fps, strip)
        if not cameras or len(backgrounds) != len(cameras):
            raise InputError(f"There are {len(cameras)} cameras and {len(backgrounds)} backgrounds. Give one of each.")
        self.cameras, self.likelihood = tuple(cameras), likelihood
        self.measurements = measurements or measurements_needed((settings.particles * settings.layers + 1) * frames)
        joints = np.asarray(first_joints_mm, float)
        skeleton, pose = fit_skeleton(joints)
        check_in_view(self.cameras, joints)
        self.body = Body(skeleton, USUAL_BUILD)
        self._colour = all(background.ndim == 3 for background in backgrounds)
        motion, projections = np.random.default_rng(seed).spawn(2)
        self._filter = AnnealedFilter(pose, _SPACE, settings, motion)
        self._views = [self._view(*pair, strip, projections) for pair in zip(cameras, backgrounds, strict=True)]
        self._pace = _STEPS_A_SECOND / fps
        workers = min(len(cameras), numba.config.NUMBA_NUM_THREADS)
        self._map = ThreadPoolExecutor(workers).map if workers > 1 else map
        self._frames, self._elapsed, self._usual_match = 0, 1, 0.0
        self._limb_matches: FloatArray = np.ones(len(LIMBS))

    def process(self, frame: Observations) -> PoseResult:
        """The pose in the next frame, from a picture or a `Frame` of each camera."""
        if len(frame) != len(self.cameras):
            raise InputError(f"The tracker has {len(self.cameras)} cameras, but was given {len(frame)} frames.")
        observations = [self._checked(*pair) for pair in zip(self.cameras, frame, strict=True)]
        observations = [corrected(seen) if isinstance(seen, Frame) else seen for seen in observations]
        list(self._map(lambda view, observation: view.observe(observation), self._views, observations))
        seconds = self._elapsed * self._pace / _STEPS_A_SECOND
        before = self._filter.estimate
        if not self._frames:
            self._start(observations)
            matches = self._matches()
        elif all(isinstance(seen, Frame) and not seen.trusted.any() for seen in observations):
            self._elapsed += 1
            matches = self._matches()
        else:
            matches = self._follow()
        pose = self._filter.estimate
        joints, earlier = self.body.skeleton.joints(np.array([pose, before]))
        pass_s = max(np.ptp(seen.times_s) if isinstance(seen, Frame) and seen.is_timed else 0 for seen in frame)
        smear_mm = float(np.linalg.norm(joints - earlier, axis=1).mean() * min(pass_s / seconds, 1))
        usual = self._usual_match if self._frames else matches[0]
        share = min(seconds / _USUAL_S, 0.25) * (matches[0] >= _LEAST_MATCH)
        self._usual_match = float(usual + share * np.nan_to_num(matches[0] - usual))
        self._frames, self._limb_matches = self._frames + 1, matches[1:]
        segments = tuple(camera.project(joints)[BONES] for camera in self.cameras)
        return PoseResult(joints, pose, segments, float(matches[0]), matches[1:], float(usual), smear_mm)

    def gap(self, missed: int) -> None:
        if missed and not self._frames:
            raise InputError("Pose tracking must start at the frame of the first pose, but that frame was skipped.")
        self._elapsed += missed

    def _follow(self) -> FloatArray:
        """Returns the matches of the pose that it finds."""
        noise = diffusion(self.body, self._filter.estimate, self._limb_matches)
        sudden = noise.copy()
        sudden[:3, :3] *= _SUDDEN_SEARCH
        steps, self._elapsed = self._pace * self._elapsed, 1
        self._filter.update(self._energies, sudden if self._frames == 1 else noise, steps)
        for _ in range(_RETRIES):
            if (matches := self._matches())[0] >= _SLIP * self._usual_match:
                return matches
            self._filter.search(self._energies, sudden, np.clip(steps, 2, 4), _WORTH_A_JUMP)
        return self._matches()

    def _matches(self) -> FloatArray:
        return _ratio(*np.sum(self._each(self._evidence), 0))

    def _view(
        self, camera: Camera, background: FloatArray, strip: int | None, generator: np.random.Generator
    ) -> CameraLikelihood:
        factor = self._factor(camera)
        camera, background = camera.binned(factor), working_picture(camera, background, factor, self._colour)
        height_px = _USUAL_HEIGHT_MM * self.body.scale * np.nan_to_num(camera.view(self._filter.estimate[:3])[2])
        strip = strip or 2 ** round(np.log2(np.clip(height_px / _STRIPS_PER_BODY, 1, 16)))
        if self.likelihood == "block":
            return BlockView(camera, background, strip)
        if self.likelihood == "full":
            return FullView(camera, background, strip)
        schedule = MULTILEVEL if self.likelihood == "multilevel" else [(0, self.measurements)]
        return CompressiveView(camera, background, schedule, generator, strip)

    def _factor(self, camera: Camera) -> int:
        return 1 if self.likelihood == "block" else working_factor(camera)

    def _checked(self, camera: Camera, observation: Frame | FloatArray) -> Frame | FloatArray:
        if isinstance(observation, Frame) != (self.likelihood == "block"):
            raise InputError("The block likelihood takes frames of readings, and the others take pictures.")
        if not isinstance(observation, Frame):
            return working_picture(camera, observation, self._factor(camera), self._colour)
        check_fit(camera, observation.sensing.shape, self._colour and not observation.colour)
        return observation.with_gaps_flagged()

    def _start(self, observations: Sequence[Frame | FloatArray]) -> None:
        teachers = self._views
        if self.likelihood != "block":
            # The first pictures teach the body at their finest, whatever is compared later.
            teachers = [FullView(view.camera, view.background) for view in self._views]
            for teacher, observation in zip(teachers, observations, strict=True):
                teacher.observe(observation)
        if wrong := [view.camera.name for view in teachers if not view.fits_background()]:
            raise InputError(
                f"The first frame is unlike the background in {', '.join(wrong)}. Check that they come from the same "
                "camera, in the same place and light."
            )
        self.body = learn_body(self.body.skeleton, self._filter.estimate, teachers)
        for view, teacher in zip(self._views, teachers, strict=True):
            view.colours = teacher.colours
        matches = np.array([_ratio(*evidence)[0] for evidence in self._each(self._evidence)])
        if np.isnan(matches).all():
            raise InputError("The first frame is flagged in every camera, so the subject cannot be learned from it.")
        if wrong := [camera.name for camera, match in zip(self.cameras, matches, strict=True) if match < _LEAST_MATCH]:
            raise InputError(
                f"The first pose does not land on the subject in {', '.join(wrong)}. Check that the calibration and "
                "the backgrounds belong to these cameras, in this order, and that the pose is that of the first frame."
            )

    def _each(self, job: Callable[[CameraLikelihood], T]) -> list[T]:
        return list(self._map(job, self._views))

    def _energies(self, poses: FloatArray, progress: float) -> FloatArray:
        capsules = self.body.capsules(poses)
        return np.asarray(np.sqrt(np.sum(self._each(lambda view: view.distances(capsules, progress)), 0).clip(0)))

    def _evidence(self, view: CameraLikelihood) -> FloatArray:
        """For the body and then each limb: how much drawing it shortens the distance, and how much it should."""
        capsules = self.body.capsules(self._filter.estimate[None])
        whole_or_without, alone = np.repeat(capsules, 1 + len(_PARTS), 0), np.repeat(capsules, len(_PARTS), 0)
        whole_or_without[1:][_PARTS, :, 3] = alone[~_PARTS, :, 3] = 0
        seen = view.distances(whole_or_without)
        return np.array([seen[1:] - seen[0], view.distances(alone, empty=True)])


def check_in_view(cameras: Sequence[Camera], joints_mm: FloatArray, advice: str = "") -> None:
    seeing = [camera.sees(joints_mm).sum() > len(JOINTS) / 2 for camera in cameras]
    if sum(seeing) < max(min(2, len(cameras)), len(cameras) / 2):
        blind = ", ".join(camera.name for camera, sees in zip(cameras, seeing, strict=True) if not sees)
        raise InputError(
            f"The first pose lies outside the pictures of {blind}. Check that it has the calibration's origin and "
            f"axes, and that the calibration's translations are in metres.{advice}"
        )


def _ratio(gained: FloatArray, expected: FloatArray) -> FloatArray:
    return np.asarray(gained / np.where(expected > 0, expected, np.nan))


def _check_choices(likelihood: str, measurements: int | None, fps: float, strip: int | None) -> None:
    if likelihood not in get_args(Likelihood):
        raise InputError(f"There is no likelihood '{likelihood}'. Choose from {', '.join(get_args(Likelihood))}.")
    if measurements is not None:
        if likelihood != "compressive" or measurements < 1:
            raise InputError("The number of measurements is for the compressive likelihood only, and is at least 1.")
        check_limit("The number of measurements", measurements, 2**21, "Use the full likelihood instead.")
    if not _LEAST_FPS <= fps < np.inf:
        raise InputError(
            f"A body cannot be followed at a frame rate of {fps:.3g}: it takes at least {_LEAST_FPS} frames a second. "
            "Use fewer patterns or a shorter exposure. If the files' rate is wrong, give `fps`."
        )
    if strip is not None and strip not in (1, 2, 4, 8, 16):
        raise InputError(f"A strip is 1, 2, 4, 8 or 16 rows high, not {strip}.")
