"""The linear SVM, one action against the rest."""

import numpy as np

from ..core import FloatArray, IntArray
from ..processors.smashed.features import LEVELS, PLACES

_PENALTY = 30.0
_EMPHASIS = np.array([[1.0, 0.3, 0.3], [0.05, 0.05, 0.05]])
"""The share of the variance that peaks, and then ratios, have at each level of the pyramid."""
_SHRINKAGE = 0.7
_OVER_TIME = (np.arange(PLACES.max() + 1)[:, None] == PLACES) / np.bincount(PLACES)[:, None]
_LEVELS = LEVELS[_OVER_TIME.argmax(1)]


def over_time(features: FloatArray) -> FloatArray:
    """From (..., 73, k) to (..., 21, k). A window may begin at any phase, so cells at one place share their weight."""
    return np.asarray(_OVER_TIME @ features, np.float32)


def fit_svm(features: FloatArray, actions: IntArray) -> tuple[FloatArray, FloatArray]:
    """Weights (actions, 2, 73, k) and offsets, from features (n, 2, 21, k) that are `over_time`."""
    from sklearn.svm import SVC

    mean, whiten = features.mean(0), _whitener(features[:, 0, _LEVELS < 2], actions)
    white = (features - mean) @ whiten
    by_level = np.stack([np.bincount(_LEVELS, row) for row in np.einsum("nabk,nabk->ab", white, white) / len(white)])
    scale = np.sqrt(_EMPHASIS / _EMPHASIS.sum() / np.maximum(by_level, 1e-12))[:, _LEVELS, None]
    white *= scale
    flat = white.reshape(len(white), -1)
    gram = (flat @ flat.T).astype(np.float64)
    duals, offsets = np.zeros((actions.max() + 1, len(flat)), np.float32), np.zeros(actions.max() + 1)
    for action, dual in enumerate(duals):
        machine = SVC(C=_PENALTY, kernel="precomputed", class_weight="balanced").fit(gram, actions == action)
        dual[machine.support_], offsets[action] = machine.dual_coef_[0], machine.intercept_[0]
    weights = ((duals @ flat).reshape(-1, *mean.shape) * scale) @ whiten
    return (_OVER_TIME.T @ weights).astype(np.float32), offsets - np.tensordot(weights, mean, 3)


def _whitener(peaks: FloatArray, actions: IntArray) -> FloatArray:
    """(k, k): it plays down the combinations of filters that vary most within an action, from peaks (n, cells, k)."""
    means = np.stack([peaks[actions == action].mean(0) for action in range(actions.max() + 1)])
    scatter = (peaks - means[actions]).reshape(-1, peaks.shape[-1])
    powers, vectors = np.linalg.eigh(scatter.T @ scatter)
    return np.asarray((vectors / np.sqrt(powers / (powers.mean() or 1) + _SHRINKAGE)) @ vectors.T, np.float32)
