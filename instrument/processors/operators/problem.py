"""The problem in NumPy. The other libraries' operators all call this."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from ...core import FloatArray, Frame, InputError, corrected
from ...core.solvers import Operator

if TYPE_CHECKING:
    from .in_torch import TorchOperator

# Of the largest reading: the rounding of float32, which is all the noise that an ideal camera has.
_ROUNDING = 1e-6


class Problem:
    """y = A x + noise, for one frame from any rig. The best fit minimises ‖weights * (A x - y)‖².

    x is the canvas, (height, width) in whole blocks, and y is (channels, exposures). With bands, both have those first.
    The readings are corrected as they are for muxcam's own methods, unless `corrections` is False.
    """

    readings: FloatArray
    """y, float32. It is 0 where a reading is missing."""
    weights: FloatArray
    """Shaped as y: one over each reading's standard deviation, and 0 where it is missing or cannot be trusted."""
    shape: tuple[int, ...]
    """Of x."""

    def __init__(self, frame: Frame, corrections: bool = True) -> None:
        frame = corrected(frame if corrections else frame.frozen())
        self.sensing, variance = frame.sensing, frame.uncertainty()
        known = np.isfinite(variance) & frame.trusted_by_band.reshape(*variance.shape[:-1], 1)
        if not known.any():
            raise InputError(f"Frame {frame.index} has no readings that can be trusted. It is {frame.verdict()}.")
        self.readings = np.where(known, frame.readings, np.float32(0))
        floor = _ROUNDING * float(np.abs(self.readings).max()) or 1.0
        self._variance = np.where(known, variance.astype(float) + floor**2, np.inf)
        self.weights = (self._variance**-0.5).astype(np.float32)
        self.shape = (*variance.shape[:-2], *self.sensing.canvas_shape)

    def forward(self, x: FloatArray) -> FloatArray:
        """A x, from (..., height, width) to (..., channels, exposures)."""
        return _for_each(self.sensing.forward, x, self.shape[-2:], self.readings.shape[-2:])

    def adjoint(self, y: FloatArray) -> FloatArray:
        """Aᵀ y, from (..., channels, exposures) to (..., height, width)."""
        return _for_each(self.sensing.adjoint, y, self.readings.shape[-2:], self.shape[-2:])

    def nearest(self, guess: FloatArray, spread: float, readings: FloatArray | None = None) -> FloatArray:
        """The x that minimises ‖weights * (A x - y)‖² + ‖x - guess‖² / spread², for any batch of guesses.

        It is the proximal step of plug-and-play methods and of ADMM. y is the frame's own, unless `readings` are given.
        """
        planes, sizes = (
            self._variance.reshape(-1, *self.readings.shape[-2:]),
            (*guess.shape[:-2], *self.readings.shape[-2:]),
        )
        wanted = np.broadcast_to(self.readings if readings is None else readings, sizes).reshape(-1, *planes.shape)
        found = guess.reshape(-1, len(planes), *self.shape[-2:]).copy()
        for band, variance in enumerate(planes):
            if np.isfinite(variance).any():
                solve = self.sensing.regularised(variance, spread)
                found[:, band] = list(map(solve, wanted[:, band], found[:, band]))
        return found.reshape(guess.shape)

    def picture(self, x: FloatArray) -> FloatArray:
        """As `reconstruct` lays it out: cropped, divided by any flat field, and with bands last."""
        planes = self.sensing.reflectance(np.reshape(x, self.shape))
        return np.moveaxis(planes, 0, -1) if planes.ndim == 3 else planes

    def scipy(self, weighted: bool = True) -> tuple[LinearOperator, FloatArray]:
        """A on flattened arrays, and the flattened y. Both are multiplied by the weights, unless told otherwise."""
        scale = self.weights.ravel().astype(float) if weighted else 1.0
        operator = LinearOperator(
            (self.readings.size, math.prod(self.shape)),
            lambda x: scale * self.forward(x.reshape(self.shape).astype(float)).ravel(),
            lambda y: self.adjoint((scale * y.ravel()).reshape(self.readings.shape).astype(float)).ravel(),
            dtype=float,
        )
        return operator, scale * self.readings.ravel().astype(float)

    def torch(self) -> "TorchOperator":
        """A as a differentiable module, for any batch."""
        from .in_torch import TorchOperator

        return TorchOperator(self)

    def deepinv(self) -> tuple[Any, Any]:
        """A `deepinv.physics.LinearPhysics` on (batch, bands, height, width), and its y. Both include the weights."""
        try:
            from .in_deepinv import Physics
        except ModuleNotFoundError as error:
            raise InputError(f"This needs {error.name}. Install it with: pip install muxcam[deepinv]") from None
        physics = Physics(self.torch())
        return physics, physics.readings


def _for_each(linear_map: Operator, values: FloatArray, taken: tuple[int, ...], given: tuple[int, ...]) -> FloatArray:
    if values.shape[-2:] != taken:
        raise InputError(f"The last two axes must be {taken}, and this array is shaped {values.shape}.")
    kind = np.result_type(values, np.float32)
    results = [linear_map(each) for each in values.astype(kind, copy=False).reshape(-1, *taken)]
    return np.array(results, kind).reshape(*values.shape[:-2], *given)
