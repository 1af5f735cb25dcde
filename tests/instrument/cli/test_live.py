import gc
import os
import subprocess
import sys

import numpy as np
import pytest
from live_support import PATIENCE_S, write_small_bench
from PIL import Image

from muxcam.instrument import patterns, record, sense_video
from muxcam.instrument.view.display import display_fault
from support import photo, require


@pytest.fixture(autouse=True)
def _collect_windows_on_this_thread():
    yield
    gc.collect()


@pytest.fixture
def run(tmp_path):
    record(sense_video(np.stack([photo(32)] * 3), patterns.hadamard(8, 16)), tmp_path / "run.h5")
    return tmp_path / "run.h5"


def is_a_window(path):
    with Image.open(path) as picture:
        return picture.width >= 1000 and len(picture.convert("L").getcolors()) > 50


def muxcam_without_a_display(*arguments):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    command = [sys.executable, "-m", "muxcam.instrument.cli", *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=2 * PATIENCE_S, check=False)


def test_a_bench_with_no_calibration_saves_its_window(cli, tmp_path):
    bench, _, _, *options = write_small_bench(tmp_path)
    cli("live", bench, *options, "--frames", 2, "--screenshot", "é view.png").succeeded()
    assert is_a_window(tmp_path / "é view.png")


def test_a_recording_saves_its_window_even_with_no_display(run, tmp_path):
    require(sys.platform == "linux", "needs Linux: other systems always have a display")
    done = muxcam_without_a_display("live", run, "--frames", 99, "--screenshot", tmp_path / "view.png")
    assert done.returncode == 0, done.stderr
    assert is_a_window(tmp_path / "view.png")


def test_unattended_a_refusal_ends_the_command(cli, tmp_path):
    cli("live", *write_small_bench(tmp_path)[:-1], 1e5, "--screenshot", "view.png").refused("exposures from")
    assert not (tmp_path / "view.png").exists()


def test_with_no_display_the_message_says_what_to_do(monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    assert "no display" in display_fault()
    monkeypatch.setenv("QT_QPA_PLATFORM", "nonesuch")
    assert "cannot open a window" in display_fault()
    assert "--screenshot" in display_fault()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["absent.h5"], "no recording at"),
        (["absent.toml"], "no bench file"),
        (["sim:testbad"], "sim:testbed"),
        (["run.h5", "--rate", "0.1"], "--rate does not apply to a recording"),
        (["sim:testbed", "--likelihood", "full"], "does not apply to a bench"),
        (["run.h5", "--method", "magic"], "linear"),
        (["run.h5", "--screenshot", "run.h5"], "must end in .png"),
        (["sim:testbed", "--rate", "10"], "For 10%, give 0.1"),
        (["."], "calibration"),
    ],
)
@pytest.mark.usefixtures("run")
def test_refusals(cli, arguments, words):
    cli("live", *arguments).refused(words)
