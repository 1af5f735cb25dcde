"""Turns a recipe into a lesson and its schedule."""

import math
from pathlib import Path

import torch

from .. import patterns
from ..errors import InputError
from ..processors.reconstruction import reconnet, unrolled
from ..processors.reconstruction.reconnet import network as reconnet_network
from ..processors.reconstruction.storage import Weights
from ..processors.reconstruction.unrolled import network as unrolled_network
from ..sensing import DenseMatrix
from .album import Album
from .loop import Lesson, Schedule
from .mirrors import PatternLesson
from .recipe import DEFAULT_MINUTES, Recipe
from .reconnet import ReconNetLesson
from .unrolled import UnrolledLesson

_ROUGH_STEPS_PER_MINUTE = 400
_NOISE_PER_ROOT_PIXEL = 0.01


def prepare(recipe: Recipe, album: Album) -> tuple[Lesson, Schedule]:
    device, fresh = _device(recipe.device), recipe.start == "scratch"
    minutes = recipe.minutes or (None if recipe.steps else DEFAULT_MINUTES)
    lesson: Lesson
    if recipe.method == "unrolled":
        expected = int(min(recipe.steps or math.inf, (minutes or math.inf) * _ROUGH_STEPS_PER_MINUTE))
        lesson = UnrolledLesson(_unrolled_start(recipe), album, recipe.patterns, recipe.batch or 2, expected, device)
        rate, decay = (1.5e-3 if fresh else 4e-4), 0.02
    elif recipe.method == "reconnet":
        # A least-squares first layer is nearly right already, and the others are far from it.
        first_rate = 0.02 if recipe.initialisation in (None, "linear") else 1.0
        start, batch = _reconnet_start(recipe), recipe.batch or 8
        lesson = ReconNetLesson(start, album, batch, recipe.first_layer_only, first_rate, device)
        rate, decay = (4e-3 if fresh else 2e-3), 0.0
    else:
        first = recipe.patterns or patterns.designed()
        sigma = recipe.noise or _NOISE_PER_ROOT_PIXEL * math.prod(first.block) ** 0.5
        lesson = PatternLesson(_unrolled_start(recipe), album, first, sigma, recipe.batch or 8, device)
        rate, decay = 0.02, 0.0
    return lesson, Schedule(recipe.steps, minutes, recipe.learning_rate or rate, decay, recipe.seed)


def _unrolled_start(recipe: Recipe) -> Weights:
    if recipe.start == "scratch":
        return unrolled_network.initial_weights(unrolled_network.Size(), recipe.seed)
    return (
        unrolled.shipped_weights() if recipe.start == "shipped" else unrolled_network.load_weights(Path(recipe.start))
    )


def _reconnet_start(recipe: Recipe) -> Weights:
    """A trained network's first layer is kept only for its own matrix."""
    base: Weights | None = None
    if recipe.start not in ("scratch", "shipped"):
        base = reconnet_network.load_weights(Path(recipe.start))
    if recipe.patterns is None and base is not None:
        matrix = reconnet_network.own_matrix(base)
    else:
        chosen = recipe.patterns or patterns.gaussian()
        matrix = DenseMatrix(chosen.matrix.dense(), chosen.block)
    fresh = reconnet_network.initial_weights(matrix, recipe.initialisation or "linear", recipe.seed)
    if recipe.start == "shipped":
        base = reconnet.base_network(matrix)
    if base is None:
        return fresh
    if recipe.initialisation is None and reconnet_network.is_for(base, matrix):
        return base
    return {**base, **{name: fresh[name] for name in ("matrix", "first", "first_bias")}}


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    known = ["cpu", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    if (name if name != "cuda" else "cuda:0") not in known:
        raise InputError(f"There is no device '{name}' here. Choose from auto, {', '.join(known)}.")
    return torch.device(name)
