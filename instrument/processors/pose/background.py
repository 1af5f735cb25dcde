"""The empty scene, for a sequence that never shows it.

A median over time keeps a ghost of a subject who stays in one place. But the first pose is known: all round it the
first frame is the background, and behind it the background is what appears there that is unlike the subject.
"""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from ...core import BoolArray, FloatArray, InputError
from .body import BANDS, USUAL_BUILD, Body, outlines
from .cameras import Camera
from .pictures import binned, working_factor
from .raster import Rasteriser
from .skeleton import fit_skeleton

_MARGIN_MM = 55.0
_CORE_SHARE = 0.6
_UNLIKE = 0.12
"""A difference of colour that noise does not make, as a share of the picture's mean level."""


def estimate_backgrounds(
    cameras: Sequence[Camera], samples: Sequence[Iterable[FloatArray]], first_joints_mm: FloatArray
) -> list[FloatArray]:
    """`samples` are each camera's pictures from all through the sequence, starting with the first frame."""
    skeleton, pose = fit_skeleton(first_joints_mm)
    capsules = Body(skeleton, USUAL_BUILD).capsules(pose[None])[0]
    return [_estimate(*pair, capsules) for pair in zip(cameras, samples, strict=True)]


def _estimate(camera: Camera, pictures: Iterable[FloatArray], capsules: FloatArray) -> FloatArray:
    factor = working_factor(camera)
    small = camera.binned(factor)
    rasteriser = Rasteriser(small.shape, BANDS)
    hidden = rasteriser.labels(outlines(capsules + np.array([0, 0, 0, _MARGIN_MM]), small)) >= 0
    core = rasteriser.labels(outlines(capsules * (1, 1, 1, _CORE_SHARE), small))
    stream = iter(pictures)
    whole = next(stream)
    if not np.isfinite(whole).all():
        raise InputError(f"The first frame of {camera.name} is flagged, so it cannot give the background. Record one.")
    first = np.atleast_3d(binned(whole, factor))
    if not (core >= 0).any():
        return whole
    history = np.array([first[hidden], *(np.atleast_3d(binned(picture, factor))[hidden] for picture in stream)])
    history = np.where(np.isfinite(history), history, history[0])
    colours = np.array([np.median(first[core == band], 0) for band in np.unique(core[core >= 0])])
    unlike = _UNLIKE * np.abs(first).mean() * np.sqrt(first.shape[2])
    strangeness = np.min([np.linalg.norm(history - colour, axis=2) for colour in colours], 0)
    weights = np.minimum(strangeness / unlike, 2) ** 2 + 0.05
    # Where the subject surely stood at first, whatever still looks the same is the subject.
    weights *= (core[hidden] < 0) | (np.linalg.norm(history - history[0], axis=2) > unlike)
    support = np.array([(weights * (np.linalg.norm(history - seen, axis=2) < unlike / 2)).sum(0) for seen in history])
    patched = first.copy()
    patched[hidden] = history[support.argmax(0), np.arange(history.shape[1])]
    unseen = np.zeros(small.shape, bool)
    unseen[hidden] = support.max(0) < 1.0
    patched = _filled(patched, unseen)
    background = np.atleast_3d(whole.copy())
    region = background[: small.shape[0] * factor, : small.shape[1] * factor]
    np.copyto(
        region, patched.repeat(factor, 0).repeat(factor, 1), where=hidden.repeat(factor, 0).repeat(factor, 1)[..., None]
    )
    return background.reshape(whole.shape)


def _filled(picture: FloatArray, unseen: BoolArray) -> FloatArray:
    """Each unseen pixel takes the mean of the nearest that were seen."""
    for blur_px in (2, 4, 8, 16, 32, 64):
        seen = (~unseen).astype(np.float32)
        share = cv2.GaussianBlur(seen, (0, 0), blur_px)
        mean = np.atleast_3d(cv2.GaussianBlur(picture * seen[..., None], (0, 0), blur_px))
        reached = unseen & (share > 0.1)
        picture[reached] = mean[reached] / share[reached, None]
        if not (unseen := unseen & ~reached).any():
            break
    return picture
