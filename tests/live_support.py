"""Small benches and processors for the tests of streaming and of the view."""

import os
import threading
import time
from functools import cache

import benches
import numpy as np

from muxcam.instrument import Processor
from muxcam.instrument.streaming import Choices

PATIENCE_S = 120
_BENCHES = {
    "photodiode": {"dmd": {"shape": (64, 64)}, "light": {"photons_per_mirror_s": 6e9}},
    "testbed": {
        "dmd": {"shape": (160, 192)},
        "camera": {"shape": (90, 100)},
        "optics": {"circle_mirrors": 130, "shift_px": (1.3, -2.1), "halo_mirrors": 15},
    },
}
CHOICES = {
    "photodiode": Choices("hadamard", 8, rate=0.25, exposure_s=2e-3),
    "testbed": Choices("designed", 16, rate=0.02),
}


def live_bench(kind="photodiode", realtime=True, **changes):
    return benches.small_bench(kind, _BENCHES, realtime=realtime, **changes)


@cache
def calibration_of(kind):
    with live_bench(kind, realtime=False) as bench:
        return bench.calibrate()


def prepared(bench, kind="photodiode"):
    return CHOICES[kind].prepare(bench, CHOICES[kind].load(), calibration_of(kind))


def write_small_bench(folder, realtime=False, family="hadamard"):
    """Returns the arguments that make a command use it."""
    (folder / "bench.toml").write_text(
        f'[simulator]\npreset = "photodiode"\nrealtime = {str(realtime).lower()}\n'
        "dmd.shape = [64, 64]\nlight.photons_per_mirror_s = 6e9\n"
    )
    calibration_of("photodiode").save(folder / "cal.h5")
    patterns = ["--patterns", family, "--block", "8", "--rate", "0.25", "--exposure-ms", "2"]
    return [str(folder / "bench.toml"), "--calibration", str(folder / "cal.h5"), *patterns]


def is_stopped(bench):
    return bench.rig.modulator.run is None and not bench.rig.detector.armed


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.005)


class Level(Processor):
    def process(self, frame):
        return {"mean": frame.readings.mean(), "note": "=<b>1</b>"}


class Held(Processor):
    """Blocks in its first frame until `release` is set, and notes what it is told."""

    needs_continuity = True

    def __init__(self):
        self.release, self.heard = threading.Event(), []

    def gap(self, missed):
        self.heard.append(("gap", missed))

    def process(self, frame):
        assert self.release.wait(PATIENCE_S)
        self.heard.append(getattr(frame, "index", frame))


class FailsAtTwo(Processor):
    def process(self, frame):
        return 1 / (frame.index - 2) if frame.index < 2 else 1 // 0


class Witness(Processor):
    """Does as its frame says, or else tells what it knows."""

    needs_continuity = True

    def __init__(self):
        self._sensing, self._missed = None, 0

    def gap(self, missed):
        self._missed += missed

    def process(self, frame):
        if frame == "crash":
            os._exit(7)
        if frame == "hang":
            time.sleep(10 * PATIENCE_S)
        if frame == "raise":
            raise KeyError("oops")
        print("a word for the terminal")
        same, self._sensing = frame.sensing is self._sensing, frame.sensing
        return {"pid": os.getpid(), "same": same, "missed": self._missed, "sum": float(np.sum(frame.readings))}


class _Lazy:
    needs_continuity = True

    def __init__(self, make, present=lambda _, result: result):
        self._make, self._present, self._made = make, present, None

    def gap(self, missed):
        self._made.gap(missed)

    def process(self, frame):
        self._made = self._made or self._make()
        return self._present(self._made, self._made.process(frame))


class ThisProcess:
    """Stands in for `Host`, which takes a second to start."""

    load = _Lazy

    def __init__(self, urgent=False):
        pass

    def close(self):
        pass
