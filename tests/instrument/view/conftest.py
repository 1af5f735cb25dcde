import gc
from contextlib import ExitStack

import pytest
from live_support import CHOICES, ThisProcess, calibration_of, live_bench
from view_support import User

from muxcam.instrument.streaming import Host, choices, rack
from muxcam.instrument.view.bench_window import BenchWindow


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack
    # Or another thread might be the one to collect the window, which Qt does not survive.
    gc.collect()


@pytest.fixture
def user(qtbot, stack, monkeypatch):
    monkeypatch.setattr(rack, "Host", ThisProcess)
    monkeypatch.setattr(choices, "Host", ThisProcess)
    return User(qtbot, stack)


@pytest.fixture
def real_hosts(user, monkeypatch):
    monkeypatch.setattr(rack, "Host", Host)


@pytest.fixture
def live(user, stack, tmp_path):
    """Opens a small bench's window."""

    def make(kind="photodiode", calibrated=True, choices=None, tasks=(), bench=None, **changes):
        bench = stack.enter_context(bench or live_bench(kind, **changes))
        calibration = calibration_of(kind) if calibrated else None
        return user.open(BenchWindow(bench, calibration, choices or CHOICES[kind], tasks, "bench", tmp_path))

    return make
