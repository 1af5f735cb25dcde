"""What the workers do in training. Large inputs come as files, each named after its contents and read once."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache
from itertools import compress
from pathlib import Path

import h5py
import numpy as np

from ..batch.workspace import Arrays, load
from ..core import InputError
from ..files.recording.layout import read_patterns
from ..patterns import PatternSet
from ..processors.smashed.bank import Bank
from ..processors.smashed.features import over_time
from .clips import Clip
from .examples import Example, prepare
from .form import Form
from .model_file import read_bank
from .surveys import Survey, survey
from .templates import align, make_filter

KINDS = ("windows", "soft_windows")


def survey_clip(clip: Clip, patterns: Path) -> Arrays:
    return asdict(survey(clip, _patterns(patterns)))


def prepare_clip(clip: Clip, found: Survey, patterns: Path, cell: int, zoom: float, frames: int, count: int) -> Arrays:
    return prepare(clip, found, _patterns(patterns), cell, zoom, frames, count)


def make_filters(prepared: Sequence[Path], parts: Sequence[int], form: Form, count: int, blur: float) -> Arrays:
    """One action's filters without each part of its clips in turn, and last with all of them."""
    aligned = align([example(path) for path in prepared], form, count)
    made = [
        [make_filter(list(compress(members, np.not_equal(parts, part))), blur) for members in aligned]
        for part in range(max(parts) + 2)
    ]
    return {name: np.array([[pair[n] for pair in row] for row in made]) for n, name in enumerate(("filters", "paths"))}


def match_windows(prepared: Path, bank_file: Path) -> Arrays:
    bank, arrays, found = _bank(bank_file), load(prepared), {}
    for kind in KINDS:
        whole = [window for window in arrays[kind] if np.isfinite(window).all()]
        features = [bank.match(window, near).features for window in whole if (near := bank.motion(window)) is not None]
        found[kind] = over_time(np.array(features)) if features else np.zeros(0)
    if not len(found["windows"]):
        raise InputError("Its readings show no motion. If the subject is faint, give a smaller `least_change`.")
    return found


def example(prepared: Path) -> Example:
    arrays = load(prepared)
    return Example(arrays["changes"], arrays["track"])


@lru_cache(maxsize=1)
def _patterns(path: Path) -> PatternSet:
    with h5py.File(path, "r", locking=False) as file:
        return read_patterns(file["patterns"])


@lru_cache(maxsize=1)
def _bank(path: Path) -> Bank:
    with h5py.File(path, "r", locking=False) as file:
        return read_bank(file)
