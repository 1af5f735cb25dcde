"""Trains an action model, in stages of one task for each clip or action."""

import math
import statistics
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from ..batch import Task, Workspace
from ..batch.workspace import load
from ..core import FloatArray, InputError, Shape
from ..patterns import PatternSet
from ..processors.smashed import ActionModel, View
from ..processors.smashed.bank import Bank
from ..processors.smashed.model import Classifier
from ..processors.smashed.projection import blur_cells
from . import tasks
from .classifier import fit_classifier
from .clips import Clip, find_clips
from .form import choose_form
from .model_file import write_bank, write_patterns
from .surveys import Survey, choose_cell, choose_frames, choose_zooms

_WINDOWS_PER_ACTION = 24
_PARTS = 4
_SAME_RATE = 0.1
_CLIPS_FOR_FORM = 8


@dataclass(frozen=True)
class Settings:
    """Those left as None are chosen from the training clips."""

    filters_per_action: int = 3
    filter_frames: int | None = None
    cell: int | None = None
    """Pixels along the side of the squares in which filters are worked out."""
    mirror: bool | None = None
    """Whether a mirror image is the same action."""
    least_change: float | None = None
    """That counts as motion, as a share of the picture's brightest part."""

    def __post_init__(self) -> None:
        ranges = {"filters_per_action": (1, 32), "filter_frames": (6, 64), "cell": (1, 256), "least_change": (0, 1)}
        for name, (low, high) in ranges.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise InputError(f"--{name.replace('_', '-')} is from {low} to {high}, not {value}.")


@dataclass(frozen=True, eq=False)
class Training:
    """A trained `model`, and the clips that it learnt from."""

    model: ActionModel
    clips: tuple[Clip, ...]
    """Those that were used."""
    failed: Mapping[str, str]
    """Why each of the others was not."""


def train(
    clips: Path | str | Sequence[Clip],
    patterns: PatternSet,
    settings: Settings | None = None,
    workspace: Workspace | None = None,
) -> Training:
    """From a folder laid out as DIR/<label>/<clip>, or a list of clips."""
    clips = find_clips(clips) if isinstance(clips, Path | str) else clips
    with nullcontext(workspace) if workspace else Workspace() as space:
        return Trainer(patterns, settings or Settings(), space).train(clips)


