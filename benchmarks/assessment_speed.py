"""The time to assess a frame, as a multiple of the time of its linear reconstruction."""

from dataclasses import replace

from common import best_times, report

from muxcam.instrument import Bench, Reconstruction, patterns
from muxcam.instrument.core import assess

RIGS = {
    "sim:photodiode": [("designed", 33, 109), ("hadamard", 64, 409), ("hadamard", 128, 4096)],
    "sim:testbed": [("designed", 33, 10), ("designed", 33, 109)],
    "sim:swir": [("designed", 33, 43)],
}
linear = Reconstruction("linear")
for preset, choices in RIGS.items():
    calibration = Bench.open(preset).calibrate()
    for family, side, count in choices:
        for name, changes in (("still", {}), ("moving", {"scene": "builtin:moving", "scene_fps": 25})):
            frame = Bench.open(preset, **changes).acquire(patterns.named(family, side, count), calibration)
            frozen = frame.frozen()
            times = best_times(lambda: assess(replace(frame)), lambda: linear.process(frozen), repeats=8)  # noqa: B023
            title = f"{preset}, {count} {family}, {name} ({times[0] * 1e3:.1f} ms)"
            report(title, times[0] / times[1], "x linear", at_most=2 if name == "still" else None)
