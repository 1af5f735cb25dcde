import itertools
import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
import pytest
from action_support import LABELS, PATTERNS, SHAPE, centre_errors, label_of, model_for, sensed, stranger, write_clips
from benches import calibration_of, small_bench

from muxcam.instrument import Flag, InputError, Video, patterns, sense, sense_video
from muxcam.instrument.actions import train
from muxcam.instrument.processors.smashed import NOTHING, UNKNOWN, ActionRecogniser, View, classify, recogniser, watch
from support import photo

WHOLE_FRAME = patterns.gaussian(SHAPE, 200)


@pytest.fixture
def model():
    return model_for()


def spoilt(frame):
    return replace(
        frame, variance=np.full_like(frame.variance, np.inf), readings=9 * frame.readings, flags=Flag.OUT_OF_STEP
    )


@pytest.mark.parametrize("chosen", [PATTERNS, WHOLE_FRAME], ids=["blocks", "whole frame"])
@pytest.mark.parametrize("action", LABELS)
def test_a_stranger_is_recognised_and_located(action, chosen):
    pictures, truth = stranger(action)
    result = classify(sensed(pictures, chosen), model_for(chosen))
    assert result.label == action
    assert max(result.scores.values()) >= result.score > 0.5
    assert np.median(centre_errors(result.boxes, truth)) < 6
    assert 0.5 < np.median(result.boxes[:, 3] / truth[:, 3]) < 1.6


@pytest.mark.parametrize(
    "change",
    [
        lambda video: video[:, :, ::-1],
        lambda video: np.pad(video, [(0, 0), (101, 9), (7, 150)]),
        lambda video: video + (1 - video) * 0.7 * photo(*SHAPE),
        lambda video: 0.8 - 0.3 * video,
        lambda video: video[..., None] * [0.2, 0.9, 0.5],
    ],
    ids=["mirrored", "elsewhere in a wide field", "background", "dark on bright", "colour"],
)
def test_it_is_the_action_and_not_the_place(model, change):
    assert [label_of(change(stranger(action)[0]), model) for action in LABELS] == list(LABELS)


@pytest.mark.parametrize("unit", [1e-15, -1.0, 1e12])
def test_units_do_not_matter(model, unit):
    frames = sensed(stranger("walk")[0], noise=0.01)
    scaled = [replace(frame, readings=frame.readings * unit, variance=frame.variance * unit**2) for frame in frames]
    assert classify(scaled, model).scores == pytest.approx(classify(frames, model).scores, abs=1e-3)


@pytest.mark.parametrize(("preset", "chosen"), [("testbed", PATTERNS), ("swir", PATTERNS), ("photodiode", WHOLE_FRAME)])
def test_an_ideal_model_suits_a_bench(preset, chosen):
    model, calibration = model_for(chosen), calibration_of(preset)
    pictures = stranger("star", 18)[0]
    with small_bench(preset) as bench:
        for scene, label in ((pictures, "star"), (pictures[:1], NOTHING)):
            bench.set_scene(0.1 + 0.8 * scene, freeze=True)
            assert classify(bench.prepare(chosen, calibration).frames(18), model).label == label


def test_frames_that_were_sensed_one_by_one_make_a_clip(model):
    assert classify([sense(picture, PATTERNS) for picture in stranger("wave")[0]], model).label == "wave"


@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_still_scene_is_nothing(model, noise):
    result = classify(sensed([photo(*SHAPE)] * 24, noise=noise), model)
    assert (result.label, result.score) == (NOTHING, 0)
    assert np.isnan(result.boxes).all()


def test_the_shortest_clip_works_and_a_shorter_one_is_refused(model):
    frames = sensed(stranger("walk")[0])[5:]
    assert classify(frames[: model.bank.frames], model).label == "walk"
    for count in (model.bank.frames - 1, 1):
        with pytest.raises(InputError, match=f"too short.* {model.bank.frames} good frames"):
            classify(frames[:count], model)


@pytest.mark.parametrize(
    "other", [patterns.gaussian(16, 10), patterns.hadamard(16, 10), patterns.designed(16, 9), patterns.designed(20, 10)]
)
def test_other_patterns_are_refused(model, other):
    with pytest.raises(InputError, match="suits 10 designed patterns on 16x16 blocks"):
        classify(sensed(stranger("walk")[0], other), model)


def test_the_same_patterns_in_another_order_and_scale_suit(model):
    other = patterns.from_matrix(50 * PATTERNS.matrix.dense()[::-1])
    assert classify(sensed(stranger("walk")[0], other), model).label == "walk"


def test_a_change_of_settings_is_refused_in_a_clip_and_restarts_a_stream(model):
    pictures = stranger("wave")[0]
    frames = sensed(pictures) + sensed(pictures[:2, :48])
    with pytest.raises(InputError, match="`segment`"):
        classify(frames, model)
    assert [result.ready for result in watch(frames, model)][-3:] == [True, False, False]


def test_flagged_and_skipped_frames_are_bridged(model):
    pictures, truth = stranger("walk")
    frames = sensed(pictures)
    frames[9] = spoilt(frames[9])
    kept = [number for number in range(len(frames)) if number not in (15, 16)]
    result = classify([frames[number] for number in kept], model)
    assert result.label == "walk"
    assert centre_errors(result.boxes, truth[kept]).max() < 8
    with pytest.raises(InputError, match="no frame whose readings can be trusted"):
        classify(map(spoilt, frames), model)


def test_compensated_filters_recognise_a_turned_view(model):
    turn = cv2.getRotationMatrix2D((40, 32), -70, 1)
    frames = sensed([cv2.warpAffine(picture, turn, SHAPE[::-1]) for picture in stranger("walk")[0]])
    compensated = classify(frames, model.seen_from(View(), View(roll_deg=70)))
    assert compensated.label == "walk"
    assert compensated.scores["walk"] > classify(frames, model).scores["walk"] + 0.2


