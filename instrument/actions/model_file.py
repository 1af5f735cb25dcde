"""Model files: plain arrays in HDF5. docs/actions.md describes them. Released versions must stay readable."""

import json
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ...calibration import hdf5
from ..core import InputError
from ..files.output import Target, destination
from ..files.recording import layout
from ..files.recording.layout import read_patterns, read_whole
from ..patterns import PatternSet
from ..processors.smashed import ActionModel, TargetModel, View
from ..processors.smashed.bank import Bank
from ..processors.smashed.features import LEVELS, over_time, signature
from ..processors.smashed.filters import combined
from ..processors.smashed.model import Classifier, Confidence, Familiarity
from ..processors.smashed.projection import describe

ACTION_FORMAT = "muxcam action model"
TARGET_FORMAT = "muxcam target model"
FORMAT_VERSION = 2
"""Of action models. Those of targets are still as in format 1."""


def save_model(model: ActionModel | TargetModel, path: Target, force: bool = False) -> None:
    """Write a model of actions or of still targets as HDF5. An existing file is replaced only with `force`."""
    with destination(path, force).writing() as partial:
        partial.write_bytes(hdf5.image(lambda file: _write_model(file, model)))


def _write_model(file: h5py.Group, model: ActionModel | TargetModel) -> None:
    file.attrs["format"] = ACTION_FORMAT if isinstance(model, ActionModel) else TARGET_FORMAT
    file.attrs["format_version"] = FORMAT_VERSION if isinstance(model, ActionModel) else 1
    file["labels"] = json.dumps(model.labels)
    if isinstance(model, TargetModel):
        _write(file, model.views, filters=model.filters, targets=model.targets, sizes=model.sizes)
    else:
        write_bank(file, model.bank)
        _write_classifier(file, model.classifier)
        if model.soft_classifier:
            _write_classifier(file.create_group("soft"), model.soft_classifier)
        write_patterns(file, model.patterns)
        file.attrs.update(fps=model.fps, suits=describe(model.patterns))
    hdf5.seal(file)


def load_model(path: Path | str) -> ActionModel | TargetModel:
    """Opening a model runs no code from it."""
    if not Path(path).is_file():
        raise InputError(f"There is no model at {path}. Make one with muxcam actions train or muxcam targets train.")
    with hdf5.opened(path, "model", InputError) as file:
        hdf5.check_format(file.attrs, (ACTION_FORMAT, TARGET_FORMAT), FORMAT_VERSION, path, InputError)
        hdf5.verify(file)
        labels = tuple(map(str, json.loads(file["labels"][()])))
        return _read_actions(file, labels) if file.attrs["format"] == ACTION_FORMAT else _read_targets(file, labels)


def load_actions(path: Path | str) -> ActionModel:
    if not isinstance(model := load_model(path), ActionModel):
        raise InputError(f"{path} is a model of still targets. Use it with muxcam targets find.")
    return model


def load_targets(path: Path | str) -> TargetModel:
    if not isinstance(model := load_model(path), TargetModel):
        raise InputError(f"{path} is a model of actions. Use it with muxcam actions classify.")
    return model


def write_patterns(file: h5py.Group, patterns: PatternSet) -> None:
    layout.write_patterns(file.create_group("patterns"), PatternSet(patterns.family, patterns.matrix))


def write_bank(file: h5py.Group, bank: Bank) -> None:
    _write(file, bank.views, filters=bank.filters, actions=bank.actions, paths=bank.paths)
    file.attrs.update(cell=bank.cell, either_sign=int(bank.either_sign), least_change=bank.least_change)


def read_bank(file: h5py.Group) -> Bank:
    filters = _array(file, "filters", None, None, None, None)
    actions, paths = _array(file, "actions", len(filters)), _array(file, "paths", len(filters), filters.shape[1] + 1, 4)
    if (cell := int(file.attrs["cell"])) < 1:
        raise ValueError("its cells have no size")
    either_sign, least_change = bool(file.attrs["either_sign"]), float(file.attrs["least_change"])
    return Bank(filters, actions, paths, cell, _views(file), either_sign, least_change)


def _read_actions(file: h5py.Group, labels: tuple[str, ...]) -> ActionModel:
    bank = read_bank(file)
    _check_owners(bank.actions, labels)
    if not 0 < (fps := float(file.attrs["fps"])) < np.inf:
        raise ValueError("its frame rate is not above 0")
    sharp, *soft = (_read_classifier(each, len(labels), bank) for each in (file, file.get("soft")) if each is not None)
    return ActionModel(labels, bank, sharp, read_patterns(file["patterns"]), fps, *soft)


def _write_classifier(file: h5py.Group, classifier: Classifier) -> None:
    _write_arrays(file, weights=classifier.weights, offsets=classifier.offsets)
    if classifier.familiarity:
        _write_arrays(file, **vars(classifier.familiarity), confidence=astuple(classifier.confidence))


def _read_classifier(file: h5py.Group, labels: int, bank: Bank) -> Classifier:
    """In format 1 it is not calibrated."""
    weights, offsets = (
        _array(file, "weights", labels, 2, len(LEVELS), len(bank.filters)),
        _array(file, "offsets", labels),
    )
    if "confidence" not in file:
        return Classifier(weights, offsets)
    size = len(signature(over_time(weights[0])))
    arrays = _array(file, "means", labels, size), _array(file, "whitener", size, size), _array(file, "spreads", labels)
    return Classifier(weights, offsets, Familiarity(*arrays), Confidence(*_array(file, "confidence", 3).tolist()))


def _read_targets(file: h5py.Group, labels: tuple[str, ...]) -> TargetModel:
    filters = _array(file, "filters", None, None, None)
    targets = _array(file, "targets", len(filters))
    _check_owners(targets, labels)
    return TargetModel(labels, filters, targets, _array(file, "sizes", len(filters), 2), _views(file))


def _check_owners(owners: Any, labels: tuple[str, ...]) -> None:
    if set(owners.tolist()) != set(range(len(labels))):
        raise ValueError("its filters do not fit its labels")


def _write(file: h5py.Group, views: tuple[View, ...], **arrays: Any) -> None:
    file["views"] = json.dumps([asdict(view) for view in views])
    _write_arrays(file, **arrays)


def _write_arrays(file: h5py.Group, **arrays: Any) -> None:
    for name, values in arrays.items():
        file.create_dataset(name, data=values, fletcher32=True)


def _views(file: h5py.Group) -> tuple[View, ...]:
    return combined([View(**view) for view in json.loads(file["views"][()])], [View()])


def _array(file: h5py.Group, name: str, *shape: int | None) -> Any:
    """A side of None may have any length."""
    values = read_whole(file[name])
    fits = values.ndim == len(shape) and all(
        side in (None, found) for side, found in zip(shape, values.shape, strict=True)
    )
    if not (fits and values.size and np.isfinite(values).all()):
        raise ValueError(f"its {name} have the wrong shape, or are not finite")
    return values
