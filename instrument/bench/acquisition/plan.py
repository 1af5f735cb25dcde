"""Everything about a run that is settled before it starts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ....calibration import Calibration
from ....calibration.channels import Channels
from ....calibration.superpixels import derive_channels
from ....drivers import Placement, Playlist, Timing
from ....drivers.bands import roles
from ...core import COLOUR, Bands, Footprints, IntArray, Sensing, prior
from ...patterns import Exposures, PatternSet, encode
from ...patterns.encoding import LINEAR_GREY
from ...patterns.schedules import Schedule


@dataclass(frozen=True, eq=False)
class Plan:
    patterns: PatternSet
    """With every choice made."""
    calibration: Calibration
    timing: Timing
    planes: bool
    """Whether each grey exposure is shown as eight binary ones, to be weighted in software."""
    exposures: Exposures
    channels: Channels
    sensing: Sensing
    """With a `schedule` it is the pattern bank, of which each frame shows a part."""
    schedule: Schedule | None = None
    fps: float | None = None
    """The pictures a second that it was chosen for."""

    @cached_property
    def signals(self) -> IntArray | slice:
        """The channels that become a frame's readings."""
        return roles(self.calibration.bands.labels)[0] if self.calibration.bands else slice(None)

    @cached_property
    def bands(self) -> Bands | None:
        labels = self.calibration.bands.labels if self.calibration.bands else ("",)
        if len(labels := tuple(labels[place] for place in roles(labels)[0])) == 1:
            return None
        if not any(isinstance(each, str) for each in labels):
            return Bands("wavelength", labels, "nm")
        return COLOUR if tuple(str(each).lower() for each in labels) == COLOUR.labels else Bands("band", labels)

    @property
    def noise(self) -> float:
        """The variance of a reading of a mid-grey scene, with half the mirrors on."""
        channels, light = self.channels, prior.MEAN * np.prod(self.patterns.block) / 2
        light *= len(channels.positions) / self.sensing.channels
        return float(np.median(channels.variance(channels.offset + light)))

    @property
    def playlist(self) -> Playlist:
        whole = Playlist(len(self.exposures), self.exposures.tile, self.channels.placement, self.exposures.bits)
        return whole.bit_planes() if self.planes else whole


def make_plan(
    patterns: PatternSet,
    calibration: Calibration,
    placement: Placement,
    timing: Timing,
    planes: bool,
    exposures: Exposures | None = None,
) -> Plan:
    """`exposures` are the patterns' own unless given."""
    exposures = exposures or encode(patterns, LINEAR_GREY if planes else calibration.grey_response)
    channels = derive_channels(calibration, placement, timing.exposure_s)
    footprints = None
    if channels.footprints is not None and channels.corners is not None:
        footprints = Footprints(channels.footprints, channels.corners, channels.per_pixel)
    # A photodiode's calibration errs only in its greys, which binary patterns do not use.
    exact = footprints is None and (planes or exposures.bits == 1)
    model_error = float(np.hypot(0.0 if exact else channels.model_error, exposures.quantizing_error))
    height, width = (-(-(part.stop - part.start) // placement.scale) for part in placement.area)
    sensing = Sensing(
        exposures.displayed,
        (height, width),
        channels.positions,
        footprints,
        model_error,
        placement.origin,
        placement.scale,
        channels.flat_field,
    )
    return Plan(
        replace(patterns, mirrors_per_pixel=placement.scale), calibration, timing, planes, exposures, channels, sensing
    )
