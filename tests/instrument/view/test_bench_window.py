import errno
import threading
from dataclasses import replace

import numpy as np
import psutil
import pytest
import tifffile
from live_support import CHOICES, PATIENCE_S, Held, calibration_of, is_stopped, live_bench
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QFileDialog
from scipy.ndimage import map_coordinates

from muxcam.calibration import Calibration
from muxcam.instrument import Bench, Recording, reconstruct
from muxcam.instrument.files.recording.journal import JournaledFile
from muxcam.instrument.streaming import Readout, tasks
from muxcam.instrument.view.detector import block_edges


def recorded(folder):
    (path,) = folder.glob("run-*.h5")
    return Recording(path)


def test_it_shows_the_reconstruction_the_trace_and_the_figures(live, user):
    window = live()
    user.sees_more(window, 3)
    np.testing.assert_array_equal(window.picture.canvas.image.image, reconstruct(window.drawn.frame, "linear"))
    assert window.detector.trace.isVisible()
    assert len(window.detector.trace.curve.yData) == 32
    assert "of full scale" in window.detector.caption.text()
    assert window.pattern.canvas.image.image.shape == (8, 8)
    user.until(lambda: window.pattern.slider.value() > 0 and "/s" in window.figures.labels["Frame rate"].text())
    assert window.figures.labels["Latency"].text().endswith("s")
    assert "16 patterns" in window.settings.summary.text()


def test_stop_and_start(live, user):
    window = live()
    user.sees_more(window)
    user.click(window.start)
    user.until(lambda: is_stopped(window.controller.bench) and window.start.text() == "Start")
    user.click(window.start)
    user.sees_more(window)
    assert window.start.text() == "Stop"


def test_every_setting_changes_during_a_recording_that_loses_nothing(live, user, tmp_path):
    window = live()
    form = window.settings
    user.sees_more(window)
    user.click(window.record)
    user.until(lambda: window.stream.recorder.saved)
    assert not window.align.isEnabled()
    user.choose(form.family, "bernoulli")
    user.type(form.rate, "12,5")
    user.type(form.exposure.ms, "1.5")
    user.type(form.average, "2")
    user.until(lambda: window.stream.capture.setup.settings["average"] == 2)
    user.click(window.record)
    user.reads(window, "Saved")
    with recorded(tmp_path) as run:
        first, last = run.segments[0], run.segments[-1]
        assert (first.patterns.family, first.patterns.count) == ("hadamard", 16)
        assert (last.patterns.family, last.patterns.count) == ("bernoulli", 8)
        assert last.settings["timing"]["exposure_s"] == 1.5e-3
        assert np.all(np.diff([frame.index for frame in run]) == 1)
        assert f"Saved {len(run)} frames" in window.banner.message.text()
    user.sees_more(window)


def test_an_impossible_setting_is_explained_and_put_back(live, user):
    window = live()
    user.sees_more(window)
    user.type(window.settings.exposure.ms, "50000")
    user.reads(window, "take exposures from")
    assert "The run goes on" in window.banner.message.text()
    user.until(lambda: window.settings.exposure.ms.value() == 2)
    user.sees_more(window)


def test_scrolling_past_a_field_changes_nothing(live):
    average = live().settings.average
    turn = QPointF(5, 5), QPointF(5, 5), QPoint(), QPoint(0, 120), Qt.NoButton, Qt.NoModifier, Qt.NoScrollPhase, False
    QApplication.sendEvent(average, QWheelEvent(*turn))
    assert average.value() == 1


def test_a_long_upload_is_asked_about_and_shows_its_progress(live, user):
    window = live(choices=replace(CHOICES["photodiode"], block=16, rate=0.5), dmd={"upload_s_per_pattern": 0.3})
    user.reads(window, "Uploading these patterns will take")
    user.click(window.banner.accept)
    user.until(lambda: window.progress.isVisible() and window.progress.value() > 1)
    assert window.state.text() == "Uploading patterns…"
    assert window.progress.maximum() > 256


