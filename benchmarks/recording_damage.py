"""Seeded truncations and bit flips, each read and repaired in a process that is stopped if it hangs.

python benchmarks/recording_damage.py [CASES] [RECORDING ...]

A recording made by muxcam 0.1.0 has no checksum for its patterns, so a bit flipped in those counts as a fault.
"""

import multiprocessing
import sys
import tempfile
from functools import cache
from pathlib import Path

from common import report

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from damage_support import Original, write_examples

PATIENCE_S = 60
original = cache(Original)


def faults(path: Path, seed: int, folder: Path) -> list[str]:
    return original(path).faults(seed, folder)


if __name__ == "__main__":
    count, failures = int(sys.argv[1]) if len(sys.argv) > 1 else 500, 0
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(name) for name in sys.argv[2:]] or write_examples(Path(scratch))
        pool = multiprocessing.Pool(1)
        for seed in range(count):
            path = paths[seed // 5 % len(paths)]
            try:
                found = pool.apply_async(faults, (path, seed, Path(scratch))).get(PATIENCE_S)
            except multiprocessing.TimeoutError:
                pool.terminate()
                found, pool = ["hung or crashed"], multiprocessing.Pool(1)
            except Exception as error:
                found = [repr(error)]
            if found:
                failures += 1
                print(f"{path.stem}, seed {seed}: {'; '.join(found)}", flush=True)
        pool.terminate()
    report(f"faults in {count} cases", failures, "", at_most=0)
