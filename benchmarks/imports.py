"""Other labs' readings: real sets, and seeded mistakes."""

import subprocess
from pathlib import Path

import numpy as np
from mistakes import MISTAKES, outcome_and_doubt
from scipy.io import loadmat
from scipy.linalg import hadamard
from scipy.ndimage import gaussian_filter

from muxcam.instrument import Recording, import_readings, reconstruct

from . import data
from .measures import MUXCAM, registered_psnr
from .suite import figure, table

# Settings were chosen on seeds below this.
FIRST_SEED = 100_000


def from_walsh(coefficients: np.ndarray) -> np.ndarray:
    rows = hadamard(64)
    rows = rows[np.argsort(np.count_nonzero(np.diff(rows), axis=1))]
    return rows.T @ coefficients @ rows


def from_natural(readings: np.ndarray) -> np.ndarray:
    return (hadamard(1024) @ readings).reshape(32, 32)


def zigzag(file: Path) -> np.ndarray:
    pairs = np.array(file.read_text().replace(",", ".").split(), float).reshape(-1, 2)
    places = sorted(np.ndindex(64, 64), key=lambda at: (sum(at), at[0] if sum(at) % 2 else at[1]))
    coefficients = np.zeros((64, 64))
    coefficients[*np.transpose(places)] = pairs @ [1, -1]
    return from_walsh(coefficients)


def field(file: Path) -> np.ndarray:
    a, b, c = map(from_natural, np.loadtxt(file, delimiter=",", skiprows=1).T[1:])
    return np.abs((2 * a - b - c) / 3 + 1j * (c - b) / np.sqrt(3))


def haar(file: Path) -> np.ndarray:
    pyramid = loadmat(file)["W"].astype(float)
    a = pyramid[:8, :8]
    for n in (8, 16, 32, 64):
        h, v, d = pyramid[:n, n : 2 * n], pyramid[n : 2 * n, :n], pyramid[n : 2 * n, n : 2 * n]
        cells = np.array([[a - h - v + d, a + h - v - d], [a - h + v - d, a + h + v + d]]) / 2
        a = cells.transpose(2, 0, 3, 1).reshape(2 * n, 2 * n)
    return a


# The files, the options after --matrix, and the plain inverse.
SETS = {
    "zigzag-hadamard": ("*.txt", "hadamard --block 64", zigzag),
    "photon-counter": ("*.npy", "hadamard --block 32 --readings pairs", lambda at: from_natural(np.load(at) @ [1, -1])),
    "quantum-nju": ("*.txt", "hadamard --block 64", lambda at: from_walsh(np.loadtxt(at))),
    "unam-hadamard": ("*.npz", "hadamard --block 32 --variable y", lambda at: from_natural(np.load(at)["y"][0])),
    "unam-phase-steps": ("*.csv", "hadamard --block 32", field),
    "milano-haar": ("*.mat", "haar --block 128 --variable W", haar),
}


@table("Set", "Options", "Correlation, for each file", decimals=3)
def single_pixel():
    """Real single-pixel cameras. Each file goes through `muxcam import` as its owners saved it, and then through the
    default method. The picture is correlated with the plain inverse, after both are smoothed by one pixel."""
    for name, (pattern, options, inverse) in SETS.items():
        found, run = [], data.scratch() / "imported.h5"
        for file in sorted(data.path("real-spc", name).glob(pattern)):
            command = [*MUXCAM, "import", file, "--matrix", *options.split(), "-o", run, "--force"]
            subprocess.run(command, check=True, capture_output=True)
            with Recording(run) as recording:
                picture = reconstruct(recording[0])
            pair = np.abs(picture) if np.iscomplexobj(picture) else picture, inverse(file)
            found.append(figure(np.corrcoef([gaussian_filter(1.0 * each, 1).ravel() for each in pair])[0, 1], 0.98))
        yield f"`{name}`", f"`--matrix {options}`", tuple(found)


@table("Camera", "`unrolled`", "`reconnet`", "`tv`", "`linear`", decimals=2)
def block_camera():
    """A real block camera: mean registered PSNR in dB of five scenes at 10%, with no hint of scale or noise."""
    folder = data.path("real-spc", "arizona-block")
    rows, cols = (loadmat(folder / f"{axis}_blk_ind.mat")[f"{axis}_blk_ind"].ravel() for axis in "yx")
    positions, scores = np.column_stack([24 - rows, cols - 1]), []
    for file in sorted(folder.glob("*_cs_meas_0_10.mat")):
        frame = import_readings(loadmat(file)["cs_meas_0_10"], data.reconnet_matrix(109), positions)[0]
        scene, methods = (
            data.pictures("set11")[file.name.split("_")[0].lower()],
            ("unrolled", "reconnet", "tv", "linear"),
        )
        scores.append([registered_psnr(reconstruct(frame, method), scene) for method in methods])
    yield "Arizona", *map(figure, np.mean(scores, 0), (24.8, None, None, 22.7))


@table("Mistake", "Imports", "Refused or flagged", "With a warning", "Accepted without one, but over 3 dB worse")
def mistakes():
    """Seeded imports of 64 to 1,024 patterns. The scenes are photographs, some of them noisy, and charts. The correct
    imports also have points and speckle."""
    names = ("A slip of 1 to 3 readings", "One reading lost", "One added", "Another Hadamard order", "Other masks")
    for name, mistake in (*zip(names, MISTAKES, strict=True), ("None", None)):
        found = [outcome_and_doubt(FIRST_SEED + seed, mistake) for seed in range(200 if mistake else 1000)]
        losses, warned = np.array([(loss, bool(doubt)) for loss, doubt in found], float).T
        refused = figure(np.isnan(losses).sum(), high=None if mistake else 15)
        yield (
            name,
            len(losses),
            refused,
            int(warned.sum()),
            figure(np.sum(losses[warned == 0] > 3), high=8 if mistake else 4),
        )
