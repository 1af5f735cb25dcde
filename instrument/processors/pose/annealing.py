"""The annealed particle filter (Deutscher, Blake and Reid), for any state vector and any energy."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...core import FloatArray, InputError, IntArray, check_limit

Energy = Callable[[FloatArray, float], FloatArray]
"""Of states (n, d), given the share of the layers that came before this one. Lower is likelier."""

_VELOCITY_GAIN = 0.6
_LONGEST_COAST = 8
_WIDEST = 6
_SCOUTING = (0.4, 0.6)
"""How far through the annealing the scouting layers come."""


@dataclass(frozen=True)
class Settings:
    """The search: this many `particles` in each of this many annealing `layers`."""

    particles: int = 200
    layers: int = 10
    survival: float = 0.08
    """The effective sample size that each layer's temperature is set to leave, as a share of the particles."""
    cooling: float = 0.8
    """The noise of each layer, as a share of that of the one before. More than 10 layers cool as far as 10 do."""
    crossover: float = 0.5
    """The chance that a particle takes a group of its values, such as a limb, from another."""
    shrinkage: float = 0.85
    """How far the survivors of a late layer are drawn to their mean. Early layers are drawn half as far."""
    momentum: float = 0.9
    """The share of its velocity that the state is expected to keep."""

    def __post_init__(self) -> None:
        if self.particles < 10 or self.layers < 1:
            raise InputError("The filter needs at least 10 particles and 1 layer.")
        check_limit("The number of particles", self.particles, 20_000, "Use more layers instead.")
        check_limit("The number of layers", self.layers, 1000, "Use fewer.")


@dataclass(frozen=True, eq=False)
class Space:
    """Each array is (d,)."""

    lowest: FloatArray
    highest: FloatArray
    groups: IntArray
    """Values with the same number, counted from 0, are exchanged together."""
    loose: tuple[int, ...] = ()
    """Groups that hardly affect each other, to be scouted. One that is named twice gets twice the particles."""


class AnnealedFilter:
    """An annealed particle filter for any state (d,) and any energy. `estimate` is its latest state."""

    def __init__(self, start: FloatArray, space: Space, settings: Settings, generator: np.random.Generator) -> None:
        self.estimate = start
        self._space, self._settings, self._generator = space, settings, generator
        self._particles = np.tile(start, (settings.particles, 1))
        self._velocity = np.zeros_like(start)
        self._updates = 0
        self._before: tuple[FloatArray, FloatArray, float] = start, self._velocity, 1

    def update(self, energy: Energy, noise: FloatArray, elapsed: float = 1) -> FloatArray:
        """The estimate for the next observation, which comes `elapsed` steps after the last.

        Standard normal rows times `noise` (d, d) are the first layer's disturbance after one step. After a longer
        time the search starts wider, and is repeated until it is that narrow.
        """
        kept = self._settings.momentum
        travel = elapsed if kept == 1 else kept * (1 - kept ** min(elapsed, _LONGEST_COAST)) / (1 - kept)
        self._before = self.estimate, self._velocity, elapsed
        self._particles, self.estimate = (each + self._velocity * travel for each in (self._particles, self.estimate))
        self._updates += 1
        self._narrow(energy, noise, np.clip(elapsed, 0.5, _WIDEST))
        return self._settled()

    def search(self, energy: Energy, noise: FloatArray, width: float, gain: float = 0.0) -> FloatArray:
        """Look again in the same observation, from `width` times the `noise`.

        The earlier estimate stands unless the energy falls by the share `gain`.
        """
        kept = self._particles, self.estimate
        self._narrow(energy, noise, width)
        before, after = energy(np.array([kept[1], self.estimate]), 1.0)
        if after > (1 - gain) * before:
            self._particles, self.estimate = kept
        return self._settled()

    def _narrow(self, energy: Energy, noise: FloatArray, width: float) -> None:
        for narrowed in np.geomspace(width, min(width, 1), max(1, round(1 + np.log2(width)))):
            self._anneal(energy, narrowed * noise)

    def _settled(self) -> FloatArray:
        earlier, velocity, elapsed = self._before
        gain = max(1 - (1 - _VELOCITY_GAIN) ** elapsed, 1 / self._updates)
        self._velocity = velocity + gain * ((self.estimate - earlier) / elapsed - velocity)
        return self.estimate

    def _anneal(self, energy: Energy, noise: FloatArray) -> None:
        settings, space, particles = self._settings, self._space, self._particles
        estimate = self.estimate
        scouting = {int(share * settings.layers) for share in _SCOUTING if space.loose and settings.layers >= 5}
        for layer in range(settings.layers):
            progress = layer / settings.layers
            if layer in scouting:
                step = self._scouted(estimate, noise, energy, progress)
                estimate, particles = estimate + step, particles + step
                continue
            cooled = noise * settings.cooling ** min(layer, 10 * progress)
            particles = particles + self._generator.standard_normal(particles.shape) @ cooled
            particles = particles.clip(space.lowest, space.highest)
            weights = annealed_weights(energy(particles, progress), settings.survival)
            estimate = weights @ particles
            particles = self._offspring(particles, weights)
            # Selection cannot hold many values in place at once, but the mean averages out what it missed.
            particles += settings.shrinkage * min(0.5 + progress, 1) * (estimate - particles)
        self._particles, self.estimate = particles, estimate

    def _scouted(self, estimate: FloatArray, noise: FloatArray, energy: Energy, progress: float) -> FloatArray:
        """The step to the best value found for each loose group, when each particle moves one group alone.

        A forearm is too small a part of the energy to escape a false minimum while everything else moves too.
        """
        space, shape = self._space, self._particles.shape
        owners = np.resize(space.loose, shape[0])
        # Long tails, so that some particles change one value a lot and leave the others be.
        draws = self._generator.standard_normal(shape) * self._generator.lognormal(0.2, 0.8, shape)
        trials = estimate + (draws @ noise) * (owners[:, None] == space.groups)
        trials[0] = estimate
        trials = trials.clip(space.lowest, space.highest)
        energies = energy(trials, progress)
        gains = np.where(owners == np.unique(owners)[:, None], energies - energies[0], 0)
        best = gains.argmin(1)[gains.min(1) < 0]
        return np.asarray((trials[best] - estimate).sum(0))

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
