"""One training run, from pictures to a file."""

import hashlib
import json
from collections.abc import Callable, Sequence
from pathlib import Path

from ..core import InputError
from ..files.output import Target, destination
from ..files.scenes import SceneSource, scene_files, scenes_in
from .recipe import CurvePoint, Recipe
from .training_set import TrainingSet


def train(
    pictures: Sequence[SceneSource],
    output: Target,
    recipe: Recipe | None = None,
    *,
    resume: bool = False,
    force: bool = False,
    watch: Callable[[CurvePoint], None] = lambda progress: None,
) -> list[CurvePoint]:
    """Writes weights (.safetensors) or patterns (.npy), and gives the learning curve. `watch` sees every step.

    Until it ends there is a checkpoint beside the output, from which `resume` goes on.
    """
    recipe = recipe or Recipe()
    suffix = ".npy" if recipe.method == "patterns" else ".safetensors"
    output = destination(output, force)
    output.guard.protect(
        path for source in (*pictures, recipe.start) for each in scenes_in(source) for path in scene_files(each)
    )
    checkpoint = checkpoint_path(output.claim((suffix,)).path)
    if resume and not checkpoint.exists():
        raise InputError(
            f"There is no checkpoint {checkpoint} to resume. To train finished weights further, use `start`."
        )
    if checkpoint.exists() and not (resume or output.guard.force):
        raise InputError(
            f"{checkpoint} holds an unfinished run. Give `resume=True` to go on, or `force=True` to start again."
        )
    data = TrainingSet.read(pictures)

    from . import loop, objectives

    objective, schedule = objectives.prepare(recipe, data)
    if not resume:
        checkpoint.unlink(missing_ok=True)
    curve = loop.run(objective, schedule, checkpoint, _identity(recipe, data), watch)
    made = {"pictures": len(data), "start": Path(recipe.start).name, **vars(schedule)}
    objective.save(output, {"recipe": json.dumps(made), "curve": json.dumps([vars(point) for point in curve])})
    checkpoint.unlink(missing_ok=True)
    return curve


def checkpoint_path(output: Path) -> Path:
    """Where the checkpoint is kept while this output is trained."""
    return output.with_name(f"{output.name}.checkpoint")


def _identity(recipe: Recipe, data: TrainingSet) -> str:
    """What must not change when a run is resumed. Its length, its rate and its device may."""
    chosen = recipe.patterns and (recipe.patterns.family, recipe.patterns.block, recipe.patterns.count)
    settings = (recipe.method, Path(recipe.start).name, recipe.initialisation, recipe.first_layer_only, recipe.seed)
    digest = hashlib.sha256(repr((settings, chosen, recipe.noise, len(data))).encode())
    for picture in data.held_out:
        digest.update(picture.tobytes())
    if recipe.patterns is not None and recipe.patterns.family == "matrix":
        digest.update(recipe.patterns.matrix.dense().tobytes())
    return digest.hexdigest()
