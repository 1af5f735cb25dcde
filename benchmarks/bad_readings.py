"""A bad reading against leaving it out, for every method: seeded families, blocks, rates and shares of bad exposures.

python benchmarks/bad_readings.py [CASES] [SEED]
"""

import sys
from dataclasses import replace

import numpy as np
from common import psnr, report
from reconstruction_agreement import case

from muxcam.instrument import Reconstruction
from muxcam.instrument.processors.reconstruction import METHODS

count, seed = (int(word) for word in [*sys.argv[1:], *("60", "0")[len(sys.argv) - 1 :]])
cases = (each for number in range(10**6) if (each := case(seed, number, largest=128))[2].sensing.exposures > 9)
costs: dict[str, dict[str, float]] = {method: {} for method in METHODS}
for number, (name, scene, frame) in zip(range(count), cases, strict=False):
    generator, exposures = np.random.default_rng([seed, number]), frame.sensing.exposures
    bad = generator.permutation(exposures) < (1, 3, exposures // 10, exposures // 3)[number % 4]
    size = (np.inf, 10 * frame.readings.std())[number // 4 % 2]
    readings = np.where(bad, frame.readings + size * generator.standard_normal(frame.readings.shape), frame.readings)
    spoilt = replace(frame, readings=readings, variance=np.where(bad, size**2, frame.variance))
    name = f"{name}, {bad.sum()} {'missing' if np.isinf(size) else 'noisy'}"
    for method, found in costs.items():
        without, within = map(Reconstruction(method).process, (frame.select(~bad), spoilt))
        # Past 50 dB, the difference is that of rounding.
        found[name] = min(psnr(without, scene), 50) - min(psnr(within, scene), 50)
for method, found in costs.items():
    report(f"{method}: mean cost", np.mean(list(found.values())), "dB")
    for name in sorted(found, key=found.get, reverse=True)[:3]:
        report(f"  {name}", found[name], "dB", at_most=0.1)
