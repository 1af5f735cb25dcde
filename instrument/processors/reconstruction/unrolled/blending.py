"""Where the network cannot help, its picture fades into the linear estimate."""

import numpy as np
from scipy.special import expit

from ....core import Posterior
from .conditioning import coverage_of

# Each pair is the value at which the network stops helping, and that from which it is used in full.
_USEFUL_READINGS = (4, 10)
_DETAIL = (0.3, 1.0)
_BALANCE = (0.05, 0.3)
# At these rates, nearly all training photographs show more detail than this. `_DETAIL` is in shares of it.
_PHOTOGRAPHS = (0.04, 0.25), (0.5, 0.25)
# A logistic fit on 15,000 simulated frames of training photographs, for the most gain with the fewest losses of 0.1 dB.
_ODDS_WEIGHTS = (0.65, 0.66, 1.7)
_ODDS_BIAS = -3.4


def blend_weight(posterior: Posterior) -> float:
    """The share of the network's change that is kept, from 0 to 1."""
    statistics, (height, width) = posterior.statistics, posterior.blocks.sensing.block
    useful = np.average(statistics.gains.sum(1), weights=statistics.contrast)
    detail = statistics.detail / np.interp(len(statistics.features.noise) / (height * width), *_PHOTOGRAPHS)
    shares = (
        # Too few readings stand above the noise to show an edge.
        np.interp(useful * 33 * 33 / (height * width), _USEFUL_READINGS, (0, 1)),
        # A small block may have few readings, as long as they are clean.
        np.interp(useful, _USEFUL_READINGS, (0, 1)) + useful / len(statistics.features.noise),
        # A blurred scene without noise has no edges to find, and the linear estimate is all but exact.
        # A coarse sensor's block sums cannot show this, as they come from that estimate.
        1 if posterior.fitted is not posterior.blocks else np.interp(detail, _DETAIL, (0, 1)),
        # The patterns are nearly blind along one axis, as the first rows of a Hadamard matrix are.
        np.interp(coverage_of(posterior).balance, _BALANCE, (0, 1)),
    )
    return float(min(shares)) * _certainty(posterior)


def _certainty(posterior: Posterior) -> float:
    """The network's guesses pay off on average, but in a picture with few readings or no edges they may well not."""
    picture = posterior.canvas / np.float32(posterior.statistics.spread)
    axes = [axis for axis in range(2) if picture.shape[axis] > 1]
    squares = sum((np.gradient(picture, axis=axis) ** 2 for axis in axes), np.zeros_like(picture))
    slopes = squares[posterior.blocks.sensing.measured]
    useful = posterior.statistics.gains.sum()
    if not (useful and slopes.any()):
        return 0.0
    # 2 for a Gaussian texture, for which the linear estimate is the best there is.
    kurtosis = np.mean(np.square(slopes / slopes.mean()))
    return float(expit(np.log([useful, useful / slopes.size, kurtosis]) @ _ODDS_WEIGHTS + _ODDS_BIAS))
