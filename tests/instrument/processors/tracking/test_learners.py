"""The two online learners, against exact solutions of the same problems."""

import numpy as np
from scipy.optimize import minimize

from muxcam.instrument.processors.tracking.filter import CorrelationFilter
from muxcam.instrument.processors.tracking.svm import BUDGET, StructuredSvm


def test_the_filter_is_the_penalised_least_squares_one():
    random = np.random.default_rng(0)
    samples, penalty = random.normal(size=(2, 2, 8, 8)), 0.2 + random.random((8, 8))
    wanted = np.outer(*[[1, 0.5, 0.1, 0, 0, 0, 0.1, 0.5]] * 2)
    found = CorrelationFilter(wanted, penalty, samples[0], 0.03)
    for sample in [samples[1], *list(samples) * 7]:
        found.learn(sample)
    shifted = [[np.roll(sample, (-i, -j), (1, 2)).ravel() / 8 for i, j in np.ndindex(8, 8)] for sample in samples]
    rows = np.concatenate(shifted)
    normal = rows.T @ rows / 2 + np.diag(np.tile(penalty.ravel(), 2))
    exact = np.linalg.solve(normal, rows.T @ np.tile(wanted.ravel(), 2) / 2)
    np.testing.assert_allclose(found.response(samples[0]).ravel(), shifted[0] @ exact, atol=0.01)


def test_the_svm_reaches_the_optimum_of_its_dual():
    random = np.random.default_rng(0)
    features, losses = random.normal(size=(6, 4)).astype(np.float32), np.append(0, random.uniform(0.3, 1, 5))
    svm = StructuredSvm(4)
    svm.learn(features, losses)
    kernel = np.exp(-0.2 * ((features[:, None] - features) ** 2).sum(2), dtype=float)
    exact = minimize(
        lambda weights: losses @ weights + weights @ kernel @ weights / 2,
        np.zeros(6),
        bounds=[(None, 100)] + [(None, 0)] * 5,
        constraints={"type": "eq", "fun": np.sum},
        tol=1e-10,
    )
    np.testing.assert_allclose(svm.scores(features), kernel @ exact.x, atol=0.01)


def test_the_svm_keeps_to_its_budget_and_still_ranks_the_target_first():
    random, svm, sizes = np.random.default_rng(0), StructuredSvm(16), []
    target = random.normal(size=16)

    def candidates():
        return np.vstack([target + 0.4 * random.normal(size=16), random.normal(size=(20, 16))]).astype(np.float32)

    for _ in range(40):
        svm.learn(candidates(), np.append(0, np.ones(20)))
        sizes.append(len(svm))
    assert max(sizes) == BUDGET
    assert all(svm.scores(candidates()).argmax() == 0 for _ in range(10))
