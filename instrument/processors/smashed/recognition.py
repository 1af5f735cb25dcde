"""What a recogniser says about one frame."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..tracking.box import Box

NOTHING = "nothing"


@dataclass(frozen=True)
class Recognition:
    label: str = NOTHING
    score: float = 0.0
    """From 0 to 1, and 0 for "nothing"."""
    box: Box | None = None
    scores: Mapping[str, float] = field(default_factory=dict)
    """Of every label."""
    ready: bool = True
    """False while there are too few good frames, or too few with motion, to tell."""
