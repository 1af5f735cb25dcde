"""What a recording holds, as plain values."""

from typing import Any

from ...core import Tally
from .reader import Recording
from .segment import Segment


def summarise(recording: Recording) -> dict[str, Any]:
    return {
        "frames": len(recording),
        "flagged": {number: flags.describe() for number, flags in recording.flagged.items()},
        "frames_per_second": recording.fps,
        "created": recording.created,
        "format_version": recording.format_version,
        "segments": [_segment(segment) for segment in recording.segments],
    }


def _segment(segment: Segment) -> dict[str, Any]:
    sensing, patterns, settings = segment.sensing, segment.patterns, segment.settings
    bands, start = segment.description.bands, segment.description.start
    count = patterns.count if patterns else sensing.exposures
    return {
        "frames": len(segment),
        "schedule_fps": segment.description.schedule_fps,
        "source": settings.get("source"),
        "shape": sensing.shape,
        "colour": segment.colour,
        "bands": bands and list(bands.labels),
        "started": start and start.isoformat(timespec="seconds"),
        "coordinates": list(segment.description.coordinates) or None,
        "notes": segment.notes or None,
        "block": sensing.block,
        "channels": sensing.channels,
        "family": patterns and patterns.family,
        "patterns": count,
        "rate": count / (sensing.block[0] * sensing.block[1]),
        "exposures": sensing.exposures,
        "exposures_shown": settings.get("exposures_shown"),
        "encoding": patterns and patterns.encoding,
        "bits": patterns and patterns.bits,
        "exposure_s": settings.get("timing", {}).get("exposure_s"),
        "average": settings.get("average"),
        "noise": settings.get("noise"),
        "assumed": "; ".join(settings.get("assumed", [])) or None,
        "fit": settings.get("fit"),
        "found": _found(segment),
        "origin": sensing.origin,
        "mirrors_per_pixel": sensing.mirrors_per_pixel,
        "raw_frames": segment.has_raw,
    }


def _found(segment: Segment) -> str | None:
    """What the assessment found when the frames were taken."""
    if "findings" not in segment.description.columns:
        return None
    tally = Tally()
    for number in range(len(segment)):
        tally.add(number, segment.frame(number))
    return tally.describe() or "nothing amiss"
