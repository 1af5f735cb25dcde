"""Where unrolled loses to linear: drawn, blurred and dark scenes, over patterns, rates and noise."""

from itertools import product

import cv2
import numpy as np
import pywt.data
from common import COUNTS, gain, report
from scipy.ndimage import gaussian_filter

from muxcam.drivers.arrays import FloatArray
from muxcam.instrument import patterns

SIDE = 132


def scenes() -> dict[str, FloatArray]:
    generator, (rows, cols) = np.random.default_rng(5), np.indices((SIDE, SIDE))
    aero, stairs = (
        cv2.resize(picture / 255, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        for picture in (pywt.data.aero(), pywt.data.ascent())
    )
    text = np.full((SIDE, SIDE), 20, np.uint8)
    for line in range(1, 8):
        cv2.putText(text, f"USAF {line}951 x{line}", (2, 18 * line), cv2.FONT_HERSHEY_PLAIN, 1, 240, 1, cv2.LINE_AA)
    return {
        "aero": aero,
        "stairs": stairs,
        **{f"blurred by {width}": gaussian_filter(stairs, width) for width in (1, 2, 4, 8)},
        "dark": 0.04 * aero,
        "ramp": 0.1 + 0.8 * cols / SIDE,
        "beam": np.exp(-((rows - 60) ** 2 + (cols - 70) ** 2) / (2 * 22**2)),
        "sine grating": 0.5 + 0.4 * np.sin((cols + 0.3 * rows) / 3.1),
        "chequers": (rows // 9 + cols // 9) % 2 * 0.8 + 0.1,
        "bars": cols // (3 + rows // 25) % 2 * 1.0,
        "points": (generator.random(text.shape) < 0.003) * 1.0,
        "speckle": generator.random(text.shape),
        "text": text / 255,
    }


gains = {}
for family, count in product(("gaussian", "designed", "hadamard"), COUNTS):
    chosen = patterns.named(family, 33, count)
    length = np.linalg.norm(chosen.matrix.dense(), axis=1).mean()
    for (name, scene), noise in product(scenes().items(), (0, 0.01, 0.05, 0.3, 1)):
        gains[f"{name}, {family}, m = {count}, noise {noise}"] = gain(scene, chosen, noise * length)

report(f"mean gain over {len(gains)} cases", np.mean(list(gains.values())), "dB")
for case in sorted(gains, key=gains.get):
    if gains[case] < -0.1:
        report(case, gains[case], "dB", at_least=0)
