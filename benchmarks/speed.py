"""The speed of linear reconstruction, binning and the simulator, as ratios within one run."""

import subprocess
import sys
import tempfile
import time
from itertools import product

import numpy as np
from common import best_times, report

from muxcam.instrument import Bench, Frame, Reconstruction, patterns
from muxcam.instrument.core import Posterior

linear = Reconstruction("linear")


def against_one_product(frame: Frame) -> float:
    matrix = np.ones((frame.sensing.exposures, 1089), np.float32)
    taken, multiplying = best_times(lambda: linear.process(frame), lambda: frame.readings @ matrix)
    return taken / multiplying


for preset in ("sim:testbed", "sim:swir"):
    with Bench.open(preset) as bench:
        calibration = bench.calibrate()
        for family, encoding in product(("designed", "gaussian"), ("offset", "differential")):
            run = bench.prepare(patterns.named(family, 33, 109).shown_as(encoding), calibration)
            start = time.perf_counter()
            (capture,) = run.captures(1)
            simulating_s = time.perf_counter() - start
            frame, plain = capture.frame, Posterior(capture.frame).blocks
            times = best_times(lambda f=frame: linear.process(f), lambda f=plain: linear.process(f), repeats=5)
            report(f"{preset}, {family}, {encoding}: with overlap / plain linear", times[0] / times[1], "x", at_most=30)
            if (preset, family, encoding) == ("sim:testbed", "designed", "offset"):
                report("plain linear / one product, offset frame", against_one_product(plain), "x", at_most=15)
                ccd, channels = capture.all_on_frame, run.plan.channels
                times = best_times(lambda c=channels, f=ccd: c.bin(f[None]), lambda f=ccd: f.astype(np.float32))
                report("binning a CCD frame / converting it to float32", times[0] / times[1], "x", at_most=6)
                report(
                    "simulating a first pass / the camera's own time", simulating_s / run.exposing_s(), "x", at_most=1
                )

with tempfile.TemporaryDirectory() as folder:
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "muxcam.instrument.cli", "demo", "-o", folder], check=True, capture_output=True
    )
    report("muxcam demo", time.perf_counter() - start, "s", at_most=60)
