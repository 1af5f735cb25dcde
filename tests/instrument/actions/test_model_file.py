import shutil

import h5py
import numpy as np
import pytest
from action_support import label_of, model_for, sensed, stranger

from muxcam.instrument import InputError, patterns, record, sense
from muxcam.instrument.actions import load_model, save_model
from muxcam.instrument.processors.smashed import TargetFinder, View, classify
from support import ROOT, photo

ACTIONS, TARGETS = (ROOT / "tests" / "fixtures" / f"{kind}-model-format-1.h5" for kind in ("action", "target"))


def test_a_saved_model_gives_the_same_answers(tmp_path):
    model, frames = model_for().seen_from(View(), View(zoom=1.2)), sensed(stranger("wave")[0])
    save_model(model, tmp_path / "model.h5")
    assert classify(frames, load_model(tmp_path / "model.h5")).score == classify(frames, model).score
    with h5py.File(tmp_path / "model.h5") as file:
        assert file.attrs["suits"] == "10 designed patterns on 16x16 blocks"
    with pytest.raises(InputError, match="force=True"):
        save_model(model, tmp_path / "model.h5")


def test_format_1_still_opens():
    assert [label_of(stranger(label)[0], load_model(ACTIONS)) for label in ("walk", "wave")] == ["walk", "wave"]
    found = TargetFinder(load_model(TARGETS)).process(sense(photo(96), patterns.designed(16, 64)))
    assert (found.label, found.box) == ("head", (28, 10, 25, 25))


def test_format_2_still_opens():
    model = load_model(ACTIONS.with_name("action-model-format-2.h5"))
    assert None not in (model.classifier.familiarity, model.soft_classifier)
    assert [label_of(stranger(label)[0], model) for label in ("walk", "wave")] == ["walk", "wave"]


def replace_data(name, values):
    def change(file):
        del file[name]
        file[name] = values

    return change


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda file: file.attrs.modify("format_version", 3), "Upgrade muxcam"),
        (lambda file: file.attrs.pop("format"), "not a muxcam action model"),
        (lambda file: file.pop("weights"), "damaged"),
        (replace_data("offsets", [0, np.nan]), "not finite"),
        (replace_data("paths", np.zeros((2, 3))), "wrong shape"),
        (replace_data("labels", '["a", "b", "c"]'), "do not fit"),
        (replace_data("views", '[{"spin": 1}]'), "damaged"),
        (replace_data("views", "[]"), "views"),
    ],
)
def test_altered_files_are_refused(tmp_path, change, words):
    with h5py.File(shutil.copy(ACTIONS, tmp_path / "model.h5"), "r+") as file:
        change(file)
    with pytest.raises(InputError, match=words):
        load_model(tmp_path / "model.h5")


def test_other_files_are_refused(tmp_path):
    record(sensed([photo(16)]), tmp_path / "run.h5")
    (tmp_path / "cut.h5").write_bytes(ACTIONS.read_bytes()[:9000])
    for name, words in (("run.h5", "It is a muxcam recording"), ("cut.h5", "cut short"), ("none.h5", "no model")):
        with pytest.raises(InputError, match=words):
            load_model(tmp_path / name)


def test_a_changed_number_in_a_saved_model_is_noticed(tmp_path):
    save_model(load_model(ACTIONS), tmp_path / "model.h5")
    with h5py.File(tmp_path / "model.h5", "r+") as file:
        file["offsets"][0] += 1e-3
    with pytest.raises(InputError, match="checksum"):
        load_model(tmp_path / "model.h5")
