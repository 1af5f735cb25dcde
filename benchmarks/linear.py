"""Linear reconstruction of Set11, from noise-free readings."""

import numpy as np
from common import COUNTS, psnr, reconnet_matrix, report, set11

from muxcam.instrument import patterns, reconstruct, sense

TARGETS = {"ReconNet's matrices": (17.7, 20.2, 23.2, 26.5), "designed patterns": (20.1, 23.7, 26.6, 30.5)}

pictures = set11().values()
for (name, targets), make in zip(TARGETS.items(), (reconnet_matrix, lambda m: patterns.designed(33, m)), strict=True):
    for count, target in zip(COUNTS, targets, strict=True):
        chosen = make(count)
        scores = [psnr(reconstruct(sense(picture, chosen), "linear"), picture) for picture in pictures]
        report(f"{name}, m = {count}", np.mean(scores), "dB", at_least=target)
