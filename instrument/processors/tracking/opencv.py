"""OpenCV's KCF and CSRT, which look at pictures."""

from typing import Any

import cv2
import numpy as np

from ...errors import InputError
from ..integral import IntegralImage
from .box import Box


class _Stock:
    name: str

    def __init__(self, integral: IntegralImage, box: Box, white: float) -> None:
        if not hasattr(cv2, f"Tracker{self.name}"):
            raise InputError(
                f"This build of OpenCV has no {self.name} tracker: another opencv package has replaced muxcam's. "
                "Choose another tracker, or uninstall them all and install opencv-contrib-python-headless."
            )
        self._white = white
        self._start(integral, box)

    def find(self, integral: IntegralImage, near: Box) -> Box | None:
        try:
            if near != self._box:
                self._start(integral, near)
                return near
            found, box = self._tracker.update(self._bytes(integral))
        except cv2.error:
            # Its checks fail when the target is almost out of the frame.
            return None
        if not found or min(box[2:]) < 1:
            return None
        self._box = Box(*box)
        return self._box

    def _start(self, integral: IntegralImage, box: Box) -> None:
        tracker = getattr(cv2, f"Tracker{self.name}").create(self._parameters())
        tracker.init(self._bytes(integral), box.whole_pixels(integral.shape))
        self._tracker, self._box = tracker, box

    def _parameters(self) -> Any:
        return getattr(cv2, f"Tracker{self.name}_Params")()

    def _bytes(self, integral: IntegralImage) -> Any:
        grey = np.rint((integral.picture() * (255 / self._white)).clip(0, 255)).astype(np.uint8)
        return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)


class Kcf(_Stock):
    name = "KCF"


class Csrt(_Stock):
    name = "CSRT"
