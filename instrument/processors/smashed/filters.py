"""MACH filters (Kulkarni 2017, equation 2.14), and the same filters as they look from another view (section 2.3)."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft

from ...core import FloatArray, InputError

MOST_VIEWS = 128


def mach(examples: FloatArray, alpha: float, beta: float = 1.0, gamma: float = 1.0) -> FloatArray:
    """M / (alpha + beta D + gamma S) for aligned examples, (k, frames, h, w). Its shape is that of one example.

    Spectra are plain sums, so for examples of unit norm the mean of D is 1.
    """
    spectra = fft.rfftn(examples, axes=(1, 2, 3))
    mean = spectra.mean(0)
    power = np.mean(np.abs(spectra) ** 2, 0)
    scatter = power - np.abs(mean) ** 2
    return np.asarray(fft.irfftn(mean / (alpha + beta * power + gamma * scatter), examples.shape[1:]), np.float32)


def unit(volumes: FloatArray) -> FloatArray:
    """Each volume of (..., frames, h, w) scaled to norm 1, or left at zero."""
    norms = np.sqrt(np.sum(volumes**2, (-3, -2, -1), keepdims=True))
    return np.asarray(volumes / np.where(norms > 0, norms, 1))


def compensate(volume: FloatArray, to_canonical: FloatArray) -> FloatArray:
    """The filter for clips f(A x), from the filter (..., h, w) for clips f(x). x is (column, row) from the centre.

    Warping divides M by |det A|, and D and S by its square. So the MACH filter of the warped clips is
    |det A|² H(A x), with alpha / |det A|² in place of alpha.
    """
    height, width = volume.shape[-2:]
    centre = np.array([width - 1, height - 1]) / 2
    affine = np.column_stack([to_canonical, centre - to_canonical @ centre])
    flags = cv2.INTER_LANCZOS4 | cv2.WARP_INVERSE_MAP
    frames = [
        cv2.warpAffine(frame, affine, (width, height), flags=flags) for frame in volume.reshape(-1, height, width)
    ]
    return np.asarray(np.reshape(frames, volume.shape) * np.float32(np.linalg.det(to_canonical) ** 2))


@dataclass(frozen=True)
class View:
    """How the camera sees the subject, compared with the training examples."""

    zoom: float = 1.0
    roll_deg: float = 0.0
    """About the line of sight; positive turns the picture clockwise."""
    yaw_deg: float = 0.0
    """About the vertical, which narrows the subject."""
    pitch_deg: float = 0.0
    """About the horizontal, which shortens the subject."""
    mirrored: bool = False

    def __post_init__(self) -> None:
        if not 0.25 <= self.zoom <= 4:
            raise InputError(f"A view's zoom is from 0.25 to 4, not {self.zoom:g}.")
        if not (abs(self.yaw_deg) <= 75 and abs(self.pitch_deg) <= 75 and abs(self.roll_deg) <= 360):
            raise InputError("A view's yaw and pitch are at most 75 degrees, and its roll at most 360.")

    @property
    def matrix(self) -> FloatArray:
        """Takes (column, row) in the training examples to this view."""
        roll, yaw, pitch = np.radians([self.roll_deg, self.yaw_deg, self.pitch_deg])
        turn = np.array([[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]])
        return np.asarray(self.zoom * turn * [np.cos(yaw) * (-1 if self.mirrored else 1), np.cos(pitch)])


def combined(own: Sequence[View], further: Sequence[View]) -> tuple[View, ...]:
    """Each further view of each of a model's own. Angles add up, which is exact unless both are turned."""
    views = dict.fromkeys(
        View(
            a.zoom * b.zoom,
            a.roll_deg + b.roll_deg,
            a.yaw_deg + b.yaw_deg,
            a.pitch_deg + b.pitch_deg,
            a.mirrored != b.mirrored,
        )
        for b in further
        for a in own
    )
    if not 1 <= len(views) <= MOST_VIEWS:
        raise InputError(f"A model has 1 to {MOST_VIEWS} views, mirror images included, and this makes {len(views)}.")
    return tuple(views)


def in_views(filters: FloatArray, views: tuple[View, ...]) -> FloatArray:
    """(views, filters, frames, H, W), each of norm 1, with room for what the views move outwards."""
    half = (np.array(filters.shape[:1:-1]) - 1) / 2
    # The corners of a filter are nearly empty, so room for the ellipse within it is enough.
    reach = np.max([np.hypot(*(view.matrix * half).T) for view in views], 0)
    across, down = np.maximum(np.ceil(reach - half - 1e-6), 0).astype(int)
    padded = np.pad(filters, [(0, 0), (0, 0), (down, down), (across, across)])
    return unit(np.stack([_in_view(padded, view) for view in views]))


def _in_view(filters: FloatArray, view: View) -> FloatArray:
    if view in (View(), View(mirrored=True)):
        return filters[..., ::-1] if view.mirrored else filters
    return compensate(filters, np.linalg.inv(view.matrix))
