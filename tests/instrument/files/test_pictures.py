"""Picture files that state how they are to be read."""

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from muxcam.instrument.files.picture_reader import read_picture
from support import photo

SCENE = photo(24, 36)
BYTES, TWELVE_BITS = np.rint(SCENE * 255).astype(np.uint8), np.rint(SCENE * 4095).astype(np.uint16)


@pytest.mark.parametrize("mode", ["CMYK", "YCbCr"])
def test_a_tiff_in_other_colours(mode, tmp_path):
    Image.fromarray(BYTES).convert("RGB").convert(mode).save(tmp_path / "a.tif")
    np.testing.assert_allclose(read_picture(tmp_path / "a.tif"), SCENE, atol=0.01)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_is_turned_upright(orientation, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", BYTES, extratags=[(274, "H", 1, orientation, True)])
    stored = Image.fromarray(BYTES)
    stored.getexif()[274] = orientation
    np.testing.assert_allclose(read_picture(tmp_path / "a.tif") * 255, ImageOps.exif_transpose(stored), atol=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"bitspersample": 12},
        {"extratags": [(281, "H", 1, 4095, True)]},
        {"ome": True, "metadata": {"SignificantBits": 12}},
    ],
)
def test_a_tiff_that_states_12_bits(options, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", TWELVE_BITS, **options)
    np.testing.assert_allclose(read_picture(tmp_path / "a.tif"), SCENE, atol=2e-4)


@pytest.mark.parametrize("white", [63, 255, 4095, 65535])
@pytest.mark.parametrize("kind", ["P2", "P5"])
def test_a_pgm_states_its_white(kind, white, tmp_path):
    values = np.rint(SCENE * white).astype(">u2" if white > 255 else "u1")
    body = values.tobytes() if kind == "P5" else " ".join(map(str, values.ravel())).encode() + b"\n"
    (tmp_path / "a.pgm").write_bytes(f"{kind}\n# camera 1\n36 24\n{white}\n".encode() + body)
    np.testing.assert_allclose(read_picture(tmp_path / "a.pgm"), values / white, atol=0.004)
