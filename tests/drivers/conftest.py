from contextlib import ExitStack

import numpy as np
import pytest
from benches import SMALL_CAMERA

from muxcam.drivers import Placement, Playlist, fastest_timing
from muxcam.instrument import Bench
from muxcam.simulator.emulators import emulate


class Lab:
    """Emulated devices on one rig, opened through a bench file as a user's would be."""

    def __init__(self, stack, modulator, detector, **physics):
        small = SMALL_CAMERA if "camera" in detector.physics else {}
        self.emulated = stack.enter_context(emulate(modulator, detector, **small | physics))
        self.modulator, self.detector, self.rig, self.path = modulator, detector, self.emulated.rig, self.emulated.path
        self.rig.stage.prepare("white")
        self._stack = stack

    def open(self, modulator=None, detector=None):
        return self._stack.enter_context(Bench.open(self.emulated.write(modulator, detector)))


class Code:
    """A random run of all-on and all-off patterns, in whose readings any shift shows."""

    def __init__(self, bench, count=24, exposure_s=None, delay_s=None):
        limits = bench.modulator.limits, bench.detector.limits
        camera = limits[1].is_camera
        self.on = (np.random.default_rng(count).permutation(count) % 2).astype(np.uint8)
        self.playlist = Playlist(
            count, self.on[:, None, None].__getitem__, Placement((1, 1), repeats=limits[0].shape), 1
        )
        exposure_s = exposure_s or max(1e-3 if camera else 2e-4, limits[1].shortest_s)
        self.timing = fastest_timing(*limits, 1, exposure_s, 150e-6 * (not camera) if delay_s is None else delay_s)
        self.bench = bench

    def start(self, loop=False):
        self.bench.modulator.load(self.playlist, self.timing)
        self.bench.detector.arm(self.timing, None if loop else len(self.on))
        self.bench.modulator.start(loop)
        return self

    def read(self, count=None):
        """The brightness of each reading, which is NaN where it failed."""
        count, found = count or len(self.on), []
        while len(found) < count and (batch := self.bench.detector.read(20.0)):
            failed = False if batch.failed is None else batch.failed
            found += list(np.where(failed, np.nan, batch.values.mean((1, 2))))
        return np.array(found[:count])

    def matches(self, brightness):
        """Whether every reading that did not fail is in its place."""
        known = np.isfinite(brightness)
        bright = brightness > (np.nanmin(brightness) + np.nanmax(brightness)) / 2
        return len(brightness) >= len(self.on) and np.array_equal(bright[known], np.resize(self.on, len(bright))[known])

    def plays_in_step(self):
        brightness = self.start().read()
        self.bench.modulator.stop()
        self.bench.detector.stop()
        return np.isfinite(brightness).all() and self.matches(brightness)


@pytest.fixture
def lab():
    with ExitStack() as stack:
        yield lambda *emulators, **physics: Lab(stack, *emulators, **physics)


@pytest.fixture(scope="session")
def code():
    return Code
