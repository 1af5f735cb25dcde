import threading
from functools import partialmethod

import numpy as np
from PySide6.QtTest import QTest
from view_support import LEFT

from muxcam.instrument import pose
from muxcam.instrument.files.output import Destination
from muxcam.instrument.processors.pose import JOINTS, Settings
from muxcam.instrument.view.click_window import ClickWindow
from muxcam.instrument.view.ensemble_window import EnsembleWindow
from muxcam.instrument.view.pose_window import PoseWindow
from support import ROOT


def test_the_cameras_replay_together_with_the_skeleton(user, tmp_path, monkeypatch):
    pose.simulate(ROOT / "tests/instrument/pose/stride.bvh", tmp_path / "walk", frames=3, colour=False)
    quick = partialmethod(pose.PoseSequence.tracker, Settings(particles=30, layers=3))
    monkeypatch.setattr(pose.PoseSequence, "tracker", quick)
    window = user.open(PoseWindow(tmp_path / "walk", {"likelihood": "block"}))
    user.click(window.transport.play)
    user.until(lambda: window.has_shown(3))
    assert window.progress.value() == 3
    user.type(window.transport.number, "1")
    user.until(lambda: not window.has_shown(3))
    with pose.open_sequence(tmp_path / "walk", "block") as sequence:
        for place, tile in enumerate(window.board.tiles):
            np.testing.assert_array_equal(tile.image.image, sequence.sources[place].picture(1))
            drawn = np.concatenate([lines.xData for lines in tile.bones.values()])
            np.testing.assert_allclose(
                np.sort(drawn), np.sort(window.results[1].segments_px[place][..., 0], None) + 0.5
            )
    assert len(window.board.tiles) == 4
    assert "left is blue" in window.board.state.text()
    left = window.board.skeleton.tile.bones["L"]
    before = left.xData, left.yData
    assert 1000 < np.ptp(left.yData) < 2000
    window.board.skeleton.turn.setValue(180)
    np.testing.assert_allclose(left.xData - 0.5, 0.5 - before[0], atol=1e-6)


def test_the_first_pose_is_clicked(user, tmp_path):
    pose.simulate(ROOT / "tests/instrument/pose/stride.bvh", tmp_path / "walk", frames=1, colour=False)
    truth = pose.read_joints(tmp_path / "walk/first_pose.csv")[0]
    (tmp_path / "walk/first_pose.csv").unlink()
    with pose.open_sequence(tmp_path / "walk", posed=False) as sequence:
        window = user.open(ClickWindow(sequence, Destination(tmp_path / "walk/first_pose.csv")))
    user.click(window.save)
    user.reads(window, "Click LShoulder, LElbow")
    user.click(window.banner.dismiss)
    for _ in range(window.joint.count()):
        joint = truth[JOINTS.index(window.joint.currentText())]
        for camera, tile in zip(sequence.cameras[:2], window.board.tiles, strict=False):
            QTest.mouseClick(tile.viewport(), LEFT, pos=user.point(tile, *camera.project(joint) + 0.5))
        user.click(window.next)
    user.click(window.save)
    assert window.saved
    assert np.linalg.norm(pose.read_joints(tmp_path / "walk/first_pose.csv")[0] - truth, axis=1)[2:].max() < 25


def test_benches_are_shown_as_they_acquire_and_closing_stops_them(user, tmp_path):
    pose.simulate(ROOT / "tests/instrument/pose/stride.bvh", tmp_path / "walk", frames=2, colour=False)
    with pose.open_sequence(tmp_path / "walk", "block") as sequence:
        frames, stopped = list(sequence), threading.Event()

    def acquire(stream, waiting):
        try:
            stream.replay(frames)
            while not stopped.wait(0.01):
                waiting()
        finally:
            stopped.set()

    tracker = pose.live_tracker(tmp_path / "walk", 60, Settings(particles=30, layers=3))
    window = user.open(EnsembleWindow("walk", tracker, acquire))
    user.until(lambda: "left is blue" in window.board.state.text() and window.board.tiles[3].image.image is not None)
    window.close()
    assert stopped.is_set()
    assert window.failure is None
