"""Checks what a camera gives, and brings pictures to the size and the colours in which they are compared."""

import cv2
import numpy as np

from ...core import FloatArray, InputError
from .cameras import Camera

_WORKING_SIDE_PX = 800


def working_factor(camera: Camera) -> int:
    """Large pictures are binned, since the template has no detail that would repay their cost."""
    return -(-max(camera.shape) // _WORKING_SIDE_PX)


def binned(picture: FloatArray, factor: int) -> FloatArray:
    if factor == 1:
        return picture
    height, width = (size // factor for size in picture.shape[:2])
    whole = picture[: height * factor, : width * factor]
    return np.asarray(cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA))


def working_picture(camera: Camera, picture: FloatArray, factor: int, colour: bool) -> FloatArray:
    """As float32 (height, width, colours)."""
    check_fit(camera, picture.shape[:2], colour and picture.ndim == 2)
    usable = picture.dtype.kind == "f" and picture.shape[2:] in ((), (3,))
    if not usable or not cv2.checkRange(picture := binned(picture.astype(np.float32, copy=False), factor))[0]:
        raise InputError(f"A picture from {camera.name} must be finite floats, grey or RGB, such as 0 to 1.")
    if picture.ndim == 3 and not colour:
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    return np.ascontiguousarray(np.atleast_3d(picture))


def check_fit(camera: Camera, shape: tuple[int, ...], lacks_colour: bool) -> None:
    if tuple(shape) != camera.shape:
        raise InputError(
            f"{camera.name} is calibrated for {camera.shape[1]}x{camera.shape[0]} pixels, but was given "
            f"{'x'.join(map(str, shape[::-1]))}. Calibrate it at the size that it records."
        )
    if lacks_colour:
        raise InputError(f"{camera.name} gave a grey frame, but the backgrounds are in colour. Give grey backgrounds.")
