"""What every modulator and detector offers. The modulator is the master: it sends one trigger for each pattern."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from .arrays import BoolArray, ByteArray, FloatArray, Pixels, Shape
from .bands import Labels
from .errors import SettingsError
from .playlist import Playlist

UploadProgress = Callable[[int, int], object]
"""Called with (done, total). It may raise, to abandon the work."""
Picture = int | tuple[bool, ...]
"""What one video frame holds: a picture of the loaded list, or a run of all-on and all-off patterns."""


@dataclass(frozen=True)
class Timing:
    """A pattern appears at its trigger. The detector waits `delay_s` and then takes light for `exposure_s`."""

    exposure_s: float
    period_s: float
    delay_s: float = 0.0
    rolling_s: float = 0.0
    """The pattern stays this much longer, until the last row of a rolling shutter has had its exposure."""

    def __post_init__(self) -> None:
        if not (self.exposure_s > 0 and self.delay_s >= 0 and self.show_s <= self.period_s * (1 + 1e-9)):
            raise SettingsError(f"The exposure must be positive and fit in the period with its delay, unlike {self}.")

    @property
    def show_s(self) -> float:
        """How long the pattern stays. The mirrors are off for the rest of the period."""
        return self.delay_s + self.exposure_s + self.rolling_s


@dataclass(frozen=True)
class Depth:
    """A modulator's limits at one bit depth."""

    capacity: int
    """Patterns in one upload."""
    shortest_s: float
    gap_s: float = 0.0
    """The shortest dark time, where this depth needs more than the modulator's own `gap_s`."""
    cycle_s: float = 0.0
    """An image that `show` holds flickers with this period, so a stepped exposure spans whole cycles."""
    upload_s: float = 0.0
    """For one pattern that does not compress, where that is long enough to sway the choice of depth."""


@dataclass(frozen=True)
class ModulatorLimits:
    """What a modulator can show, and how fast. `shape` is its rows and columns of mirrors."""

    shape: Shape
    depths: Mapping[int, Depth]
    """By bit depth, 1 and 8."""
    gap_s: float = 0.0
    """The shortest dark time between two patterns."""
    longest_s: float = 10.0
    triggered: bool = True
    """False for a device that can only `show`."""
    holds_from_memory: bool = False
    """Whether `store` uploads a list, so that stepping through it needs no further upload."""
    frame_s: float = 0.0
    """For a `VideoModulator`, the period of its video frames."""


@dataclass(frozen=True)
class DetectorLimits:
    """What a detector gives, and how fast it can go."""

    shape: Shape
    """(1, 1) for a photodiode, and (1, len(`bands`)) for one with several channels."""
    full_scale: float
    """Readings at or above this are saturated."""
    response: Literal["integrates", "averages", "samples"] = "integrates"
    """A camera's reading grows with the exposure, a meter's is the mean over it, and a bare ADC's is one instant."""
    shortest_s: float = 1e-6
    longest_s: float = 10.0
    shortest_period_s: float = 0.0
    gap_s: float = 0.0
    """From the end of one exposure until the next trigger can be taken."""
    triggered: bool = True
    """False for a device that can only `snap`."""
    exposures_s: tuple[float, ...] = ()
    """In rising order, for a device that offers only these."""
    capacity: int = 2**62
    """The most readings that one `arm` can give, even an endless one."""
    rolling_s: float = 0.0
    """For a rolling shutter, how long after the first row the last one starts its exposure."""
    bands: Labels = ()
    """For a spectrometer, or several photodiodes: what each channel is. Some names in `bands.py` are special."""

    @property
    def is_camera(self) -> bool:
        """Whether it has many pixels, as opposed to one pixel with any number of bands."""
        return self.shape != (1, 1) and not self.bands


@dataclass(frozen=True, eq=False)
class Readings:
    """Consecutive readings, one for each trigger that the detector knows of."""

    values: Pixels
    """(k, height, width); k may be 0."""
    times_s: FloatArray | None = None
    """(k,) trigger times by the detector's own clock, if it has one. They reveal triggers lost or added."""
    failed: BoolArray | None = None
    """(k,) marks stand-ins for readings that were lost or corrupted, which keep the later ones in their places."""

    @classmethod
    def none(cls, shape: Shape = (1, 1)) -> "Readings":
        """An empty batch, for a detector of this shape."""
        return cls(np.zeros((0, *shape), np.uint16))

    def __len__(self) -> int:
        return len(self.values)


