from functools import partialmethod

import numpy as np

from muxcam.instrument import pose
from muxcam.instrument.processors.pose import Settings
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
        for place, tile in enumerate(window.tiles):
            np.testing.assert_array_equal(tile.image.image, sequence.sources[place].picture(1))
            drawn = np.concatenate([lines.xData for lines in tile.bones.values()])
            np.testing.assert_allclose(
                np.sort(drawn), np.sort(window.results[1].segments_px[place][..., 0], None) + 0.5
            )
    assert len(window.tiles) == 4
    assert "left is blue" in window.state.text()
