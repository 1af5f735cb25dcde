"""The linear SVM, one action against the rest."""

import numpy as np

from ..core import FloatArray, IntArray
from ..processors.smashed.features import OVER_TIME, PLACE_LEVELS

_PENALTY = 30.0
_EMPHASIS = np.array([[1.0, 0.3, 0.3], [0.05, 0.05, 0.05]])
"""The share of the variance that peaks, and then ratios, have at each level of the pyramid."""
_SHRINKAGE = 0.7


def fit_svm(features: FloatArray, actions: IntArray) -> tuple[FloatArray, FloatArray]:
    """Weights (actions, 2, 73, k) and offsets, from features (n, 2, 21, k) that are `over_time`."""
    from sklearn.svm import SVC

    mean, whiten = features.mean(0), _whitener(features[:, 0, PLACE_LEVELS < 2], actions)
    white = (features - mean) @ whiten
    by_level = np.stack(
        [np.bincount(PLACE_LEVELS, row) for row in np.einsum("nabk,nabk->ab", white, white) / len(white)]
    )
    scale = np.sqrt(_EMPHASIS / _EMPHASIS.sum() / np.maximum(by_level, 1e-12))[:, PLACE_LEVELS, None]
    white *= scale
    flat = white.reshape(len(white), -1)
    gram = (flat @ flat.T).astype(np.float64)
    duals, offsets = np.zeros((actions.max() + 1, len(flat)), np.float32), np.zeros(actions.max() + 1)
    for action, dual in enumerate(duals):
        machine = SVC(C=_PENALTY, kernel="precomputed", class_weight="balanced").fit(gram, actions == action)
        dual[machine.support_], offsets[action] = machine.dual_coef_[0], machine.intercept_[0]
    weights = ((duals @ flat).reshape(-1, *mean.shape) * scale) @ whiten
    return (OVER_TIME.T @ weights).astype(np.float32), offsets - np.tensordot(weights, mean, 3)


def _whitener(peaks: FloatArray, actions: IntArray) -> FloatArray:
    """(k, k): it plays down the combinations of filters that vary most within an action, from peaks (n, cells, k)."""
    means = np.stack([peaks[actions == action].mean(0) for action in range(actions.max() + 1)])
    scatter = (peaks - means[actions]).reshape(-1, peaks.shape[-1])
    powers, vectors = np.linalg.eigh(scatter.T @ scatter)
    return np.asarray((vectors / np.sqrt(powers / (powers.mean() or 1) + _SHRINKAGE)) @ vectors.T, np.float32)
