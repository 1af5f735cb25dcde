import numpy as np
import pytest
import torch
from torch.nn import functional

from muxcam.instrument import InputError, Reconstruction, patterns, reconstruct, sense
from muxcam.instrument.core import Posterior
from muxcam.instrument.processors.reconstruction import reconnet
from muxcam.instrument.processors.reconstruction.reconnet import denoise, network
from support import photo, psnr


def as_published(model, blocks):
    maps = blocks[:, None]
    for half in range(2):
        maps = functional.conv2d(maps, model["wide"][half].view(64, 1, 11, 11), model["wide_bias"][half], padding=5)
        maps = functional.conv2d(maps.relu(), model["point"][half].view(32, 64, 1, 1), model["point_bias"][half])
        kernel = model["narrow"][half].view(1, 32, 7, 7)
        maps = functional.conv2d(maps.relu(), kernel, model["narrow_bias"][half], padding=3)
        maps = maps if half else maps.relu()
    return maps[:, 0]


@pytest.mark.parametrize("shape", [(9, 33, 33), (1, 90, 40)], ids=["in chunks", "in bands"])
def test_the_quick_form_is_the_papers_six_convolutions(shape, monkeypatch):
    monkeypatch.setattr(reconnet, "_BAND_PIXELS", 1200)
    model, blocks = reconnet.shipped_network(272), torch.rand(shape, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(
        reconnet._convolve_in_parts(model, blocks), as_published(model.state_dict(), blocks), atol=1e-4, rtol=0
    )


@pytest.mark.parametrize(("count", "gain"), [(10, -0.2), (43, 0), (109, 0.2), (272, 0.5)])
def test_the_shipped_networks_are_for_the_seeded_matrices(count, gain):
    model, chosen = reconnet.shipped_network(count), patterns.gaussian(33, count)
    assert model.is_for(chosen.matrix)
    assert not model.is_for(patterns.gaussian(33, count, seed=1).matrix)
    frame = sense(photo(132), chosen)
    first = frame.sensing.from_blocks(model.first_layer(torch.tensor(frame.readings)).detach().numpy())
    assert psnr(reconstruct(frame, "reconnet", denoiser="none"), photo(132)) > psnr(first, photo(132)) + gain


@pytest.mark.parametrize("order", ["C", "F"])
def test_another_matrix_does_about_as_well(order):
    other = patterns.from_matrix(patterns.gaussian(33, 109, seed=7).matrix.values, order=order)
    own, adapted = (
        reconstruct(sense(photo(132), chosen), "reconnet") for chosen in (patterns.gaussian(33, 109), other)
    )
    # The paper's table 3.3 gives up 0.95 dB at this rate.
    assert psnr(adapted, photo(132)) > psnr(own, photo(132)) - 0.95


def test_the_transpose_initialisation():
    matrix = patterns.gaussian((4, 6), 5).matrix
    first = network.ReconNet(matrix, "transpose").first_layer(torch.eye(5)).detach()
    np.testing.assert_array_equal(first.flatten(1), matrix.values)


def test_the_noise_estimate_is_the_papers():
    frame = sense(photo(), patterns.gaussian(33, 109))
    canvas = reconstruct(frame, "reconnet", denoiser="none")
    expected = np.median(np.sqrt(((frame.readings - frame.sensing.forward(canvas)) ** 2).mean(1)))
    assert reconnet.noise_estimate(Posterior(frame), canvas) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("denoiser", ["nlm", "bm3d"])
def test_the_denoiser_helps(denoiser):
    frame = sense(photo(), patterns.gaussian(33, 272))
    with_it, without = (psnr(reconstruct(frame, "reconnet", denoiser=name), photo()) for name in (denoiser, "none"))
    assert with_it > without


def test_missing_bm3d_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(denoise, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"muxcam\[bm3d\]"):
        Reconstruction("reconnet", denoiser="bm3d")
