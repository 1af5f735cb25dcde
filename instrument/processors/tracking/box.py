"""A box on a picture."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from ...core import InputError, Shape
from ..integral.image import Pair

SMALLEST_SIDE = 4
FORM = "Give X,Y,W,H: its left, top, width and height in pixels, counted from 0."


class Box(NamedTuple):
    """In pixels: the column `x` and row `y` of its first pixel, counted from 0, its width `w` and its height `h`."""

    x: float
    y: float
    w: float
    h: float

    @classmethod
    def checked(cls, values: Sequence[float]) -> "Box":
        """From four numbers. Raises `InputError` unless they are finite and the box is large enough to track."""
        if len(values) != 4 or not all(map(math.isfinite, values)):
            raise InputError(f"A box is four finite numbers. {FORM}")
        box = cls(*map(float, values))
        if min(box.w, box.h) < SMALLEST_SIDE:
            raise InputError(
                f"The box {box} is too small: its width and height must be at least {SMALLEST_SIDE} pixels. {FORM}"
            )
        return box

    @classmethod
    def parse(cls, text: str) -> "Box":
        """Four numbers between commas or spaces, perhaps in brackets. Semicolons allow decimal commas."""
        bare = text.strip(" \t\r\n()[]")
        parts = bare.replace(",", ".").split(";") if ";" in bare else re.split(r"\s*,\s*|\s+", bare)
        try:
            x, y, w, h = map(float, parts)
        except ValueError:
            raise InputError(f"The box '{text}' is not four numbers. {FORM}") from None
        return cls.checked((x, y, w, h))

    @classmethod
    def around(cls, centre: Pair, size: Pair) -> "Box":
        """Both are (down, across)."""
        return cls(float(centre[1] - size[1] / 2), float(centre[0] - size[0] / 2), float(size[1]), float(size[0]))

    @property
    def centre(self) -> tuple[float, float]:
        """(down, across)"""
        return self.y + self.h / 2, self.x + self.w / 2

    def __str__(self) -> str:
        return ",".join(f"{round(value, 2):g}" for value in self)

    def cut_to(self, shape: Shape) -> "Box":
        """The part inside a picture, which may have no size."""
        x, y = max(self.x, 0), max(self.y, 0)
        return Box(x, y, max(min(self.x + self.w, shape[1]) - x, 0), max(min(self.y + self.h, shape[0]) - y, 0))

    def share_inside(self, shape: Shape) -> float:
        """The share of its area that lies in a picture of this shape."""
        inside = self.cut_to(shape)
        return inside.w * inside.h / (self.w * self.h)

    def whole_pixels(self, shape: Shape) -> tuple[int, int, int, int]:
        """(x, y, w, h), rounded and pushed inside a picture."""
        w, h = (min(max(round(side), SMALLEST_SIDE), most) for side, most in ((self.w, shape[1]), (self.h, shape[0])))
        return min(max(round(self.x), 0), shape[1] - w), min(max(round(self.y), 0), shape[0] - h), w, h

    def slices(self, shape: Shape) -> tuple[slice, slice]:
        """Its rows and columns, to index a picture of this shape."""
        x, y, w, h = self.whole_pixels(shape)
        return slice(y, y + h), slice(x, x + w)

    def check_inside(self, shape: Shape) -> None:
        """Raise `InputError` unless at least half of it lies in a picture of this shape."""
        inside = self.cut_to(shape)
        if self.share_inside(shape) < 0.5 or min(inside.w, inside.h) < SMALLEST_SIDE:
            raise InputError(
                f"The box {self} lies {'mostly ' * bool(inside.w * inside.h)}outside the frame, which is {shape[1]} "
                f"pixels wide and {shape[0]} high. {FORM}"
            )