class Modulator(ABC):
    """The constructor opens the device. One with no trigger sets `limits.triggered` false and overrides only `show`."""

    limits: ModulatorLimits
    identity: str = ""
    """Model, serial number and any setting that moves the picture. A calibration is refused when it changes."""
    latency_s: float = 0.0
    """How long `show` waits for a display that cannot say when an image has reached its mirrors."""

    def load(self, playlist: Playlist, timing: Timing, progress: UploadProgress | None = None) -> None:
        """Replace the stored patterns. Raises `SettingsError` for a list or timing beyond `limits`."""
        raise SettingsError(f"{type(self).__name__} has no trigger, so it can only show one pattern at a time.")

    def start(self, loop: bool = False) -> None:
        """Play the loaded list from its first pattern, once or endlessly, and return at once."""
        raise SettingsError(f"{type(self).__name__} has no trigger, so it can only show one pattern at a time.")

    @abstractmethod
    def show(self, mirrors: ByteArray) -> None:
        """Hold one whole image until further notice, returning once it is on the mirrors. This may unload the list."""

    def store(self, playlist: Playlist, progress: UploadProgress | None = None) -> None:
        """Make a list ready for `hold`, for a detector with no trigger."""
        self._stored = playlist

    def hold(self, index: int) -> None:
        """As `show`, for a pattern of the stored list."""
        self.show(self._stored.render(index, self.limits.shape))

    def hold_s(self, playlist: Playlist) -> float:
        """An estimate of the time that each `hold` takes for these patterns."""
        return self.latency_s + self.upload_s(playlist) / len(playlist)

    def upload_s(self, playlist: Playlist) -> float:
        """An estimate of the time that `load` takes for these patterns, however many uploads they need."""
        return 0.0

    def stop(self) -> None:  # noqa: B027
        """Stop playing and keep the list loaded. Safe to call at any time."""

    def standby(self) -> float | None:
        """Make ready for power-off, and close. Returns the seconds to wait first, or None if there is no such state."""
        self.close()
        return None

    def close(self) -> None:  # noqa: B027
        """Leave the device safe and release it. Safe to call twice."""


class VideoModulator(Modulator):
    """Its patterns come by video, several to a picture. `timing.video_layout` says how many, for each timing.

    `load` packs the list into numbered pictures, and `start` starts only the triggers. They come for every frame,
    whatever it holds, and nothing reports a frame that was dropped or repeated.
    """

    colours: str
    """Those that carry planes 0 to 7, 8 to 15 and 16 to 23, such as "grb"."""

    @abstractmethod
    def present(self, intro: Sequence[Picture], cycle: Sequence[Picture]) -> None:
        """Send `intro` once and then `cycle` for ever, and return at once. The first arrives within `latency_s`."""

    @abstractmethod
    def show_plane(self, word: int, plane: int) -> None:
        """Fill the screen with the colour that should light the planes set in `word`, and hold only `plane` of it."""


class Detector(ABC):
    """The constructor opens the device. One with no trigger sets `limits.triggered` false and overrides only `snap`."""

    limits: DetectorLimits
    identity: str = ""
    """Model, serial number and any setting that moves or scales the picture, such as region, binning or range."""
    can_wait: bool = False
    """Whether time stands still while nobody reads it, as on a virtual clock, so that no frame need be skipped."""
    snap_overhead_s: float = 0.0
    """An estimate of the time that `snap` takes beyond its exposure."""

    def arm(self, timing: Timing, count: int | None) -> None:
        """Discard old readings, and return once `count` triggers can be taken; None means no end."""
        raise SettingsError(f"{type(self).__name__} has no trigger, so it can only take one reading at a time.")

    def read(self, timeout_s: float) -> Readings:
        """The readings that have arrived, waiting up to `timeout_s` for the first. None by then is an empty batch."""
        raise SettingsError(f"{type(self).__name__} has no trigger, so it can only take one reading at a time.")

    @abstractmethod
    def snap(self, exposure_s: float) -> Pixels:
        """One reading, (height, width), of light that arrives after this call. It needs no trigger."""

    def stop(self) -> None:  # noqa: B027
        """Disarm. Safe to call at any time."""

    def close(self) -> None:  # noqa: B027
        """Release the device. Safe to call twice."""
