"""Clips with a known path, for the tests of tracking."""

import numpy as np

from muxcam.instrument import patterns, sense_video
from support import photo

SHAPE = (128, 192)
SIDE = 40


def clip(corners, target=None, ground=None):
    """A picture for each (x, y) of the target's corner, which may lie outside; None hides the target."""
    ground = 0.1 + 0.35 * photo(*SHAPE, name="aero") if ground is None else ground
    target = photo(SIDE) if target is None else target
    pictures = []
    for corner in corners:
        canvas = np.pad(ground, 100)
        if corner is not None:
            canvas[100 + corner[1] :, 100 + corner[0] :][: target.shape[0], : target.shape[1]] = target
        pictures.append(canvas[100:-100, 100:-100])
    return np.array(pictures, np.float32)


def diagonal(count=12):
    return [(20 + 5 * step, 24 + 3 * step) for step in range(count)]


def sensed(pictures, chosen=None):
    return list(sense_video(pictures, chosen or patterns.refine(16, 6)))


def errors_px(tracks, corners, side=SIDE):
    centres = np.array([track.box.centre[::-1] for track in tracks])
    return np.hypot(*(centres - np.add(corners, side / 2)).T)
