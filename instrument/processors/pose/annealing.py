"""The annealed particle filter (Deutscher, Blake and Reid), for any state vector and any energy."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...arrays import FloatArray, IntArray
from ...errors import InputError
from ...limits import check_limit

Energy = Callable[[FloatArray, float], FloatArray]
"""Of states (n, d), given the share of the layers that came before this one. Lower is likelier."""


@dataclass(frozen=True)
class Settings:
    particles: int = 200
    layers: int = 10
    survival: float = 0.1
    """The effective sample size that each layer's temperature is set to leave, as a share of the particles."""
    cooling: float = 0.8
    """The noise of each layer, as a share of that of the one before."""
    crossover: float = 0.5
    """The chance that a particle takes a group of its values, such as a limb, from another."""
    momentum: float = 0.8
    """The share of its velocity that the state is expected to keep."""
    mutation: float = 1.0
    spread: float = 1.0
    adapt: float = 0.0
    smooth: float = 0.6

    def __post_init__(self) -> None:
        if self.particles < 10 or self.layers < 1:
            raise InputError("The filter needs at least 10 particles and 1 layer.")
        check_limit("The number of particles", self.particles, 20_000, "Use more layers instead.")
        check_limit("The number of layers", self.layers, 1000, "Use fewer.")


@dataclass(frozen=True, eq=False)
class Space:
    """Each is (d,)."""

    lowest: FloatArray
    highest: FloatArray
    step: FloatArray
    """The standard deviation of the first layer's noise."""
    groups: IntArray
    """Values with the same number, counted from 0, are exchanged and disturbed together."""


class AnnealedFilter:
    def __init__(self, start: FloatArray, space: Space, settings: Settings, generator: np.random.Generator) -> None:
        self.estimate = start
        self._space, self._settings, self._generator = space, settings, generator
        self._particles = np.tile(start, (settings.particles, 1))
        self._velocity = np.zeros_like(start)

    def update(self, energy: Energy, elapsed: int = 1) -> FloatArray:
        """The estimate for the next observation, which comes `elapsed` steps after the last."""
        settings, space = self._settings, self._space
        particles = self._particles + self._velocity * sum(settings.momentum**n for n in range(1, min(elapsed, 8) + 1))
        noise = space.step * min(elapsed, 4) * settings.spread
        for layer in range(settings.layers):
            particles = self._disturbed(particles, noise * settings.cooling ** (layer * min(1, 10 / settings.layers)))
            weights = annealed_weights(energy(particles, layer / settings.layers), settings.survival)
            estimate = weights @ particles
            particles = self._offspring(particles, weights)
        self._velocity += settings.smooth * ((estimate - self.estimate) / elapsed - self._velocity)
        self._particles, self.estimate = particles, estimate
        return self.estimate

    def _disturbed(self, particles: FloatArray, noise: FloatArray) -> FloatArray:
        space = self._space
        chosen = self._generator.random((len(particles), space.groups.max() + 1)) < self._settings.mutation
        moved = particles + noise * chosen[:, space.groups] * self._generator.standard_normal(particles.shape)
        if self._settings.adapt:
            a, b = (self._generator.permutation(len(particles)) for _ in range(2))
            moved += self._settings.adapt * (particles[a] - particles[b])
        return np.asarray(moved.clip(space.lowest, space.highest))

    def _offspring(self, particles: FloatArray, weights: FloatArray) -> FloatArray:
        """Systematic resampling, then an exchange of whole groups between the survivors."""
        count, generator, groups = len(particles), self._generator, self._space.groups
        parents = np.searchsorted(np.cumsum(weights)[:-1], (np.arange(count) + generator.random()) / count)
        shape = (count, groups.max() + 1)
        crossed = generator.random(shape) < self._settings.crossover
        donors = np.where(crossed, generator.choice(parents, shape), parents[:, None])
        return np.take_along_axis(particles, donors[:, groups], 0)


def annealed_weights(energies: FloatArray, survival: float) -> FloatArray:
    """exp(-λ energy) with sum 1, for the λ that leaves an effective sample of `survival` times their number."""
    excess = energies - energies.min()
    excess /= excess.mean() or 1.0
    low, high = -8.0, 12.0
    for _ in range(12):
        middle = (low + high) / 2
        weights = np.exp(-np.exp(middle) * excess)
        weights /= weights.sum()
        low, high = (middle, high) if 1 / (weights @ weights) > survival * len(weights) else (low, middle)
    return np.asarray(weights)
