"""The action and not the place: Weizmann test clips shifted, mirrored, or in front of a still background."""

import cv2
import numpy as np
import weizmann
from common import report, set11

from muxcam.drivers.arrays import FloatArray
from muxcam.instrument.actions.examples import shifted

RANDOM = np.random.default_rng(0)
GROUNDS = [cv2.resize(picture, (180, 144), interpolation=cv2.INTER_AREA) for picture in set11().values()]


def shift(video: FloatArray) -> FloatArray:
    """By 8 to 24 pixels each way, so a subject near an edge loses its feet or leaves the frame early."""
    down, across = RANDOM.integers(8, 25, 2) * RANDOM.choice([-1, 1], 2)
    return np.stack([shifted(np.pad(picture, 1), down, across)[1:-1, 1:-1] for picture in video])


def background(video: FloatArray) -> FloatArray:
    """The white subject hides a Set11 picture in 0..0.8, so its contrast changes from place to place."""
    return video + (1 - video) * 0.8 * GROUNDS[RANDOM.integers(len(GROUNDS))]


def main() -> None:
    changes = {"shifted": shift, "mirrored": lambda video: video[:, :, ::-1], "still background": background}
    for camera in ("designed 1%", "gaussian 100"):
        models = weizmann.models(camera)
        plain = weizmann.percent_right(weizmann.answers(models))
        report(f"{camera}, unchanged", plain, "%")
        for name, change in changes.items():
            lost = plain - weizmann.percent_right(weizmann.answers(models, change))
            report(f"  {name}: loss", lost, "points", at_most=5)


if __name__ == "__main__":
    main()
