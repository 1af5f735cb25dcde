"""The DLPC900's video pattern mode through its real driver: time to the first frame, rate, and dropped frames.

A DLP6500 at 60 Hz, and the testbed's camera at up to 200 frames a second. Times are by the bench's virtual clock.
"""

import time
from contextlib import closing

import numpy as np
from common import best_times, report

from muxcam.drivers import Placement
from muxcam.drivers.screen.reel import Reel
from muxcam.instrument import Bench, patterns
from muxcam.simulator.emulators import emulate
from muxcam.simulator.emulators.basler import BaslerEmulator
from muxcam.simulator.emulators.dlpc900 import Dlpc900VideoEmulator

FRAMES, FAULT_RATE = 60, 0.01
# Bright enough for an exposure that fits a third of a frame.
PHYSICS = {"camera": {"fastest_hz": 200}, "light": {"photons_per_mirror_s": 1.9e6}}


def composing_s() -> float:
    """What the window's processor does for each frame, before the graphics card takes it."""
    reel = Reel((1080, 1920))
    reel.clear(Placement((33, 33), repeats=(33, 59), clip=(1080, 1920)))
    reel.add(bytes(4 * 33 * 33))
    reel.play([], [0], 1)
    return best_times(reel.next_frame)[0]


def main() -> None:
    report("Composing a whole frame, of the 16.7 ms that it has", 1e3 * composing_s(), "ms")
    board, random, faults = Dlpc900VideoEmulator(), np.random.default_rng(0), []

    def fault_at(_: int) -> str | None:
        faults.append(str(random.choice(["drop", "repeat"])) if random.random() < FAULT_RATE else None)
        return faults[-1]

    with emulate(board, BaslerEmulator(), **PHYSICS) as emulated:
        now_s = emulated.rig.clock.now_s
        with Bench.open(emulated.path) as bench:
            bench.rig = emulated.rig
            calibration = bench.calibrate()
        opened_s, computer_s = now_s(), time.perf_counter()
        with Bench.open(emulated.write({"latency_s": 0.2})) as bench:
            bench.rig = emulated.rig
            run = bench.prepare(patterns.designed(33, 109), calibration)
            assert run.plan.playlist.bits == 8
            with closing(run.frames(continuous=True)) as frames:
                clean, started_s = next(frames), now_s()
                report("From opening the bench to the first frame", started_s - opened_s, "s", at_most=15)
                report("  and the computer's time, emulators included", time.perf_counter() - computer_s, "s")

                def take(count: int) -> tuple[list, float]:
                    start_s, taken = now_s(), [next(frames) for _ in range(count)]
                    return taken, len(run.plan.playlist) * count / (now_s() - start_s)

                _, rate = take(4)
                report("Patterns a second, less references and markers", rate, "/s", at_least=0.85 * 180)
                board.display.fault_at = fault_at
                taken, faulty_rate = take(FRAMES)
    # Each exposure against the clean frame's, in units of their noise. One of another pattern is far above 1.
    misfits = [np.mean((frame.readings - clean.readings) ** 2 / (2 * clean.variance), 0).max() for frame in taken]
    good = np.array([frame.good for frame in taken])
    report(f"Video frames dropped or repeated, of {len(faults)}", sum(map(bool, faults)), "")
    report("Frames delivered good", 100 * good.mean(), "%", at_least=90)
    report("Wrong frames among them", np.count_nonzero(np.greater(misfits, 2)[good]), "", at_most=0)
    report("  the largest misfit of any exposure, where noise gives 1", max(misfits), "")
    report("Their rate, against that with no faults", 100 * faulty_rate / rate, "%")


if __name__ == "__main__":
    main()
