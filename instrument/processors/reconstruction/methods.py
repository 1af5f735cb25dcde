"""The reconstruction methods, and the options that each takes."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ...arrays import FloatArray
from ...errors import InputError
from ...frame import Frame
from . import linear
from .consistency import reconciled

METHODS = ("unrolled", "linear", "tv", "wavelet", "reconnet")
"""The first is the default."""

Estimator = Callable[[Sequence[Frame]], list[FloatArray]]
"""Gives the canvases of grey frames that share one sensing and have finite readings."""


def known_method(name: str) -> str:
    if name.lower() not in METHODS:
        raise InputError(f"There is no reconstruction method '{name}'. Choose from {', '.join(METHODS)}.")
    return name.lower()


def choose(
    method: str | None, weights: Path | None, denoiser: str | None, strength: float | None
) -> tuple[str, Estimator]:
    """With no method named, it is the one that the weights are for, or else the default."""
    # Each is imported on demand, because the networks load torch.
    if not method and weights is not None:
        from .storage import read_notes

        method = "reconnet" if read_notes(weights)["muxcam"] == "reconnet" else "unrolled"
    method, denoiser = known_method(method or METHODS[0]), denoiser and denoiser.lower()
    for option, value, takers in (
        ("weights", weights, ("unrolled", "reconnet")),
        ("denoiser", denoiser, ("reconnet",)),
        ("strength", strength, ("tv", "wavelet")),
    ):
        if value is not None and method not in takers:
            raise InputError(f"The {option} option is only for {' and '.join(takers)}, and the method is {method}.")
    if method == "linear":
        return method, lambda frames: [linear.estimate(frame) for frame in frames]
    if method == "unrolled":
        from .unrolled import Unrolled

        return method, _consistent(Unrolled(weights))
    if method == "reconnet":
        from .reconnet import ReconNet

        # Without a denoiser it is the paper's network and nothing else, for comparison.
        network = ReconNet(weights, denoiser or "nlm")
        return method, network if denoiser == "none" else _consistent(network)
    from .sparse import Sparse

    strength = 1.0 if strength is None else strength
    # More strength asks for more smoothing than the noise allows.
    sparse = Sparse(method, strength)
    return method, sparse if strength > 1 else _consistent(sparse)


def _consistent(estimator: Estimator) -> Estimator:
    return lambda frames: list(map(reconciled, frames, estimator(frames)))
