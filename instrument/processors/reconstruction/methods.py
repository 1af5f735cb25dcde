"""The reconstruction methods. Each one's parameters are its options, in Python and on the command line."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from ...core import FloatArray, InputError, Posterior, Registry
from . import sparse
from .consistency import reconciled
from .points import restored
from .stacking import Estimator, with_points

DEFAULT_METHOD = "unrolled"
Weights = Annotated[Path | None, "A network from muxcam train, in place of the shipped one."]
Denoiser = Annotated[str, "After reconnet: nlm, bm3d or none. Default: nlm."]
Strength = Annotated[float, "For tv and wavelet: above 1 smooths noise more. Default: 1."]


def unrolled(weights: Weights = None) -> Estimator:
    return _unrolled("unrolled", weights)


def unrolled_large(weights: Weights = None) -> Estimator:
    return _unrolled("unrolled-large", weights)


def linear() -> Estimator:
    return lambda posteriors: [restored(posterior, posterior.canvas) for posterior in posteriors]


def direct() -> Estimator:
    return lambda posteriors: [
        each.frame.sensing.least_squares(each.frame.readings, each.frame.variance) for each in posteriors
    ]


def tv(strength: Strength = 1.0) -> Estimator:
    return _sparse(sparse.TotalVariation, strength)


def wavelet(strength: Strength = 1.0) -> Estimator:
    return _sparse(sparse.Wavelets, strength)


def reconnet(weights: Weights = None, denoiser: Denoiser = "nlm") -> Estimator:
    from .reconnet import BlockwiseReconNet

    # Without a denoiser it is the paper's network and nothing else, for comparison.
    network = BlockwiseReconNet(weights, denoiser.lower())
    return network if denoiser.lower() == "none" else _consistent(network)


METHODS = Registry[Estimator](
    "reconstruction method",
    "muxcam.methods",
    {
        each.__name__.replace("_", "-"): each
        for each in (unrolled, unrolled_large, linear, direct, tv, wavelet, reconnet)
    },
)


def _unrolled(kind: str, weights: Path | None) -> Estimator:
    # The networks are imported on demand, because they load torch.
    from .unrolled import Unrolled

    return _consistent(with_points(Unrolled(kind, weights)))


def _sparse(penalty: type[sparse.Penalty], strength: float) -> Estimator:
    def estimate(posteriors: Sequence[Posterior]) -> list[FloatArray]:
        return [sparse.solve(posterior, penalty, strength) for posterior in posteriors]

    if not 1e-3 <= strength <= 1e3:
        raise InputError(f"The strength is a factor from 0.001 to 1000, usually 1, not {strength:g}.")
    # More strength asks for more smoothing than the noise allows.
    return estimate if strength > 1 else _consistent(estimate)


def _consistent(estimator: Estimator) -> Estimator:
    return lambda posteriors: list(map(restored, posteriors, map(reconciled, posteriors, estimator(posteriors))))
