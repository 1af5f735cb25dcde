"""Small simulated benches, each calibrated once."""

from functools import cache

import numpy as np

from muxcam.instrument import Bench
from support import psnr

_DMD = {"shape": (200, 240)}
SMALL = {
    "testbed": {"dmd": _DMD, "optics": {"circle_mirrors": 180, "halo_mirrors": 20}, "camera": {"shape": (128, 144)}},
    "swir": {"dmd": {"shape": (360, 400)}, "optics": {"circle_mirrors": 330}, "camera": {"shape": (32, 32)}},
    "photodiode": {"dmd": {"shape": (64, 96)}, "light": {"photons_per_mirror_s": 4e9}},
}
SMALL |= dict.fromkeys(("colour", "both-arms", "reference"), SMALL["photodiode"])
SMALL["spectrometer"] = {
    "dmd": {"shape": (64, 96)},
    "light": {"photons_per_mirror_s": 5e8},
    "spectrometer": {"pixels": 48},
}
# For emulated devices, whose DMD keeps its real size.
SMALL_CAMERA = {
    "light": {"photons_per_mirror_s": 3e5},
    "camera": {"shape": (48, 64)},
    "optics": {"circle_mirrors": 150, "mirrors_per_pixel": 3.5, "shift_px": (1, 2)},
}


def small_bench(preset="testbed", sizes=SMALL, **changes):
    sections = {name: sizes[preset].get(name, {}) | value for name, value in changes.items() if isinstance(value, dict)}
    return Bench.open(f"sim:{preset}", **(sizes[preset] | changes | sections))


@cache
def calibration_of(preset="testbed"):
    with small_bench(preset) as bench:
        return bench.calibrate()


def write_bench(path, preset="testbed", **changes):
    """The same bench as a file."""
    lines = ["[simulator]", f'preset = "{preset}"']
    for section in SMALL[preset].keys() | changes.keys():
        values = SMALL[preset].get(section, {}) | changes.get(section, {})
        lines += [
            f"[simulator.{section}]",
            *(f"{key} = {np.array(value).tolist()}".lower() for key, value in values.items()),
        ]
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


def scene_psnr(picture, bench, frame):
    """Against the scene where the simulator put it."""
    scene, corner = bench.rig.stage.picture()
    top, left = np.subtract(corner, frame.sensing.origin) // frame.sensing.mirrors_per_pixel
    return psnr(picture[top : top + scene.shape[0], left : left + scene.shape[1]], scene)
