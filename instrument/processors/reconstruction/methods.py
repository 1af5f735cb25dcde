"""The reconstruction methods, and the options that each takes."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ...arrays import FloatArray
from ...errors import InputError
from ...frame import Frame
from . import linear

METHODS = ("unrolled", "linear", "tv", "wavelet", "reconnet")
"""The first is the default."""

Estimator = Callable[[Sequence[Frame]], list[FloatArray]]
"""Gives the canvases of grey frames that share one sensing and have finite readings."""


def check_method(method: str) -> None:
    if method not in METHODS:
        raise InputError(f"There is no reconstruction method '{method}'. Choose from {', '.join(METHODS)}.")


def choose(
    method: str | None, weights: Path | None, denoiser: str | None, strength: float | None
) -> tuple[str, Estimator]:
    """With no method named, it is the one that the weights are for, or else the default."""
    # Each is imported on demand, because the networks load torch.
    if not method and weights is not None:
        from .storage import read_notes

        method = "reconnet" if read_notes(weights)["muxcam"] == "reconnet" else "unrolled"
    method = method or METHODS[0]
    check_method(method)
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

        return method, Unrolled(weights)
    if method == "reconnet":
        from .reconnet import ReconNet

        return method, ReconNet(weights, denoiser or "nlm")
    from .sparse import Sparse

    return method, Sparse(method, 1.0 if strength is None else strength)
