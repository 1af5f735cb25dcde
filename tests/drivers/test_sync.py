import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from muxcam.drivers import ALL_OFF, ALL_ON, Flag
from muxcam.drivers.sync import check_references, check_times, into_uploads


@given(st.integers(1, 400), st.integers(5, 120), st.booleans())
def test_uploads_hold_every_pattern_once_between_references(count, capacity, close_start):
    uploads = into_uploads(count, capacity, close_start)
    assert [index for upload in uploads for index in upload if index >= 0] == list(range(count))
    for upload in uploads:
        assert len(upload) <= capacity
        assert (upload[0], *upload[-3:]) == (ALL_ON, ALL_OFF, ALL_ON, ALL_OFF)
    assert (len(uploads) == 1) == (count + 4 <= capacity)


@given(st.integers(8, 200), st.integers(0, 10**6), st.sampled_from([1.0, 1e-3]))
def test_one_lost_or_extra_reading_shows_at_the_references(count, seed, light):
    random = np.random.default_rng(seed)
    (shown,) = into_uploads(count, 1000)
    one_pass = np.select(
        [np.equal(shown, ALL_ON), np.equal(shown, ALL_OFF)], [1, 0], random.normal(0.5, 0.02, len(shown))
    )
    looped, place = light * np.tile(one_pass, 2), random.integers(len(shown) - 1)
    assert check_references(looped[: len(shown)], shown, 1.2) is Flag.NONE
    for spoilt in (np.delete(looped, place), np.insert(looped, place, looped[place])):
        assert check_references(spoilt[: len(shown)], shown, 1.2) is not Flag.NONE


def test_noise_alone_is_dark():
    (shown,) = into_uploads(40, 100)
    for noise in np.random.default_rng(0).normal(10, 0.01, (50, len(shown))):
        assert check_references(noise, shown, 4095) is Flag.DARK


def test_a_lost_and_an_extra_trigger_show_in_the_times():
    assert check_times(np.arange(9.0)) is Flag.NONE
    assert check_times(np.array([0, 1, 3, 4, 5, 5.5, 6, 7, 8])) is Flag.OUT_OF_STEP