class Trainer:
    """It may train on several choices of clips, which share what does not depend on the choice."""

    def __init__(self, patterns: PatternSet, settings: Settings, workspace: Workspace) -> None:
        self._patterns = PatternSet(patterns.family, patterns.matrix.stored_if_small())
        self._settings, self._space = settings, workspace
        self._paced: dict[Clip, Clip] = {}
        """Each clip, as it is read at the rate of the others."""
        digest = self._patterns.matrix.digest.hex()
        self._patterns_file = self._share(partial(write_patterns, patterns=self._patterns), digest)

    def train(self, clips: Sequence[Clip]) -> Training:
        labels = tuple(dict.fromkeys(clip.label for clip in clips))
        self._by_action(labels, clips)
        self._paced = {clip: clip for clip in clips}
        surveys = self._survey(clips)
        fps = statistics.median_low([found.fps for found in surveys.values()] or [0.0])
        if odd := [clip for clip, found in surveys.items() if not math.isclose(found.fps, fps, rel_tol=_SAME_RATE)]:
            self._paced |= {clip: replace(clip, fps=fps) for clip in odd}
            surveys = self._survey(surveys)
        by_action = self._by_action(labels, surveys)
        frames = self._settings.filter_frames or choose_frames(surveys)
        zooms = choose_zooms(surveys)
        cell = self._settings.cell or choose_cell(surveys, zooms, frames)
        prepared = self._prepare(by_action, surveys, cell, zooms, frames)
        by_action = self._by_action(labels, prepared)
        parts = {clip: part for own in by_action for clip, part in _parts(own).items()}
        banks = self._banks(by_action, prepared, parts, cell, sorted(set(zooms.values())), frames)
        matched = self._match(prepared, parts, banks)
        self._by_action(labels, matched)
        features = {clip: load(path) for clip, path in matched.items()}

        def classifier(kind: str) -> Classifier | None:
            own = [clip for clip in features if len(features[clip][kind])]
            if any(sum(clip.label == label for clip in own) < 2 for label in labels):
                return None
            actions = [labels.index(clip.label) for clip in own]
            return fit_classifier([features[clip][kind] for clip in own], actions, [parts[clip] for clip in own])

        sharp, soft = map(classifier, tasks.KINDS)
        assert sharp is not None
        model = ActionModel(labels, banks[-1], sharp, self._patterns, fps, soft)
        failed = {clip.name: self._space.failed[clip.name] for clip in clips if clip not in matched}
        return Training(model, tuple(clip for clip in clips if clip in matched), failed)

    def _by_action(self, labels: Sequence[str], clips: Collection[Clip]) -> list[list[Clip]]:
        """Also checks that enough clips are left."""
        if len(labels) < 2:
            raise InputError("Training needs at least two actions, each in a folder of its own: DIR/<label>/<clip>.")
        by_action = [[clip for clip in clips if clip.label == label] for label in labels]
        for label, own in zip(labels, by_action, strict=True):
            if len(own) < 2:
                why = [
                    f" {name}: {reason}" for name, reason in self._space.failed.items() if name.startswith(f"{label}/")
                ]
                raise InputError(
                    f"'{label}' has {'only one' if own else 'no'} usable clip, and training needs two or more of each "
                    f"action to see how it varies. Add a clip, or remove the folder.{''.join(why[:3])}"
                )
        return by_action

    def _survey(self, clips: Iterable[Clip]) -> dict[Clip, Survey]:
        def task(clip: Clip) -> Task:
            clip = self._paced[clip]
            depends_on = (*_source(clip), self._patterns_file.name if clip.is_recording else None)
            return Task(clip.name, partial(tasks.survey_clip, clip, self._patterns_file), depends_on)

        files = self._space.run("Finding subjects", {clip: task(clip) for clip in clips})
        return {clip: Survey.of(load(path)) for clip, path in files.items()}

    def _prepare(
        self,
        by_action: list[list[Clip]],
        surveys: Mapping[Clip, Survey],
        cell: int,
        zooms: Mapping[Shape, float],
        frames: int,
    ) -> dict[Clip, Path]:
        work = {}
        for own in by_action:
            count = max(2, -(-_WINDOWS_PER_ACTION // len(own)))
            for clip in own:
                choices = (cell, zooms[surveys[clip].shape], frames, count)
                compute = partial(tasks.prepare_clip, self._paced[clip], surveys[clip], self._patterns_file, *choices)
                work[clip] = Task(clip.name, compute, (*_source(self._paced[clip]), self._patterns_file.name, choices))
        return self._space.run("Sensing clips", work)

    def _banks(
        self,
        by_action: list[list[Clip]],
        prepared: Mapping[Clip, Path],
        parts: Mapping[Clip, int],
        cell: int,
        zooms: Sequence[float],
        frames: int,
    ) -> list[Bank]:
        """The filters without each part of the clips, and last with all of them."""
        samples = [own[:: -(-len(own) // _CLIPS_FOR_FORM)] for own in by_action]
        examples = [[tasks.example(prepared[clip]) for clip in own] for own in samples]
        form, count = choose_form(examples, frames, self._settings.mirror), self._settings.filters_per_action
        blur = round(blur_cells(self._patterns.matrix, cell), 2)
        work = {}
        for own in by_action:
            files, own_parts = [prepared[clip] for clip in own], [parts[clip] for clip in own]
            label, choices = own[0].label, (own_parts, form, count, blur)
            work[label] = Task(label, partial(tasks.make_filters, files, *choices), ([f.name for f in files], choices))
        made = self._space.run("Making filters", work)
        if missing := [label for label in work if label not in made]:
            raise InputError(f"The filters of '{missing[0]}' could not be made. {self._space.failed[missing[0]]}")
        arrays = [load(path) for path in made.values()]
        views = tuple(View(zoom, mirrored=mirrored) for zoom in zooms for mirrored in (False, True)[: 1 + form.mirror])
        actions = np.repeat(np.arange(len(arrays)), count)
        least_change = self._settings.least_change
        if least_change is None:
            # The larger a block, the more of the background shares each reading with the subject.
            least_change = 0.025 if min(self._patterns.block) <= 64 else 0.01

        def joined(name: str, part: int) -> FloatArray:
            return np.concatenate([own[name][min(part, len(own[name]) - 1)] for own in arrays])

        return [
            Bank(joined("filters", part), actions, joined("paths", part), cell, views, form.either_sign, least_change)
            for part in range(_PARTS + 1)
        ]

    def _match(self, prepared: Mapping[Clip, Path], parts: Mapping[Clip, int], banks: list[Bank]) -> dict[Clip, Path]:
        """Each clip meets filters that were made without it, as a new clip will."""
        files = [
            self._share(partial(write_bank, bank=bank), bank.filters, bank.views, bank.either_sign, bank.least_change)
            for bank in banks[:-1]
        ]
        work = {}
        for clip in sorted(prepared, key=parts.__getitem__):
            inputs = prepared[clip], files[parts[clip]]
            work[clip] = Task(clip.name, partial(tasks.match_windows, *inputs), tuple(path.name for path in inputs))
        return self._space.run("Filtering clips", work)

    def _share(self, write: Callable[[h5py.Group], None], *depends_on: object) -> Path:
        def save(path: Path) -> None:
            with h5py.File(path, "w") as file:
                write(file)

        return self._space.share(save, *depends_on)


def _source(clip: Clip) -> tuple[object, ...]:
    return clip.path, clip.boxes_path, clip.fps


def _parts(clips: Sequence[Clip]) -> dict[Clip, int]:
    """One action's clips, dealt into parts by group, or one by one if they share a group."""
    groups = sorted({clip.group for clip in clips})
    return {clip: (groups.index(clip.group) if len(groups) > 1 else n) % _PARTS for n, clip in enumerate(clips)}
