from dataclasses import replace

import cv2
import numpy as np
import pytest
from benches import calibration_of, small_bench

from muxcam.instrument import InputError, patterns, sense
from muxcam.instrument.actions import train_targets
from muxcam.instrument.processors.smashed import NOTHING, TargetFinder, View, recogniser
from support import photo

BLOCKS = patterns.designed(16, 40)


def letter(text, roll_deg=0.0):
    picture = np.zeros((32, 32), np.uint8)
    cv2.putText(picture, text, (6, 26), cv2.FONT_HERSHEY_SIMPLEX, 1, 255, 3, cv2.LINE_AA)
    return cv2.warpAffine(picture, cv2.getRotationMatrix2D((15.5, 15.5), -roll_deg, 1), (32, 32)) / np.float32(255)


def scene(target, top=21, left=9):
    picture = 0.6 * photo(64, name="aero")
    picture[top : top + 32, left : left + 32] += target * (0.95 - picture[top : top + 32, left : left + 32])
    return picture


@pytest.fixture(scope="module")
def model():
    return train_targets({text: [letter(text)] for text in "AEO"})


@pytest.mark.parametrize(
    "chosen", [BLOCKS, patterns.gaussian(16, 60), patterns.gaussian(64, 400), patterns.hadamard(128, 2400)]
)
def test_targets_are_named_and_located_in_clutter(model, chosen):
    finder = recogniser(model)
    for text, top, left in (("A", 21, 9), ("E", 3, 30), ("O", 30, 17)):
        result = finder.process(sense(scene(letter(text), top, left), chosen, noise=0.01))
        assert result.label == text
        assert result.box == pytest.approx((left, top, 32, 32), abs=2)
    for empty in (scene(0), np.full((64, 64), 0.5), np.zeros((64, 64))):
        assert finder.process(sense(empty, chosen)).label == NOTHING


@pytest.mark.parametrize(
    ("preset", "chosen"), [("photodiode", patterns.hadamard(64, 600)), ("testbed", BLOCKS), ("swir", BLOCKS)]
)
def test_targets_are_found_on_a_bench(model, preset, chosen):
    with small_bench(preset) as bench:
        bench.set_scene(scene(letter("E")))
        frame = bench.acquire(chosen, calibration_of(preset))
        corner = np.subtract(bench.rig.stage.picture()[1], frame.sensing.origin) / frame.sensing.mirrors_per_pixel
    result = TargetFinder(model).process(frame)
    assert result.label == "E"
    assert result.box.centre == pytest.approx(corner + np.array([37, 25]), abs=3)


def test_units_do_not_matter(model):
    frame = sense(scene(letter("A")), BLOCKS, noise=0.01)
    tiny = replace(frame, readings=1e-12 * frame.readings, variance=1e-24 * frame.variance)
    assert TargetFinder(model).process(tiny).scores == pytest.approx(
        TargetFinder(model).process(frame).scores, abs=1e-3
    )


def test_a_turned_target_needs_its_view(model):
    frame = sense(scene(letter("E", 40)), BLOCKS)
    result = TargetFinder(model.seen_from(View(), View(roll_deg=40))).process(frame)
    assert result.label == "E"
    assert result.score > TargetFinder(model).process(frame).scores["E"] + 0.15


def test_like_pictures_share_a_filter_and_other_looks_get_their_own():
    model = train_targets({"mark": [letter("A"), np.roll(letter("A"), 2, 1), letter("O")[1:-1]]})
    assert len(model.filters) == 2
    assert TargetFinder(model).process(sense(scene(letter("O")), BLOCKS)).label == "mark"


def test_a_missing_reading_does_no_harm_and_a_missing_block_gives_no_answer(model):
    frame = sense(scene(letter("A")), BLOCKS)
    frame.readings[3, 2] = np.nan
    assert TargetFinder(model).process(frame).label == "A"
    frame.readings[3] = np.nan
    assert not TargetFinder(model).process(frame).ready


@pytest.mark.parametrize(
    ("pictures", "words"),
    [([], "at least one"), ([np.ones((9, 9))], "one level"), ([np.eye(3)], "sides"), ([np.ones((9, 9, 3))], "grey")],
)
def test_useless_examples_are_refused(pictures, words):
    with pytest.raises(InputError, match=words):
        train_targets({"thing": pictures})


def test_a_target_larger_than_the_picture_is_refused(model):
    with pytest.raises(InputError, match="larger than this 16x16"):
        TargetFinder(model).process(sense(photo(16), BLOCKS))
