"""Turns a recipe into an objective and its schedule."""

import math
from pathlib import Path

import torch

from .. import patterns
from ..core import InputError
from ..processors.reconstruction import reconnet, unrolled, video
from ..processors.reconstruction.layers import best_device
from ..processors.reconstruction.reconnet.network import ReconNet
from ..processors.reconstruction.unrolled.network import KINDS, UnrolledNetwork
from ..processors.reconstruction.video.network import VideoNetwork
from .blend import BlendObjective
from .loop import Objective, TrainingSchedule
from .pattern_learning import PatternObjective
from .recipe import DEFAULT_MINUTES, Recipe
from .reconnet import ReconNetObjective
from .training_set import TrainingSet
from .unrolled import UnrolledObjective
from .video import VideoObjective

_ROUGH_STEPS_PER_MINUTE = 400
_NOISE_PER_ROOT_PIXEL = 0.01


def prepare(recipe: Recipe, data: TrainingSet) -> tuple[Objective, TrainingSchedule]:
    device, fresh = _device(recipe.device), recipe.start == "scratch"
    minutes = recipe.minutes or (None if recipe.steps else DEFAULT_MINUTES)
    objective: Objective
    expected = int(min(recipe.steps or math.inf, (minutes or math.inf) * _ROUGH_STEPS_PER_MINUTE))
    if recipe.method == "video":
        source = video.SHIPPED if recipe.start == "shipped" else recipe.start
        network = VideoNetwork(seed=recipe.seed) if fresh else VideoNetwork.load(source)
        objective, rate, decay = VideoObjective(network, data, expected, device), (1.5e-3 if fresh else 4e-4), 0.02
    elif recipe.method == "blend":
        path = unrolled.SHIPPED["unrolled"] if recipe.start == "shipped" else Path(recipe.start)
        objective, rate, decay = BlendObjective(path, data, recipe.patterns, expected, recipe.seed), 5e-3, 0.3
    elif recipe.method in KINDS:
        objective = UnrolledObjective(
            recipe.method, _unrolled_start(recipe), data, recipe.patterns, recipe.batch or 2, expected, device
        )
        rate, decay = (1.5e-3 if fresh else 4e-4), 0.02
    elif recipe.method == "reconnet":
        # A least-squares first layer is nearly right already, and the others are far from it.
        first_rate = 0.02 if recipe.initialisation in (None, "linear") else 1.0
        start, batch = _reconnet_start(recipe), recipe.batch or 8
        objective = ReconNetObjective(start, data, batch, recipe.first_layer_only, first_rate, device)
        rate, decay = (4e-3 if fresh else 2e-3), 0.0
    else:
        first = recipe.patterns or patterns.designed()
        sigma = recipe.noise or _NOISE_PER_ROOT_PIXEL * math.prod(first.block) ** 0.5
        objective = PatternObjective(_unrolled_start(recipe), data, first, sigma, recipe.batch or 8, device)
        rate, decay = 0.02, 0.0
    return objective, TrainingSchedule(recipe.steps, minutes, recipe.learning_rate or rate, decay, recipe.seed)


def _unrolled_start(recipe: Recipe) -> UnrolledNetwork:
    """A smaller network grows to the method's size."""
    kind = recipe.method if recipe.method in KINDS else "unrolled"
    network = UnrolledNetwork(KINDS[kind], 2 * KINDS[kind], seed=recipe.seed)
    if recipe.start == "scratch":
        return network
    known = UnrolledNetwork.load(unrolled.SHIPPED[kind] if recipe.start == "shipped" else recipe.start)
    if len(known.read) >= len(network.read) or len(known.expand) != 2 * len(known.read):
        return known
    network.take_over(known)
    return network


def _reconnet_start(recipe: Recipe) -> ReconNet:
    """A trained network's first layer is kept only for its own matrix."""
    base = None if recipe.start in ("scratch", "shipped") else ReconNet.load(recipe.start)
    matrix = base.own_matrix if base and recipe.patterns is None else (recipe.patterns or patterns.gaussian()).matrix
    network = ReconNet(matrix, recipe.initialisation or "linear", recipe.seed)
    if base := reconnet.base_network(matrix) if recipe.start == "shipped" else base:
        fresh = () if recipe.initialisation is None and base.is_for(matrix) else ("matrix", "first", "first_bias")
        network.load_state_dict({name: each for name, each in base.state_dict().items() if name not in fresh}, False)
    return network


def _device(name: str) -> torch.device:
    if name == "auto":
        return best_device()
    known = ["cpu", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    if (name if name != "cuda" else "cuda:0") not in known:
        raise InputError(f"There is no device '{name}' here. Choose from auto, {', '.join(known)}.")
    return torch.device(name)
