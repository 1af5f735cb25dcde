"""The linear SVM, kept as plain weights."""

from dataclasses import dataclass

import numpy as np

from ...arrays import FloatArray


@dataclass(frozen=True, eq=False)
class Classifier:
    weights: FloatArray
    """(actions, 2, 73, filters): one action against the rest."""
    offsets: FloatArray
    """(actions,)."""

    def margins(self, features: FloatArray) -> FloatArray:
        """(..., actions) for features (..., 2, 73, filters). An SVM aims at +1 for the action and -1 for the rest."""
        return np.asarray(np.tensordot(features, self.weights, ([-3, -2, -1], [1, 2, 3])) + self.offsets)


def shares(margins: FloatArray) -> FloatArray:
    """Margins as scores that add up to 1. They rank the actions, and are not calibrated probabilities."""
    odds = np.exp(3 * (margins - margins.max()))
    return np.asarray(odds / odds.sum())
