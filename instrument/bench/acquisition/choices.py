"""The encoding, bit depth and placement that suit a bench, where the user left them open."""

import math
from dataclasses import replace

from ....calibration import Calibration
from ....calibration.beam import Field
from ....calibration.superpixels import place_blocks
from ....drivers import DetectorLimits, ModulatorLimits, Placement, SettingsError
from ....drivers.bands import roles
from ....drivers.sync import REFERENCES
from ....drivers.timing import is_triggered, is_uploaded, rolling_s, takes_greys
from ...patterns import Encoding, PatternSet
from ...patterns.encoding import exposure_count
from ...patterns.families import LARGEST_EIGENPROBLEM

_SLOW_UPLOAD_S = 1.0
_MUCH_SLOWER = 4


def needs_planes(bits: int, modulator: ModulatorLimits, detector: DetectorLimits) -> bool:
    """A detector that reads one instant cannot add up the bit planes of a grey pattern, so software must."""
    return bits == 8 and (detector.response == "samples" or not takes_greys(modulator, detector))


def choose_display(
    patterns: PatternSet, modulator: ModulatorLimits, detector: DetectorLimits, planes: bool | None
) -> PatternSet:
    """The best choices that load once and loop; if none does, those with the fewest uploads."""
    # The second arm sees the other half of each pair.
    encodings: tuple[Encoding, ...] = (
        ("offset",) if patterns.matrix.is_masks or len(roles(detector.bands)[1]) else ("differential", "offset")
    )
    binary = patterns.matrix.is_two_level or _is_better_binary(patterns, modulator, detector)
    depths = (8,) if planes else (1,) if binary else (8, 1)
    options = [
        replace(patterns, bits=bits, encoding=encoding)
        for bits in ((patterns.bits,) if patterns.bits else depths)
        for encoding in ((patterns.encoding,) if patterns.encoding else encodings)
    ]

    def uploads(option: PatternSet) -> int:
        assert option.bits is not None
        assert option.encoding is not None
        split = option.bits == 8 and (planes or needs_planes(8, modulator, detector))
        depth = modulator.depths.get(1 if split else option.bits)
        if depth is None:
            raise SettingsError(f"This modulator cannot show {option.bits}-bit patterns.")
        room = max(1, min(depth.capacity, detector.capacity) - REFERENCES)
        return -(-exposure_count(option, option.encoding) * (8 if split else 1) // room)

    return min(options, key=uploads) if is_uploaded(modulator, detector) else options[0]


def choose_placement(patterns: PatternSet, calibration: Calibration, field: Field | None) -> Placement:
    """A camera gets blocks all over its field. A photodiode gets one, as large as fits in `field` or in the light."""
    if calibration.optics is not None:
        return place_blocks(calibration, patterns.block, patterns.mirrors_per_pixel or 1)
    top, left, height, width = field or (
        calibration.beam.field if calibration.beam else (0, 0, *calibration.devices.modulator_shape)
    )
    rows, cols = patterns.block
    scale = patterns.mirrors_per_pixel or max(1, min(height // rows, width // cols))
    origin = (top + (height - rows * scale) // 2, left + (width - cols * scale) // 2)
    placement = Placement(patterns.block, origin, (1, 1), scale)
    placement.check_fits(calibration.devices.modulator_shape)
    return placement


def _is_better_binary(patterns: PatternSet, modulator: ModulatorLimits, detector: DetectorLimits) -> bool:
    """Designed patterns give as good a picture in one bit as in eight, so they are not worth slow greys."""
    slow = 8 in modulator.depths and (
        modulator.depths[8].upload_s > _SLOW_UPLOAD_S
        or rolling_s(modulator, detector) > 0
        or _greys_hold_back(modulator, detector)
    )
    return slow and patterns.family.startswith("designed") and math.prod(patterns.block) <= LARGEST_EIGENPROBLEM


def _greys_hold_back(modulator: ModulatorLimits, detector: DetectorLimits) -> bool:
    """Whether a photodiode could read binary patterns far faster than the mirrors show grey ones."""
    binary_s = max(modulator.depths[1].shortest_s, detector.shortest_s, detector.shortest_period_s)
    is_fast = not detector.is_camera and is_triggered(modulator, detector)
    return is_fast and modulator.depths[8].shortest_s > _MUCH_SLOWER * binary_s
