import numpy as np
import pytest
from scipy import ndimage

from muxcam.instrument.core import prior
from muxcam.instrument.core.linear.filters import Filters, lags


@pytest.mark.parametrize("canvas", [(33, 33), (20, 99), (131, 64)])
def test_a_response_filters_as_its_kernel_does(canvas):
    filters, random = Filters(canvas), np.random.default_rng(0)
    picture, kernel = random.standard_normal(filters.size, np.float32), np.pad(random.random((3, 3)), (0, 2), "reflect")
    found = filters.apply(picture.ravel(), filters.response(kernel, np.arange(-2, 3)))
    assert found == pytest.approx(ndimage.convolve(picture, kernel, mode="wrap").ravel(), abs=1e-4)


def test_the_stencil_undoes_the_prior_for_waves_of_middling_length():
    filters = Filters((750, 750))
    side = filters.size[0]
    power = np.fft.fft2(prior.covariance(lags(side)[:, None], lags(side))).real
    for cycles in (24, 48, 96):
        wave = np.cos(2 * np.pi * cycles / side * np.indices(filters.size).sum(0)).astype(np.float32)
        gain = filters.over_prior(wave.ravel(), 2).reshape(filters.size)[side // 2, side // 2]
        assert 2 * gain * power[cycles, cycles] == pytest.approx(1, abs=0.3)
