"""The cameras that the unrolled network practises on: many kinds of patterns, rates and noise."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.random import Generator

from .. import patterns
from ..core import DenseMatrix, FloatArray, Frame, Sensing, Shape
from ..patterns import PatternSet

_CROP_PX = 99
_RATE_BANDS = ((0.007, 0.05), (0.035, 0.16), (0.12, 0.42))
_ANY_FAMILY = ("gaussian", "designed", "designed", "hadamard", "bernoulli", "fourier")


@dataclass(frozen=True)
class Kind:
    """A range of cameras. `source` is the families to draw from, or one set of patterns."""

    source: tuple[str, ...] | PatternSet
    noise: tuple[float, float] = (0.0, 0.0)
    """The range of a reading's standard deviation, for patterns of unit length and pictures in 0..1."""
    displayed: bool = False
    """Whether the patterns go through mirrors, which brings a pedestal and shot noise."""
    usual_block: float = 0.8
    """The share of cameras with 33x33 blocks."""
    other_blocks: tuple[int, ...] = (12, 16, 24, 32, 32, 48, 64)
    rates: tuple[float, float] = (0.1, 0.1)


_MIXED = (
    Kind(("gaussian",), usual_block=1.0),
    Kind(("gaussian",), usual_block=1.0),
    Kind(("gaussian", "bernoulli"), usual_block=0.5),
    Kind(("designed",), usual_block=1.0),
    Kind(("designed",)),
    Kind(("hadamard", "hadamard", "fourier", "designed"), (1e-4, 0.05), usual_block=0.3),
    Kind(("gaussian",), (0.003, 0.25)),
    Kind(_ANY_FAMILY, (0.02, 0.6), usual_block=0.5),
    Kind(_ANY_FAMILY, (0.002, 0.3), displayed=True),
)
# Many clean readings leave the network the most to learn.
_RICH = tuple(
    Kind((family,), rates=(0.09, 0.35)) for family in ("designed", "designed", "designed", "gaussian", "gaussian")
)
_UNUSUAL = (
    Kind(_ANY_FAMILY, (0.3, 3.0), usual_block=0.4, rates=(0.02, 0.3)),
    Kind(_ANY_FAMILY, (1e-3, 1.0), usual_block=0, other_blocks=(6, 8, 12, 16), rates=(0.15, 0.9)),
    Kind(("natural", "shuffled", "raster"), (1e-3, 0.5), usual_block=0, other_blocks=(8, 16, 32), rates=(0.05, 0.4)),
    # Single-pixel cameras: full scans, and one large block.
    Kind(("hadamard", "hadamard", "fourier"), (0.003, 0.3), usual_block=0, other_blocks=(16, 32), rates=(0.4, 1.6)),
    Kind(("hadamard", "hadamard", "fourier"), (1e-3, 0.2), usual_block=0, other_blocks=(64, 96), rates=(0.02, 0.25)),
)


def kinds(own: PatternSet | None = None) -> list[Kind]:
    """Every kind in every band of rates, or a user's own patterns under every kind of noise."""
    if own is not None:
        return [Kind(own), Kind(own, (0.003, 0.3)), Kind(own, (0.002, 0.3), displayed=True)]
    return [replace(kind, rates=rates) for kind, rates in product(_MIXED, _RATE_BANDS)] + [*_RICH, *_UNUSUAL]


@dataclass(frozen=True)
class TrainingCamera:
    """Patterns and noise that are drawn at random."""

    sensing: Sensing
    sigma: float
    shot_noise: bool

    def frame(self, picture: FloatArray, generator: Generator) -> Frame:
        clean = self.sensing.forward(picture)
        variance = np.full_like(clean, self.sigma**2)
        if self.shot_noise:
            variance *= 0.05 + np.abs(clean) / (0.45 * self.sensing.flat_response.mean())
        readings = clean + np.sqrt(variance) * generator.standard_normal(clean.shape, np.float32)
        # A stated noise level is never quite right.
        return Frame(self.sensing, readings, variance * np.float32(generator.lognormal(0, 0.25)))


def draw_camera(kind: Kind, generator: Generator) -> TrainingCamera:
    chosen = kind.source if isinstance(kind.source, PatternSet) else _draw_patterns(kind, kind.source, generator)
    if kind.displayed:
        encoding: patterns.Encoding = "offset" if generator.random() < 0.4 or chosen.count > 300 else "differential"
        shown = chosen.shown_as(chosen.encoding or encoding, chosen.bits or (1 if generator.random() < 0.25 else 8))
        values = patterns.encode(shown).displayed.dense()
    else:
        values = chosen.matrix.dense()
    length = np.sqrt(values.var(1).mean() * values.shape[1]) or np.linalg.norm(values[0])
    sigma = log_uniform(kind.noise, generator) if kind.noise[1] else 0.0
    sensing = Sensing.ideal(DenseMatrix(values, chosen.block), crop_shape(chosen.block))
    return TrainingCamera(sensing, float(sigma * length), kind.displayed)


def crop_shape(block: Shape) -> Shape:
    """A whole number of blocks."""
    height, width = (side * max(1, int(_CROP_PX / side + 0.4)) for side in block)
    return height, width


def _draw_patterns(kind: Kind, families: tuple[str, ...], generator: Generator) -> PatternSet:
    family = str(generator.choice(families))
    side = 33 if generator.random() < kind.usual_block else int(generator.choice(kind.other_blocks))
    count = int(np.clip(log_uniform(kind.rates, generator) * side**2, 3, min(side**2, 420 if 32 < side < 64 else 1100)))
    some = np.append(0, 1 + generator.permutation(side**2 - 1))[:count]
    if family == "natural":
        return patterns.hadamard(side, count, order="natural")
    if family == "shuffled":
        return patterns.hadamard(side, rate=1).select(some)
    if family == "raster":
        return patterns.from_matrix(np.eye(side**2)[some])
    options = {"seed": int(generator.integers(1, 2**31))} if family in ("gaussian", "bernoulli") else {}
    return patterns.named(family, side, count, **options)


def log_uniform(limits: tuple[float, float], generator: Generator) -> float:
    return float(np.exp(generator.uniform(*np.log(limits))))


def scored_kinds(own: PatternSet | None = None) -> dict[str, Kind]:
    """The cameras on which progress is measured."""
    if own is not None:
        return {"clean": Kind(own), "noisy": Kind(own, (0.08, 0.08))}
    gaussian = {f"gaussian {count}": Kind(patterns.gaussian(33, count, seed=0)) for count in (10, 43, 109, 272)}
    designed = {f"designed {count}": Kind(patterns.designed(33, count)) for count in (43, 109)}
    return {**gaussian, **designed, "noisy 109": Kind(patterns.gaussian(33, 109), (0.08, 0.08))}
