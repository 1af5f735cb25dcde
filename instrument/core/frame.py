"""One pass through the patterns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from ...drivers.arrays import BoolArray, FloatArray
from ...drivers.errors import InputError
from ...drivers.events import Flag
from .sensing import Sensing

# With less of its readings than this, a channel would show little but the prior.
_LEAST_SHARE = 0.1
_LUMA = (0.299, 0.587, 0.114)


@dataclass(frozen=True)
class Bands:
    """What the first axis of a frame's readings runs over, such as Bands("wavelength", (450, 550), "nm")."""

    name: str
    labels: tuple[str | float, ...]
    unit: str = ""

    def __len__(self) -> int:
        return len(self.labels)


COLOUR = Bands("colour", ("red", "green", "blue"))


@dataclass(frozen=True, eq=False)
class Frame:
    sensing: Sensing
    readings: FloatArray
    """(channels, exposures) or (bands, channels, exposures), float32."""
    variance: FloatArray
    """Of each reading's random noise. It is infinite where the reading is missing, and `flags` says why."""
    times_s: FloatArray = field(default_factory=lambda: np.zeros(2))
    """The start of the first exposure and the end of the last, from the start of the run."""
    flags: Flag = Flag.NONE
    index: int = 0
    """Counted from 0 within the run."""
    bands: Bands | None = None
    """Left out, three bands are red, green and blue, and any others are numbered."""
    offsets_s: FloatArray | None = None
    """(exposures,): from the frame's start to the middle of each. None if they were all taken at the start."""
    run_start: datetime | None = None
    """The moment from which `times_s` count, if it is known."""
    coordinates: Mapping[str, float] = field(default_factory=dict)
    """The user's own, such as a stage's position or a delay."""

    def __post_init__(self) -> None:
        readings, needed = np.asarray(self.readings), (self.sensing.channels, self.sensing.exposures)
        if readings.shape[-2:] != needed or readings.ndim > 3 or readings.dtype.kind not in "fiu":
            raise InputError(
                f"These patterns need real readings shaped {needed}, for channels and exposures, with any bands first. "
                f"These are {readings.dtype}, shaped {readings.shape}."
            )
        bands = None
        if readings.ndim == 3:
            bands = self.bands or (COLOUR if len(readings) == 3 else Bands("band", tuple(range(len(readings)))))
        variance = np.asarray(self.variance) if np.ndim(self.variance) else np.full(readings.shape, self.variance)
        for name, shape, wanted in (
            ("variance", variance.shape, readings.shape),
            ("times_s", np.shape(self.times_s), (2,)),
            ("bands", readings.shape[:-2] if bands is None else (len(bands),), readings.shape[:-2]),
            ("offsets_s", needed[1:] if self.offsets_s is None else np.shape(self.offsets_s), needed[1:]),
        ):
            if shape != wanted:
                raise InputError(f"With readings shaped {readings.shape}, {name} must be {wanted}, not {shape}.")
        if not variance.min() >= 0:
            raise InputError("A variance cannot be negative or NaN. For a reading that is missing, make it infinite.")
        vars(self).update(readings=np.asarray(readings, np.float32), variance=np.asarray(variance, np.float32))
        vars(self).update(bands=bands, times_s=np.asarray(self.times_s, float))

    @property
    def good(self) -> bool:
        return not self.flags

    @property
    def colour(self) -> bool:
        return self.bands == COLOUR

    @property
    def exposure_times_s(self) -> FloatArray:
        """(exposures,): the middle of each, from the start of the run."""
        offsets_s = np.zeros(self.sensing.exposures) if self.offsets_s is None else self.offsets_s
        return np.asarray(offsets_s + self.times_s[:1], float)

    @property
    def trusted(self) -> BoolArray:
        """(channels,): which have enough of their readings, in every band."""
        shares = np.isfinite(self.variance).mean(-1)
        return np.asarray(np.atleast_2d(shares).min(0) >= _LEAST_SHARE)

    def select(self, exposures: BoolArray) -> "Frame":
        """With only the exposures where this is True."""
        readings, variance = self.readings[..., exposures], self.variance[..., exposures]
        sensing, offsets_s = (
            self.sensing.select(exposures),
            None if self.offsets_s is None else self.offsets_s[exposures],
        )
        return replace(self, sensing=sensing, readings=readings, variance=variance, offsets_s=offsets_s)

    def with_gaps_flagged(self) -> "Frame":
        """The same frame, with any NaN or infinite readings marked as missing."""
        finite = np.isfinite(self.readings)
        if finite.all():
            return self
        return replace(self, variance=np.where(finite, self.variance, np.inf), flags=self.flags | Flag.MISSING_READINGS)

    def planes(self) -> list["Frame"]:
        """One frame for each band, or just this frame."""
        if self.bands is None:
            return [self]
        return [replace(self, readings=r, variance=v) for r, v in zip(self.readings, self.variance, strict=True)]

    def grey(self) -> "Frame":
        """The frame of the scene's luminance, or of the mean of its bands."""
        if self.bands is None:
            return self
        shares = np.array(_LUMA if self.colour else [1 / len(self.bands)] * len(self.bands), np.float32)
        readings, variance = np.tensordot(shares, self.readings, 1), np.tensordot(shares**2, self.variance, 1)
        return replace(self, readings=readings, variance=variance)

    def uncertainty(self) -> FloatArray:
        """The variance that a processor should assume: random noise, plus the error of `sensing` itself."""
        if not self.sensing.model_error:
            return self.variance
        present = np.isfinite(self.variance)
        mean = np.where(present, self.readings, 0).sum(-1) / np.maximum(present.sum(-1, dtype=np.float32), 1)
        return np.asarray(self.variance + (self.sensing.model_error * mean[..., None]) ** 2)