def test_the_camera_frame_marks_saturated_pixels_and_frames_are_flagged(live, user):
    window = live("testbed", choices=replace(CHOICES["testbed"], exposure_s=0.011))
    user.until(lambda: window.detector.saturated.isVisible() and window.drawn)
    marks, pixels = window.detector.saturated.image > 0, window.stream.capture.all_on_frame
    assert 0 < marks.mean() < 0.5
    assert pixels[marks].min() > 0.9 * 4095
    assert "saturated, in red" in window.detector.caption.text()
    assert "flagged: saturated" in window.state.text()
    assert window.figures.labels["Flagged"].text() != "Flagged  0"
    assert np.isnan(window.picture.picture).any()
    user.click(window.detector.mapped)
    assert not window.detector.blocks.isVisible()


def test_the_block_map_lies_on_the_blocks_true_edges():
    calibration = calibration_of("testbed")
    with live_bench("testbed", realtime=False) as bench:
        sensing = bench.prepare(CHOICES["testbed"].load(), calibration).plan.sensing
        truth = bench.rig.detector.relay.mirrors
    corners = block_edges(calibration.optics.geometry, sensing).reshape(-1, 2) - 0.5
    corners = corners[((corners > 0) & (corners < (99, 89))).all(1)]

    for axis, origin in zip(truth, sensing.origin, strict=True):
        blocks = (map_coordinates(axis, corners.T[::-1], order=1) + 0.5 - origin) / 16
        assert np.abs(blocks - np.rint(blocks)).max() * 16 < 0.5
    assert len(corners) > 2 * len(sensing.positions)


def test_a_snapshot_keeps_the_values_and_never_replaces_another(live, user, tmp_path):
    window = live()
    user.sees_more(window)
    user.click(window.start)
    user.until(lambda: window.controller.run is None and window.has_shown(window.stream.frames))
    user.click(window.snapshot)
    user.click(window.snapshot)
    user.until(lambda: len(list(tmp_path.glob("snapshot-*.png"))) == 2)
    user.reads(window, "Saved")
    window.close()
    for path in tmp_path.glob("snapshot-*.png"):
        np.testing.assert_array_equal(tifffile.imread(path.with_suffix(".tif")).squeeze(), window.picture.picture)
        with Image.open(path) as picture:
            assert picture.size == (8, 8)


def test_a_stuck_processor_holds_up_nothing_else(live, user, tmp_path):
    held = Held()
    window = live(tasks=[tasks.ProcessorSpec("stuck", lambda: held, (), lambda *_: Readout(caption="done"))])
    user.click(window.record)
    user.until(lambda: window.stream.recorder.saved >= 4 and window.drawn and window.drawn.number >= 3)
    held.release.set()
    user.until(lambda: "stuck: done; " in window.tools.report.text())
    assert "skipped" in window.tools.report.text()


def test_a_method_that_fails_gives_way_to_linear(live, user):
    window = live()
    window.tools.method.addItem("broken")
    user.choose(window.tools.method, "broken")
    user.reads(window, "no reconstruction method 'broken'")
    assert window.tools.method.currentText() == "linear"
    user.sees_more(window)


