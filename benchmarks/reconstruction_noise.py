"""Figure 3.4: Set11 with noise of 10, 20 and 30 grey levels on ReconNet's matrices. Name methods to run only those."""

import sys

import numpy as np
from common import psnr, reconnet_matrix, report, set11

from muxcam.instrument import Reconstruction, sense
from muxcam.instrument.processors.reconstruction import METHODS

pictures = set11().values()
for count in (272, 109, 43):
    chosen = reconnet_matrix(count)
    for levels in (10, 20, 30):
        frames = [sense(picture, chosen, levels / 255, seed) for seed, picture in enumerate(pictures)]
        for method in sys.argv[1:] or METHODS:
            scores = map(psnr, Reconstruction(method).process_all(frames), pictures)
            report(f"{method}, m = {count}, noise {levels}", np.mean(list(scores)), "dB")
