"""Seeded imports with a mistake and without, and the time that the checks take. The argument is how many of each."""

import sys
import time
from pathlib import Path

import numpy as np
from common import report

from muxcam.instrument import import_readings, patterns

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from imports import MISTAKES, outcome, scene_of

# Settings were chosen on seeds below this.
FIRST_SEED = 100_000
count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
for mistake in MISTAKES:
    losses = np.array([outcome(FIRST_SEED + seed, mistake) for seed in range(count // len(MISTAKES))], float)
    report(
        f"{mistake}: {len(losses)}, {np.isnan(losses).sum()} refused or flagged; over 3 dB worse",
        np.sum(losses > 3),
        "",
        at_most=0,
    )
losses = np.array([outcome(FIRST_SEED + seed) for seed in range(count)], float)
report(f"{count} correct ones: refused or flagged", 100 * np.isnan(losses).mean(), "%", at_most=0.5)
report(
    f"More than 0.1 dB worse than unchecked; the worst is {np.nanmax(losses):.1f}", np.sum(losses > 0.1), "", at_most=0
)

rows, times = patterns.hadamard(128, rate=1, order="zigzag"), []
signed = rows.matrix.apply(scene_of("photograph", 128, np.random.default_rng(0)).reshape(1, -1))[0]
for check in (False, True):
    start = time.perf_counter()
    import_readings(
        np.column_stack([signed[0] + signed, signed[0] - signed]).ravel() / 2, rows, kind="pairs", check=check
    )
    times.append(time.perf_counter() - start)
report("The checks on a full 128x128 scan in pairs", times[1] - times[0], "s", at_most=1)
