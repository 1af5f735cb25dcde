import numpy as np
import pytest
from live_support import CHOICES, Level, calibration_of, live_bench
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog
from view_support import LEFT

from muxcam.instrument import Recording, patterns, reconstruct, record, sense, sense_video
from muxcam.instrument.actions import load_model, save_model, train, train_targets
from muxcam.instrument.actions.puppets import puppet_clip, write_puppets
from muxcam.instrument.processors.integral import BoxFilter
from muxcam.instrument.processors.smashed import recogniser
from muxcam.instrument.streaming import Readout
from muxcam.instrument.streaming.tasks import ProcessorSpec, box_filter, track
from muxcam.instrument.view.replay_window import ReplayWindow
from support import photo


@pytest.fixture
def replay(user, stack, tmp_path):
    def make(frames, tasks=()):
        if frames is not None:
            record(frames, tmp_path / "run.h5")
        recording = stack.enter_context(Recording(tmp_path / "run.h5"))
        window = user.open(ReplayWindow(recording, tasks, tmp_path))
        window.player.fps = 1e3
        user.until(lambda: window.drawn)
        return window, recording

    return make


def moving_patch(count=10):
    """Its corner starts at x 20, y 24 and moves 2 pixels right in each frame."""
    pictures = np.tile(0.3 + 0.1 * photo(80, 96, "aero"), (count, 1, 1))
    for number, picture in enumerate(pictures):
        picture[24:48, 20 + 2 * number :][:, :24] = photo(24)
    return sense_video(pictures, patterns.designed(8, 16))


def open_model(window, user, monkeypatch, path):
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(path), ""))
    user.click(window.tools.model)


