"""Classifies many clips, as batch work."""

import json
from collections.abc import Iterable
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from ..batch import Task, Workspace
from ..batch.workspace import Arrays, load
from ..files.recording import Recording
from ..processors.smashed import ActionModel, ClipRecognition, classify
from .clips import Clip
from .model_file import load_actions, save_model


def classify_all(clips: Iterable[Clip], model: ActionModel, workspace: Workspace) -> dict[Clip, ClipRecognition]:
    """Clips that cannot be classified are left out, and `workspace.failed` says why."""
    file = workspace.share(
        partial(save_model, model),
        model.labels,
        model.classifier.weights,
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
            result = classify(run.scene_frames(), model)
    else:
        result = classify(clip.sensed(model.patterns), model)
    words = np.frombuffer(json.dumps([result.label, result.warning]).encode(), np.uint8)
    return {"words": words, "scores": np.array([result.score, *result.scores.values()]), "boxes": result.boxes}


def _answer(arrays: Arrays, model: ActionModel) -> ClipRecognition:
    (label, warning), (score, *scores) = json.loads(arrays["words"].tobytes()), arrays["scores"].tolist()
    return ClipRecognition(label, score, dict(zip(model.labels, scores, strict=False)), arrays["boxes"], (), warning)


_model = lru_cache(maxsize=1)(load_actions)
