"""Seeded imports, right and wrong, for the tests and the benchmarks."""

import cv2
import numpy as np
import pywt.data

from muxcam.instrument import InputError, import_readings, patterns, reconstruct
from muxcam.instrument.patterns.orders import HADAMARD_ORDERS
from muxcam.instrument.training.synthetic_targets import synthetic_target

MISTAKES = ("slip", "lost", "added", "order", "foreign")
SCENES = ("photograph", "photograph", "noisy", "chart", "points", "speckle")


def scene_of(kind, side, random):
    if kind == "points":
        scene, count = np.zeros((side, side)), int(random.integers(1, 12))
        scene[*random.integers(side, size=(2, count))] = random.uniform(0.3, 1, count)
        return scene
    if kind == "speckle":
        field = cv2.GaussianBlur(random.standard_normal((side, side, 2)), (0, 0), random.uniform(0.2, 1.5))
        return np.square(field).sum(2) / 4 / field.var() / 2
    if kind == "chart":
        return cv2.resize(synthetic_target(random, 96), (side, side), interpolation=cv2.INTER_AREA) + 0.02
    photo, size = (
        (pywt.data.camera, pywt.data.ascent, pywt.data.aero)[random.integers(3)]() / 255,
        random.integers(96, 512),
    )
    top, left = random.integers(513 - size, size=2)
    return cv2.resize(photo[top : top + size, left : left + size], (side, side), interpolation=cv2.INTER_AREA)


def outcome(seed, mistake=None):
    """The loss in dB against importing the true readings unchecked, or None if the import is refused or flagged."""
    return outcome_and_doubt(seed, mistake)[0]


def outcome_and_doubt(seed, mistake=None):
    random = np.random.default_rng(seed)
    kind, side = random.choice(SCENES[:4] if mistake else SCENES), int(random.choice([16, 32]))
    scene, count = scene_of(kind, side, random), int(side**2 * random.choice([0.25, 0.5, 1]))
    order, other = map(str, random.choice(HADAMARD_ORDERS, 2, replace=False))
    if mistake == "order" or random.random() < 0.6:
        chosen = patterns.hadamard(side, count, order=order)
        stated = patterns.hadamard(side, count, order=other)
        if mistake == "foreign":
            stated = chosen.select(np.r_[0, 1 + random.permutation(count - 1)])
    else:
        chosen, stated = (patterns.bernoulli(side, min(count, 400), seed=seed % 3 + n) for n in (0, 1))
    stated = stated if mistake in ("order", "foreign") else chosen
    layout, rows = random.choice(["signed", "pairs", "masks"]), chosen.matrix.dense().astype(float)
    rows = {
        "signed": rows,
        "masks": (1 + rows) / 2,
        "pairs": np.stack([1 + rows, 1 - rows], 1).reshape(-1, side**2) / 2,
    }[layout]
    readings = rows @ scene.ravel()
    readings += random.normal(0, side * scene.std() * (0.5 if kind == "noisy" else 0.03), len(rows))
    at = int(random.integers(2, len(rows) - 2))
    given = {
        "slip": np.roll(readings, random.choice([-3, -2, -1, 1, 2, 3])),
        "lost": np.delete(readings, at),
        "added": np.insert(readings, at, readings[at]),
    }.get(mistake, readings)
    try:
        frames = import_readings(given, stated, kind=layout)
    except InputError:
        return None, ""
    if not (frame := frames[0]).good:
        return None, ""
    plain = import_readings(readings, chosen, kind=layout, check=False).as_given(0)
    errors = [np.mean((reconstruct(each, "linear", anyway=True) - scene) ** 2) for each in (frame, plain.frozen())]
    return 10 * np.log10(errors[0] / errors[1]), frames.doubt
