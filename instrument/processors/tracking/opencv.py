"""OpenCV's KCF and CSRT, which look at pictures."""

from typing import ClassVar

import cv2

from ...core import ByteArray, InputError
from ...files.pictures import to_bytes
from ..integral import IntegralImage
from .box import Box
from .interface import Candidate, ImageScale


class _Stock:
    """These search and learn in one step, and only from their own last box. Sent elsewhere, they start afresh."""

    name: ClassVar[str]
    _searched: IntegralImage

    def __init__(self, integral: IntegralImage, box: Box, image_scale: ImageScale) -> None:
        if not hasattr(cv2, f"Tracker{self.name}"):
            raise InputError(
                f"This build of OpenCV has no {self.name} tracker: another opencv package has replaced muxcam's. "
                "Choose another tracker, or uninstall them all and install opencv-contrib-python-headless."
            )
        self._image_scale = image_scale
        try:
            self._start(integral, box)
        except cv2.error:
            raise InputError(f"OpenCV's {self.name} cannot start from the box {box}. Choose another tracker.") from None

    def find(self, integral: IntegralImage, near: Box) -> Candidate:
        if integral is self._searched:
            return Candidate(near)
        self._searched = integral
        try:
            found, box = self._tracker.update(self._bytes(integral))
        except cv2.error:
            # Its checks fail when the target is almost out of the frame.
            return Candidate(near, 0.0)
        if not found or min(box[2:]) < 1:
            return Candidate(near, 0.0)
        self._box = Box(*box)
        return Candidate(self._box)

    def learn(self, integral: IntegralImage, found: Candidate) -> None:
        if found.box != self._box:
            self._start(integral, found.box)

    def _start(self, integral: IntegralImage, box: Box) -> None:
        self._tracker = getattr(cv2, f"Tracker{self.name}").create()
        self._tracker.init(self._bytes(integral), box.whole_pixels(integral.shape))
        self._searched, self._box = integral, box

    def _bytes(self, integral: IntegralImage) -> ByteArray:
        grey = to_bytes(integral.picture(), (self._image_scale.black, self._image_scale.white))
        colour: ByteArray = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
        return colour


class Kcf(_Stock):
    name = "KCF"


class Csrt(_Stock):
    name = "CSRT"
