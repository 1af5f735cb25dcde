"""What `muxcam patterns --images` writes must describe the pictures beside it."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from muxcam.instrument import Recording, patterns, reconstruct
from support import photo, psnr


def measure(cli, scene, *options):
    """As a lab does with its own software. Gives the pictures, one reading for each in y.npy, and the message."""
    size = f"{len(scene)}x{len(scene)}"
    said = cli("patterns", *options, "--block", len(scene), "--dmd", size, "--single", "--images", "shown").succeeded()
    masks = np.array([np.asarray(Image.open(path).convert("L")) / 255 for path in sorted(Path("shown").iterdir())])
    np.save("y.npy", np.tensordot(masks, scene))
    return masks, said


@pytest.mark.parametrize("bits", [1, 8])
@pytest.mark.parametrize("encoding", ["offset", "differential"])
@pytest.mark.parametrize("family", patterns.FAMILIES)
def test_the_matrix_is_the_pictures(cli, family, encoding, bits):
    scene = photo(32)
    options = ("--count", 20, "--encoding", encoding, "--bits", bits, "--image-format", "bmp", "-o", "masks.npy")
    masks, _ = measure(cli, scene, family, *options)
    assert {path.suffix for path in Path("shown").iterdir()} == {".bmp"}
    np.testing.assert_allclose(np.load("masks.npy"), masks.reshape(len(masks), -1), atol=1e-6)
    for number, kind in enumerate([(), ("--readings", "masks"), ("--readings", "pairs")][: 2 + (encoding != "offset")]):
        cli("import", "y.npy", "--matrix", "masks.npy", *kind, "-o", f"{number}.h5").succeeded()
        with Recording(f"{number}.h5") as run:
            # Twenty of these see only a corner, or only fine detail.
            assert psnr(reconstruct(run[0], "linear"), scene) > (11 if family in ("raster", "s-matrix") else 14)


@pytest.mark.parametrize("family", ["hadamard", "fourier"])
def test_the_command_that_it_prints_imports_a_large_block(cli, family):
    scene = photo(128)
    _, said = measure(cli, scene, family, "--count", 520)
    assert "shown-masks.h5" in said
    cli("import", "y.npy", "--matrix", "shown-masks.h5", "-o", "run.h5").succeeded()
    with Recording("run.h5") as run:
        np.testing.assert_allclose(run[0].sensing.forward(scene), run[0].readings, rtol=2e-3)
        assert psnr(reconstruct(run[0], "linear"), scene) > 19
