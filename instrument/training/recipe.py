"""What to train and how, and how far it has got."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from ..core import InputError, check_limit
from ..patterns import PatternSet

Subject = Literal["unrolled", "unrolled-large", "blend", "reconnet", "video", "patterns"]
Initialisation = Literal["linear", "transpose", "random"]

DEFAULT_MINUTES = 10.0
MAX_BLOCK_PIXELS = 64 * 64
_MAX_BATCH = 256


@dataclass(frozen=True)
class Recipe:
    """Whatever is None gets a value that suits the method."""

    method: Subject = "unrolled"
    patterns: PatternSet | None = None
    """Those to train a network for, or to start from. Without them, unrolled learns every kind."""
    start: Path | Literal["shipped", "scratch"] = "shipped"
    steps: int | None = None
    minutes: float | None = None
    """Training ends at `steps` or after `minutes`, whichever comes first."""
    batch: int | None = None
    learning_rate: float | None = None
    initialisation: Initialisation | None = None
    """Of ReconNet's first layer."""
    first_layer_only: bool = False
    noise: float | None = None
    """The standard deviation of a reading, for learning patterns."""
    seed: int = 0
    device: str = "auto"

    def __post_init__(self) -> None:
        if self.method not in get_args(Subject):
            raise InputError(f"'{self.method}' cannot be trained. Choose from {', '.join(get_args(Subject))}.")
        for name in ("steps", "minutes", "batch", "learning_rate", "noise"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise InputError(f"`{name}` must be above 0, not {value:g}.")
        check_limit("The batch", self.batch or 1, _MAX_BATCH, "Give a smaller `batch`.")
        if self.method != "reconnet" and (self.initialisation or self.first_layer_only):
            raise InputError("`initialisation` and `first_layer_only=True` are only for `method='reconnet'`.")
        if self.method != "patterns" and self.noise is not None:
            raise InputError("`noise` is only for `method='patterns'`.")
        if self.method == "video" and (self.patterns or self.batch):
            raise InputError("The video network learns every kind of camera, so it takes no `patterns` or `batch`.")
        if self.start == "scratch" and (self.first_layer_only or self.method in ("patterns", "blend")):
            raise InputError("This needs a network that is already trained. Leave out `start='scratch'`.")
        if self.patterns is not None:
            remedy = "The shipped unrolled network takes larger blocks as it is, and can be trained without `patterns`."
            check_limit("The number of pixels in a block", math.prod(self.patterns.block), MAX_BLOCK_PIXELS, remedy)


@dataclass(frozen=True)
class CurvePoint:
    step: int
    seconds: float
    share_done: float
    scores: dict[str, float] | None
    """Given whenever a checkpoint is written, and at the end."""
