"""Files as labs and their programs save them, through muxcam import."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import pywt
from PIL import Image
from scipy.io import savemat
from scipy.linalg import hadamard

from muxcam.instrument import Recording, patterns, reconstruct
from muxcam.instrument.core.bases import walsh_functions
from support import photo, psnr

SCENE = photo(16).astype(float)
Y, WALSH = hadamard(256) @ SCENE.ravel(), walsh_functions(16)
TIMES = np.cumsum(np.random.default_rng(0).uniform(5, 15, 256))
FAMILY = ("--matrix", "hadamard", "--block", 16)


def imported(cli, file, *options):
    cli("import", file, *options, "--noise", 0, "-o", "run.h5").succeeded()
    with Recording("run.h5") as run:
        assert len(run) == 1
        return run[0], reconstruct(run[0], "linear", anyway=True)


def lines(line, above=""):
    Path("y.csv").write_text(above + "".join(f"{text}\n" for n in range(256) if (text := line(n)) is not None))
    return "y.csv"


@pytest.mark.parametrize(
    ("line", "above"),
    [
        (lambda n: "" if n == 200 else Y[n], ""),
        (lambda n: f"{n / 100},{'OVLD' if n == 200 else Y[n]}", "time,volts\n"),
        (lambda n: None if n == 200 else f"{n},{Y[n]}", "index,volts\n"),
    ],
    ids=["empty cell", "overload", "absent row"],
)
def test_a_gap_keeps_its_place(cli, line, above):
    frame, picture = imported(cli, lines(line, above), *FAMILY)
    assert np.flatnonzero(np.isinf(frame.variance[0])).tolist() == [200]
    assert psnr(picture, SCENE) > 40


@pytest.mark.parametrize(
    ("line", "above"),
    [
        (lambda n: f"{TIMES[n] / 1e3},{Y[n]}", ""),
        (lambda n: f"{TIMES[n]};{Y[n]}".replace(".", ","), "Zeit [ms];Spannung [V]\n"),
        (lambda n: f"2026-03-04 10:00:{TIMES[n] / 1e3:09.6f},{Y[n]}", "when,volts\n"),
        (lambda n: f"{['Record Length,256,', 'Source,CH1,', ',,'][min(n, 2)]},{TIMES[n] / 1e3},{Y[n]},", ""),
    ],
    ids=["no heading", "milliseconds", "dates", "settings at the side"],
)
def test_a_column_of_times_gives_the_exposures_times(cli, line, above):
    frame, picture = imported(cli, lines(line, above), *FAMILY)
    np.testing.assert_allclose(frame.exposure_times_s, (TIMES - TIMES[0]) / 1e3, atol=1e-5)
    assert psnr(picture, SCENE) > 60


def test_other_quantities_are_named_and_can_be_chosen(cli):
    lamp = np.random.default_rng(0).uniform(0.8, 1.2, 256)
    file = lines(lambda n: f"{21 + np.sin(n)},{Y[n] * lamp[n] / lamp.mean()},{lamp[n]}", "temp_C,volts,monitor\n")
    assert "'temp_c', 'volts', 'monitor'" in cli("import", file, *FAMILY, "-o", "run.h5").err
    assert psnr(imported(cli, file, *FAMILY, "--column", "Volts", "--reference", "monitor")[1], SCENE) > 60


def test_numpy_reprs_and_workbooks(cli):
    book = openpyxl.Workbook()
    for row in [("Run 3",), (), ("pattern", "volts"), *enumerate(Y.tolist())]:
        book.active.append(row)
    book.save("y.xlsx")
    for file in (lines(lambda n: repr(Y[n])), "y.xlsx"):
        assert psnr(imported(cli, file, *FAMILY, "--force")[1], SCENE) > 60
    assert "natural order" in cli("info", "run.h5").succeeded()


def test_an_order_file_may_number_its_lines(cli):
    order = np.argsort(-np.abs(Y))
    np.savetxt("order.txt", np.column_stack([np.arange(256), order]), "%d")
    np.save("y.npy", Y[order])
    assert psnr(imported(cli, "y.npy", *FAMILY, "--sequence", "order.txt")[1], SCENE) > 60


def pyramid(name, levels):
    return pywt.coeffs_to_array(pywt.wavedec2(SCENE, name, "periodization", levels))[0]


@pytest.mark.parametrize(
    ("family", "table"),
    [
        ("hadamard", WALSH @ SCENE @ WALSH.T),
        ("hadamard", Y.reshape(16, 16)),
        ("fourier", np.fft.fft2(SCENE)),
        ("fourier", np.fft.fftshift(np.fft.fft2(SCENE))),
        ("haar", pyramid("haar", 2)),
        ("haar", pyramid("haar", 4)),
        ("legall", pyramid("bior2.2", 1)),
        ("raster", SCENE),
    ],
    ids=["walsh", "natural", "fft2", "centred", "haar 2", "haar 4", "legall", "raster"],
)
def test_a_table_of_coefficients(cli, family, table):
    savemat("table.mat", {"C": table})
    assert psnr(imported(cli, "table.mat", "--matrix", family, "--block", 16)[1], SCENE) > 50


@pytest.mark.parametrize(
    ("family", "block"),
    [
        ("fourier-3step", "16"),
        ("fourier-4step", "16"),
        ("raster", "16"),
        ("haar", "16"),
        ("db2", "16"),
        ("s-matrix", "15x17"),
        ("s-matrix", "11x13"),
        ("s-matrix", "1x43"),
    ],
)
def test_a_named_family_can_be_saved_and_imported(cli, family, block):
    cli("patterns", family, "--block", block, "--rate", 1, "-o", "phi.npy").succeeded()
    height, width = (int(side) for side in (block.split("x") * 2)[:2])
    np.save("y.npy", np.load("phi.npy") @ (scene := photo(48)[:height, :width]).ravel())
    assert psnr(imported(cli, "y.npy", "--matrix", family, "--block", block)[1], scene) > 45


@pytest.mark.parametrize("block", [(15, 17), (11, 13), (1, 43)])
def test_s_matrices_have_the_least_overlap(block):
    masks = patterns.s_matrix(block).matrix.dense()
    np.testing.assert_array_equal(masks @ masks.T, (len(masks) + 1) / 4 * (1 + np.eye(len(masks))))


def test_phase_steps_give_a_complex_picture_and_its_modulus_to_look_at(cli):
    field = SCENE * np.exp(1j * SCENE.T)
    steps = 300 + np.real(np.outer(hadamard(256) @ field.ravel(), np.exp(2j * np.pi * np.arange(3) / 3)))
    file = lines(lambda n: ",".join(map(str, [n, *steps[n]])), "Number,Phase 0,Phase 120,Phase 240\n")
    np.testing.assert_allclose(imported(cli, file, *FAMILY)[1], field, atol=0.01)
    for output in ("field.png", "field.tif"):
        cli("reconstruct", "run.h5", "--method", "linear", "-o", output).succeeded()
    assert np.corrcoef(np.ravel(Image.open("field.png")), SCENE.ravel())[0, 1] > 0.99


def test_a_folder_of_masks_is_a_matrix(cli):
    masks = np.random.default_rng(0).integers(0, 2, (300, 12, 16), np.uint8)
    Path("masks").mkdir()
    for number, mask in enumerate(masks):
        Image.fromarray(np.pad(255 * mask.repeat(3, 0).repeat(3, 1), ((4, 9), (7, 2)))).save(f"masks/mask {number}.png")
    np.save("y.npy", np.tensordot(masks, SCENE[:12]))
    assert psnr(imported(cli, "y.npy", "--matrix", "masks")[1], SCENE[:12]) > 50


@pytest.mark.parametrize(
    ("above", "options", "labels"),
    [
        ("blue,green,red\n", (), ("red", "green", "blue")),
        ("I 450 nm,I 550 nm,I 650 nm\n", (), (450, 550, 650)),
        ("", ("--bands", "400,500,600"), (400, 500, 600)),
    ],
)
def test_columns_by_colour_or_wavelength_are_bands(cli, above, options, labels):
    frame, picture = imported(cli, lines(lambda n: f"{Y[n]},{2 * Y[n]},{3 * Y[n]}", above), *FAMILY, *options)
    assert frame.bands.labels == labels
    assert picture.mean((0, 1)) / SCENE.mean() == pytest.approx([3, 2, 1] if frame.colour else [1, 2, 3], rel=1e-3)


SPECTRUM, WAVELENGTHS = np.array([1, 2, 0.5, 0.2]), [500.0, 510.0, 520.0, 530.0]


def assert_is_the_cube(frame, picture, scene=SCENE):
    assert frame.bands.labels == tuple(WAVELENGTHS)
    np.testing.assert_allclose(picture, scene[..., None] * SPECTRUM, atol=0.01)


def test_a_spas_recording(cli):
    signed = (WALSH @ SCENE @ WALSH.T).ravel()
    order = np.argsort(-np.abs(signed))
    pairs = np.column_stack([signed[0] + signed[order], signed[0] - signed[order]]).ravel() / 2
    np.savez("cat_spectraldata.npz", spectral_data=np.outer(pairs, SPECTRUM))
    shown = str(np.column_stack([2 * order, 2 * order + 1]).ravel().tolist())
    settings = {
        "patterns": shown,
        "wavelengths": str(WAVELENGTHS),
        "pattern_dimension_x": 16,
        "pattern_dimension_y": 16,
    }
    parts = [{"class_description": "Metadata"}, {"class_description": "Acquisition parameters", **settings}]
    Path("cat_metadata.json").write_text(json.dumps(parts))
    assert_is_the_cube(*imported(cli, "cat_spectraldata.npz"))


@pytest.mark.parametrize("basis", ["hadamard", "fourier"])
def test_a_one_pix_recording(cli, basis):
    scene, masks = SCENE if basis == "hadamard" else SCENE[:15, :15], {}
    for j, k in np.ndindex(16, 16) if basis == "hadamard" else ():
        row = np.outer(hadamard(16)[j], hadamard(16)[k])
        masks |= {f"Hpos({j},{k})": (1 + row) / 2, f"Hneg({j},{k})": (1 - row) / 2}
    for j, k in ((j, k - 7) for j, k in np.ndindex(8, 15) if basis == "fourier"):
        wave = np.exp(2j * np.pi * np.tensordot([j, k], np.indices((15, 15)), 1) / 15)
        parts = {"posr": wave.real, "negr": -wave.real, "posim": wave.imag, "negim": -wave.imag}
        masks |= {f"{name}({j},{k})": (1 + part) / 2 for name, part in parts.items()}
    Path("raw").mkdir()
    np.save("raw/spectra_1.npy", np.outer(np.tensordot(list(masks.values()), scene), SPECTRUM))
    np.save("raw/wavelengths_1.npy", WAVELENGTHS)
    np.save("raw/patterns_order_1.npy", list(masks))
    assert_is_the_cube(*imported(cli, "raw"), scene)
