"""One pass through the patterns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from operator import itemgetter
from typing import Any, cast

import numpy as np

from ...drivers.arrays import BoolArray, FloatArray
from ...drivers.errors import InputError
from ...drivers.events import Flag
from .findings import Findings
from .sensing import Sensing
from .solvers import Operator

# With less of its readings than this, a channel would show little but the prior.
_LEAST_SHARE = 0.1
# The variance says which readings these spoil.
_LOCAL_FLAGS = Flag.SATURATED | Flag.MISSING_READINGS | Flag.DAMAGED
SCENE_STEP = "scene_step"
"""The coordinate that counts the steps of a scene which stands still while each frame is taken."""
LUMA = (0.299, 0.587, 0.114)


@dataclass(frozen=True)
class Bands:
    """What the first axis of a frame's readings runs over, such as Bands("wavelength", (450, 550), "nm")."""

    name: str
    labels: tuple[str | float, ...]
    unit: str = ""

    def __len__(self) -> int:
        return len(self.labels)


COLOUR = Bands("colour", ("red", "green", "blue"))
COMPLEX = Bands("part", ("real", "imaginary"))
"""Readings of a field, whose picture is complex."""


@dataclass(frozen=True, eq=False)
class References:
    """The all-on and all-off exposures that were shown among the patterns. The all-off ones set the readings' zero."""

    lit: BoolArray
    """(k,): True for all on."""
    offsets_s: FloatArray
    readings: FloatArray
    """Shaped as the frame's, with k in place of its exposures."""
    variance: FloatArray
    owner: FloatArray | None = field(default=None, repr=False)
    """The frame's own readings. A frame that is given others drops its references, which would contradict them."""

    def packed(self) -> FloatArray:
        """As rows of k values: lit, the times, and then the readings and the variance of every channel."""
        parts = (self.lit, self.offsets_s, self.readings, self.variance)
        return np.concatenate([np.reshape(part, (-1, len(self.lit))) for part in parts], dtype=np.float32)

    @classmethod
    def unpacked(cls, rows: FloatArray, channels: tuple[int, ...]) -> "References":
        return cls(rows[0] > 0, rows[1], *rows[2:].reshape(2, *channels, -1))


