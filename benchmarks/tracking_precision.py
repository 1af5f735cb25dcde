"""Precision at 20 pixels and speed on the nine OTB sequences, as in table 4.2, and the precision curves.

Name trackers to run only those. With --plot FILE, the curves are saved there.
"""

import argparse
from pathlib import Path

import numpy as np
from common import report
from matplotlib.figure import Figure
from tracking_clips import otb
from tracking_runs import Run, describe, never_moving, on_full_frames, on_readings, precision

from muxcam.instrument import patterns
from muxcam.instrument.processors.tracking import DEFAULT_TRACKER, TRACKERS

FULL, ONE_PERCENT, FLOOR = "full frames", "refine, m = 10", "a box that never moves"
SOURCES = {
    FULL: None,
    "refine, m = 13": patterns.refine(32, 13),
    ONE_PERCENT: patterns.refine(32, 10),
    "refine, m = 5": patterns.refine(32, 5),
    "designed, m = 10": patterns.designed(33, 10),
    "refine-published, m = 10": patterns.refine_published(32, 10),
    "gaussian, m = 10": patterns.gaussian(33, 10),
}
CURVES = list(SOURCES)[:4]
ROWS = {DEFAULT_TRACKER: list(SOURCES), "struck": CURVES}


def plot(results: dict[tuple[str, str], list[Run]], floor: list[Run], path: Path) -> None:
    trackers, distances = [name for name in ROWS if (name, FULL) in results], np.arange(51)
    figure = Figure((4.6 * len(trackers), 3.8), layout="constrained")
    for axes, tracker in zip(figure.subplots(1, len(trackers), squeeze=False)[0], trackers, strict=True):
        curves = {source: results[tracker, source] for source in CURVES} | {FLOOR: floor}
        for (name, runs), style in zip(curves.items(), ("k-", "C0-", "C1-", "C2-", "k:"), strict=True):
            axes.plot(
                distances, [precision(runs, d) for d in distances], style, label=f"{name} [{precision(runs):.1f}]"
            )
        axes.set(title=tracker, xlabel="Error of the centre, pixels", ylabel="Frames within it, %")
        axes.set(xlim=(0, 50), ylim=(0, 100))
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right", fontsize="small")
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trackers", nargs="*", default=TRACKERS)
    parser.add_argument("--plot", type=Path)
    given, clips, results = parser.parse_args(), list(otb()), {}
    print(", ".join(clip.name for clip in clips))
    describe(FLOOR, floor := [never_moving(clip) for clip in clips])
    for tracker in given.trackers:
        for source in ROWS.get(tracker, (FULL, ONE_PERCENT)):
            chosen = SOURCES[source]
            runs = [on_readings(clip, chosen, tracker) if chosen else on_full_frames(clip, tracker) for clip in clips]
            describe(f"{tracker}, {source}", runs)
            results[tracker, source] = runs
    if DEFAULT_TRACKER in given.trackers:
        report("The default tracker at 1%", precision(results[DEFAULT_TRACKER, ONE_PERCENT]), "%", at_least=70)
    if "struck" in given.trackers:
        full, at_13 = (precision(results["struck", source]) for source in CURVES[:2])
        report("Struck on full frames", full, "%", at_least=60)
        report("Struck at m = 13, as a share of that", 100 * at_13 / full, "%", at_least=90)
    if given.plot:
        plot(results, floor, given.plot)


if __name__ == "__main__":
    main()
