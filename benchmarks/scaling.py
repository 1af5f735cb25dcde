"""Time and memory of the file commands at ten times the usual size, and on a recording far larger than their memory."""

import tempfile
from pathlib import Path

import numpy as np
from common import command_cost, report

from muxcam.instrument import patterns, record, sense

RANDOM = np.random.default_rng(0)


def reconstructing(folder: Path, side: int, frames: int, chosen: patterns.PatternSet) -> np.ndarray:
    record([sense(RANDOM.random((side, side), np.float32), chosen)] * frames, folder / "run.h5", force=True)
    return command_cost("reconstruct", folder / "run.h5", "--method", "linear", "-o", folder / "out.npy")


def importing(folder: Path, frames: int) -> np.ndarray:
    np.savetxt(folder / "y.csv", RANDOM.normal(size=(frames, 409)), "%.6g", ",")
    family = ("--matrix", "hadamard", "--block", 64, "--sequence", "natural")
    return command_cost("import", folder / "y.csv", *family, "-o", folder / "run.h5", "--force")


with tempfile.TemporaryDirectory() as name:
    folder, designed = Path(name), patterns.designed(33, 109)
    cases = {
        "reconstruct, 100 and 1,000 frames of 256x256": lambda n: reconstructing(folder, 256, 100 * n, designed),
        "reconstruct, 0.5 and 5 megapixels": lambda n: reconstructing(folder, int(707 * n**0.5), 10, designed),
        "reconstruct, one Hadamard block of 162 and 512 a side": lambda n: reconstructing(
            folder, side := int(162 * n**0.5), 1, patterns.hadamard(side, rate=0.1)
        ),
        "import, 500 and 5,000 lines of CSV": lambda n: importing(folder, 500 * n),
    }
    for title, case in cases.items():
        usual, large = case(1), case(10)
        report(f"{title}: time", large[0] / usual[0], "x", at_most=12)
        report(f"{title}: memory ({large[1]:.0f} MB)", large[1] / usual[1], "x", at_most=10)
    peak_mb = reconstructing(folder, 512, 2000, patterns.designed(16, rate=1))[1]
    size_mb = (folder / "run.h5").stat().st_size / 1e6
    report(
        f"a recording of {size_mb:.0f} MB / the peak memory of reconstructing it", size_mb / peak_mb, "x", at_least=2
    )
