import os

import pytest
from hypothesis import settings

from support import Outcome

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--bench", help="a bench file: run the device contract tests on its real hardware")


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
