"""Checks that the cameras' files and calibration agree with each other, and that the results can be believed."""

from collections.abc import Sequence

import numpy as np

from ..core import BoolArray, InputError, IntArray, Shape
from ..processors.pose import JOINTS, LIMBS, Camera, PoseResult
from .sources import Source

_CODEC_PADDING_PX = 16


def check_in_step(sources: Sequence[Source], by_clock: bool) -> None:
    """Without `by_clock`, the files' own frame rates are not believed."""
    first = sources[0]
    if any(source.count != first.count for source in sources):
        counts = ", ".join(f"{source.path.name} has {source.count}" for source in sources)
        raise InputError(f"The cameras have different numbers of frames: {counts}. Trim them to the same instants.")
    # Slightly different rates matter only once the cameras have drifted a frame apart.
    if by_clock and any(abs(source.fps / first.fps - 1) > max(1 / first.count, 0.01) for source in sources):
        rates = ", ".join(f"{source.path.name} has {source.fps:.4g}" for source in sources)
        raise InputError(
            f"The cameras have different frame rates: {rates}. If their frames do belong together, give `fps`."
        )
    for source in sources:
        if (apart := np.flatnonzero(source.indices - source.indices[0] != first.indices - first.indices[0])).size:
            raise InputError(
                f"{first.path.name} and {source.path.name} dropped different frames, so from frame {apart[0]} they are "
                "not synchronised. Record them again."
            )


def check_same_field(source: Source, empty: Source) -> None:
    if empty.shape != source.shape:
        fault = f"is {_size(empty.shape)}, but {source.path.name} is {_size(source.shape)}"
    elif empty.dmd_middle and source.dmd_middle and empty.dmd_middle != source.dmd_middle:
        fault = f"shows another part of the DMD than {source.path.name}"
    else:
        return
    raise InputError(f"{empty.path} {fault}. Record the empty scene with the same camera and settings.")


def fitted(camera: Camera, source: Source, notes: list[str]) -> Camera:
    """The camera at the size of its pictures, if a bench's field or a codec's padding explains the difference."""
    if source.shape == camera.shape:
        return camera
    sizes = f"{source.path.name} is {_size(source.shape)}, but {camera.name} is calibrated for {_size(camera.shape)}"
    if source.dmd_middle:
        notes.append(f"{sizes}. The calibrated picture is taken to lie in the middle of the DMD.")
        top, left = np.floor(np.subtract(source.dmd_middle, np.divide(camera.shape, 2)))
        return camera.reframed(source.shape, (top, left))
    for pair in zip(source.shape, camera.shape, strict=True):
        if pair[0] != pair[1] and max(pair) != min(pair) + -min(pair) % _CODEC_PADDING_PX:
            raise InputError(f"The calibration does not fit: {sizes}. Calibrate at the size that the camera records.")
    notes.append(f"{sizes}. The difference is taken as padding at the right or the bottom.")
    return camera.reframed(source.shape)


def _size(shape: Shape) -> str:
    return f"{shape[1]}x{shape[0]}"


_LEAST_LIMB_MATCH = 0.15
_LEAST_LIMB_S = 0.1
"""A limb's match dips for a moment whenever it passes behind the body."""
_LIMB_ENDS = np.array([[name in JOINTS[start + 1 : start + 3] for name in JOINTS] for start in (3, 6, 9, 12)])
_MOST_SPANS = 8


def doubts(results: Sequence[PoseResult], fps: float = 60.0) -> list[str]:
    """A sentence for the frames in which the subject was lost, and one for each limb that was."""
    lost, slipped = _losses(results, fps)
    found = {"lost the subject": _spans(lost)}
    found |= {f"may have lost the {limb}": _spans(flags) for limb, flags in zip(LIMBS, slipped.T, strict=True)}
    return [f"The tracker {what} in {spans}. Do not trust the joints there." for what, spans in found.items() if spans]


def lost_joints(results: Sequence[PoseResult], fps: float = 60.0) -> BoolArray:
    """(frames, 15): all of a subject who was lost, and the two outer joints of a limb that was."""
    lost, slipped = _losses(results, fps)
    return np.asarray(lost[:, None] | slipped @ _LIMB_ENDS)


def _losses(results: Sequence[PoseResult], fps: float) -> tuple[BoolArray, BoolArray]:
    lost = np.array([result.lost for result in results])
    slipped = np.array([result.limb_matches < _LEAST_LIMB_MATCH for result in results]) & ~lost[:, None]
    for flags in slipped.T:
        for start, stop in _edges(flags):
            flags[start:stop] = stop - start >= round(_LEAST_LIMB_S * fps)
    return lost, slipped


def _edges(flags: BoolArray) -> IntArray:
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _spans(flags: BoolArray) -> str:
    spans = [f"{start} to {stop - 1}" if stop - start > 1 else str(start) for start, stop in _edges(flags)]
    noun = "frames" if flags.sum() > 1 else "frame"
    return f"{noun} {', '.join(spans[:_MOST_SPANS])}{', ...' * (len(spans) > _MOST_SPANS)}" if spans else ""
