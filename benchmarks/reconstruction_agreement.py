"""The default against linear, over seeded families, blocks, rates, noise levels and photographs.

python benchmarks/reconstruction_agreement.py [CASES] [SEED]
"""

import sys

import cv2
import numpy as np
from common import DATA, report

from muxcam.drivers.arrays import FloatArray
from muxcam.instrument import Frame, Sensing, patterns, reconstruct
from muxcam.instrument.files.picture_reader import read_picture

BLOCKS = {
    "hadamard": (16, 24, 32, 33, 48, 64, 96, 100, 128, 192, 256),
    "fourier": (16, 32, 33, 50, 64, 100, 128, 256),
    "designed": (16, 20, 32, 33, 48, 72, 128, 256),
    "gaussian": (16, 24, 33, 40),
    "bernoulli": (16, 20, 32),
}
RATES = (0.02, 0.04, 0.06, 0.1, 0.25, 0.5, 0.75, 1.0)
NOISES = (0.001, 0.01, 0.05)
"""Of a reading through a pattern of length 1, where white is 1."""


def photograph(generator: np.random.Generator, side: int) -> FloatArray:
    files = sorted(path for name in ("clic", "flickr", "gb82") for path in (DATA / "train" / name).glob("*.webp"))
    picture = read_picture(files[generator.integers(len(files))])
    size = generator.integers(min(side, *picture.shape), min(picture.shape), endpoint=True)
    top, left = generator.integers(np.subtract(picture.shape, size), endpoint=True)
    return cv2.resize(picture[top : top + size, left : left + size], (side, side), interpolation=cv2.INTER_AREA)


def case(seed: int, number: int, largest: int = 256) -> tuple[str, FloatArray, Frame]:
    generator = np.random.default_rng([seed, number])
    family = generator.choice(list(BLOCKS), p=(0.35, 0.25, 0.2, 0.1, 0.1))
    blocks = [block for block in BLOCKS[family] if block <= largest]
    block, rate, noise = (generator.choice(options).item() for options in (blocks, RATES, NOISES))
    encoding = generator.choice(["signed", "signed", "offset", "differential"])
    scene = photograph(generator, block * max(1, 100 // block))
    chosen = patterns.named(family, block, rate=rate)
    shown = chosen.matrix if encoding == "signed" else patterns.encode(chosen.shown_as(encoding)).displayed
    sensing = Sensing.ideal(shown.stored_if_small(), scene.shape)
    row = shown.row(len(shown) - 1)
    sigma = np.float32(noise * block * row.std())
    readings = sensing.forward(scene) + sigma * generator.standard_normal((sensing.channels, len(shown)), np.float32)
    name = f"{number}: {family} {block}, {rate:.0%}, {encoding}, noise {noise}"
    return name, scene, Frame(sensing, readings, np.full_like(readings, sigma**2))


def misfit(frame: Frame, picture: FloatArray) -> float:
    """Chi-squared for each reading."""
    return float(np.mean((frame.sensing.forward(picture.astype(float)) - frame.readings) ** 2 / frame.variance))


if __name__ == "__main__":
    count, seed = (int(word) for word in [*sys.argv[1:], *("300", "0")[len(sys.argv) - 1 :]])
    gains, misfits = {}, []
    for name, scene, frame in (case(seed, number) for number in range(count)):
        default, linear = reconstruct(frame), reconstruct(frame, "linear")
        errors = [np.mean((picture.clip(0, 1) - scene) ** 2) for picture in (default, linear)]
        gains[name] = 10 * np.log10(errors[1] / errors[0])
        misfits.append(misfit(frame, default))
    report(f"mean gain over {count} cases", np.mean(list(gains.values())), "dB")
    report("largest chi-squared for each reading", max(misfits), "")
    for name in sorted(gains, key=gains.get)[:5]:
        report(name, gains[name], "dB", at_least=-0.1)
