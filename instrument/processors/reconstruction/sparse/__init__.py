"""Training-free reconstruction of the whole picture under a sparsity prior: total variation, or wavelets."""

from collections.abc import Sequence

from ....arrays import FloatArray
from ....errors import InputError
from ....frame import Frame
from .penalties import Penalty, TotalVariation, Wavelets
from .solver import solve

_PENALTIES: dict[str, type[Penalty]] = {"tv": TotalVariation, "wavelet": Wavelets}


class Sparse:
    """`strength` multiplies the weight that the noise calls for."""

    def __init__(self, penalty: str, strength: float = 1.0) -> None:
        if not 1e-3 <= strength <= 1e3:
            raise InputError(f"The strength is a factor from 0.001 to 1000, usually 1, not {strength:g}.")
        self._penalty, self._strength = _PENALTIES[penalty], strength

    def __call__(self, frames: Sequence[Frame]) -> list[FloatArray]:
        return [solve(frame, self._penalty(frame.sensing.canvas_shape), self._strength) for frame in frames]
