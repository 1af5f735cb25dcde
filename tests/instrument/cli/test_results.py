import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import cv2
import h5py
import numpy as np
import pytest
import tifffile
from benches import write_bench
from scipy.io import loadmat

from muxcam.instrument import __version__, patterns, record, sense
from muxcam.instrument.compare import registered, score
from support import photo, psnr

NOTE = "Flügel <3> & =A1"


@pytest.fixture
def cubes(cli, tmp_path):
    bench = write_bench(tmp_path / "b.toml", "spectrometer", spectrometer={"pixels": 5})
    notes = ["--note", f"sample={NOTE}", "--note", "power_mw=1.5", "--note", "id=007"]
    cli(
        "acquire", bench, "--patterns", "hadamard", "--block", "4x8", "--rate", 1, "--frames", 2, *notes, "-o", "run.h5"
    ).succeeded()
    cli("reconstruct", "run.h5", "--method", "linear", "-o", "out.npy").succeeded()
    return np.load("out.npy")


def test_every_result_says_what_made_it(cli, cubes):
    assert f"sample = {NOTE}" in cli("info", "run.h5").succeeded()
    for name in ("a.npy", "a.tif", "a.ome.tif", "a.h5", "a.mat", "a.mp4", "a.png", "a.hdr"):
        cli("reconstruct", "run.h5", "--method", "tv", "--strength", 2, "-o", name).succeeded()
        made = json.loads(cli("info", name if Path(name).exists() else name.replace(".", "_1."), "--json").succeeded())
        assert (made["recording"], made["method"], made["strength"]) == ("run.h5", "tv", 2)
        assert (made["version"], made["notes"]) == (__version__, {"sample": NOTE, "power_mw": 1.5, "id": "007"})
    assert np.load("a.npy", mmap_mode="r").shape == tifffile.imread("a.tif").shape == cubes.shape == (2, 4, 8, 5)
    assert cv2.VideoCapture("a.mp4").get(cv2.CAP_PROP_FRAME_COUNT) == 2


def test_formats_keep_the_axes(cli, cubes):
    for name in ("a.ome.tif", "a.h5", "a.mat", "a.hdr"):
        cli("reconstruct", "run.h5", "--method", "linear", "-o", name).succeeded()
    wavelengths = [450, 525, 600, 675, 750]
    with h5py.File("a.h5") as file, h5py.File("run.h5") as run:
        assert np.array_equal(file["pictures"], cubes)
        assert list(file["wavelengths_nm"]) == wavelengths
        assert list(file["times_s"]) == (times_s := list(run["segments/0/times_s"][:, 0]))
    assert np.array_equal(loadmat("a.mat")["pictures"], cubes)
    assert np.array_equal(np.fromfile("a_1.img", "<f4").reshape(4, 8, 5), cubes[1])
    assert "lines = 4\nsamples = 8\nbands = 5" in Path("a_1.hdr").read_text()
    with tifffile.TiffFile("a.ome.tif") as file:
        assert file.series[0].axes == "TCYX"
        assert np.array_equal(file.asarray(), np.moveaxis(cubes, -1, 1))
        pixels = ElementTree.fromstring(file.ome_metadata).find(".//{*}Pixels")
    assert [float(each.get("EmissionWavelength")) for each in pixels.findall("{*}Channel")] == wavelengths
    assert [float(each.get("DeltaT")) for each in pixels.findall("{*}Plane")][::5] == times_s
    assert float(pixels.find("{*}Plane").get("PositionY")) == 8


def test_a_turned_dmd_gives_an_upright_picture(cli):
    record([sense(np.eye(16), patterns.hadamard(16, rate=1))], "run.h5")
    cli("reconstruct", "run.h5", "--method", "direct", "--turn", 45, "-o", "out.npy").succeeded()
    picture = np.load("out.npy")[0]
    assert picture[len(picture) // 2].sum() > 0.7 * picture.sum()


@pytest.mark.parametrize("seed", range(4))
def test_registration_finds_any_orientation_place_and_tone(seed):
    random, scene = np.random.default_rng(seed), cv2.GaussianBlur(photo(128), (0, 0), 1)
    matrix = cv2.getRotationMatrix2D((64, 64), random.uniform(-1, 1), random.uniform(0.99, 1.01))
    matrix[:, 2] += random.uniform(5, 60, 2)
    seen = cv2.warpAffine(scene, matrix, (200, 220), flags=cv2.INTER_CUBIC) * np.linspace(3, 4, 200)
    assert score(*registered(np.rot90(seen.T if seed % 2 else seen, seed), scene))[0] > 38


def test_methods_are_compared(cli):
    cv2.imwrite("scene.png", np.uint8(255 * photo(66)))
    cli("sense", "scene.png", "--count", 109, "-o", "run.h5").succeeded()
    options = ["--method", "linear", "--method", "unrolled", "-o", "table.csv", "--figure", "figure.png"]
    assert "registered" not in cli("compare", "run.h5", "--reference", "scene.png", *options).succeeded()
    cli("reconstruct", "run.h5", "--method", "linear", "-o", "out.npy").succeeded()
    linear, unrolled = csv.DictReader(Path("table.csv").read_text().splitlines())
    assert float(linear["psnr_db"]) == pytest.approx(
        psnr(np.load("out.npy")[0], cv2.imread("scene.png", 0) / 255), abs=0.01
    )
    assert float(unrolled["ssim"]) > float(linear["ssim"])
    cli("compare", "run.h5", "--reference", "scene.png", "--figure", "scene.png", "--force").refused("scene.png")
    cli("compare", "run.h5", "--reference", "scene.png", "--frame", 1).refused("0 to 0")


def test_families_are_compared_at_equal_seconds(cli, tmp_path):
    bench = write_bench(tmp_path / "b.toml", "photodiode")
    options = ["--patterns", "hadamard", "--patterns", "gaussian", "--method", "linear", "--block", 16]
    cli("compare", bench, "--reference", "builtin:camera", "--seconds", 0.1, *options, "-o", "table.csv").succeeded()
    hadamard, gaussian = csv.DictReader(Path("table.csv").read_text().splitlines())
    assert all(90 < float(row["milliseconds"]) <= 100 and row["psnr_error_db"] for row in (hadamard, gaussian))
    assert float(hadamard["psnr_db"]) > float(gaussian["psnr_db"]) + 3
