import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from muxcam.instrument.files.pictures import save_video
from muxcam.instrument.files.scenes import open_scene
from muxcam.simulator import SceneError
from support import photo

BYTES = np.rint(255 * photo(24, 32)).astype(np.uint8)
GREY = BYTES / 255
RGB = np.dstack([BYTES] * 3)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("8 bit.png", lambda path: Image.fromarray(BYTES).save(path)),
        ("16 bit.png", lambda path: Image.fromarray(BYTES * np.uint16(257)).save(path)),
        ("colour.BMP", lambda path: Image.fromarray(RGB).save(path)),
        ("alpha.png", lambda path: Image.fromarray(RGB).convert("RGBA").save(path)),
        ("grey alpha.png", lambda path: Image.fromarray(BYTES).convert("LA").save(path)),
        ("palette.png", lambda path: Image.fromarray(BYTES).convert("P").save(path)),
        ("lzw.tif", lambda path: Image.fromarray(BYTES).save(path, compression="tiff_lzw")),
        ("16 bit.tif", lambda path: tifffile.imwrite(path, BYTES * np.uint16(257), byteorder=">")),
        ("float.tif", lambda path: tifffile.imwrite(path, GREY.astype(np.float32))),
        ("double.tiff", lambda path: tifffile.imwrite(path, GREY)),
        ("float 255.tif", lambda path: tifffile.imwrite(path, BYTES.astype(np.float32))),
        ("alpha.tif", lambda path: Image.fromarray(RGB).convert("RGBA").save(path)),
        ("planar.tif", lambda path: tifffile.imwrite(path, RGB.transpose(2, 0, 1), photometric="rgb", planarconfig=2)),
        ("palette.tif", lambda path: Image.fromarray(BYTES).convert("P").save(path)),
        ("negative.tif", lambda path: tifffile.imwrite(path, ~BYTES, photometric="miniswhite")),
        ("array.npy", lambda path: np.save(path, GREY)),
    ],
)
def test_every_form_of_a_picture_reads_alike(name, save, tmp_path):
    save(path := tmp_path / f"scène {name}")
    (picture,) = open_scene(path)
    # Some programs widen a palette to 16 bits by 256 and others by 257.
    np.testing.assert_allclose(picture, GREY, atol=0.004 if name == "palette.tif" else 1e-6)


@pytest.mark.parametrize(
    "options", [{"photometric": "minisblack"}, {"imagej": True}, {"imagej": True, "truncate": True}]
)
def test_a_tiff_stack_is_a_video(options, tmp_path):
    tifffile.imwrite(tmp_path / "stack.tif", np.array([BYTES // n for n in (1, 2, 3, 4, 5)]), **options)
    scene = open_scene(tmp_path / "stack.tif")
    assert len(scene) == 5
    for number in np.arange(5)[::-1]:
        np.testing.assert_allclose(scene.read(number), BYTES // (number + 1) / 255, atol=1e-6)


@pytest.mark.parametrize("form", ["stack.npy", "stack.tif", "folder"])
@pytest.mark.parametrize("kind", [np.float32, np.int32])
def test_the_dark_and_bright_frames_of_counts_are_scaled_alike(kind, form, tmp_path):
    counts = np.array([np.full((6, 7), level) for level in (1, 200, 40_000)], kind)
    np.save(tmp_path / "stack.npy", counts)
    tifffile.imwrite(tmp_path / "stack.tif", counts, photometric="minisblack")
    (tmp_path / "folder").mkdir()
    for number, frame in enumerate(counts):
        tifffile.imwrite(tmp_path / "folder" / f"{number}.tif", frame)
    assert np.array(list(open_scene(tmp_path / form))) == pytest.approx(counts / 65535)


def test_frames_without_zero_padding_keep_their_order(tmp_path):
    for number in range(12):
        cv2.imwrite(str(tmp_path / f"frame{number}.png"), np.full((4, 4), number, np.uint8))
    (tmp_path / "Thumbs.db").write_bytes(b"")
    (tmp_path / "._frame1.png").write_bytes(b"")
    assert [round(255 * picture[0, 0]) for picture in open_scene(tmp_path)] == list(range(12))


def test_a_video_can_be_read_in_any_order(tmp_path):
    save_video((np.full((32, 32), 40 * n, np.uint8) for n in range(6)), path := tmp_path / "vidéo 1.mp4", 10)
    scene = open_scene(path)
    assert (len(scene), scene.fps) == (6, 10)
    assert [round(scene.read(n).mean() * 255 / 40) for n in (4, 1, 5)] == [4, 1, 5]


def test_colour_is_kept_on_request(tmp_path):
    Image.new("RGB", (4, 4), (255, 0, 0)).save(tmp_path / "red.png")
    assert open_scene(tmp_path / "red.png", colour=True).read(0)[0, 0].tolist() == [1, 0, 0]
    assert open_scene(tmp_path / "red.png").read(0)[0, 0] == pytest.approx(0.299)


@pytest.mark.parametrize("name", ["cut.png", "cut.tif", "cut.mp4", "cut.npy"])
@pytest.mark.parametrize("content", [b"", b"II*\0 not a picture"])
def test_a_damaged_file_is_refused(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SceneError, match=name):
        list(open_scene(tmp_path / name))


@pytest.mark.parametrize(("values", "words"), [(GREY * 37.3, "ambiguous"), (GREY * np.nan, "NaN")])
def test_floats_with_no_clear_white_are_refused(values, words):
    with pytest.raises(SceneError, match=words):
        open_scene(values).read(0)


@pytest.mark.parametrize("name", ["huge.png", "huge.tif"])
def test_a_picture_past_the_limit_is_refused(name, tmp_path):
    Image.new("1", (9000, 9000)).save(tmp_path / name)
    with pytest.raises(SceneError, match="limit"):
        open_scene(tmp_path / name).read(0)
