"""Still targets in clutter: five 48x48 letters, or five crops of photographs, pasted into other photographs."""

import cv2
import numpy as np
from common import DATA, report

from muxcam.drivers.arrays import FloatArray
from muxcam.instrument import patterns, sense_video
from muxcam.instrument.actions import train_targets
from muxcam.instrument.files.picture_reader import read_picture
from muxcam.instrument.files.scenes import picture_files
from muxcam.instrument.processors.smashed import NOTHING, TargetFinder

SIDE, SCENES, NOISE = 48, 50, 0.01
CAMERAS = {
    "designed 10%": patterns.designed(33, rate=0.1),
    "designed 4%": patterns.designed(33, rate=0.04),
    "designed 1%": patterns.designed(33, rate=0.01),
    "gaussian 10%": patterns.gaussian(33, rate=0.1),
    "one hadamard block, 10%": patterns.hadamard(128, rate=0.1),
}


def letter(text: str) -> FloatArray:
    picture = np.zeros((SIDE, SIDE), np.uint8)
    cv2.putText(picture, text, (8, 39), cv2.FONT_HERSHEY_SIMPLEX, 1.5, 255, 5, cv2.LINE_AA)
    return picture / np.float32(255)


def main() -> None:
    photographs = [read_picture(path)[:128, :128] for path in picture_files(DATA / "bsd400")[200:300]]
    empty, random = photographs[:SCENES], np.random.default_rng(0)
    crops = [crop for photograph in photographs[SCENES:] if (crop := photograph[40:88, 40:88]).std() > 0.15]
    for kind, targets in (
        ("Letters", {t: letter(t) for t in "BHNRZ"}),
        ("Crops", dict(zip("12345", crops, strict=False))),
    ):
        model, scenes, truths = train_targets({label: [target] for label, target in targets.items()}), [], []
        for number, ground in enumerate(empty):
            label, (top, left) = model.labels[number % 5], random.integers(0, 128 - SIDE, 2)
            scenes.append(ground.copy())
            part = scenes[-1][top : top + SIDE, left : left + SIDE]
            part[:] = 0.7 * part + targets[label] * (1 - 0.7 * part) if kind == "Letters" else targets[label]
            truths.append((label, np.add((top, left), SIDE / 2)))
        for name, chosen in CAMERAS.items():
            results = list(map(TargetFinder(model).process, sense_video(scenes + empty, chosen, NOISE)))
            right = [
                result.label == label and np.hypot(*(result.box.centre - centre)) <= 4
                for result, (label, centre) in zip(results, truths, strict=False)
            ]
            report(f"{kind}, {name}: named, and located within 4 pixels", 100 * np.mean(right), "%")
            report("  false finds in empty scenes", 100 * np.mean([r.label != NOTHING for r in results[SCENES:]]), "%")


if __name__ == "__main__":
    main()
