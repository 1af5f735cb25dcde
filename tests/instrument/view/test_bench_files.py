"""What the bench's window saves and opens."""

import csv

import numpy as np
import pytest
from live_support import Level, calibration_of
from PySide6.QtWidgets import QFileDialog

from muxcam.instrument import Recording
from muxcam.instrument.streaming import tasks


@pytest.fixture
def opens(monkeypatch):
    def choose(window, entry, path):
        monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(path), ""))
        next(action for action in window.open.menu().actions() if entry in action.text()).trigger()

    return choose


def test_a_named_recording_of_n_frames_keeps_its_notes_and_what_the_processors_found(live, user, tmp_path, opens):
    (tmp_path / "wing-level.csv").write_text("mine")
    window = live(tasks=[tasks.ProcessorSpec("level", Level)])
    user.sees_more(window, 3)
    user.type(window.recording.name, "wi/ng.h5")
    user.type(window.recording.frames, "12")
    user.type(window.recording.notes, "sample=wing 3; power=2.5")
    user.click(window.record)
    user.reads(window, "wing-2.h5, with wing-2-level.csv beside it")
    assert (tmp_path / "wing-level.csv").read_text() == "mine"
    with Recording(tmp_path / "wing-2.h5") as run, (tmp_path / "wing-2-level.csv").open() as table:
        assert (len(run), len(run.segments)) == (12, 1)
        assert run.segments[0].notes == {"sample": "wing 3", "power": 2.5}
        rows = list(csv.DictReader(table))
        assert rows
        for row in rows:
            assert float(row["mean"]) == pytest.approx(run[int(row["frame"])].readings.mean(), rel=1e-5)
    opens(window, "Recording", tmp_path / "wing-2.h5")
    user.until(lambda: window.replays[0].drawn)
    window.close()
    assert not window.replays[0].isVisible()


def test_a_calibration_and_a_matrix_are_opened(live, user, tmp_path, opens):
    window = live()
    user.sees_more(window)
    for kind in ("testbed", "photodiode"):
        calibration_of(kind).save(tmp_path / f"{kind}.h5")
    opens(window, "Calibration", tmp_path / "testbed.h5")
    assert window.banner.kind == "warning"
    assert window.controller.calibration is calibration_of("photodiode")
    opens(window, "Calibration", tmp_path / "photodiode.h5")
    user.until(lambda: window.stream.capture.setup.calibration is not calibration_of("photodiode"))
    np.save(tmp_path / "phi.npy", np.random.default_rng(0).choice([-1.0, 1.0], (5, 36)))
    opens(window, "Matrix", tmp_path / "phi.npy")
    user.until(lambda: window.picture.picture.shape == (6, 6))
    assert window.settings.family.currentText() == "phi.npy"


def test_the_encoding_the_depth_and_the_field_reach_the_mirrors(live, user):
    window = live()
    user.sees_more(window)
    user.choose(window.settings.family, "gaussian")
    user.choose(window.settings.encoding, "offset")
    user.choose(window.settings.bits, "1-bit")
    user.type(window.settings.field, "4, 6, 16, 16")
    user.until(lambda: tuple(window.stream.capture.setup.settings["placement"]["origin"]) == (4, 6))
    shown = window.stream.capture.setup.patterns
    assert (shown.family, shown.encoding, shown.bits) == ("gaussian", "offset", 1)


@pytest.mark.parametrize("kind", ["photodiode", "testbed"])
def test_the_detector_shows_while_the_cap_and_the_card_are_placed(live, user, kind):
    window = live(kind)
    page = window.calibrate_page
    user.click(window.calibrate)
    user.until(lambda: page.look and page.detector.isVisible())
    dark = page.look.fill
    user.click(page.proceed)
    user.until(lambda: "white" in page.title.text() and page.look.fill > dark + 0.1)
