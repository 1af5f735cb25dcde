import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from action_support import PATTERNS, centre_errors, model_for, sensed, stranger, write_clips
from benches import calibration_of, write_bench
from PIL import Image

from muxcam.instrument import InputError, Recording, patterns, reconstruct, record, sense_video
from muxcam.instrument.actions import save_model
from muxcam.instrument.actions.puppets import puppet_clip, write_puppets
from muxcam.instrument.cli.recognition_work import parse_views
from muxcam.instrument.files.recording import Setup
from muxcam.instrument.processors.smashed import View
from support import photo

HERE = ("--workers", 1)
SMALL = ("--block", 16, "--count", 10, "--filters-per-action", 1, *HERE)


def rows(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8").splitlines()))


@pytest.fixture
def ready(cli):
    save_model(replace(model_for(), labels=("star", "=walk()", "[b]wave")), "model.h5")
    record(sensed(stranger("walk")[0]), "run.h5")


@pytest.mark.parametrize("family", ["designed", "gaussian"])
def test_the_same_words_train_sense_acquire_and_classify(cli, family):
    words = ("--patterns", family, "--rate", 0.01)
    write_puppets("clips", ("star", "walk"), 3, 22, (99, 99))
    assert f"10 {family} patterns" in cli("actions", "train", "clips", *words, "-o", "model.h5", *HERE).succeeded()
    assert sorted(path.name for path in Path().iterdir()) == ["clips", "model.h5"]
    np.save("clip.npy", puppet_clip("star", 11, 20, (99, 99))[0])
    cli("sense", "clip.npy", *words, "-o", "ideal.h5").succeeded()
    calibration_of().save("cal.h5")
    bench = write_bench(Path("bench.toml"))
    cli("acquire", bench, "--calibration", "cal.h5", *words, "--scene", "clip.npy", "-o", "bench.h5").succeeded()
    for run in ("ideal.h5", "bench.h5"):
        outcome = cli("actions", "classify", run, "--model", "model.h5", "--json")
        assert (json.loads(outcome.succeeded())["label"], outcome.err) == ("star", "")


def test_training_takes_the_recordings_patterns_reports_a_bad_clip_and_resumes(cli):
    for label in ("walk", "wave"):
        for person in range(2):
            record(sensed(stranger(label, 16, person)[0]), f"clips/{label}/{person}.h5", Setup(patterns=PATTERNS))
    Path("clips/walk/!bad.h5").write_text("no")
    outcome = cli("actions", "train", "clips", "-o", "model.h5", *HERE)
    assert "10 designed patterns on 16x16" in outcome.succeeded()
    assert "walk/!bad.h5" in outcome.err
    cli("actions", "train", "clips", "-o", "model.h5").refused("--force")
    cli("actions", "train", "clips", "-o", "clips/walk/0.h5", "--force").refused("also an input")
    finished = {path: path.stat().st_mtime_ns for path in Path(".model.h5.work").glob("*.safetensors")}
    cli("actions", "train", "clips", "-o", "model.h5", "--force", *HERE).succeeded()
    assert finished == {path: path.stat().st_mtime_ns for path in Path(".model.h5.work").glob("*.safetensors")} != {}


def test_refused_training_leaves_nothing_behind(cli):
    write_clips("clips", people=1, frames=8)
    cli("actions", "train", "clips", "-o", "model.h5", *SMALL).refused("only one usable clip")
    cli("actions", "train", "clips", "-o", "model.h5", "--filter-frames", 2).refused("--filter-frames is from 6")
    assert [path.name for path in Path().iterdir()] == ["clips"]


def test_evaluate_draws_the_confusion_matrix(cli):
    write_clips("clips", ("walk", "wave"), frames=20).joinpath("wave").rename("clips/$wave^$")
    arguments = ("actions", "evaluate", "clips", *SMALL, "--work", "work")
    result = json.loads(cli(*arguments, "--json").succeeded())
    assert (result["accuracy"], result["chance"], result["confusion"]) == (1, 0.5, [[3, 0, 0, 0], [0, 3, 0, 0]])
    assert {clip["group"] for clip in result["clips"]} == {"person0", "person1", "person2"}
    with Image.open("confusion.png") as picture:
        assert picture.width > 300
    assert "100.0% of 6 clips" in cli(*arguments, "-o", "matrix.svg").succeeded()


def test_classify_and_watch_save_boxes(cli, ready):
    truth = stranger("walk")[1]
    assert "=walk()" in cli("actions", "classify", "run.h5", "--model", "model.h5", "--boxes", "b.csv").succeeded()
    assert centre_errors([[float(row[key]) for key in "xywh"] for row in rows("b.csv")], truth).max() < 8
    cli("actions", "watch", "run.h5", "--model", "model.h5", "-o", "t.csv", "--view", "zoom=1.1").succeeded()
    timeline = rows("t.csv")
    assert (len(timeline), timeline[0]["label"], timeline[-1]["label"]) == (len(truth), "", "'=walk()")


def test_a_video_is_classified_as_its_recording_is(cli, ready):
    np.save("clip.npy", stranger("walk")[0])
    answers = [cli("actions", "classify", name, "--model", "model.h5").succeeded() for name in ("clip.npy", "run.h5")]
    assert answers[0] == answers[1]
    cli("reconstruct", "clip.npy", "-o", "out.npy").refused("muxcam sense", "muxcam import")


def test_imported_readings_in_any_units_are_classified(cli, ready):
    np.save("y.npy", [3e-9 * frame.readings.reshape(4, 5, 10) for frame in sensed(stranger("wave")[0])])
    np.save("phi.npy", PATTERNS.matrix.dense())
    cli("import", "y.npy", "--matrix", "phi.npy", "-o", "imported.h5").succeeded()
    assert cli("actions", "classify", "imported.h5", "--model", "model.h5").succeeded().startswith("[b]wave")


def test_recordings_that_do_not_suit_are_explained(cli, ready):
    pictures = stranger("walk")[0]
    record(sensed(pictures, patterns.gaussian(16, 10)), "other.h5")
    record(sensed(pictures[:5]), "short.h5")
    record(sense_video(pictures, PATTERNS, fps=5), "slow.h5")
    cli("actions", "classify", "other.h5", "--model", "model.h5").refused("suits 10 designed", "other patterns")
    cli("actions", "classify", "short.h5", "--model", "model.h5").refused("too short")
    cli("actions", "classify", "run.h5", "--model", "run.h5").refused("not a muxcam action model")
    cli("targets", "find", "run.h5", "--model", "model.h5").refused("muxcam actions classify")
    assert "come at 5 a second" in cli("actions", "classify", "slow.h5", "--model", "model.h5").err


def test_views_are_read_as_people_type_them():
    assert parse_views(["Zoom = 1,5, roll=-10; mirror"]) == [View(), View(1.5, -10, mirrored=True)]
    for text in ("tilt=3", "zoom", "zoom=1.2.3", ""):
        with pytest.raises(InputError, match="--view takes"):
            parse_views([text])


def test_example_clips_need_a_new_folder(cli):
    cli("actions", "example", "-o", "clips", "--people", 1).succeeded()
    assert len(list(Path("clips").glob("*/person0.npy"))) == 10
    cli("actions", "example", "-o", "clips").refused("already exists")


def test_targets_train_and_find(cli):
    for label, part in (("head", photo(96)[10:35, 28:53]), ("tripod", photo(96)[55:80, 45:70])):
        Path("things", label).mkdir(parents=True)
        Image.fromarray((255 * part).astype(np.uint8)).save(f"things/{label}/1.png")
    cli("targets", "train", "things", "-o", "targets.h5").succeeded()
    record(sensed([photo(96)[:50, :60], photo(96, name="aero")[:50, :60]], patterns.designed(16, 64)), "run.h5")
    arguments = ("targets", "find", "run.h5", "--model", "targets.h5")
    result = json.loads(cli(*arguments, "--json", "-o", "found.csv").succeeded())
    assert (result["label"], result["box"]) == ("head", [28, 10, 25, 25])
    assert [row["label"] for row in rows("found.csv")] == ["head", "nothing"]
    assert "Frame 1: nothing (the best match is" in cli(*arguments).succeeded()
    cli("actions", "classify", "run.h5", "--model", "targets.h5").refused("muxcam targets find")


def test_batch_classify_reports_a_bad_clip_and_goes_on(cli, ready):
    np.save("video.npy", stranger("star")[0])
    Path("bad.h5").write_text("no")
    cli("batch", "classify", ".", "--model", "model.h5", "-o", "labels.csv", *HERE).refused("bad.h5", "incomplete")
    found = [(Path(row["clip"]).name, row["label"], bool(row["error"])) for row in rows("labels.csv")]
    assert found == [("bad.h5", "", True), ("run.h5", "'=walk()", False), ("video.npy", "star", False)]


def test_batch_reconstruct_resumes_and_replaces_only_its_own_files(cli):
    for name in ("runs/a.h5", "runs/day 2/a.h5"):
        record(sensed([photo(32)]), name)
    Path("runs/bad.h5").write_text("no")
    options = ("--method", "linear", *HERE)
    cli("batch", "reconstruct", "runs", "-o", "out", *options).refused("bad.h5", "incomplete")
    with Recording("runs/a.h5") as run:
        np.testing.assert_array_equal(np.load("out/day 2/a.npy")[0], reconstruct(run[0], "linear"))
    record(sensed([photo(32)]), "runs/bad.h5", force=True)
    assert "Saved 1 result in out, and kept 2" in cli("batch", "reconstruct", "runs", "-o", "out", *options).succeeded()
    assert "kept 2" in cli("batch", "reconstruct", "runs/*.h5", "-o", "out", *options).succeeded()
    cli("batch", "reconstruct", "runs/a.h5", "runs/day 2/a.h5", "-o", "out", *options).refused("would both be saved")
    np.save("a.npy", [1])
    cli("batch", "reconstruct", "runs", "-o", ".", *options).refused("already exists", "--force")
    cli("batch", "reconstruct", "none", "-o", "out", *options).refused("no file or folder")
