"""One channel's readings as a scene, plus noise, plus some disturbances of known shape and unknown size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dtrtri

from ....drivers.arrays import FloatArray
from ....drivers.events import Flag
from .covariance import Covariance, SceneStatistics

_LOG_SIZES = np.arange(-4, 40, 0.5)


@dataclass(frozen=True, eq=False)
class Event:
    """It adds `columns` a to the readings, where the amounts a are independent, with standard deviations `sizes`."""

    kind: str
    cause: Flag
    columns: FloatArray
    """(exposures, k)"""
    sizes: FloatArray
    penalty: float = 0.0
    """In nats: how unlikely it is beforehand, given all the others of its kind that were tried."""
    course: FloatArray | None = None
    """For the lamp: the columns before they were multiplied by the pedestal."""
    _rotated: dict[Covariance, FloatArray] = field(default_factory=dict)

    def features(self, covariance: Covariance) -> FloatArray:
        if covariance not in self._rotated:
            self._rotated[covariance] = covariance.rotation.T @ self.columns
        return self._rotated[covariance]


class Fit:
    """Generalised least squares for the events' amounts, in turn with the scene's likeliest statistics.

    The statistics count only the degrees of freedom that the events leave (MacKay, 1992, "Bayesian interpolation").
    `values` (exposures,) are in units of their noise.
    """

    def __init__(
        self,
        covariance: Covariance,
        values: FloatArray,
        events: Sequence[Event],
        scene: SceneStatistics | None,
        rounds: int = 3,
    ) -> None:
        self.covariance, self.values, self.events = covariance, values, list(events)
        self._features = values @ covariance.rotation
        self._design = np.concatenate([event.features(covariance) * event.sizes for event in events], 1)
        self._solve(scene or covariance.likeliest(self._features[None] ** 2))
        for _ in range(rounds):
            before = self.scene
            self._solve(
                covariance.likeliest(self.residual[None] ** 2, (1 - self.weights * self.uncertainty).clip(0)[None])
            )
            if abs(np.log(self.scene.contrast / before.contrast)) + abs(np.log(self.scene.noise / before.noise)) < 0.3:
                break

    def _solve(self, scene: SceneStatistics) -> None:
        self.scene, self.weights = scene, self.covariance.weights(scene)[0]
        information = self._design.T * self.weights @ self._design
        information[np.diag_indices_from(information)] += 1 + 1e-13 * information.diagonal()
        self._factor = np.linalg.cholesky(information)
        self._inverse = inverse = dtrtri(self._factor, lower=True)[0]
        self._spread = self._design @ inverse.T
        """Its outer product is the posterior covariance of what the events add to the features."""
        self._amounts = self._features * self.weights @ self._spread @ inverse
        self.residual = self._features - self._design @ self._amounts
        self.uncertainty = np.vecdot(self._spread, self._spread)

    @cached_property
    def cost(self) -> float:
        """The negative log evidence, with the events' penalties."""
        own = self.covariance.cost(self.scene, self.residual[None] ** 2)[0]
        occam = self._amounts @ self._amounts / 2 + np.log(self._factor.diagonal()).sum()
        return float(own + occam + sum(event.penalty for event in self.events))

    @cached_property
    def amounts(self) -> list[FloatArray]:
        parts = np.split(self._amounts, np.cumsum([len(event.sizes) for event in self.events])[:-1])
        return [part * event.sizes for part, event in zip(parts, self.events, strict=True)]

    @cached_property
    def left(self) -> FloatArray:
        """(exposures,): the values without the events."""
        return self.values - sum(
            event.columns @ amount for event, amount in zip(self.events, self.amounts, strict=True)
        )

    @cached_property
    def pull(self) -> FloatArray:
        """(exposures,): the inverse covariance times the readings. Its product with a column is that column's score."""
        return np.asarray(self.covariance.rotation @ (self.weights * self.residual))

    @cached_property
    def _explained(self) -> FloatArray:
        return np.asarray(self.covariance.rotation @ (self.weights[:, None] * self._spread))

    def disturbance_variances(self) -> FloatArray:
        """(features,): `uncertainty` without the first column. That is the level, which is a part of the scene."""
        spread = self._design[:, 1:] @ self._inverse.T[1:]
        return np.asarray(np.vecdot(spread, spread))

    def spike_scores(self) -> FloatArray:
        """(exposures,): by how many standard deviations each reading departs from what the others predict."""
        whole = self.covariance.spike_information(self.weights)
        return _scores(self.pull, whole, np.vecdot(self._explained, self._explained))

    def step_scores(self, heights: FloatArray) -> FloatArray:
        """The same for a change by `heights` that lasts up to and including each exposure."""
        explained = np.cumsum(heights[:, None] * self._explained, 0)
        whole = self.covariance.step_information(self.weights, heights)
        return _scores(np.cumsum(heights * self.pull), whole, np.vecdot(explained, explained))

    def projected(self, event: Event) -> tuple[FloatArray, FloatArray]:
        """The scores of a further event's columns, and the information on their amounts."""
        features = event.features(self.covariance)
        weighted = features.T * self.weights
        explained = weighted @ self._spread
        return weighted @ self.residual, weighted @ features - explained @ explained.T


def likeliest_size(scores: FloatArray, information: FloatArray, sizes: FloatArray) -> tuple[float, float]:
    """The factor on `sizes` that raises the log evidence most, and by how much."""
    if len(sizes) == 1:
        square = max(float(scores[0] ** 2 / information[0, 0]), 1.02) if information[0, 0] > 0 else 0.0
        return (
            (math.sqrt((square - 1) / information[0, 0]) / sizes[0], (square - 1 - math.log(square)) / 2)
            if square
            else (1.0, 0.0)
        )
    strengths, turn = np.linalg.eigh(sizes[:, None] * information * sizes)
    if not strengths[-1] > 0:
        return 1.0, 0.0
    variances = np.exp(_LOG_SIZES)[:, None] / strengths[-1]
    strengths = strengths.clip(1e-13 * strengths[-1])
    gains = variances * (scores * sizes @ turn) ** 2 / (1 + variances * strengths) - np.log1p(variances * strengths)
    best = int(gains.sum(1).argmax())
    return float(np.sqrt(variances[best, 0])), float(gains[best].sum() / 2)


def _scores(pull: FloatArray, whole: FloatArray, explained: FloatArray) -> FloatArray:
    return np.asarray(pull / np.sqrt(np.maximum(whole - explained, 1e-7 * whole) + 1e-300))
