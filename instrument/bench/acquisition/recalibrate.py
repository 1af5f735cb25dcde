"""Makes a recording's frames again from its raw detector frames, with another calibration."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ....calibration import Calibration
from ....drivers import Flag, Pass, Placement, Timing
from ...core import InputError
from ...files.output import Target, destination
from ...files.recording import Recorder, Recording, Segment, Setup
from ...patterns import encode
from .decode import decode
from .plan import Plan, make_plan


def recalibrate(source: Path | str, calibration: Calibration, output: Target, force: bool = False) -> int:
    """Write a new recording, which keeps the raw frames too, and return its number of frames."""
    output = destination(output, force)
    output.guard.protect([source])
    with Recording(source) as recording, Recorder(output) as recorder:
        for segment, plan in [(segment, _plan(segment, calibration, source)) for segment in recording.segments]:
            setup = Setup(segment.settings, plan.patterns, calibration, segment.notes)
            shown = np.array(segment.settings["shown"])
            for number in range(len(segment)):
                old, raw = segment.frame(number), segment.raw(number)
                passes = (
                    Pass(shown, *plan.channels.bin(frames), times_s, Flag(int(fault)) & ~Flag.RIG_MOVED, frames[0])
                    for frames, times_s, fault in zip(raw.frames, raw.times_s, raw.faults, strict=True)
                )
                new = decode(plan, passes, old.index, old.run_start)
                recorder.write(replace(new, times_s=old.times_s, coordinates=old.coordinates), setup, raw)
    return recorder.saved


def _plan(segment: Segment, calibration: Calibration, source: object) -> Plan:
    old, patterns, settings = segment.calibration, segment.patterns, segment.settings
    if not segment.has_raw or old is None or patterns is None:
        raise InputError(f"{source} kept no raw frames, so it cannot be recalibrated. Acquire with `keep_raw=True`.")
    calibration.check_devices(old.devices)
    greys = () if settings["planes"] else (old.grey_response, calibration.grey_response)
    placement = Placement(**{k: tuple(v) if isinstance(v, list) else v for k, v in settings["placement"].items()})  # type: ignore[arg-type]
    timing = Timing(**settings["timing"])
    return make_plan(patterns, calibration, placement, timing, settings["planes"], encode(patterns, *greys))
