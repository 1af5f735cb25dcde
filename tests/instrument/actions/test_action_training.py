import cv2
import numpy as np
import pytest
from action_support import PATTERNS, SHAPE, blob, label_of, sensed, stranger, write_clips

from muxcam.instrument import InputError, patterns, record
from muxcam.instrument.actions import Settings, evaluate, find_clips, train
from muxcam.instrument.actions.evaluation import fold_models
from muxcam.instrument.actions.puppets import puppet_clip
from muxcam.instrument.actions.training import Trainer
from muxcam.instrument.batch import Workspace
from muxcam.instrument.files.pictures import save_video

PAIR = ("walk", "wave")
QUICK = Settings(filters_per_action=1)


def save(folder, label, name, pictures):
    (folder / label).mkdir(exist_ok=True)
    np.save(folder / label / f"{name}.npy", pictures)


def test_clips_of_every_kind_size_and_length_train_together(tmp_path):
    for label in PAIR:
        home = tmp_path / f"{label} é"
        (home / "ann 1.0").mkdir(parents=True)
        for number, picture in enumerate(puppet_clip(label, 0, 22, SHAPE)[0]):
            (home / "ann 1.0" / f"{number}.png").write_bytes(cv2.imencode(".png", (255 * picture).astype("u1"))[1])
        save_video((255 * puppet_clip(label, 1, 30, (64, 96))[0]).astype("u1"), home / "bob.mp4", 25)
        record(sensed(puppet_clip(label, 2, 26, SHAPE)[0]), home / "cat.h5")
        np.save(home / "dan.npy", np.pad(puppet_clip(label, 3, 24, SHAPE)[0], [(0, 0), (40, 0), (0, 0)]))
    (home / "broken.avi").write_bytes(b"RIFF")
    np.save(home / "still.npy", np.zeros((20, *SHAPE)))
    np.save(home / "short.npy", stranger("wave", 8)[0])
    record(sensed(stranger("wave")[0], patterns.gaussian(16, 10)), home / "foreign.h5")
    training = train(tmp_path, PATTERNS, Settings(filter_frames=12))
    assert len(training.clips) == 8
    reasons = {
        "broken.avi": "cannot be read",
        "foreign.h5": "suits",
        "short.npy": "short",
        "still.npy": "Nothing moves",
    }
    assert {name: reasons[name] in training.failed[f"wave é/{name}"] for name in reasons} == dict.fromkeys(
        reasons, True
    )
    assert {view.zoom for view in training.model.bank.views} == {1}
    assert [label_of(stranger(label)[0], training.model) for label in PAIR] == ["walk é", "wave é"]


def test_clips_of_two_resolutions_give_views_of_two_sizes(tmp_path):
    for label in PAIR:
        for person, shape in enumerate([(48, 60), (48, 60), (96, 120)]):
            save(tmp_path, label, person, puppet_clip(label, person, 18, shape)[0])
    model = train(tmp_path, PATTERNS, QUICK).model
    assert {view.zoom for view in model.bank.views} == {1, 2}
    assert [label_of(puppet_clip(label, 11, 24, (96, 120))[0], model) for label in PAIR] == list(PAIR)


def test_recordings_through_a_whole_frame_matrix_train(tmp_path):
    chosen = patterns.gaussian(SHAPE, 250)
    for label in PAIR:
        for person in range(3):
            record(sensed(puppet_clip(label, person, 22, SHAPE)[0], chosen), tmp_path / label / f"{person}.h5")
    model = train(tmp_path, chosen, QUICK).model
    assert [label_of(stranger(label)[0], model) for label in PAIR] == list(PAIR)


def test_left_and_right_are_told_apart(tmp_path):
    ways = {"left": (-1, 0), "right": (1, 0), "up": (0, -1)}
    for label, way in ways.items():
        for number, speed in enumerate((1.4, 1.7, 2.0)):
            save(tmp_path, label, number, blob(*np.multiply(speed, way), start=number))
    model = train(tmp_path, PATTERNS, QUICK).model
    assert [label_of(blob(*np.multiply(1.6, way), start=-5), model) for way in ways.values()] == list(ways)


@pytest.mark.parametrize(
    ("labels", "people", "words"), [(PAIR, 1, "only one usable clip"), (PAIR[:1], 3, "two actions")]
)
def test_too_few_examples_are_refused(tmp_path, labels, people, words):
    with pytest.raises(InputError, match=words):
        train(write_clips(tmp_path, labels, people), PATTERNS)


def test_an_action_whose_clips_are_bad_is_refused_with_the_reason(tmp_path):
    (write_clips(tmp_path, PAIR, 2, 12) / "wave" / "person1.npy").write_bytes(b"junk")
    with pytest.raises(InputError, match=r"'wave' has only one usable clip.*wave/person1\.npy"):
        train(tmp_path, PATTERNS)


def test_a_folds_model_does_not_depend_on_the_person_left_out(tmp_path):
    def first_model():
        with Workspace() as space:
            left_out, model = next(fold_models(find_clips(tmp_path), Trainer(PATTERNS, QUICK, space)))
        assert {clip.group for clip in left_out} == {"person0"}
        return model

    write_clips(tmp_path, PAIR, frames=14)
    before = first_model()
    save(tmp_path, "walk", "person0", puppet_clip("bow", 5, 9, (200, 200))[0])
    after = first_model()
    np.testing.assert_array_equal(before.bank.filters, after.bank.filters)
    np.testing.assert_array_equal(before.classifier.weights, after.classifier.weights)


def test_an_evaluation_that_cannot_work_is_refused_at_once(tmp_path):
    write_clips(tmp_path, PAIR, 2, 8)
    with pytest.raises(InputError, match="Without the group 'person0'"):
        evaluate(tmp_path, PATTERNS)
    with pytest.raises(InputError, match="`folds`"):
        evaluate(tmp_path, PATTERNS, folds=3)
