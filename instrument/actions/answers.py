"""Classifies many clips, as batch work."""

from collections.abc import Iterable
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from ..batch import Task, Workspace
from ..batch.workspace import Arrays, load
from ..files.recording import Recording, Sampling
from ..processors.smashed import NOTHING, ActionModel, ClipRecognition, classify
from ..processors.smashed.clip import classify_pictures
from .clips import Clip
from .model_file import load_actions, save_model


def classify_all(clips: Iterable[Clip], model: ActionModel, workspace: Workspace) -> dict[Clip, ClipRecognition]:
    """Clips that cannot be classified are left out, and `workspace.failed` says why."""
    file = workspace.share(
        partial(save_model, model),
        model.labels,
        model.weights,
        model.bank.filters,
        model.bank.views,
        model.bank.least_change,
    )
    work = {clip: Task(clip.name, partial(_classify, clip, file), (clip.path, clip.fps, file.name)) for clip in clips}
    return {clip: _answer(load(path), model) for clip, path in workspace.run("Classifying", work).items()}


def _classify(clip: Clip, file: Path) -> Arrays:
    model = _model(file)
    if clip.is_recording:
        with Recording(clip.path) as run:
            result = classify(Sampling(run), model)
    else:
        result = classify_pictures(clip.projections(model.patterns, model.bank.cell), model)
    return {"scores": np.array(list(result.scores.values())), "boxes": result.boxes}


def _answer(arrays: Arrays, model: ActionModel) -> ClipRecognition:
    scores = dict(zip(model.labels, arrays["scores"].tolist(), strict=False))
    label = max(scores, key=scores.__getitem__, default=NOTHING)
    return ClipRecognition(label, scores.get(label, 0.0), scores, arrays["boxes"])


_model = lru_cache(maxsize=1)(load_actions)
