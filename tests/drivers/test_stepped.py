import time
from types import SimpleNamespace

import numpy as np
import pytest

from muxcam.drivers import (
    DeviceError,
    Flag,
    Playback,
    Playlist,
    SettingsError,
    SteppedDetector,
    SteppedModulator,
    Timing,
    TriggerError,
)

PLAYLIST = Playlist.of([np.full((2, 3), value, np.uint8) for value in (100, 150, 120)])


def playback_of(read):
    """`read` is given every mirror value shown so far."""
    shown = [0]
    projector = SimpleNamespace(shape=(2, 3), show=lambda mirrors: shown.append(int(mirrors[0, 0])))
    meter = SimpleNamespace(shape=(1, 1), full_scale=300, snap=lambda _: read(shown))
    return Playback(SteppedModulator(projector), SteppedDetector(meter), PLAYLIST, Timing(0.01, 0.01))


def test_a_meter_may_return_a_plain_number():
    assert playback_of(lambda shown: shown[-1]).once().patterns.ravel().tolist() == [100, 150, 120]


def test_stale_frames_are_noticed():
    with pytest.raises(TriggerError, match="stale"):
        playback_of(lambda shown: shown[-2]).once()


def test_a_nan_reading_is_flagged():
    (result,) = playback_of(lambda shown: np.nan if shown[-1] == 150 else shown[-1]).passes(1)
    assert result.fault is Flag.MISSING_READINGS


@pytest.mark.parametrize(("read", "words"), [(lambda _: 1 / 0, "ZeroDivisionError"), (lambda _: [1, 2], "shape")])
def test_a_failing_class_gives_a_device_error(read, words):
    with pytest.raises(DeviceError, match=words):
        playback_of(read).once()


def test_a_missing_attribute_is_named():
    with pytest.raises(SettingsError, match="full_scale"):
        SteppedDetector(SimpleNamespace(shape=(1, 1), snap=print))


def test_the_estimate_counts_the_time_that_the_devices_take():
    playback = playback_of(lambda shown: time.sleep(0.03) or shown[-1])
    playback.once()
    assert playback.exposing_s() >= 0.029 * len(playback.shown)
