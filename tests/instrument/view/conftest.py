import gc
from contextlib import ExitStack

import pytest
from live_support import CHOICES, calibration_of, small_bench
from view_support import User

from muxcam.instrument.streaming import Host, rack
from muxcam.instrument.view.bench_window import BenchWindow


class _Lazy:
    needs_continuity = True

    def __init__(self, make):
        self._make, self._made = make, None

    def gap(self, missed):
        self._made.gap(missed)

    def process(self, frame):
        self._made = self._made or self._make()
        return self._made.process(frame)


class _ThisProcess:
    """Stands in for `Host`, which takes a second to start."""

    load = _Lazy

    def __init__(self, urgent):
        pass

    def close(self):
        pass


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack
    # Or another thread might be the one to collect the window, which Qt does not survive.
    gc.collect()


@pytest.fixture
def user(qtbot, stack, monkeypatch):
    monkeypatch.setattr(rack, "Host", _ThisProcess)
    return User(qtbot, stack)


@pytest.fixture
def real_hosts(user, monkeypatch):
    monkeypatch.setattr(rack, "Host", Host)


@pytest.fixture
def live(user, stack, tmp_path):
    """Opens a small bench's window."""

    def make(kind="photodiode", calibrated=True, choices=None, tasks=(), bench=None, **changes):
        bench = stack.enter_context(bench or small_bench(kind, **changes))
        calibration = calibration_of(kind) if calibrated else None
        return user.open(BenchWindow(bench, calibration, choices or CHOICES[kind], tasks, "bench", tmp_path))

    return make
