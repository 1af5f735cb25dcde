import itertools
from contextlib import closing

import cv2
import numpy as np
import pytest
from live_support import is_stopped, live_bench

from muxcam.calibration.probe import Probe
from muxcam.drivers import SettingsError
from muxcam.instrument import InputError
from muxcam.instrument.bench.alignment import FOCUS_CELLS, TEST_PATTERNS, draw_pattern, looks
from support import photo


def look(bench, name, cell=16, exposure_s=None, after=0):
    with closing(looks(Probe(bench.modulator, bench.detector), name, cell, exposure_s)) as each:
        return next(itertools.islice(each, after, None))


def test_the_patterns_differ_and_the_letter_has_no_symmetry():
    drawn = {name: draw_pattern(name, (96, 96), 8) for name in TEST_PATTERNS if name != FOCUS_CELLS}
    assert len({pattern.tobytes() for pattern in drawn.values()}) == len(drawn)
    turns = [np.rot90(letter, turn) for letter in (drawn["Letter F"], drawn["Letter F"].T) for turn in range(4)]
    assert len({turn.tobytes() for turn in turns}) == 8
    with pytest.raises(InputError, match="Checkerboard"):
        draw_pattern("zebra", (8, 8))


def test_a_cameras_figure_follows_the_focus_and_not_the_light():
    def figure(blur, exposure_s=6e-3):
        with live_bench("testbed", realtime=False, optics={"blur_mirrors": blur}) as bench:
            return look(bench, "Checkerboard", exposure_s=exposure_s).focus

    sharp, soft, softer = map(figure, (0.5, 1.5, 3.0))
    assert sharp > 1.1 * soft > 1.3 * softer
    assert figure(0.5, 3e-3) == pytest.approx(sharp, rel=0.05)


def test_a_photodiodes_figure_follows_the_focus_of_the_scene():
    def figure(blur):
        with live_bench(realtime=False) as bench:
            bench.set_scene(cv2.GaussianBlur(photo(64), (0, 0), blur))
            focus = look(bench, FOCUS_CELLS, cell=2).focus
            assert is_stopped(bench)
        return focus

    assert figure(0.3) > 1.2 * figure(1.5) > 1.5 * figure(4)


@pytest.mark.parametrize("photons", [3e5, 8e6])
def test_the_exposure_follows_the_light_and_the_mirrors_end_off(photons):
    with live_bench("testbed", realtime=False, light={"photons_per_mirror_s": photons}) as bench:
        assert not 0.4 < look(bench, "All on").fill < 0.95
        assert 0.4 < look(bench, "All on", after=4).fill < 0.95
        assert not bench.rig.modulator.held.tile(0).any()


def test_darkness_gives_no_figure_and_an_impossible_exposure_is_refused():
    with live_bench("testbed", realtime=False) as bench:
        assert np.isnan(look(bench, "All off").focus)
        with pytest.raises(SettingsError, match="exposures from"):
            look(bench, "All on", exposure_s=99)
