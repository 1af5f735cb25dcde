"""Whether the bit planes of a video frame reach the mirrors as they were drawn."""

import itertools

import numpy as np

from ...calibration import Finding
from ...calibration.probe import Probe
from ...drivers import VideoModulator
from ...drivers.receiving import checked_snap
from ..core import FloatArray, IntArray
from .light import Light

# Three bytes each. Over these words, every plane of a byte has a code of its own, and is both on and off.
_WORDS = np.array([[0x55, 0x33, 0x0F], [0x33, 0x0F, 0x55], [0x0F, 0x55, 0x33], [0xAA, 0xCC, 0xF0]])
_ORDERS = [list(order) for order in itertools.permutations(range(3))]
_BITS = 1 << np.arange(8)
# An unsteady lamp changes only what is on, so a plane that should be off is judged more closely.
_OFF, _ON = 0.03, 0.6
_NAME = "Bit planes"
_SETTINGS = "In the graphics card's settings for the DMD's screen, "


def check_planes(probe: Probe, light: Light, modulator: VideoModulator) -> Finding:
    shares = np.array([_shares(probe, light, modulator, word) for word in _WORDS])
    modulator.stop()
    seen = (shares > 0.5) @ _BITS
    for order in _ORDERS:
        # Limited range squeezes 0 to 255 into 16 to 235. It is often dithered as well, so it is looked for first.
        if np.abs(seen - (16 + _WORDS[:, order] * 219 / 255)).max() < 1.5:
            advice = "choose full-range RGB, 0 to 255, and not a television's timing."
            return Finding(_NAME, "the video has limited range", "poor", _SETTINGS + advice)
    if np.any((shares > _OFF + 5 * light.share_noise) & (shares < _ON)):
        return Finding(_NAME, "the video is dithered", "poor", _SETTINGS + "turn dithering off, and choose 8 bits.")
    if np.array_equal(seen, _WORDS):
        return Finding(_NAME, "all 24 arrive, in order")
    for order in _ORDERS:
        if np.array_equal(seen, _WORDS[:, order]):
            advice = f'Set colours = "{"".join(modulator.colours[place] for place in order)}" in [modulator].'
            return Finding(_NAME, "the colours come in another order", "poor", advice)
    wrong = np.flatnonzero((np.bitwise_or.reduce(seen ^ _WORDS)[:, None] & _BITS).ravel())
    advice = "choose RGB with 8 bits, and turn off colour profiles, night light and HDR. Else try another cable."
    return Finding(_NAME, f"these are changed on the way: {', '.join(map(str, wrong))}", "poor", _SETTINGS + advice)


def _shares(probe: Probe, light: Light, modulator: VideoModulator, word: IntArray) -> FloatArray:
    """(3, 8): how much of each plane is on."""
    shares = []
    for plane in range(24):
        modulator.show_plane(int.from_bytes(bytes(word.tolist()), "little"), plane)
        # A photodiode's short exposure can fall in the gap between two frames.
        frames = [checked_snap(probe.detector, light.exposure_s) for _ in range(1 if light.on.size > 1 else 3)]
        shares.append(np.median(light.share(np.array(frames))))
    return np.reshape(shares, (3, 8))
