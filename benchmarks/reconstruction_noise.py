"""Figure 3.4: Set11 with noise of 10, 20 and 30 grey levels on ReconNet's matrices."""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
from common import psnr, reconnet_matrix, report, set11
from matplotlib.figure import Figure

from muxcam.instrument import Reconstruction, sense
from muxcam.instrument.processors.reconstruction import METHODS

COUNTS, LEVELS = (272, 109, 43), (0, 10, 20, 30)


def plot(scores: dict[tuple[str, int, int], float], methods: list[str], path: Path) -> None:
    figure = Figure((11, 3.6), layout="constrained")
    for axes, count in zip(figure.subplots(1, len(COUNTS)), COUNTS, strict=True):
        for method, marker in zip(methods, "os^vD", strict=False):
            axes.plot(LEVELS, [scores[method, count, levels] for levels in LEVELS], marker=marker, label=method)
        axes.set(title=f"m = {count} ({count / 1089:.0%})", xlabel="Noise, grey levels", xticks=LEVELS)
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("Mean PSNR, dB")
    figure.axes[0].legend()
    figure.savefig(path, dpi=100)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--methods", nargs="+", choices=METHODS, default=[name for name in METHODS if name != "direct"])
parser.add_argument("--plot", type=Path, help="draw the figure here")
arguments = parser.parse_args()
pictures, scores = set11().values(), {}
for count, levels in product(COUNTS, LEVELS):
    chosen = reconnet_matrix(count)
    frames = [sense(picture, chosen, levels / 255, seed) for seed, picture in enumerate(pictures)]
    for method in arguments.methods:
        scores[method, count, levels] = np.mean(list(map(psnr, Reconstruction(method).process_all(frames), pictures)))
        report(f"{method}, m = {count}, noise {levels}", scores[method, count, levels], "dB")
if arguments.plot:
    plot(scores, arguments.methods, arguments.plot)