def test_a_full_disk_stops_the_run_with_a_message(live, user, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(JournaledFile, "commit", full)
    window = live()
    user.click(window.record)
    user.reads(window, "No space left on device")
    user.until(lambda: is_stopped(window.controller.bench) and not window.record.isChecked())
    assert window.banner.kind == "error"
    assert window.banner.message.text().count("No space") == 1


def test_an_unplugged_detector_ends_the_recording_whole(live, user, tmp_path):
    window = live()
    user.click(window.record)
    user.until(lambda: window.stream.recorder.saved >= 2)
    window.controller.bench.rig.detector.inject("disconnect", 50)
    user.reads(window, "Saved")
    assert "unplugged" in window.banner.message.text()
    with recorded(tmp_path) as run:
        assert run[-1].index == window.stream.frames - 1


def test_alignment_shows_test_patterns_and_then_the_run_resumes(live, user):
    window = live("testbed")
    page, bench = window.align_page, window.controller.bench
    user.sees_more(window, 1)
    user.click(window.align)
    user.until(lambda: page.figure.text() != "–")
    assert page.isVisible()
    assert page.detector.canvas.image.image.shape == (90, 100)
    assert "Best so far" in page.best.text()
    user.choose(page.pattern, "All off")
    user.until(lambda: "too little light" in page.best.text())
    assert not bench.rig.modulator.held.tile(0).any()
    user.click(page.exposure.auto)
    user.type(page.exposure.ms, "50000")
    user.reads(window, "take exposures from")
    user.click(window.align)
    user.sees_more(window, 1)


def test_a_photodiode_is_aligned_by_its_trace(live, user):
    window = live()
    user.click(window.align)
    user.until(lambda: window.align_page.figure.text() != "–")
    assert window.align_page.detector.trace.isVisible()


def test_a_real_bench_is_calibrated_by_its_prompts(live, user, tmp_path, monkeypatch):
    rig = live_bench(realtime=False).rig
    window = live(calibrated=False, bench=Bench(rig.modulator, rig.detector))
    page = window.calibrate_page
    user.until(lambda: "Not calibrated" in window.state.text())
    assert not window.start.isEnabled()
    user.click(window.calibrate)
    for step, words in (("dark", "cap the lens"), ("white", "white card")):
        user.until(lambda: words in page.text.text())  # noqa: B023
        rig.stage.prepare(step)
        user.click(page.proceed)
    user.until(lambda: not page.report.image.isNull())
    assert page.title.text() == "The calibration is good"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "mine"), ""))
    user.click(page.save)
    user.reads(window, "mine.h5")
    for path in (tmp_path / "mine.h5", next(tmp_path.glob("cal-*.h5"))):
        np.testing.assert_array_equal(Calibration.load(path).white, window.controller.calibration.white)
    user.click(page.leave)
    user.click(window.start)
    user.sees_more(window)


def test_cancelling_a_calibration_keeps_the_old_one(live, user):
    window = live()
    user.click(window.calibrate)
    user.until(window.calibrate_page.proceed.isVisible)
    user.click(window.calibrate_page.leave)
    user.click(window.start)
    user.sees_more(window)
    assert window.controller.calibration is calibration_of("photodiode")
    assert window.controller.bench.rig.stage.step == "scene"


@pytest.mark.parametrize("moment", ["at once", "uploading", "aligning", "prompting"])
def test_closing_at_any_moment_stops_the_devices(live, user, moment):
    window = live(dmd={"upload_s_per_pattern": 1.0 * (moment == "uploading")})
    if moment == "uploading":
        user.until(lambda: window.state.text() == "Uploading patterns…")
    elif moment == "aligning":
        user.click(window.align)
        user.until(lambda: window.align_page.look)
    elif moment == "prompting":
        user.click(window.calibrate)
        user.until(window.calibrate_page.proceed.isVisible)
    window.close()
    assert is_stopped(window.controller.bench)
    assert "devices" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.usefixtures("real_hosts")
def test_closing_while_recording_finishes_the_file_and_leaves_no_process(live, user, tmp_path):
    before = set(psutil.Process().children())
    window = live()
    user.click(window.record)
    user.until(lambda: window.stream.recorder.saved >= 2 and window.drawn)
    hosts = set(psutil.Process().children()) - before
    window.close()
    assert is_stopped(window.controller.bench)
    assert len(hosts) == 1
    assert not psutil.wait_procs(hosts, PATIENCE_S)[1]
    with recorded(tmp_path) as run:
        assert run[-1].index == window.stream.frames - 1