@dataclass(frozen=True, eq=False)
class Frame:
    """One pass through the patterns: a reading for each channel and exposure, with its variance and time.

    A channel is a photodiode, a block's superpixel, or a pixel of a coarse sensor. `sensing` is the linear map from the
    scene to the `readings`. On a bench, readings are normalised so that one fully lit pattern pixel reads 1. `flags`
    says what is wrong, if anything. `references` holds the all-on and all-off exposures.
    """

    sensing: Sensing
    readings: FloatArray
    """(channels, exposures) or (bands, channels, exposures), float32, as measured."""
    variance: FloatArray
    """The variance of each reading's noise, in the same shape. It is infinite where a reading is missing."""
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
    references: References | None = None
    findings: Findings | None = None
    """What the assessment found when the frame was taken or imported."""
    schedule_fps: float | None = None
    """Set if this is one part of a schedule for that many pictures a second, and so no picture's worth by itself."""

    def __post_init__(self) -> None:
        if self.references and self.references.owner is not None and self.references.owner is not self.readings:
            vars(self).update(references=None, findings=None)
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
            ("references", np.shape((self.references or self).readings)[:-1], readings.shape[:-1]),
            ("offsets_s", needed[1:] if self.offsets_s is None else np.shape(self.offsets_s), needed[1:]),
        ):
            if shape != wanted:
                raise InputError(f"With readings shaped {readings.shape}, {name} must be {wanted}, not {shape}.")
        if not variance.min() >= 0:
            raise InputError("A variance cannot be negative or NaN. For a reading that is missing, make it infinite.")
        vars(self).update(readings=np.asarray(readings, np.float32), variance=np.asarray(variance, np.float32))
        vars(self).update(bands=bands, times_s=np.asarray(self.times_s, float))
        if self.references and self.references.owner is None:
            vars(self)["references"] = replace(self.references, owner=self.readings)

    @property
    def good(self) -> bool:
        """Whether the frame has no flags."""
        return not self.flags

    def verdict(self) -> str:
        """Its flags in words, or else what the assessment found."""
        if self.flags:
            return f"flagged: {self.flags.describe()}"
        return self.findings.describe() if self.findings else "good"

    @property
    def moment_s(self) -> float:
        """What its picture shows: the middle of the pass, or its start if the exposures have no times of their own."""
        return float(self.times_s[0] if self.offsets_s is None else self.times_s.mean())

    @property
    def is_timed(self) -> bool:
        """Whether its times are the scene's too. They are not if the scene moves on only between frames."""
        return SCENE_STEP not in self.coordinates

    @property
    def colour(self) -> bool:
        """Whether its bands are red, green and blue."""
        return self.bands == COLOUR

    @property
    def exposure_times_s(self) -> FloatArray:
        """(exposures,): the middle of each, from the start of the run."""
        offsets_s = np.zeros(self.sensing.exposures) if self.offsets_s is None else self.offsets_s
        return np.asarray(offsets_s + self.times_s[:1], float)

    @property
    def trusted(self) -> BoolArray:
        """(channels,): which have enough of their readings, in every band. Most flags spoil them all."""
        return np.asarray(self.trusted_by_band.all(0))

    @property
    def trusted_by_band(self) -> BoolArray:
        """(bands, channels), where a frame with no bands has one."""
        enough = np.count_nonzero(self.variance < np.inf, -1) >= _LEAST_SHARE * self.sensing.exposures
        return np.atleast_2d(enough & (not self.flags & ~_LOCAL_FLAGS))

    def copy(self) -> "Frame":
        """A copy that has its own arrays of readings and variance."""
        references = self.references and replace(self.references, owner=None)
        return replace(self, readings=self.readings.copy(), variance=self.variance.copy(), references=references)

    def at(self, **coordinates: float) -> "Frame":
        """A copy with the user's coordinates, such as `frame.at(x_mm=1.5)`. A recording keeps them."""
        return replace(self, coordinates={**self.coordinates, **{name: float(v) for name, v in coordinates.items()}})

    def select(self, exposures: BoolArray) -> "Frame":
        """A copy with only the exposures where this mask, (exposures,), is True."""
        readings, variance = self.readings[..., exposures], self.variance[..., exposures]
        sensing, offsets_s = (
            self.sensing.select(exposures),
            None if self.offsets_s is None else self.offsets_s[exposures],
        )
        references = self.references and replace(self.references, owner=None)
        return replace(
            self, sensing=sensing, readings=readings, variance=variance, offsets_s=offsets_s, references=references
        )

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
        return list(map(self.plane, range(len(self.bands))))

    def plane(self, band: int) -> "Frame":
        """The frame of one band, counted from 0. Its readings are (channels, exposures)."""
        return self._mapped(pick := itemgetter(band), pick)

    def grey(self) -> "Frame":
        """The frame of the scene's luminance, or of the mean of its bands."""
        if self.bands is None:
            return self
        shares = np.array(LUMA if self.colour else [1 / len(self.bands)] * len(self.bands), np.float32)
        # Of a spectrum, bands that are saturated or dark are left out.
        used = slice(None) if self.colour or not (some := self.trusted_by_band.any(1)).any() else some
        shares = shares[used] / shares[used].sum()
        return self._mapped(
            lambda each: np.tensordot(shares, each[used], 1), lambda each: np.tensordot(shares**2, each[used], 1)
        )

    def frozen(self) -> "Frame":
        """A copy as if taken in an instant. Processors then use the readings as they are, with no corrections."""
        return self if self.offsets_s is None else replace(self, offsets_s=None, references=None)

    def _mapped(self, of_readings: Operator, of_variance: Operator) -> "Frame":
        def mapped(part: Any, **more: Any) -> Any:
            return replace(part, readings=of_readings(part.readings), variance=of_variance(part.variance), **more)

        return cast(Frame, mapped(self, references=self.references and mapped(self.references, owner=None)))

    def uncertainty(self) -> FloatArray:
        """The variance that a processor should assume: random noise, plus the error of `sensing` itself."""
        return np.asarray(self.variance + self.model_variance()) if self.sensing.model_error else self.variance

    def model_variance(self) -> FloatArray | float:
        """The variance that the error of `sensing` adds, (..., channels, 1)."""
        if not self.sensing.model_error:
            return 0.0
        present = np.isfinite(self.variance)
        mean = np.where(present, self.readings, 0).sum(-1) / np.maximum(present.sum(-1, dtype=np.float32), 1)
        return np.asarray((self.sensing.model_error * mean[..., None]) ** 2)
