"""The memory of the view and its processes over a long run, while it records, tracks and filters."""

import argparse

import numpy as np
import psutil
from common import report
from live_common import live_window, spin, spin_until

from muxcam.instrument.streaming import Choices, tasks


def resident_mb() -> float:
    me = psutil.Process()
    return sum(process.memory_info().rss for process in (me, *me.children(recursive=True))) / 1e6


def main(minutes: float) -> None:
    with live_window("sim:photodiode", Choices("hadamard", 64, rate=0.1)) as window:
        window.tools.start(tasks.track((20, 8, 16, 20)))
        window.tools.start(tasks.box_filter())
        window.record.click()
        spin_until(lambda: all(worker.processed > 2 for worker in window.rack.workers.values()))
        times_min, sizes_mb = np.linspace(0, minutes, 61)[1:], []
        for at_min in times_min:
            spin(minutes)
            sizes_mb.append(resident_mb())
            if len(sizes_mb) % 6 == 0:
                report(f"resident memory after {at_min:g} min", sizes_mb[-1], "MB")
        report("frames recorded", window.stream.recorder.saved, "")
    report("growth, after the first tenth", np.polyfit(times_min[5:], sizes_mb[5:], 1)[0], "MB/min", at_most=0.5)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    main(parser.parse_args().minutes)
