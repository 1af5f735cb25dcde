"""A trained action recogniser: its filters, its linear SVM, its calibration and the patterns that it suits."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from ...core import FloatArray
from ...patterns import PatternSet
from .bank import Bank, Match
from .features import over_time, signature
from .filters import View, combined
from .recognition import UNKNOWN


class Verdict(NamedTuple):
    action: int
    """The nearest label's number, even if the answer is "unknown"."""
    label: str
    score: float
    scores: dict[str, float]
    """They add up to 1: the chance of each label, if the action is one of them."""


@dataclass(frozen=True, eq=False)
class Familiarity:
    """What each action's signatures look like: one Gaussian for each, all of one shape."""

    means: FloatArray
    """(labels, d)"""
    whitener: FloatArray
    """(d, d)"""
    spreads: FloatArray
    """(labels,): the mean squared distance of the training windows."""

    def distance(self, signatures: FloatArray, actions: np.intp | FloatArray) -> FloatArray:
        """The log of the squared Mahalanobis distance from those actions, over the usual."""
        places = np.asarray(actions, int)
        return np.asarray(
            np.log(np.square((signatures - self.means[places]) @ self.whitener).sum(-1) / self.spreads[places] + 1e-9)
        )


@dataclass(frozen=True)
class Confidence:
    """From margins to probabilities. Novelty is the `Familiarity`'s distance, less the best label's margin."""

    sharpness: float = 3.0
    threshold: float = 0.5
    """The novelty above which an action is "unknown"."""
    width: float = 0.2
    """Over which the chance of that rises."""


@dataclass(frozen=True, eq=False)
class Classifier:
    weights: FloatArray
    """(labels, 2, 73, filters): a linear SVM for each label against the rest."""
    offsets: FloatArray
    """(labels,)."""
    familiarity: Familiarity | None = None
    confidence: Confidence = Confidence()


@dataclass(frozen=True, eq=False)
class ActionModel:
    """A trained recogniser of `labels`: a `bank` of filters, a `classifier`, and the `patterns` that it suits."""

    labels: tuple[str, ...]
    bank: Bank
    classifier: Classifier
    patterns: PatternSet
    fps: float = 25.0
    """Of the training clips. Frames at other rates are resampled to it."""
    soft_classifier: Classifier | None = None
    """For the snapshots of a slow camera."""

    def seen_from(self, *views: View) -> "ActionModel":
        """The model with its filters compensated for these views. In each window, the one that fits best is used."""
        return replace(self, bank=replace(self.bank, views=combined(self.bank.views, views)))

    def verdict(self, matches: Iterable[Match], is_soft: bool = False) -> Verdict:
        """A window counts by the strength of its responses, so one that the subject is leaving counts for little."""
        own = self.soft_classifier if is_soft and self.soft_classifier else self.classifier
        each, strengths, _ = zip(*matches, strict=True)
        features, confidence = np.average(each, 0, strengths), own.confidence
        margins = np.tensordot(own.weights, features, 3) + own.offsets
        action, chances = margins.argmax(), softmax(confidence.sharpness * margins)
        distance = own.familiarity.distance(signature(over_time(features)), action) if own.familiarity else 0
        taught = float(expit((confidence.threshold + margins[action] - distance) / confidence.width))
        label, score = (
            (self.labels[action], taught * float(chances[action])) if taught >= 0.5 else (UNKNOWN, 1 - taught)
        )
        return Verdict(int(action), label, score, dict(zip(self.labels, chances.tolist(), strict=True)))
