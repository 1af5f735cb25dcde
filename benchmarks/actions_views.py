"""Table 2.1 and figure 2.3 of the dissertation: canonical and compensated filters on tilted views of Weizmann."""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np
import weizmann
from common import report

from muxcam.drivers.arrays import FloatArray
from muxcam.instrument.processors.smashed import ActionModel, View
from muxcam.instrument.processors.smashed.clip import subjects
from muxcam.instrument.processors.smashed.search import Scale

TILT_DEG = 15
FOCAL_PX = 400


def tilted(degrees: float) -> Callable[[FloatArray], FloatArray]:
    """The homography of a camera that has rolled, and moved round and above the scene, each by this angle."""
    angle = np.radians(degrees)
    roll, yaw, pitch = (cv2.Rodrigues(angle * np.eye(3)[axis])[0] for axis in (2, 1, 0))
    centred = np.array([[1, 0, -89.5], [0, 1, -71.5], [0, 0, 1]])
    plane = np.column_stack([(roll @ yaw @ pitch)[:, :2], [0, 0, FOCAL_PX]])
    homography = np.linalg.inv(centred) @ np.diag([FOCAL_PX, FOCAL_PX, 1]) @ plane @ centred
    return lambda video: np.stack([cv2.warpPerspective(picture, homography, (180, 144)) for picture in video])


def main() -> None:
    models, change = weizmann.models("gaussian 100"), tilted(TILT_DEG)
    videos = {clip: weizmann.projected(change(weizmann.pictures(clip)), model) for clip, model in models.items()}
    rates = {}
    for degrees in (0, 5, 10, 15, 20):
        view = View(roll_deg=degrees, yaw_deg=degrees, pitch_deg=degrees)
        compensated = cache(ActionModel.seen_from)
        right, peaks = [], []
        for clip, video in videos.items():
            model = compensated(models[clip], view)
            matches = [window.match(Scale()) for own in subjects(video, model.bank)[:1] for _, window in own]
            right.append(bool(matches) and model.labels[model.verdict(matches)[0]] == clip.label)
            own = model.bank.actions == model.labels.index(clip.label)
            peaks += [match.features[1, 0, own].mean() for match in matches]
        rates[degrees] = 100 * np.mean(right)
        report(f"Views at {TILT_DEG} degrees, filters for {degrees}", rates[degrees], "%")
        report("  mean peak-to-sidelobe ratio of the right action's filters", np.mean(peaks), "")
    report("Compensated over canonical filters", rates[TILT_DEG] - rates[0], "points", at_least=1)


if __name__ == "__main__":
    main()
