"""How many pixels lie within two standard errors of the truth, on Set11 and on drawn charts."""

import numpy as np
from common import report, set11

from muxcam.instrument import Reconstruction, patterns, sense
from muxcam.instrument.training.synthetic_targets import synthetic_target

random = np.random.default_rng(1000)
SCENES = {
    "photographs": [picture[64:192, 64:192] for picture in set11().values()],
    "charts": [synthetic_target(random, 128) for _ in range(22)],
}


def coverage(processor: Reconstruction, scene: np.ndarray, chosen: patterns.PatternSet, noise: float) -> float:
    frame = sense(scene, chosen, noise * float(np.sqrt(np.median(chosen.matrix.energies))))
    picture = processor.process(frame)
    return 100 * float(np.mean(np.abs(picture - scene) <= 2 * processor.errors(frame, picture)))


for method in ("unrolled", "linear", "direct"):
    for name, scenes in SCENES.items():
        for rate in (0.01, 0.04, 0.1, 0.25, 0.5, 1):
            choices = [patterns.designed(32, rate=rate), patterns.hadamard(128, rate=rate)]
            shares = [
                coverage(Reconstruction(method), each, chosen, noise)
                for chosen in choices
                for noise in (0.003, 0.03)
                for each in scenes
            ]
            low, high = np.quantile(shares, (0.1, 0.9))
            report(
                f"{method}, {name}, {rate:.0%} (single pictures: {low:.0f} to {high:.0f})",
                np.mean(shares),
                "%",
                at_least=90,
                at_most=98,
            )
