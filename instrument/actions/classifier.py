"""Fits the classifier, and calibrates its scores and its threshold for "unknown" on clips that it has not seen."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax

from ..core import FloatArray, IntArray
from ..processors.smashed.features import OVER_TIME, signature
from ..processors.smashed.model import Classifier, Confidence, Familiarity
from .svm import fit_svm

FEWEST_TO_CALIBRATE = 4
"""Clips of each action."""
_SHRINKAGE = 0.3
_SHARPNESSES = np.geomspace(0.5, 12, 40)
# In standard deviations of the taught actions' novelty. Chosen on drawn figures, to call about 6% of them unknown.
_THRESHOLD, _WIDTH = 1.2, 0.35
# With this many clips, the threshold is one deviation higher, since they show so little of how an action varies.
_FEW_CLIPS = 12
# A few clips may agree by chance, or one may be unlike the rest.
_DEVIATIONS = (0.6, 0.9)


def fit_classifier(windows: Sequence[FloatArray], actions: Sequence[int], parts: Sequence[int]) -> Classifier:
    """From each clip's windows (n, 2, 21, k), its action, and the part of the clips that it is left out with."""
    features, clips = np.concatenate(windows), np.repeat(np.arange(len(windows)), list(map(len, windows)))
    own = np.array(actions)[clips]
    if np.bincount(actions).min() < FEWEST_TO_CALIBRATE:
        return Classifier(*fit_svm(features, own))
    confidence = _fit_confidence(features, own, clips, np.array(parts))
    return Classifier(*fit_svm(features, own), _fit_familiarity(features, own), confidence)


def _fit_familiarity(features: FloatArray, actions: IntArray) -> Familiarity:
    signatures = signature(features).astype(float)
    means = np.array([signatures[actions == action].mean(0) for action in range(actions.max() + 1)])
    scatter = signatures - means[actions]
    powers, vectors = np.linalg.eigh(scatter.T @ scatter / len(scatter))
    whitener = vectors / np.sqrt(powers.clip(0) + _SHRINKAGE * powers.mean() + 1e-6)
    spreads = np.bincount(actions, np.square(scatter @ whitener).sum(1)) / np.bincount(actions)
    # An action whose few clips happen to agree would otherwise refuse all others.
    return Familiarity(
        means.astype(np.float32), whitener.astype(np.float32), np.maximum(spreads, spreads.mean() / 2) + 1e-6
    )


def _fit_confidence(features: FloatArray, actions: IntArray, clips: IntArray, parts: IntArray) -> Confidence:
    """Each window has an action and a clip, and each clip a part. The parts are left out in turn."""
    margins, novelties, truths = [], [], []
    for part in np.unique(parts):
        if len(np.unique(actions[kept := parts[clips] != part])) <= actions.max():
            continue
        weights, offsets = fit_svm(features[kept], actions[kept])
        held = [clips == clip for clip in np.flatnonzero(parts == part)]
        means = np.array([features[own].mean(0) for own in held])
        found = np.tensordot(means, (OVER_TIME > 0) @ weights, ((1, 2, 3), (1, 2, 3))) + offsets
        distances = _fit_familiarity(features[kept], actions[kept]).distance(signature(means), found.argmax(1))
        margins.append(found)
        novelties.append(distances - found.max(1))
        truths.append([actions[own][0] for own in held])
    if not margins:
        return Confidence()
    margin, novelty, labels = np.concatenate(margins), np.concatenate(novelties), actions.max() + 1
    # So many clips cannot show that a mistake is rarer than one in that many.
    wanted = (len(parts) * np.eye(labels)[np.concatenate(truths)] + 1 / labels) / (len(parts) + 1)
    sharpness = max(_SHARPNESSES, key=lambda each: np.sum(wanted * log_softmax(each * margin, 1)))
    middle, upper = np.quantile(novelty, (0.5, 0.84))
    deviation = float(np.clip(upper - middle, *_DEVIATIONS))
    return Confidence(
        float(sharpness), float(middle) + (_THRESHOLD + _FEW_CLIPS / len(parts)) * deviation, _WIDTH * deviation
    )
