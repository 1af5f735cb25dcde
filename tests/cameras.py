"""One noisy frame for each form of sensing."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter

from muxcam.instrument import Frame, Sensing, patterns
from muxcam.instrument.core import Footprints
from support import photo

SCENE = photo(128)[16:80, 32:96]


def blurred_cells(cell, blur, per_pixel):
    """Channels that each sum a square of `cell` pixels, through a Gaussian blur."""
    window = gaussian_filter(np.pad(np.ones((cell, cell), np.float32), 4), blur)
    corners = np.argwhere(np.ones((64 // cell,) * 2)) * cell - 4
    return Footprints(np.repeat(window[None], len(corners), 0), corners, per_pixel)


@cache
def camera(form):
    """A noisy frame of SCENE, for each form of sensing."""
    shown = patterns.encode(patterns.designed(16, 20)).displayed
    sensing = {
        "stored": Sensing.ideal(patterns.gaussian(16, 64).matrix, SCENE.shape),
        "matrix-free": Sensing.ideal(patterns.hadamard(64, 600).matrix, SCENE.shape),
        "displayed": Sensing.ideal(shown, SCENE.shape),
        "overlapping": replace(Sensing.ideal(shown, SCENE.shape), footprints=blurred_cells(16, 1.0, False)),
        "coarse": replace(Sensing.ideal(shown, SCENE.shape), footprints=blurred_cells(8, 1.5, True)),
    }[form]
    clean = sensing.forward(SCENE)
    sigma = np.float32(0.002 * clean.std())
    noise = np.random.default_rng(0).standard_normal(clean.shape, np.float32)
    return Frame(sensing, clean + sigma * noise, np.full_like(clean, sigma**2))


FORMS = ["stored", "matrix-free", "displayed", "overlapping", "coarse"]
