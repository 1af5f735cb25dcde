"""Accuracy and localisation on the Weizmann actions, leaving one person out.

Arguments may name some of the sets and cameras, as in: silhouettes "designed 1%"
"""

import sys
from collections import Counter

import cv2
import numpy as np
import weizmann
from common import report

TARGETS = {"gaussian 100": 81, "gaussian 500": 77, "designed 1%": 88}


def percent_located(found: dict) -> float:
    """Of all frames that show the subject, whether or not the clip's label is right."""
    errors = []
    for clip, answer in found.items():
        truth = np.array([cv2.boundingRect(mask) for mask in np.load(clip.path)], float)
        apart = (answer.boxes - truth)[truth[:, 2] > 0]
        errors += np.hypot(*(apart[:, :2] + apart[:, 2:] / 2).T).tolist()
    return 100 * float(np.mean(np.array(errors) <= 15))


def chosen(names: dict) -> list[str]:
    return [name for name in names if name in sys.argv] or list(names)


def main() -> None:
    for kind in chosen(weizmann.SHAPES):
        labels = [clip.label for clip in weizmann.clips(kind)]
        report(f"{kind}: chance, over {len(labels)} clips", 100 / len(set(labels)), "%")
        for camera in chosen(weizmann.CAMERAS):
            found = weizmann.answers(weizmann.models(camera, kind))
            masks = kind == "silhouettes"
            report(f"{kind}, {camera}", weizmann.percent_right(found), "%", TARGETS.get(camera) if masks else None)
            if masks:
                target = 70 if camera == "gaussian 100" else None
                report("  box centre within 15 pixels", percent_located(found), "%", target)
            mistakes = Counter(f"{clip.label} as {a.label}" for clip, a in found.items() if a.label != clip.label)
            print(f"  commonest mistakes: {', '.join(f'{text} ({n})' for text, n in mistakes.most_common(5))}")


if __name__ == "__main__":
    main()
