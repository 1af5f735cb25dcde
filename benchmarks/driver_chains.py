"""Calibrate, acquire and reconstruct through real drivers and emulators, against the same run on the simulator."""

import sys

import numpy as np
from common import psnr, report

from muxcam.instrument import Bench, patterns, reconstruct
from muxcam.simulator import Rig
from muxcam.simulator.emulators import emulate
from muxcam.simulator.emulators.alp import AlpEmulator
from muxcam.simulator.emulators.basler import BaslerEmulator
from muxcam.simulator.emulators.boards import SerialEmulator
from muxcam.simulator.emulators.dlpc900 import Dlpc900Emulator, Dlpc900VideoEmulator
from muxcam.simulator.emulators.meters import KeithleyEmulator, TruevoltEmulator
from muxcam.simulator.emulators.micromanager import MicroManagerEmulator
from muxcam.simulator.emulators.nidaq import NiDaqEmulator

CHAINS = {
    "DLPC900 + Basler": (Dlpc900Emulator, BaslerEmulator),
    "ALP + Truevolt": (AlpEmulator, TruevoltEmulator),
    "ALP + Keithley": (AlpEmulator, KeithleyEmulator),
    "DLPC900 + serial": (Dlpc900Emulator, SerialEmulator),
    "ALP + NI-DAQmx": (AlpEmulator, NiDaqEmulator),
    "DLPC900 by video + Basler": (Dlpc900VideoEmulator, BaslerEmulator),
    "ALP + Micro-Manager, rolling": (AlpEmulator, lambda: MicroManagerEmulator(readout_s=0.02)),
    "ALP + Basler, rolling": (AlpEmulator, lambda: BaslerEmulator(readout_s=0.02)),
}


def score(bench: Bench, rig: Rig, chosen: patterns.PatternSet) -> tuple[float, patterns.PatternSet]:
    """On the built-in photograph, within the image circle. Also gives the patterns as the bench chose to show them."""
    # The stage is worked for the bench, as someone in the lab would.
    bench.rig = rig
    calibration = bench.calibrate()
    run = bench.prepare(chosen, calibration)
    (frame,) = run.frames(1)
    assert frame.good
    placement = run.plan.channels.placement
    truth = rig.stage.on_mirrors(0)[placement.area][:: placement.scale, :: placement.scale]
    lit = rig.detector.relay.illumination[placement.area] > 0 if calibration.optics else np.ones(truth.shape, bool)
    shown = run.plan.patterns
    print(f"  {shown.bits}-bit {shown.encoding}{', in planes' * run.plan.planes}, {run.uploads} upload")
    return psnr(reconstruct(frame, method="linear")[lit], truth[lit]), shown


def main() -> None:
    """A word on the command line, such as serial, picks the chains that have it in their name."""
    for name in (name for name in CHAINS if all(word in name for word in sys.argv[1:])):
        modulator, detector = CHAINS[name]
        with emulate(modulator(), detector()) as emulated, Bench.open(emulated.path) as bench:
            through_drivers, shown = score(bench, emulated.rig, patterns.designed(33, 109))
        rig = Rig(emulated.rig.settings)
        direct, _ = score(Bench.of(rig), rig, shown)
        report(f"{name}: through the drivers", through_drivers, "dB")
        report(f"{name}: on the simulator directly", direct, "dB")
        report(f"{name}: difference", abs(through_drivers - direct), "dB", at_most=0.2)


if __name__ == "__main__":
    main()
