import os

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from muxcam.simulator.emulators import Unavailable
from support import Outcome, qt_problem, require

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# The workers already fill the cores.
if "PYTEST_XDIST_WORKER" in os.environ:
    threadpool_limits(1)
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# A Linux server may lack Qt's system libraries, and pytest-qt would then stop every test. test_qt.py gives the reason.
if qt_problem():
    collect_ignore = ["instrument/view", "instrument/cli/test_live.py"]
else:
    pytest_plugins = ["pytestqt.plugin"]


def pytest_addoption(parser):
    parser.addoption("--bench", help="a bench file: run the device contract tests on its real hardware")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """An emulator that lacks Linux, or a system package, skips its test."""
    try:
        return (yield)
    except Unavailable as missing:
        require(False, str(missing))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    return (yield from pytest_runtest_call())


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the muxcam command in this process, in a temporary folder."""
    from muxcam.instrument.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run
