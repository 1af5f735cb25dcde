"""A track against the true boxes, as the Object Tracking Benchmark scores it (Wu, Lim and Yang, 2013)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core import BoolArray, FloatArray, InputError
from ..files.output import Target, destination
from ..files.tracks import Marks

PLOT_SUFFIXES = (".png", ".pdf", ".svg")
NEAR_PX, FAR_PX = 20, 40


@dataclass(frozen=True, eq=False)
class Precision:
    errors_px: FloatArray
    """For each frame that has a true box: from its centre to that of the nearest box found, or infinity."""
    tracked: BoolArray
    """Whether that box had the status `tracked`."""

    @classmethod
    def of(cls, frames: Sequence[Marks], truth: FloatArray) -> Self:
        """`truth` is (frames, 4), with NaN where it is not known."""
        found = []
        for marks, box in zip(frames, truth, strict=True):
            if np.isfinite(box).all():
                apart = [(np.subtract(mark.box, box), mark.status == "tracked") for mark in marks.values()]
                found.append(
                    min(((np.hypot(*(a[:2] + a[2:] / 2)), sure) for a, sure in apart), default=(np.inf, False))
                )
        if not found:
            raise InputError("None of the frames has a true box. Check the table's frame numbers.")
        return cls(*map(np.array, zip(*found, strict=True)))

    def within(self, distance_px: float = NEAR_PX) -> float:
        """The share of the frames."""
        return float(np.mean(self.errors_px <= distance_px))

    @property
    def silently_wrong(self) -> float:
        """The share of the frames that are `tracked` while over 40 pixels off."""
        return float(np.mean(self.tracked & (self.errors_px > FAR_PX)))

    def save_plot(self, path: Target) -> None:
        from matplotlib.figure import Figure

        output, distances = destination(path).claim(PLOT_SUFFIXES), np.linspace(0, 50, 201)
        axes = (figure := Figure((5, 3.8), layout="constrained")).subplots()
        axes.plot(distances, [100 * self.within(each) for each in distances], clip_on=False)
        axes.axvline(NEAR_PX, color="grey", linestyle=":")
        axes.set(title=f"{self.within():.1%} within {NEAR_PX} pixels", xlim=(0, 50), ylim=(0, 100))
        axes.set(xlabel="Error of the centre, pixels", ylabel="Frames within it, %")
        axes.grid(alpha=0.3)
        with output.writing() as partial:
            figure.savefig(partial, dpi=110)
