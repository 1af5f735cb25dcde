"""The online structured SVM of Struck, trained by sequential minimal optimisation within a budget of vectors."""

from dataclasses import dataclass, field

import numpy as np

from ...core import FloatArray

_C = 100.0
_SIGMA = 0.2
BUDGET = 100
_ROUNDS = 10
_NEGLIGIBLE = 1e-8


@dataclass(eq=False)
class _Pattern:
    """One frame's candidate boxes. Number 0 is where the target was."""

    features: FloatArray
    losses: FloatArray
    slots: dict[int, int] = field(default_factory=dict)
    """Where each of its support vectors is stored."""


class StructuredSvm:
    """Vectors live in fixed slots, and a free slot has weight 0. The gradient of one is -(its loss + its score)."""

    def __init__(self, dimensions: int) -> None:
        room = BUDGET + 2
        self._vectors = np.zeros((room, dimensions), np.float32)
        self._kernel = np.zeros((room, room))
        self._weights = np.zeros(room)
        self._gradients = np.zeros(room)
        self._free = list(range(room))
        self._patterns: list[_Pattern] = []
        self._random = np.random.default_rng(0)

    def __len__(self) -> int:
        return len(self._weights) - len(self._free)

    def scores(self, features: FloatArray) -> FloatArray:
        return self._similarities(features) @ self._weights

    def learn(self, features: FloatArray, losses: FloatArray) -> None:
        """`features` (k, dimensions) starts with the target's own, and `losses` (k,) with 0."""
        pattern = _Pattern(features, losses)
        self._patterns.append(pattern)
        self._challenge(pattern, 0)
        for first, *others in self._random.random((_ROUNDS, _ROUNDS + 1)).tolist():
            if self._patterns:
                pattern = self._patterns[int(first * len(self._patterns))]
                self._challenge(pattern, self._most_wanting(pattern))
            for chance in others:
                if self._patterns:
                    pattern = self._patterns[int(chance * len(self._patterns))]
                    worst = min(pattern.slots, key=lambda label: self._gradients[pattern.slots[label]])
                    self._step(pattern, self._most_wanting(pattern), worst)

    def _similarities(self, features: FloatArray) -> FloatArray:
        distances = np.vecdot(features, features)[:, None] + np.vecdot(self._vectors, self._vectors)
        return np.asarray(np.exp(-_SIGMA * (distances - 2 * (features @ self._vectors.T))))

    def _most_wanting(self, pattern: _Pattern) -> int:
        """The label with the largest gradient, of those whose weight may still rise."""
        capped = self._weights[pattern.slots[0]] >= _C - _NEGLIGIBLE
        labels = (label for label in pattern.slots if label or not capped)
        return max(labels, key=lambda label: self._gradients[pattern.slots[label]])

    def _challenge(self, pattern: _Pattern, raised: int) -> None:
        """A step against the pattern's most offending box, which becomes a support vector."""
        gradients = -pattern.losses - self.scores(pattern.features)
        lowered = int(gradients.argmin())
        for label in {raised, lowered} - pattern.slots.keys():
            slot = pattern.slots[label] = self._free.pop()
            self._vectors[slot], self._gradients[slot] = pattern.features[label], gradients[label]
            self._kernel[slot] = self._kernel[:, slot] = self._similarities(pattern.features[label, None])[0]
        self._step(pattern, raised, lowered)
        while len(self) > BUDGET:
            self._drop_weakest()

    def _step(self, pattern: _Pattern, raised: int, lowered: int) -> None:
        up, down = pattern.slots[raised], pattern.slots[lowered]
        gain = self._gradients[up] - self._gradients[down]
        if gain > 1e-5:
            curvature = max(2 - 2 * self._kernel[up, down], _NEGLIGIBLE)
            self._move(up, down, min(gain / curvature, _C * (raised == 0) - self._weights[up]))
        if min(abs(self._weights[up]), abs(self._weights[down])) < _NEGLIGIBLE:
            self._prune(pattern)

    def _move(self, up: int, down: int, amount: float) -> None:
        self._weights[up] += amount
        self._weights[down] -= amount
        self._gradients -= amount * (self._kernel[up] - self._kernel[down])

    def _drop_weakest(self) -> None:
        """Folds into its pattern's target the negative vector whose loss changes the classifier least."""
        negatives = [(p, slot, p.slots[0]) for p in self._patterns for label, slot in p.slots.items() if label]
        slots, targets = np.array([negative[1:] for negative in negatives]).T
        pattern, slot, target = negatives[np.argmin(self._weights[slots] ** 2 * (1 - self._kernel[slots, targets]))]
        self._move(slot, target, -self._weights[slot])
        self._prune(pattern)

    def _prune(self, pattern: _Pattern) -> None:
        # The weights of a pattern sum to 0, so without a negative vector it has nothing left.
        spent = [label for label, slot in pattern.slots.items() if label and self._weights[slot] > -_NEGLIGIBLE]
        if len(spent) == len(pattern.slots) - 1:
            spent.append(0)
            self._patterns.remove(pattern)
        for label in spent:
            self._free.append(pattern.slots.pop(label))
            self._weights[self._free[-1]] = 0
