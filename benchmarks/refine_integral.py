"""The accuracy of integral images and box filters on Set11, and the time that an integral image takes."""

from functools import partial

import cv2
import numpy as np
from common import best_times, report, set11

from muxcam.drivers.arrays import FloatArray
from muxcam.instrument import patterns, sense
from muxcam.instrument.processors.integral import IntegralImage, IntegralImages

BOXES = (3, 7, 15)


def recovered_snr(estimate: FloatArray, truth: FloatArray) -> float:
    return float(20 * np.log10(np.linalg.norm(estimate) / np.linalg.norm(estimate - truth)))


def accuracy(chosen: patterns.PatternSet, pictures: list[FloatArray]) -> FloatArray:
    """In dB: of the integral image, then of each box filter."""
    scores = []
    for picture in pictures:
        found, true = IntegralImages().process(sense(picture, chosen)), IntegralImage.of(picture)
        boxes = [recovered_snr(found.box_filter(size), true.box_filter(size)) for size in BOXES]
        scores.append([recovered_snr(found.table, true.table), *boxes])
    return np.mean(scores, 0)


def main() -> None:
    pictures = list(set11().values())
    with_mean = np.vstack([np.full(1024, 1 / 32), patterns.gaussian(32, 9).matrix.dense()])
    for name, chosen in {
        "refine": patterns.refine(32, 10),
        "refine-published": patterns.refine_published(32, 10),
        "designed (principal components)": patterns.designed(32, 10),
        "The mean and 9 Gaussian patterns": patterns.from_matrix(with_mean),
        "gaussian": patterns.gaussian(32, 10),
        "Block means alone": patterns.refine(32, 1),
    }.items():
        whole, *boxes = accuracy(chosen, pictures)
        report(f"{name}: integral image", whole, "dB", at_least=69 if name == "refine" else None)
        for size, score in zip(BOXES, boxes, strict=True):
            report(f"{name}: {size}x{size} box filter", score, "dB")
    for height, width in ((256, 256), (240, 320), (480, 640), (1080, 1920)):
        picture = cv2.resize(pictures[0], (width, height))
        ours, of_floats, of_bytes = best_times(
            partial(IntegralImages().process, sense(picture, patterns.refine(32, 10))),
            partial(cv2.integral, picture),
            partial(cv2.integral, (255 * picture).astype(np.uint8)),
            repeats=100,
        )
        report(f"{height}x{width}: time from readings", ours * 1e3, "ms")
        report(f"{height}x{width}: against cv2.integral of the float32 frame", ours / of_floats, "times", at_most=3)
        report(f"{height}x{width}: against cv2.integral of an 8-bit frame", ours / of_bytes, "times")


if __name__ == "__main__":
    main()
