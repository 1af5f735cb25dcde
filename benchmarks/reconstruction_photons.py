"""One 64x64 block of Set11 through pairs of Hadamard masks, with 1,000 photons from a white pixel in each exposure."""

import cv2
import numpy as np
from common import psnr, report, set11

from muxcam.instrument import Frame, Reconstruction, Sensing, patterns
from muxcam.instrument.processors.reconstruction import METHODS

PHOTONS = 1000

pictures = [cv2.resize(picture, (64, 64), interpolation=cv2.INTER_AREA) for picture in set11().values()]
for rate, target in ((0.1, 22.2), (0.25, 25.2)):
    masks = patterns.encode(patterns.hadamard(64, rate=rate).shown_as("differential", bits=1)).displayed
    sensing, generator = Sensing.ideal(masks, (64, 64)), np.random.default_rng(0)
    counts = [generator.poisson(PHOTONS * sensing.forward(picture)).astype(np.float32) for picture in pictures]
    frames = [Frame(sensing, count / PHOTONS, count / PHOTONS**2) for count in counts]
    for method in METHODS:
        score = np.mean(list(map(psnr, Reconstruction(method).process_all(frames), pictures)))
        report(f"{method}, {rate:.0%}", score, "dB", at_least=target if method == "unrolled" else None)
