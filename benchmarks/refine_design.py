"""Solves the published ReFInE design for 32x32 blocks. With --ship, the result replaces the one in the package."""

import sys
import time
from importlib.resources import files

import numpy as np
from common import DATA, report, set11

from muxcam.instrument.files.picture_reader import read_picture
from muxcam.instrument.files.scenes import picture_files
from muxcam.instrument.patterns import refine_design
from muxcam.instrument.patterns.refine_design.design import integrate

BLOCK = refine_design.READY_BLOCK


def main() -> None:
    start = time.perf_counter()
    training = [*picture_files(DATA / "t91"), *picture_files(DATA / "bsd400")]
    patches = refine_design.sample_patches(map(read_picture, training), len(training), BLOCK)
    solution = refine_design.solve_published(BLOCK, patches)
    design = solution.design
    report("Time to fit and solve", (time.perf_counter() - start) / 60, "min", at_most=15)
    report("Worst constraint missed by", 100 * solution.missed, "%", at_most=2)
    report("Fitted shape, beta", solution.beta, "")
    report("Rank, with the mean", len(design.patterns), "")
    unseen = refine_design.sample_patches(set11().values(), 11, BLOCK)
    for name, blocks in (("training", patches), ("Set11", unseen)):
        distortions = integrate(blocks @ design.patterns.T @ design.dual - blocks, BLOCK)
        within = np.abs(distortions[:, :-1]) <= solution.limits.ravel()[:-1]
        report(f"Distortions within their limits, {name} blocks (95% asked)", 100 * within.mean(), "%")
    if "--ship" in sys.argv:
        np.save(str(files(refine_design) / "published32.npy"), np.array([design.patterns, design.dual], np.float32))


if __name__ == "__main__":
    main()
