"""The share of their top rate that a looped, recorded acquisition gets from devices paced by the wall clock.

That needs a free core. With --unpaced the clock is virtual, and the CPU that is needed can be told on a busy computer.
A word on the command line, such as serial, picks the cases that have it in their name.
"""

import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from common import report

from muxcam.instrument import Bench, Recorder, patterns
from muxcam.simulator.emulators import Emulator, emulate
from muxcam.simulator.emulators.alp import AlpEmulator
from muxcam.simulator.emulators.basler import BaslerEmulator
from muxcam.simulator.emulators.boards import SerialEmulator
from muxcam.simulator.emulators.dlpc900 import Dlpc900Emulator
from muxcam.simulator.emulators.nidaq import NiDaqEmulator


@dataclass(frozen=True)
class Case:
    modulator: Callable[[], Emulator]
    detector: Callable[[], Emulator]
    rate_hz: float
    readings: int
    physics: dict[str, Any] = field(default_factory=dict)


CASES = {
    "DLPC900 + Basler": Case(Dlpc900Emulator, BaslerEmulator, 120, 3600),
    "DLPC900 + serial": Case(Dlpc900Emulator, SerialEmulator, 4000, 80_000, {"photodiode": {"bandwidth_hz": 50e3}}),
    "ALP + NI-DAQmx": Case(AlpEmulator, NiDaqEmulator, 20_000, 1_000_000, {"photodiode": {"bandwidth_hz": 300e3}}),
}


def measure(name: str, case: Case, paced: bool) -> None:
    with emulate(case.modulator(), case.detector(), **case.physics) as emulated, Bench.open(emulated.path) as bench:
        bench.rig = emulated.rig
        calibration, chosen, recorded = bench.calibrate(), patterns.designed(33, 109).shown_as(bits=1), None
        if calibration.optics:
            # Simulating a frame takes longer than the camera does, so one pass is made now and played in a loop.
            rehearsal = bench.prepare(chosen, calibration, keep_raw=True)
            exposure_s, recorded = rehearsal.plan.timing.exposure_s, rehearsal.playback.once().raw
        else:
            exposure_s = 1 / case.rate_hz - calibration.settling_s - bench.detector.limits.gap_s
    with (
        emulate(case.modulator(), case.detector(), realtime=paced, **case.physics) as emulated,
        Bench.open(emulated.path) as bench,
        Recorder(emulated.path.with_name("run.h5")) as recorder,
    ):
        bench.rig, clock = emulated.rig, emulated.rig.clock
        if recorded is not None:
            emulated.detector.recorded = recorded
        run = bench.prepare(chosen, calibration, exposure_s=exposure_s, survey=False)
        assert run.uploads == 1
        assert abs(run.plan.timing.period_s * case.rate_hz - 1) < 1e-6, run.plan.timing
        passes = -(-case.readings // len(run.playback.shown))
        first, started_s, spoilt = None, 0.0, 0
        with closing(run.captures(passes)) as captures:
            for capture in captures:
                frame = capture.frame
                recorder.write(frame, capture.setup)
                if first is None:
                    first, started_s = frame, emulated.rig.modulator.run.start_s
                    cpu_s = time.process_time()
                # The scene is still, so a reading that was lost or shifted shows even if no flag was raised.
                moved = np.abs(frame.readings - first.readings).max() > 0.03 * first.readings.max()
                spoilt += moved or not frame.good
            elapsed_s = clock.now_s() - started_s
            load = (time.process_time() - cpu_s) / run.exposing_s(passes - 1)
    count = passes * len(run.playback.shown)
    if paced:
        report(f"{name}: {count:,} readings at {case.rate_hz:g} Hz", 100 * count / elapsed_s / case.rate_hz, "%", 95)
    report(f"{name}: passes with a reading lost or out of place", spoilt, f"of {passes}", at_most=0)
    report(f"{name}: CPU at that rate, emulators included", 100 * load, "% of a core")


if __name__ == "__main__":
    for name, case in CASES.items():
        if all(word in name for word in sys.argv[1:] if word != "--unpaced"):
            measure(name, case, paced="--unpaced" not in sys.argv)
