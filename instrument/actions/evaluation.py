"""Leaves out each person or group in turn. All that training chooses, it chooses without them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..batch import Workspace
from ..core import InputError, IntArray
from ..patterns import PatternSet
from ..processors.smashed import NOTHING, UNKNOWN, ActionModel, ClipRecognition
from .answers import classify_all
from .clips import Clip, find_clips
from .training import Settings, Trainer


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The answers of a cross-validation, among these `labels`."""

    labels: tuple[str, ...]
    answers: Mapping[Clip, ClipRecognition]
    """Each from a model that never saw the clip's group."""
    failed: Mapping[str, str]
    """Why a clip has no answer, or was of no use in training."""

    @property
    def confusion(self) -> IntArray:
        """Clips by true label (rows) and answer (columns). The last columns are "unknown" and "nothing"."""
        counts = Counter((clip.label, answer.label) for clip, answer in self.answers.items())
        return np.array(
            [[counts[truth, answer] for answer in (*self.labels, UNKNOWN, NOTHING)] for truth in self.labels]
        )

    @property
    def accuracy(self) -> float:
        """The share of the answers that are right, from 0 to 1."""
        return float(np.trace(self.confusion) / len(self.answers))

    @property
    def chance(self) -> float:
        """The accuracy of guessing."""
        return 1 / len(self.labels)


def evaluate(
    clips: Path | str | Sequence[Clip],
    patterns: PatternSet,
    settings: Settings | None = None,
    workspace: Workspace | None = None,
    folds: int | None = None,
) -> Evaluation:
    """With `folds`, the groups are dealt into that many sets, and each set is left out."""
    clips = find_clips(clips) if isinstance(clips, Path | str) else clips
    answers: dict[Clip, ClipRecognition] = {}
    with nullcontext(workspace) if workspace else Workspace() as space:
        for left_out, model in fold_models(clips, Trainer(patterns, settings or Settings(), space), folds):
            answers |= classify_all(left_out, model, space)
    labels = tuple(dict.fromkeys(clip.label for clip in clips))
    return Evaluation(labels, {clip: answers[clip] for clip in clips if clip in answers}, dict(space.failed))


def fold_models(
    clips: Sequence[Clip], trainer: Trainer, folds: int | None = None
) -> Iterator[tuple[list[Clip], ActionModel]]:
    """The clips of each fold, with the model of all the others."""
    for groups in _folds(clips, folds):
        model = trainer.train([clip for clip in clips if clip.group not in groups]).model
        yield [clip for clip in clips if clip.group in groups], model


def _folds(clips: Sequence[Clip], count: int | None) -> list[list[str]]:
    groups = list(dict.fromkeys(clip.group for clip in clips))
    if count is not None and not 2 <= count <= len(groups):
        raise InputError(f"`folds` is from 2 to the number of groups, which is {len(groups)}, not {count}.")
    count = count or len(groups)
    folds = [groups[first::count] for first in range(count)]
    for fold in folds:
        kept = Counter(clip.label for clip in clips if clip.group not in fold)
        if short := [clip.label for clip in clips if kept[clip.label] < 2]:
            raise InputError(
                f"Without the group '{', '.join(fold)}', '{short[0]}' has fewer than the two clips that training "
                "needs. Add clips of other people, or say who is who with `group`."
            )
    return folds
