"""Set11 and Urban100 from noise-free readings, beside tables 3.1 and 3.3. Name methods to run only those."""

import sys

import numpy as np
from common import COUNTS, DATA, psnr, reconnet_matrix, report, set11

from muxcam.instrument import Reconstruction, patterns, sense
from muxcam.instrument.files.scenes import open_scene
from muxcam.instrument.patterns import PatternSet

NO_TARGETS = (None,) * 4
TABLE_3_3 = (16.60, 19.66, 21.73, None)


def by_row(count: int) -> PatternSet:
    published = reconnet_matrix(count).matrix.dense().reshape(count, 33, 33)
    return patterns.from_matrix(published.swapaxes(1, 2))


MATRICES = {
    "ReconNet's matrices": reconnet_matrix,
    "ReconNet's matrices by row": by_row,
    "own Gaussian matrices": lambda count: patterns.gaussian(33, count),
    "designed patterns": lambda count: patterns.designed(33, count),
}
RUNS = (
    ("unrolled", None, "ReconNet's matrices", (18.2, 22.0, 27.9, 31.8)),
    ("unrolled", None, "designed patterns", (20.5, 25.0, 29.5, 33.8)),
    ("unrolled-large", None, "ReconNet's matrices", (None, None, 28.8, None)),
    ("unrolled-large", None, "designed patterns", (None, None, 30.2, None)),
    ("reconnet", "none", "own Gaussian matrices", (17.27, 19.99, 22.68, 25.54)),
    ("reconnet", "nlm", "own Gaussian matrices", NO_TARGETS),
    ("reconnet", "none", "ReconNet's matrices", TABLE_3_3),
    ("reconnet", "none", "ReconNet's matrices by row", TABLE_3_3),
    ("tv", None, "ReconNet's matrices", (11.31, 18.39, 22.84, 27.84)),
    ("wavelet", None, "ReconNet's matrices", NO_TARGETS),
)

pictures = set11().values()
for method, denoiser, matrices, targets in RUNS:
    if sys.argv[1:] and method not in sys.argv[1:]:
        continue
    processor = Reconstruction(method, denoiser=denoiser)
    for count, target in zip(COUNTS, targets, strict=True):
        chosen = MATRICES[matrices](count)
        score = np.mean([psnr(processor.process(sense(picture, chosen)), picture) for picture in pictures])
        name = f"{method}, denoiser {denoiser}" if denoiser else method
        report(f"{name}, {matrices}, m = {count}", score, "dB", at_least=target)

for method, target in (("unrolled", 25.0), ("unrolled-large", 26.0)):
    if sys.argv[1:] and method not in sys.argv[1:]:
        continue
    processor, urban = (
        Reconstruction(method),
        [open_scene(path)[0] for path in sorted((DATA / "urban100").glob("*.png"))],
    )
    for count in COUNTS:
        chosen = patterns.designed(33, count)
        score = np.mean([psnr(processor.process(sense(each, chosen)), each) for each in urban])
        report(f"{method}, designed, Urban100, m = {count}", score, "dB", at_least=target if count == 109 else None)
