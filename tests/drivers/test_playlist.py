import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from muxcam.drivers import ALL_OFF, ALL_ON, Placement, Playlist, SettingsError

pairs = st.tuples(st.integers(1, 4), st.integers(1, 4))


@given(pairs, pairs, pairs, st.integers(1, 3))
def test_each_mirror_shows_its_own_pixel_of_the_tile(tile_shape, origin, repeats, scale):
    tile = np.random.default_rng(0).integers(1, 256, tile_shape, np.uint8)
    placement = Placement(tile_shape, origin, repeats, scale, clip=(20, 30))
    mirrors = Playlist(1, lambda _: tile, placement).render(0, (20, 30))
    rows, cols = np.indices((20, 30)) - np.reshape(origin, (2, 1, 1))
    inside = (rows >= 0) & (cols >= 0) & (rows < tile_shape[0] * scale * repeats[0])
    inside &= cols < tile_shape[1] * scale * repeats[1]
    assert np.array_equal(mirrors, inside * tile[rows // scale % tile_shape[0], cols // scale % tile_shape[1]])


def test_masks_in_any_form_give_the_same_mirrors():
    mask = np.random.default_rng(0).random((4, 6)) > 0.5
    for form in (mask, mask.astype(np.uint8), np.asfortranarray(mask * np.uint8(255))):
        assert np.array_equal(Playlist.of([form], bits=1).tile(0), mask * 255)


def test_references_can_be_selected():
    chosen = Playlist.of([np.full((2, 2), 7, np.uint8)]).select([ALL_ON, 0, ALL_OFF])
    assert [chosen.tile(index)[0, 0] for index in range(3)] == [255, 7, 0]


def test_patterns_that_cannot_be_shown_are_refused():
    with pytest.raises(SettingsError, match="uint8"):
        Playlist.of([np.ones((2, 2))]).tile(0)
    with pytest.raises(SettingsError, match="do not fit"):
        Playlist.of([np.ones((5, 2), np.uint8)]).render(0, (4, 4))
