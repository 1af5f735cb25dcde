import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from muxcam.instrument import InputError
from muxcam.instrument.processors.pose import AnnealedFilter, Settings, Space
from muxcam.instrument.processors.pose.annealing import annealed_weights

NOISE = 0.2 * np.eye(6)


def new_filter(limit=np.inf, loose=(), **settings):
    space = Space(np.full(6, -limit), np.full(6, limit), np.arange(6) // 2, loose)
    return AnnealedFilter(np.zeros(6), space, Settings(**settings), np.random.default_rng(0))


def distance_to(goal):
    return lambda states, progress: np.linalg.norm(states - goal, axis=1)


@given(st.integers(0, 1000), st.floats(0.05, 0.8), st.floats(-6, 6))
def test_the_temperature_leaves_the_wanted_sample_in_any_units(seed, survival, decades):
    energies = np.random.default_rng(seed).gamma(3, size=200) * 10**decades
    weights = annealed_weights(energies, survival)
    assert weights.sum() == pytest.approx(1)
    assert 1 / (weights @ weights) == pytest.approx(200 * survival, rel=0.03)
    assert weights.argmax() == energies.argmin()


def test_equal_energies_give_equal_weights():
    np.testing.assert_allclose(annealed_weights(np.ones(10), 0.1), 0.1)


def test_it_follows_a_state_that_is_no_body_and_carries_its_speed_over_a_gap():
    tracker, speed = new_filter(), np.linspace(-0.3, 0.3, 6)
    for time in range(1, 6):
        assert np.abs(tracker.update(distance_to(time * speed), NOISE) - time * speed).max() < 0.04
    assert np.abs(tracker.update(distance_to(11 * speed), NOISE / 8, elapsed=6) - 11 * speed).max() < 0.1


@pytest.mark.parametrize("loose", [(), (1, 2)])
def test_it_spends_exactly_its_particles_and_layers_and_keeps_to_the_limits(loose):
    calls = []

    def energy(states, progress):
        calls.append((len(states), progress))
        assert np.abs(states).max() <= 0.1
        return -states.sum(1)

    estimate = new_filter(0.1, loose, particles=50).update(energy, NOISE)
    assert calls == [(50, layer / 10) for layer in range(10)]
    assert 0.07 < estimate.min() <= estimate.max() <= 0.1 + 1e-12


def test_scouting_frees_a_weak_group_from_a_false_minimum():
    def energy(states, progress):
        weak = np.minimum(np.abs(states[:, 4]) + 0.5, np.abs(states[:, 4] - 1.5))
        return np.linalg.norm(states[:, :4], axis=1) + 0.02 * weak

    assert abs(new_filter().update(energy, NOISE)[4]) < 0.7
    assert new_filter(loose=(2,)).update(energy, NOISE)[4] > 1


@pytest.mark.parametrize("settings", [{"particles": 3}, {"layers": 0}, {"particles": 10**6}, {"layers": 10**6}])
def test_unusable_settings_are_refused(settings):
    with pytest.raises(InputError, match=next(iter(settings))[:-1]):
        Settings(**settings)
