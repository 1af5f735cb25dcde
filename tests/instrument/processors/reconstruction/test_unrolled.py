from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from muxcam.instrument import Reconstruction, Sensing, patterns, reconstruct, sense
from muxcam.instrument.core import DenseMatrix
from support import photo, psnr


def gain(scene, chosen, noise=0.0):
    frame = sense(scene, chosen, noise)
    return psnr(reconstruct(frame, "unrolled"), scene) - psnr(reconstruct(frame, "linear"), scene)


def test_it_is_the_default():
    assert Reconstruction().method == "unrolled"


@pytest.mark.parametrize(
    "chosen",
    [
        patterns.gaussian(33, 109, seed=2**32 - 1),
        patterns.designed(20, 60),
        patterns.bernoulli((14, 26), 80),
        patterns.from_matrix(np.random.default_rng(0).random((150, 28 * 28)) < 0.2),
        patterns.hadamard(128, 2500),
    ],
    ids=["gaussian", "designed", "oblong", "sparse masks", "one block"],
)
def test_it_beats_linear_by_a_decibel_on_patterns_that_it_never_saw(chosen):
    assert gain(photo(128), chosen) > 1


def unnatural(kind):
    rows, cols = np.indices((99, 99))
    return {
        "dark": 0.03 * photo(),
        "bars": (cols // (2 + rows // 20) % 2) * 1.0,
        "checks": (rows // 11 + cols // 11) % 2 * 0.8 + 0.1,
        "points": (np.random.default_rng(0).random((99, 99)) < 0.004) * 1.0,
        "speckle": np.random.default_rng(0).random((99, 99)),
    }[kind]


@pytest.mark.parametrize("noise", [0, 0.05, 1.0])
@pytest.mark.parametrize("kind", ["dark", "bars", "checks", "points", "speckle"])
@pytest.mark.parametrize(
    "chosen", [patterns.gaussian(33, 109), patterns.designed(33, 109)], ids=["gaussian", "designed"]
)
def test_it_keeps_up_with_linear_on_unnatural_or_noisy_scenes(chosen, kind, noise):
    assert gain(unnatural(kind), chosen, noise) > -0.1


@pytest.mark.parametrize(
    ("scene", "chosen"),
    [
        (gaussian_filter(photo(), 4), patterns.designed(33, 109)),
        (gaussian_filter(photo(), 4), patterns.gaussian(33, 272)),
        (photo(), patterns.hadamard(16, 32, order="natural")),
    ],
    ids=["blurred, designed", "blurred, gaussian", "blind along one axis"],
)
def test_it_gives_way_to_linear_where_it_cannot_help(scene, chosen):
    assert gain(scene, chosen) > -0.1


def test_matrix_free_patterns_give_what_their_stored_matrix_gives():
    scene, matrix = photo(64), patterns.hadamard(64, 300).matrix
    stored = sense(scene, patterns.hadamard(64, 300), noise=1.0)
    assert isinstance(stored.sensing.matrix, DenseMatrix)
    free = replace(stored, sensing=Sensing.ideal(matrix, scene.shape))
    assert psnr(reconstruct(free), reconstruct(stored).clip(0, 1)) > 38


@pytest.mark.parametrize("chosen", [patterns.gaussian(33, 109), patterns.hadamard((60, 99), rate=0.3)])
def test_the_large_network_is_better(chosen):
    scene = photo(120, 198, "ascent")
    small, large = (psnr(reconstruct(sense(scene, chosen), name), scene) for name in ("unrolled", "unrolled-large"))
    assert large > small + 0.05