def test_scrubbing_and_playing_show_the_recordings_own_pictures(replay, user):
    window, recording = replay(moving_patch())
    slider = window.transport.slider
    QTest.mouseClick(slider, LEFT, pos=QPoint(slider.width() * 2 // 3, slider.height() // 2))
    user.until(lambda: window.drawn.number == 6)
    np.testing.assert_array_equal(window.picture.picture, reconstruct(recording[6], "linear"))
    user.type(window.transport.number, "2")
    user.until(lambda: window.drawn.number == slider.value() == 2)
    user.click(window.transport.play)
    user.until(lambda: window.drawn.number == 9 and window.transport.play.text() == "Play")
    assert window.rack.workers["reconstruct"].processed == 3 + 7
    assert "16 patterns (25.0%)" in window.about.text()


def test_segments_of_other_sizes_and_colour(replay, user):
    colour = np.dstack([photo(16, name=name) for name in ("camera", "aero", "ascent")])
    window, _ = replay([sense(photo(24), patterns.hadamard(8, 8)), sense(colour, patterns.gaussian(4, 5))])
    user.click(window.transport.play)
    user.until(lambda: window.picture.picture.shape == (16, 16, 3))
    assert "Segment 1" in window.about.text()
    assert window.pattern.canvas.image.image.shape == (4, 4)


def test_raw_frames_show_the_camera(replay, tmp_path):
    with live_bench("testbed", realtime=False) as bench:
        bench.prepare(CHOICES["testbed"].load(), calibration_of("testbed"), keep_raw=True).record(tmp_path / "run.h5")
    window, _ = replay(None)
    assert window.detector.canvas.image.image.shape == (90, 100)
    assert window.detector.blocks.xData.size


def test_a_dragged_box_is_tracked_and_taken_up_again_after_scrubbing_back(replay, user):
    window, _ = replay(moving_patch())
    user.click(window.tools.track)
    user.drag(window.picture.canvas, (44, 48), (20, 24))
    user.until(lambda: "track" in window.results)
    mark = window.marks["track"]
    assert mark.outline.rect().getRect() == pytest.approx((20, 24, 24, 24), abs=0.5)
    user.click(window.transport.play)
    user.until(lambda: window.has_shown(10))
    assert mark.outline.rect().center().toTuple() == pytest.approx((50, 36), abs=4)
    user.type(window.transport.number, "0")
    user.until(lambda: "track" in window.results and window.results["track"].number == 0)
    assert mark.outline.rect().center().toTuple() == pytest.approx((32, 36), abs=0.5)
    user.click(window.tools.track)
    user.until(lambda: not mark.outline.isVisible())


def test_a_box_that_is_too_small_is_explained(replay, user):
    window, _ = replay(moving_patch(1))
    user.click(window.tools.track)
    user.drag(window.picture.canvas, (10, 10), (12, 30))
    user.reads(window, "too small")
    assert window.tools.track.text() == "Drag a box"


def test_the_box_filter_gets_a_tab(replay, user):
    window, recording = replay(moving_patch(1))
    tabs = window.picture.tabs
    user.click(window.tools.filtered)
    user.until(lambda: tabs.tabText(tabs.currentIndex()) == "Box filter")
    user.type(window.tools.filter_size, "15")
    wanted = BoxFilter(15).process(recording[0])
    user.until(lambda: np.array_equal(window.picture.picture, wanted))
    user.choose(window.tools.filter_kind, "edge-x")
    user.until(lambda: np.nanmin(window.picture.picture) < 0)
    user.click(window.tools.filtered)
    user.until(
        lambda: tabs.count() == 1 and np.array_equal(window.picture.picture, reconstruct(recording[0], "linear"))
    )


def test_the_controls_show_the_processors_that_it_was_started_with(replay, user):
    window, _ = replay(moving_patch(1), [box_filter(9, "edge-y"), track((20, 24, 24, 24), "kcf")])
    user.until(lambda: window.results.keys() == {"reconstruct", "box-filter", "track"})
    tools = window.tools
    assert (tools.filtered.isChecked(), tools.filter_size.value(), tools.filter_kind.currentText()) == (
        True,
        9,
        "edge-y",
    )
    assert (tools.track.text(), tools.tracker.currentText()) == ("Stop", "kcf")


def test_actions_get_a_label_scores_and_a_box(replay, user, tmp_path, monkeypatch):
    chosen = patterns.designed(16, 10)
    clips = write_puppets(tmp_path / "clips", ("walk", "wave"), people=2, frames=24, shape=(64, 80))
    save_model(train(clips, chosen).model, tmp_path / "model.h5")
    pictures, _ = puppet_clip("wave", person=9, frames=30, shape=(64, 80))
    window, recording = replay(sense_video(pictures, chosen))
    open_model(window, user, monkeypatch, tmp_path / "model.h5")
    user.until(lambda: "recognise: waiting" in window.tools.report.text())
    user.click(window.transport.play)
    user.until(lambda: window.has_shown(30))
    scores = {label.text(): bar.value() for label, bar in window.tools.scores.bars if bar.isVisible()}
    *_, found = map(recogniser(load_model(tmp_path / "model.h5")).process, recording)
    assert scores == {label: round(100 * found.scores[label]) for label in ("walk", "wave")}
    assert window.marks["recognise"].caption.toPlainText() == f"{found.label} {found.score:.0%}"
    assert window.marks["recognise"].outline.rect().getRect() == pytest.approx(found.box)
    user.type(window.transport.number, "3")
    user.until(lambda: "recognise: waiting" in window.tools.report.text())


def test_a_still_target_is_found_and_its_label_stays_text(replay, user, tmp_path, monkeypatch):
    scene = photo(96)
    save_model(train_targets({"<b>head": [scene[10:42, 28:60]]}), tmp_path / "model.h5")
    window, _ = replay([sense(scene, patterns.designed(8, 24))])
    open_model(window, user, monkeypatch, tmp_path / "model.h5")
    user.until(lambda: "recognise" in window.results)
    assert window.marks["recognise"].caption.toPlainText().startswith("<b>head")
    assert window.marks["recognise"].outline.rect().center().toTuple() == pytest.approx((44, 26), abs=3)


def test_a_file_that_is_no_model_is_explained(replay, user, tmp_path, monkeypatch):
    window, _ = replay(moving_patch(1))
    open_model(window, user, monkeypatch, tmp_path / "run.h5")
    user.reads(window, "run.h5")
    assert window.tools.model.text() == "Open a model…"


def test_a_users_own_processor_reports_in_words(replay, user):
    window, recording = replay(moving_patch(1), [ProcessorSpec("Level", Level)])
    user.until(lambda: f"Level: mean {recording[0].readings.mean():.4g}, note =<b>1</b>" in window.tools.report.text())


def test_several_boxes_keep_their_names_and_leave_trails(replay, user):
    window, _ = replay(moving_patch())
    for control, corners in ((window.tools.track, ((20, 24), (44, 48))), (window.tools.another, ((60, 52), (84, 76)))):
        user.click(control)
        user.drag(window.picture.canvas, *corners)
    assert window.picture.drag.coordinates.toPlainText() == "60,52,24,24"
    user.until(lambda: "from 20,24,24,24" in window.tools.report.text() and "track-2" in window.results)
    window.player.fps = 20
    user.click(window.transport.play)
    user.until(lambda: window.has_shown(10))
    trail = window.marks["track"].trail.xData
    assert (trail[0], trail[-1]) == pytest.approx((32, 50), abs=4)
    assert window.marks["track-2"].outline.rect().center().toTuple() == pytest.approx((72, 64), abs=4)
    user.click(window.tools.track)
    assert list(window.rack.tasks) == ["reconstruct"]


def test_every_object_of_a_result_is_drawn_and_its_warning_is_shown(replay, user):
    found = Readout(box=(1, 1, 9, 9), others=(Readout(box=(30, 30, 9, 9), caption="2"),), warning="Too few frames.")
    window, _ = replay(moving_patch(1), [ProcessorSpec("two", Level, (), lambda *_: found)])
    user.reads(window, "two: Too few frames.")
    assert window.marks["two/2"].outline.rect().getRect() == (30, 30, 9, 9)
    user.click(window.tools.detect)
    user.until(lambda: "detect: nothing moves" in window.tools.report.text())
