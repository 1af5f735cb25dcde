"""Pattern families, and how a signed matrix becomes exposures that mirrors can show."""

from .encoding import Exposures, encode
from .families import (
    FAMILIES,
    bernoulli,
    designed,
    designed_coarse,
    fourier,
    from_matrix,
    gaussian,
    hadamard,
    named,
    refine,
    refine_published,
)
from .pattern_set import Encoding, PatternSet, count_for

__all__ = [
    "FAMILIES",
    "Encoding",
    "Exposures",
    "PatternSet",
    "bernoulli",
    "count_for",
    "designed",
    "designed_coarse",
    "encode",
    "fourier",
    "from_matrix",
    "gaussian",
    "hadamard",
    "named",
    "refine",
    "refine_published",
]