def test_a_stream_waits_follows_and_falls_still(model):
    pictures, truth = stranger("wave", 34)
    results = list(watch(sensed([*pictures, *[pictures[-1]] * 20], noise=0.01), model))
    first = model.bank.window - 1
    assert [result.ready for result in results] == [False] * first + [True] * (54 - first)
    assert {result.label for result in results[first:34]} == {"wave"}
    assert np.median(centre_errors([result.box for result in results[first:34]], truth[first:])) < 6
    assert (results[-1].label, results[-1].box) == (NOTHING, None)


@pytest.mark.parametrize("action", ["star", "walk", "wave"])
def test_a_stream_names_no_action_until_it_has_seen_enough_of_it(model, action):
    pictures = stranger(action, 36)[0]
    results = list(watch(sensed([*[pictures[0]] * 30, *pictures], noise=0.01), model))
    said = [result.label if result.ready else "waiting" for result in results]
    assert [label for label, _ in itertools.groupby(said)] == ["waiting", NOTHING, "waiting", action]


def test_a_stream_bridges_a_short_gap_and_starts_again_after_a_long_one(model):
    frames, stream = sensed(stranger("star", 42)[0]), recogniser(model)
    for frame in frames[:30]:
        stream.process(frame)
    stream.gap(2)
    assert stream.process(frames[32]).label == stream.process(spoilt(frames[33])).label == "star"
    stream.gap(4)
    assert not stream.process(frames[38]).ready


def test_a_streams_memory_is_flat(model):
    frames, stream = sense_video(itertools.cycle(stranger("wave")[0]), PATTERNS), ActionRecogniser(model)
    held = []
    tracemalloc.start()
    try:
        for _ in range(2):
            for frame in itertools.islice(frames, 56):
                stream.process(frame)
            snapshot = tracemalloc.take_snapshot().filter_traces(
                [tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)]
            )
            held.append(sum(trace.size for trace in snapshot.traces))
    finally:
        tracemalloc.stop()
    assert held[1] - held[0] < 4000


def test_actions_that_were_not_taught_are_mostly_unknown_and_the_taught_are_not(tmp_path):
    model = train(write_clips(tmp_path, people=8, frames=32), PATTERNS).model
    taught, untaught = (
        [classify(sensed(stranger(action, 36, person)[0]), model) for action in actions for person in range(11, 15)]
        for actions in (LABELS, ("bounce", "bow", "hop"))
    )
    assert np.sum(np.array([each.label for each in taught]) == np.repeat(LABELS, 4)) >= 11
    assert sum(each.label == UNKNOWN for each in untaught) >= 7


@pytest.mark.parametrize("zoom", [0.7, 1.5])
@pytest.mark.parametrize("action", LABELS)
def test_a_subject_of_another_size_is_recognised_and_boxed(model, action, zoom):
    pictures, truth = stranger(action, 32)
    frames = sensed([cv2.resize(each, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA) for each in pictures])
    result = classify(frames, model)
    assert result.label == list(watch(frames, model))[-1].label == action
    assert np.nanmedian(centre_errors(result.boxes, zoom * truth)) < 6 * zoom


@pytest.mark.parametrize("fps", [12, 30, 50])
@pytest.mark.parametrize("action", LABELS)
def test_a_model_follows_the_frames_own_times(model, action, fps):
    pictures, truth = stranger(action, 36)
    shown = np.rint(np.arange(0, 35, 25 / fps)).astype(int)
    frames = list(sense_video(pictures[shown], PATTERNS, fps=fps))
    result, last = classify(frames, model), list(watch(frames, model))[-1]
    assert (result.label, result.warning) == (last.label, last.warning) == (action, "")
    assert np.nanmedian(centre_errors(result.boxes, truth[shown])) < 6


def test_a_rate_that_is_too_low_is_said_to_be(model):
    frames = list(sense_video(stranger("wave", 50)[0][::5], PATTERNS, fps=5))
    assert "5 a second" in classify(frames, model).warning
    assert "--fps 25" in list(watch(frames, model))[-1].warning


def test_each_of_two_people_gets_a_label_and_a_box(model):
    (waving, left), (jumping, right) = stranger("wave", 34), stranger("star", 34, 12)
    frames = sensed(np.concatenate([waving, jumping], 2), noise=0.01)
    truth = {"wave": left, "star": np.add(right, (SHAPE[1], 0, 0, 0))}
    clip, last = classify(frames, model), list(watch(frames, model))[-1]
    assert {each.label for each in (clip, *clip.others)} == {each.label for each in (last, *last.others)} == set(truth)
    for each in (clip, *clip.others):
        assert np.median(centre_errors(each.boxes, truth[each.label])) < 6
    for each in (last, *last.others):
        assert centre_errors([each.box], truth[each.label][-1:]) < 8


@pytest.mark.parametrize("chosen", [Video(25, 16), PATTERNS.shown_as("offset")], ids=["schedule", "passes"])
def test_a_scene_that_plays_by_the_clock_is_recognised_and_a_still_one_is_nothing(model, chosen):
    pictures = stranger("walk", 50)[0]
    with small_bench("testbed") as bench:
        for scene, label in ((pictures, "walk"), (pictures[:1], NOTHING)):
            bench.set_scene(0.1 + 0.8 * scene)
            run = bench.prepare(chosen, calibration_of("testbed"))
            frames = list(run.frames(run.frames_in(1.9), continuous=True))
            assert classify(frames, model).label == list(watch(frames, model))[-1].label == label
