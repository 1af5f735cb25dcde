"""Ten sets of real measurements, each by one muxcam import of the files as they are. A folder takes the pictures."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import DATA, report
from scipy.io import loadmat
from scipy.linalg import hadamard
from scipy.ndimage import gaussian_filter
from scoring import registered_psnr, set11_file

from muxcam.instrument import Recording, reconstruct
from muxcam.instrument.core.bases import walsh_functions
from muxcam.instrument.files.pictures import save_pictures

REAL = DATA / "real-spc"
WALSH = walsh_functions(64)


def zigzag(file):
    pairs = np.array(file.read_text().replace(",", ".").split(), float).reshape(-1, 2)
    places = sorted(np.ndindex(64, 64), key=lambda at: (sum(at), at[0] if sum(at) % 2 else at[1]))
    table = np.zeros((64, 64))
    table[*np.transpose(places)] = pairs @ [1, -1]
    return WALSH.T @ table @ WALSH


def natural(readings):
    return (hadamard(1024) @ readings).reshape(32, 32)


def field(file):
    a, b, c = map(natural, np.loadtxt(file, delimiter=",", skiprows=1).T[1:])
    return np.abs((2 * a - b - c) / 3 + 1j * (c - b) / np.sqrt(3))


def haar(file):
    table = loadmat(file)["W"].astype(float)
    a = table[:8, :8]
    for n in (8, 16, 32, 64):
        h, v, d = table[:n, n : 2 * n], table[n : 2 * n, :n], table[n : 2 * n, n : 2 * n]
        cells = np.array([[a - h - v + d, a + h - v - d], [a - h + v - d, a + h + v + d]]) / 2
        a = cells.transpose(2, 0, 3, 1).reshape(2 * n, 2 * n)
    return a


# The files, the options, and the plain picture by the owners' recipe where there is one.
SETS = [
    ("zigzag-hadamard/*.txt", ["--matrix", "hadamard", "--block", 64], zigzag),
    (
        "photon-counter/*.npy",
        ["--matrix", "hadamard", "--block", 32, "--readings", "pairs"],
        lambda file: natural(np.load(file) @ [1, -1]),
    ),
    ("quantum-nju/*.txt", ["--matrix", "hadamard", "--block", 64], lambda file: WALSH.T @ np.loadtxt(file) @ WALSH),
    (
        "unam-hadamard/*.npz",
        ["--matrix", "hadamard", "--block", 32, "--variable", "y"],
        lambda file: natural(np.load(file)["y"][0]),
    ),
    ("unam-phase-steps/*.csv", ["--matrix", "hadamard", "--block", 32], field),
    ("random-macropixel/*.txt", ["--matrix", REAL / "random-macropixel" / "masks.npz"], None),
    ("rice-mug/Mug*.mat", ["--matrix", REAL / "rice-mug" / "Phi_64.mat", "--order", "F"], None),
    ("milano-haar/*.mat", ["--matrix", "haar", "--block", 128, "--variable", "W"], haar),
    ("milano-legall/*.mat", ["--matrix", "legall", "--block", 128, "--variable", "W"], None),
]


def picture(file, options, method=None):
    with tempfile.TemporaryDirectory() as scratch:
        command = [
            sys.executable,
            "-m",
            "muxcam.instrument.cli",
            "import",
            file,
            *options,
            "-o",
            Path(scratch, "run.h5"),
        ]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
        print(
            *(done.stdout + done.stderr).splitlines()[1 - bool(done.returncode) :],
            sep="\n",
            end="\n" * bool(method is None),
        )
        if done.returncode:
            return np.zeros((8, 8))
        with Recording(Path(scratch, "run.h5")) as run:
            found = reconstruct(run[0], method)
    if sys.argv[1:]:
        save_pictures([found], 1, Path(sys.argv[1], f"{file.stem}.png"))
    return np.abs(found) if found.dtype.kind == "c" else found


for pattern, options, recipe in SETS:
    for file in sorted(REAL.glob(pattern)):
        start = time.perf_counter()
        found = picture(file, options)
        report(f"{file.parent.name}/{file.name}", time.perf_counter() - start, "s")
        if recipe and found.any():
            smooth = [gaussian_filter(each.astype(float), 1).ravel() for each in (found, recipe(file))]
            report("  correlation with the plain picture", np.corrcoef(smooth)[0, 1], "", at_least=0.98)
options = [
    "--matrix",
    DATA / "phi" / "phi_0_10_1089.mat",
    "--order",
    "F",
    "--positions",
    REAL / "arizona-block" / "positions.csv",
]
files = sorted((REAL / "arizona-block").glob("*_cs_meas_0_10.mat"))
scores = [registered_psnr(picture(file, options, "linear"), set11_file(file.name.split("_")[0])) for file in files]
report(
    f"Arizona block camera, linear, from {min(scores):.2f} to {max(scores):.2f}", np.mean(scores), "dB", at_least=22.7
)
