"""Learns the subject's build and colours from the first frame, through whatever the likelihood measures."""

from collections.abc import Sequence

import numpy as np

from ...core import FloatArray
from .body import ALIKE, BAND_COUNT, BUILD_SPREAD, USUAL_BUILD, Body
from .likelihoods import CameraLikelihood
from .skeleton import Skeleton

_ROUNDS = 5
_TRIALS = np.linspace(-1, 1, 7)
_ALIKE_SHARE = 0.02
_POOLED_SHARE = 0.3
"""The pull between bands that are alike, and of one camera's colour to that of all, against a band's usual evidence."""
_BUILD_PULL = 0.001
"""The cost of a measurement that is one spread from the usual, as a share of the body's contrast."""


def learn_body(skeleton: Skeleton, pose: FloatArray, views: Sequence[CameraLikelihood]) -> Body:
    """Takes turns between the colours, which it leaves in `views`, and one measurement of the build at a time."""
    build = USUAL_BUILD.copy()
    for turn in range(_ROUNDS):
        capsules = Body(skeleton, build).capsules(pose[None])
        learn_colours(capsules[0], views)
        pull = _BUILD_PULL * sum(view.distances(capsules, empty=True)[0] for view in views)
        for index, (usual, spread) in enumerate(zip(USUAL_BUILD, BUILD_SPREAD, strict=True)):
            builds = np.tile(build, (len(_TRIALS), 1))
            builds[:, index] = (build[index] + 0.75**turn * spread * _TRIALS).clip(
                usual - 3 * spread, usual + 3 * spread
            )
            trials = Body(skeleton, builds).capsules(pose[None])
            costs = sum(view.distances(trials) for view in views) + pull * ((builds[:, index] - usual) / spread) ** 2
            build = builds[np.argmin(costs)]
    body = Body(skeleton, build)
    learn_colours(body.capsules(pose[None])[0], views)
    return body


def learn_colours(capsules: FloatArray, views: Sequence[CameraLikelihood]) -> None:
    """Each camera gets its own colours. A band that it barely sees borrows from the other cameras and from its like."""
    equations = [view.colour_equations(view.labels(capsules)) for view in views]
    evidence, light = (np.sum(terms, 0) for terms in zip(*equations, strict=True))
    usual = np.trace(evidence) / BAND_COUNT or 1.0
    identity = np.eye(BAND_COUNT)
    contrasts = identity[ALIKE[:, 0]] - identity[ALIKE[:, 1]]
    ties = _ALIKE_SHARE * contrasts.T @ contrasts + 1e-4 * (identity - 1 / BAND_COUNT) + 1e-9 * identity
    pooled = np.linalg.solve(evidence + usual * ties, light)
    pull = _POOLED_SHARE * usual / len(views)
    for view, (own_evidence, own_light) in zip(views, equations, strict=True):
        view.colours = np.linalg.solve(own_evidence + pull * identity, own_light + pull * pooled).astype(np.float32)
