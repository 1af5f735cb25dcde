"""A trained action recogniser: its filters, its linear SVM and the patterns that it suits."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ...core import FloatArray
from ...patterns import PatternSet
from .bank import Bank, Match
from .filters import View, combined

_SHARPNESS = 3


@dataclass(frozen=True, eq=False)
class ActionModel:
    labels: tuple[str, ...]
    bank: Bank
    weights: FloatArray
    """(labels, 2, 73, filters): a linear SVM for each label against the rest."""
    offsets: FloatArray
    """(labels,)."""
    patterns: PatternSet
    fps: float = 25.0
    """Of the training clips."""

    def seen_from(self, *views: View) -> "ActionModel":
        """The model with its filters compensated for these views. In each window, the one that fits best is used."""
        return replace(self, bank=replace(self.bank, views=combined(self.bank.views, views)))

    def verdict(self, matches: Iterable[Match]) -> tuple[int, dict[str, float]]:
        """The best label's number, and scores that add up to 1. They rank the labels, and are not probabilities.

        A window counts by the strength of its responses, so one in which the subject is leaving counts for little.
        """
        features, strengths = zip(*matches, strict=True)
        margins = np.tensordot(self.weights, np.average(features, 0, strengths), 3) + self.offsets
        odds = np.exp(_SHARPNESS * (margins - margins.max()))
        return int(odds.argmax()), dict(zip(self.labels, (odds / odds.sum()).tolist(), strict=True))
