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
        spin_until(lambda: window.has_shown(window.stream.frames - 5) or window.failure is not None)
        times_min, sizes_mb = np.linspace(0, minutes, 61)[1:], []
        for _ in times_min:
            spin(minutes)
            sizes_mb.append(resident_mb())
        report("frames recorded", window.stream.recorder.saved, "")
    for place in (5, 29, 59):
        report(f"resident memory after {times_min[place]:g} min", sizes_mb[place], "MB")
    report("growth, after the first tenth", np.polyfit(times_min[5:], sizes_mb[5:], 1)[0], "MB/min", at_most=0.5)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    main(parser.parse_args().minutes)
