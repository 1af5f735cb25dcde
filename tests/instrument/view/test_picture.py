import itertools

import numpy as np
import pytest

from muxcam.instrument import Bands
from muxcam.instrument.view import theme
from muxcam.instrument.view.picture import PicturePanel

RAMP = (np.arange(40)[:, None] * 100 + np.arange(60) + 1).astype(np.float32)


@pytest.fixture
def panel(user):
    theme.apply()
    panel = user.open(PicturePanel())
    panel.draw(RAMP)
    return panel


def test_the_cursor_reads_the_pixel_under_it_and_follows_new_pictures(panel, user):
    user.point(panel.canvas, 12.5, 7.5)
    user.until(lambda: "x 12, y 7: 713" in panel.cursor_text.text())
    panel.draw(np.where(RAMP == 713, np.nan, RAMP))
    assert "x 12, y 7: cannot be trusted" in panel.cursor_text.text()
    panel.draw(np.dstack([RAMP, 2 * RAMP, 3 * RAMP]))
    assert "713, 1426, 2139" in panel.cursor_text.text()


def test_the_profile_follows_the_line(panel, user):
    np.testing.assert_array_equal(panel.profile.curve.yData, RAMP[20])
    user.drag(panel.canvas, (30, 20.5), (30, 5.5))
    user.until(lambda: panel.profile.curve.yData[30] == RAMP[5, 30])
    user.click(panel.profiled)
    assert not panel.profile.isVisible()
    assert not panel.line.isVisible()


def test_levels_are_automatic_until_dragged(panel, user):
    panel.draw(2 * RAMP)
    user.until(lambda: panel.levels[1] == pytest.approx(2 * RAMP.max(), rel=0.01))
    high = panel.levels[1]
    panel.draw(2.02 * RAMP)
    user.until(lambda: panel.profile.curve.yData[0] == 2.02 * RAMP[20, 0])
    assert panel.levels[1] == high
    box = panel.histogram.item.vb
    across = box.viewRect().center().x()
    user.drag(panel.histogram, (across, high), (across, high / 2), box)
    assert not panel.auto.isChecked()
    panel.draw(4 * RAMP)
    assert panel.canvas.image.getLevels()[1] == pytest.approx(high / 2, rel=0.05)
    user.click(panel.auto)
    assert panel.canvas.image.getLevels()[1] == pytest.approx(4 * RAMP.max(), rel=0.01)


def test_pixels_that_were_not_measured_stay_out_of_the_histogram(panel):
    panel.draw(RAMP.T, RAMP.T > 2000)
    assert panel.histogram.item.plot.xData.min() > 2000


def test_flat_and_untrusted_pictures_are_drawn(panel):
    for value, shape in itertools.product([0.0, 0.5, np.nan, np.inf, 1e-12], [(1, 1), (40, 60), (5, 3, 3)]):
        panel.draw(np.full(shape, value, np.float32))
        assert not panel.grab().isNull()
        assert np.isfinite(panel.levels).all()


def test_a_cube_has_a_band_slider_and_a_spectrum(panel):
    cube = np.random.default_rng(0).random((16, 24, 5), np.float32)
    panel.draw(cube, bands=Bands("wavelength", (400.0, 500.0, 600.0, 700.0, 800.0), "nm"))
    assert np.allclose(panel.picture, cube.mean(2))
    panel.spectrum.mean.setChecked(False)
    panel.spectrum.slider.setValue(3)
    assert np.array_equal(panel.picture, cube[..., 3])
    assert panel.spectrum.caption.text() == "700.0 nm"
    panel.spectrum.point_at((2, 7))
    assert np.allclose(panel.spectrum.plot.listDataItems()[0].getData(), [np.arange(400, 900, 100), cube[2, 7]])
    panel.spectrum.in_region.setChecked(True)
    assert np.allclose(panel.spectrum.plot.listDataItems()[0].getData()[1], cube[6:10, 9:15].mean((0, 1)))
    panel.draw(cube[..., :3])
    assert panel.spectrum.isHidden()
