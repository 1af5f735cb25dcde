"""Checks that the cameras' files and calibration agree with each other, and that the results can be believed."""

from collections.abc import Sequence

import numpy as np

from ..core import BoolArray, InputError, Shape
from ..processors.pose import LIMBS, Camera, PoseResult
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
_LEAST_LIMB_FRAMES = 6
"""A limb's match dips for a moment whenever it passes behind the body."""
_MOST_SPANS = 8


def doubts(results: Sequence[PoseResult]) -> list[str]:
    """A sentence for the frames in which the subject was lost, and one for each limb that was."""
    lost = np.array([result.lost for result in results])
    slipped = np.array([result.limb_matches < _LEAST_LIMB_MATCH for result in results]) & ~lost[:, None]
    found = {"lost the subject": _spans(lost, 1)}
    for limb, flags in zip(LIMBS, slipped.T, strict=True):
        found[f"may have lost the {limb}"] = _spans(flags, _LEAST_LIMB_FRAMES)
    return [f"The tracker {what} in {spans}. Do not trust the joints there." for what, spans in found.items() if spans]


def _spans(flags: BoolArray, shortest: int) -> str:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    edges = edges[edges[:, 1] - edges[:, 0] >= shortest]
    spans = [f"{start} to {stop - 1}" if stop - start > 1 else str(start) for start, stop in edges]
    noun = "frames" if np.diff(edges).sum() > 1 else "frame"
    return f"{noun} {', '.join(spans[:_MOST_SPANS])}{', ...' * (len(spans) > _MOST_SPANS)}" if spans else ""
