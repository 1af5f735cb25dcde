"""Pattern families, and how a signed matrix becomes exposures that mirrors can show."""

from .classics import fourier_3step, fourier_4step, haar, raster, s_matrix, wavelet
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
    "fourier_3step",
    "fourier_4step",
    "from_matrix",
    "gaussian",
    "haar",
    "hadamard",
    "named",
    "raster",
    "refine",
    "refine_published",
    "s_matrix",
    "wavelet",
]
