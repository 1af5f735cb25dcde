"""Readings projected back once, as phiᵀ y on a coarse grid. It is the half of <phi S, phi H> that all filters share."""

import itertools
from collections.abc import Iterable, Iterator
from functools import lru_cache

import cv2
import numpy as np

from ...core import FloatArray, Frame, InputError, Matrix, Noise, Sensing, Shape, completed, corrected
from ...core.solvers import Operator
from ...patterns import PatternSet

_CONTRAST = 0.5
"""Of a moving subject, as a share of the scene's level."""
_PROBES = 16
_CHUNK_PIXELS = 2**22


def to_cells(picture: FloatArray, cell: int) -> FloatArray:
    """The mean of each square of `cell` pixels, with zeros beyond the bottom and right."""
    height, width = picture.shape
    padded = cv2.copyMakeBorder(picture, 0, -height % cell, 0, -width % cell, cv2.BORDER_CONSTANT, value=0)
    return np.asarray(cv2.resize(padded, (-(-width // cell), -(-height // cell)), interpolation=cv2.INTER_AREA))


def describe(patterns: PatternSet) -> str:
    return f"{patterns.count} {patterns.family} patterns on {patterns.block[0]}x{patterns.block[1]} blocks"


def check_suits(sensing: Sensing, patterns: PatternSet) -> None:
    """Any order, scale or encoding of the patterns will do, because its exposures span them."""
    shown = sensing.matrix
    found = f"{len(shown)} exposures on {shown.block[0]}x{shown.block[1]} blocks"
    if shown.block == patterns.block and patterns.count <= len(shown) <= 2 * patterns.count:
        probes = patterns.matrix.adjoint(np.random.default_rng(0).standard_normal((_PROBES, patterns.count), "f"))
        seen = shown.apply(probes)
        # Mirrors that show a Gaussian pattern with one bit keep only 2 / pi of it.
        least = 0.95 if len(shown) == patterns.count else 0.5
        if np.vdot(seen, _decorrelator(shown)(seen)) >= least * np.vdot(probes, probes):
            return
        found = "other patterns of that size"
    raise InputError(
        f"The model suits {describe(patterns)}, but these readings come from {found}. "
        "Record with the model's patterns, or train a model with these."
    )


class Projector:
    """Follows the frames of one camera, in units of its first frame's largest reading."""

    def __init__(self, sensing: Sensing, patterns: PatternSet, cell: int) -> None:
        check_suits(sensing, patterns)
        self.sensing, self._patterns, self._cell = sensing, patterns, cell
        self._last = np.full((sensing.channels, sensing.exposures), np.nan, np.float32)
        self._project: Operator | None = None
        self._unit = 1.0
        self._picture = to_cells(np.zeros(sensing.shape), cell)

    def __call__(self, frame: Frame) -> FloatArray | None:
        """The projection in cells, or None if no reading can be trusted. Untrusted channels keep their last value."""
        frame = completed(corrected(frame).grey())
        trusted = frame.trusted
        if not trusted.any():
            return None
        if self._project is None:
            self._unit = float(np.abs(frame.readings[trusted]).max()) or 1.0
            self._project = _back_projection(self.sensing, self._patterns.matrix, self._cell, _noise_ratio(frame))
            self._last[trusted] = 0
        readings = np.where(trusted[:, None], frame.readings, self._last)
        # Changes are summed, so a channel that is first trusted part-way through makes no step.
        self._picture += self._project(np.nan_to_num(readings - self._last) / np.float32(self._unit))
        self._last = readings
        return self._picture.astype(np.float32)


def project_video(pictures: Iterable[FloatArray], matrix: Matrix, cell: int) -> Iterator[FloatArray]:
    """The projections of an ideal camera. Many pictures go through the matrix at once, as it may be large."""
    for shape, alike in itertools.groupby(pictures, np.shape):
        sensing, project = _ideal(matrix, shape, cell)
        while chunk := list(itertools.islice(alike, max(1, _CHUNK_PIXELS // (shape[0] * shape[1])))):
            blocks = np.concatenate([sensing.to_blocks(sensing.pad(picture)) for picture in chunk])
            yield from map(project, np.split(matrix.apply(blocks), len(chunk)))


def blur_cells(matrix: Matrix, cell: int) -> float:
    """The Gaussian blur that is like projecting through these patterns. Random ones have next to none."""
    shape = [side * -(-16 * cell // side) for side in matrix.block]
    noise = np.stack(list(project_video(np.random.default_rng(0).standard_normal((8, *shape), "f"), matrix, cell)))
    neighbours = np.mean(noise[:, 1:] * noise[:, :-1]) / np.mean(noise**2)
    return float((-4 * np.log(np.clip(neighbours, 1e-6, 0.99))) ** -0.5)


@lru_cache(maxsize=2)
def _ideal(matrix: Matrix, shape: Shape, cell: int) -> tuple[Sensing, Operator]:
    sensing = Sensing.ideal(matrix, shape)
    return sensing, _back_projection(sensing, matrix, cell)


def _back_projection(sensing: Sensing, patterns: Matrix, cell: int, noise_ratio: float = 0.0) -> Operator:
    """From readings to cells: the part of the scene that `patterns` span, whichever exposures displayed them.

    The blur between superpixels is far finer than a cell, and is left out.
    """
    shown, sensing = sensing.matrix, sensing if sensing.coarse else sensing.without_overlap
    weigh = decorrelate = _decorrelator(shown, noise_ratio)
    if len(shown) > len(patterns):
        own = _decorrelator(patterns)

        def weigh(readings: FloatArray) -> FloatArray:
            """Differential pairs say more than their patterns do, but the classifier has not learnt from that."""
            spanned = patterns.adjoint(own(patterns.apply(shown.adjoint(decorrelate(readings)))))
            return decorrelate(shown.apply(spanned))

    def coarsened(canvas: FloatArray) -> FloatArray:
        return to_cells(sensing.crop(canvas).astype(np.float32), cell)

    if sensing.channels == 1 and sensing.grid == (1, 1):
        project = shown.adjoint_through(coarsened)
        return lambda readings: project(weigh(readings)[0])
    return lambda readings: coarsened(sensing.adjoint(weigh(readings)))


def _decorrelator(matrix: Matrix, noise_ratio: float = 0.0) -> Operator:
    """Applies (A Aᵀ + noise)⁻¹ to each row of readings, so that the exposures act as orthonormal patterns.

    That removes the pedestal which displayed patterns share. Combinations that are weaker than the noise are damped.
    """
    damping = np.clip(noise_ratio, 1e-3 * matrix.typical_power, matrix.typical_power)
    solver = matrix.solver(Noise.white(damping, len(matrix)))
    return lambda rows: solver.weights(rows).astype(np.float32)


def _noise_ratio(frame: Frame) -> float:
    """The variance of a reading over that of a subject's pixels, whatever the units."""
    readings, flat = frame.readings[frame.trusted].astype(np.float64), frame.sensing.flat_response
    if flat.min() < 0 or not readings.any():
        # Signed patterns have no pedestal to amplify the noise.
        return 0.0
    return float(frame.variance[frame.trusted].mean() * np.mean(flat**2) / np.mean((_CONTRAST * readings) ** 2))
