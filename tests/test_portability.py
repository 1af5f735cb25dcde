"""What goes wrong on Windows in particular: names beyond ASCII, files that are held open, and child processes."""

import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from benches import write_bench

from muxcam.drivers.devices import open_modulator
from muxcam.instrument import Recording
from support import qt_problem, require

# No code page holds all of these.
NAME = "Meßplatz 測定 опыт"


@pytest.fixture
def folder(cli, tmp_path, monkeypatch):
    (path := tmp_path / NAME).mkdir()
    monkeypatch.chdir(path)
    return path


@pytest.fixture
def run(cli, folder):
    cli("sense", "builtin:moving", "--frames", 3, "--block", 16, "-o", f"{NAME}.h5").succeeded()
    return f"{NAME}.h5"


def test_a_bench_runs_with_names_beyond_ascii(cli, folder):
    bench = write_bench(folder / f"{NAME}.toml")
    cli("check", bench, "--report", f"{NAME}.txt").succeeded()
    cli("calibrate", bench, "-o", f"{NAME} cal.h5").succeeded()
    cli("acquire", bench, "--calibration", f"{NAME} cal.h5", "-o", f"{NAME}.h5").succeeded()
    assert {path.name.removeprefix(NAME) for path in folder.iterdir()} == {
        ".toml",
        ".txt",
        " cal.h5",
        " cal-report.png",
        ".h5",
    }


@pytest.mark.parametrize("suffix", [".npy", ".tif", ".mp4"])
def test_pictures_are_written_and_read_with_names_beyond_ascii(cli, run, suffix):
    cli("reconstruct", run, "--method", "linear", "-o", NAME + suffix).succeeded()
    cli("sense", NAME + suffix, "--block", 16, "-o", "again.h5").succeeded()
    with Recording("again.h5") as again:
        assert len(again) == 3


def test_a_result_is_kept_when_another_program_holds_its_file_open(cli, run, folder):
    (old := Path("out.npy")).write_text("open elsewhere")
    hold = "import sys; file = open(sys.argv[1]); print(flush=True); sys.stdin.read()"
    with subprocess.Popen([sys.executable, "-c", hold, old], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        outcome = cli("reconstruct", run, "--method", "linear", "-o", old, "--force")
    if sys.platform == "win32":
        outcome.refused("out-2.npy")
        assert old.read_text() == "open elsewhere"
    assert len(np.load("out-2.npy" if sys.platform == "win32" else old)) == 3
    assert not list(folder.glob(".partial*"))


def test_the_command_works_in_child_processes_and_prints_names_that_its_code_page_lacks(run, folder):
    command = [sys.executable, "-m", "muxcam.instrument.cli", "batch", "reconstruct", run, "--method", "linear"]
    done = subprocess.run(
        [*command, "--workers", "2", "-o", f"{NAME} out"],
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert len(np.load(next((folder / f"{NAME} out").rglob("*.npy")))) == 3


def test_the_pattern_window_is_a_child_process_that_ends_with_its_driver(folder, monkeypatch):
    require(not qt_problem(), "needs Qt")
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    with closing(open_modulator({"driver": "monitor", "screen": 0, "latency_s": 0})) as monitor:
        monitor.show(np.full(monitor.limits.shape, 10, np.uint8))
        assert monitor._screen._window.poll() is None
    assert monitor._screen._window.poll() is not None
