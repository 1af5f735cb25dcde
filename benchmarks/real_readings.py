"""Three sets of real measurements, with no hint of scale or noise. Pictures go to the folder that is named, if any."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import DATA, report
from scipy.io import loadmat
from scoring import registered_psnr, set11_file

from muxcam.drivers.arrays import FloatArray
from muxcam.instrument import Recording, import_readings, patterns, reconstruct
from muxcam.instrument.files.pictures import save_pictures

REAL = DATA / "real-spc"


def arizona(folder: Path) -> dict[str, FloatArray]:
    pictures = {}
    for file in sorted((REAL / "arizona-block").glob("*_cs_meas_0_10.mat")):
        name = file.name.split("_")[0]
        command = [sys.executable, "-m", "muxcam.instrument.cli", "import", file, "-o", folder / f"{name}.h5"]
        command += ["--matrix", DATA / "phi" / "phi_0_10_1089.mat", "--order", "F"]
        subprocess.run([*command, "--positions", file.with_name("positions.csv")], check=True, capture_output=True)
        with Recording(folder / f"{name}.h5") as run:
            pictures[name] = reconstruct(run[0], "linear")
    return pictures


def haar_synthesis(coefficients: FloatArray) -> FloatArray:
    """Pictures from pyramids (k, 64, 64) of three levels, with the signs of the Milano camera."""
    a = coefficients[:, :8, :8]
    for n in (8, 16, 32):
        h, v, d = coefficients[:, :n, n : 2 * n], coefficients[:, n : 2 * n, :n], coefficients[:, n : 2 * n, n : 2 * n]
        cells = np.array([[a - h - v + d, a + h - v - d], [a - h + v - d, a + h + v + d]]) / 2
        a = cells.transpose(2, 3, 0, 4, 1).reshape(-1, 2 * n, 2 * n)
    return a


def milano() -> FloatArray:
    measured = loadmat(next((REAL / "milano-haar").glob("*.mat")), variable_names=["W"])["W"][:64, :64]
    haar = patterns.from_matrix(haar_synthesis(np.eye(4096, dtype=np.float32).reshape(-1, 64, 64)))
    return reconstruct(import_readings(measured.ravel(), haar)[0], "linear")


def unam() -> FloatArray:
    readings = np.load(REAL / "unam-hadamard" / "car_boat.npz")["y"][0]
    return reconstruct(import_readings(readings, patterns.hadamard(32, rate=1, order="natural"))[0], "linear")


with tempfile.TemporaryDirectory() as scratch:
    found = arizona(Path(scratch))
scores = {name: registered_psnr(picture, set11_file(name)) for name, picture in found.items()}
for name, score in scores.items():
    report(f"Arizona block camera, {name}", score, "dB")
report("Arizona block camera, mean", np.mean(list(scores.values())), "dB", at_least=22.7)
if sys.argv[1:]:
    for name, picture in (found | {"milano": milano(), "unam": unam()}).items():
        save_pictures([picture], 1, Path(sys.argv[1], f"{name}.png"))
