"""The real drivers on their emulators, and the live view on devices that are paced in real time."""

import time
from contextlib import closing
from dataclasses import replace

import numpy as np

from muxcam.drivers import Placement, Playlist
from muxcam.drivers.dlpc900.uploads import Upload, full_images
from muxcam.instrument import Bench, Recorder, Recording, patterns, reconstruct, sense
from muxcam.instrument.streaming import Choices, tasks
from muxcam.simulator import Rig
from muxcam.simulator.emulators import emulate
from muxcam.simulator.emulators.alp import AlpEmulator
from muxcam.simulator.emulators.basler import BaslerEmulator
from muxcam.simulator.emulators.boards import SerialEmulator
from muxcam.simulator.emulators.dlpc900 import Dlpc900Emulator, Dlpc900VideoEmulator
from muxcam.simulator.emulators.meters import TruevoltEmulator
from muxcam.simulator.emulators.nidaq import NiDaqEmulator

from . import data
from .measures import psnr
from .suite import figure, table
from .window import Paints, live_window, spin, spin_until

DESIGNED = patterns.designed(33, 109)


def score(bench: Bench, rig: Rig, chosen: patterns.PatternSet) -> tuple[float, patterns.PatternSet]:
    """On the built-in photograph, within the image circle. Also gives the patterns as the bench chose to show them."""
    # The stage is worked for the bench, as someone in the lab would.
    bench.rig = rig
    run = bench.prepare(chosen, calibration := bench.calibrate())
    (frame,), placement = run.frames(1), run.plan.channels.placement
    truth = rig.stage.on_mirrors(0)[placement.area][:: placement.scale, :: placement.scale]
    lit = rig.detector.relay.illumination[placement.area] > 0 if calibration.optics else np.ones(truth.shape, bool)
    return psnr(reconstruct(frame, "linear")[lit], truth[lit]), run.plan.patterns


@table("Devices", "Through the drivers", "On the simulator directly", decimals=2)
def chains():
    """PSNR in dB after calibration, 109 designed patterns and `linear`. The simulator has the same seed, size and speed
    as the emulated devices. The tests hold every other driver to within 0.2 dB, on smaller scenes."""
    for name, modulator, detector in (
        ("DLPC900 and Basler", Dlpc900Emulator, BaslerEmulator),
        ("DLPC900 and Arduino", Dlpc900Emulator, SerialEmulator),
        ("ALP and Truevolt", AlpEmulator, TruevoltEmulator),
        ("ALP and NI-DAQmx", AlpEmulator, NiDaqEmulator),
    ):
        with emulate(modulator(), detector()) as emulated, Bench.open(emulated.path) as bench:
            through_drivers, shown = score(bench, emulated.rig, DESIGNED)
        rig = Rig(emulated.rig.settings)
        direct, _ = score(Bench.of(rig), rig, shown)
        yield name, figure(through_drivers, direct - 0.2), direct


def paced(devices: tuple, rate_hz: float, count: int, physics: dict) -> tuple:
    chosen, played = DESIGNED.shown_as(bits=1), None
    with emulate(*(make() for make in devices), **physics) as emulated, Bench.open(emulated.path) as bench:
        bench.rig = emulated.rig
        calibration = bench.calibrate()
        exposure_s = 1 / rate_hz - calibration.settling_s - bench.detector.limits.gap_s
        if calibration.optics:
            # Simulating a frame takes longer than the camera does, so one pass is made now and played in a loop.
            rehearsal = bench.prepare(chosen, calibration, keep_raw=True)
            exposure_s, played = rehearsal.plan.timing.exposure_s, rehearsal.playback.once().raw
    with (
        emulate(*(make() for make in devices), realtime=True, **physics) as emulated,
        Bench.open(emulated.path) as bench,
        Recorder(emulated.path.with_name("run.h5")) as recorder,
    ):
        bench.rig, frames = emulated.rig, []
        if played is not None:
            emulated.detector.recorded = played
        run = bench.prepare(chosen, calibration, exposure_s=exposure_s, survey=False)
        passes = -(-count // len(run.playback.shown))
        with closing(run.captures(passes, continuous=True)) as captures:
            for capture in captures:
                recorder.write(capture.frame, capture.setup)
                if not frames:
                    started_s, cpu_s = bench.rig.modulator.run.start_s, time.process_time()
                frames.append(capture.frame)
            elapsed_s, load = (
                bench.rig.clock.now_s() - started_s,
                (time.process_time() - cpu_s) / run.exposing_s(passes - 1),
            )
    # The scene is still, so a reading that was lost or shifted shows even if no flag was raised.
    first, count = frames[0].readings, passes * len(run.playback.shown)
    spoilt = sum(not each.good or np.abs(each.readings - first).max() > 0.03 * first.max() for each in frames)
    return count, figure(100 * count / elapsed_s / rate_hz, 95), figure(spoilt, high=0), 100 * load


@table(
    "Devices", "Top rate, Hz", "Readings", "Share of that rate, %", "Passes spoilt", "Share of a core, %", decimals=0
)
def rates():
    """109 binary patterns in a loop, paced by the wall clock, and assessed and recorded as they arrive. The emulators
    run in the same process. It needs a free core."""
    for name, devices, rate_hz, physics in (
        ("DLPC900 and Basler", (Dlpc900Emulator, BaslerEmulator), 120, {}),
        ("DLPC900 and Arduino", (Dlpc900Emulator, SerialEmulator), 4000, {"photodiode": {"bandwidth_hz": 50e3}}),
        ("ALP and NI-DAQmx", (AlpEmulator, NiDaqEmulator), 20_000, {"photodiode": {"bandwidth_hz": 300e3}}),
    ):
        yield name, rate_hz, *paced(devices, rate_hz, 15 * rate_hz, physics)


def video_mode_s() -> float:
    """From opening the bench to the first frame, by its virtual clock."""
    # Bright enough for an exposure that fits a third of a video frame.
    physics = {"camera": {"fastest_hz": 200}, "light": {"photons_per_mirror_s": 1.9e6}}
    with emulate(Dlpc900VideoEmulator(), BaslerEmulator(), **physics) as emulated:
        with Bench.open(emulated.path) as bench:
            bench.rig = emulated.rig
            calibration = bench.calibrate()
        opened_s = emulated.rig.clock.now_s()
        with Bench.open(emulated.write({"latency_s": 0.2})) as bench:
            bench.rig = emulated.rig
            bench.acquire(DESIGNED, calibration)
            return emulated.rig.clock.now_s() - opened_s


@table("Patterns", "Upload, s", "PSNR, dB")
def dlpc900():
    """109 differential patterns over the testbed's field, by USB at 63 kB/s. PSNR is the mean on Set11's 256x256
    pictures with `linear`, and noise of 0.3 in each block's sum. 8-bit patterns do not fit, and are sent for each
    frame. The time for video mode runs from opening the bench to the end of the first frame."""
    scenes = [picture for picture in data.pictures("set11").values() if len(picture) == 256]
    for family, bits in (("designed", 8), ("designed", 1), ("designed-coarse", 1), ("hadamard", 1)):
        chosen = patterns.named(family, 33, 109).shown_as("differential", bits)
        exposures = patterns.encode(chosen)
        playlist = Playlist(len(exposures), exposures.tile, Placement((33, 33), (177, 597), (22, 22)), bits)
        size = sum(Upload.of(playlist, part, (1080, 1920), 1).size for part in full_images(playlist))
        shown = replace(chosen, matrix=exposures.displayed)
        scores = [psnr(reconstruct(sense(scene, shown, 0.3), "linear"), scene) for scene in scenes]
        yield f"`{family}`, {bits}-bit", size / 63_000, np.mean(scores)
    yield "`designed`, 8-bit, in video mode", figure(video_mode_s(), high=15)


@table("Bench and processors", "Frames drawn, %", "Longest delay, in frames", "Longest freeze, ms", "Frames lost")
def live_view():
    """A window on a bench that is paced in real time, for 15 s while it records. The delay runs from a frame's last
    exposure until its picture is painted. A freeze is the longest gap of a 5 ms timer, with the processors' start-up.
    A frame is lost if the recording lacks it. It needs two idle cores."""
    slow = [tasks.reconstruct("unrolled"), tasks.track((300, 150, 140, 160)), tasks.box_filter()]
    for label, preset, choices, started in (
        ("`sim:photodiode`, 64x64 at 10%, `linear`", "sim:photodiode", Choices("hadamard", 64, rate=0.1), []),
        ("`sim:testbed` at 1%, `linear`", "sim:testbed", Choices(rate=0.01), []),
        ("The same with `unrolled`, a tracker and a box filter", "sim:testbed", Choices(rate=0.01), slow),
    ):
        with live_window(preset, choices) as window:
            window.record.click()
            rig, period_s, recorder = (
                window.controller.bench.rig,
                window.controller.run.exposing_s(),
                window.stream.recorder,
            )
            start_s, paints = rig.modulator.run.start_s, Paints(window)
            first, count = int((rig.clock.now_s() - start_s) / period_s) + 1, round(15 / period_s)
            for task in started:
                window.tools.start(task)
            freeze_s = spin((count + 3) * period_s)
            window.start.click()
            spin_until(recorder.closed)
        with Recording(recorder.path) as run:
            lost = np.sum(np.diff([frame.index for frame in run]) - 1)
        drawn = 100 * sum(first <= number < first + count for number in paints.times_s) / count
        late = max((at_s - start_s) / period_s - (number + 1) for number, at_s in paints.times_s.items())
        pace = (drawn, late) if started else (figure(drawn, 90), figure(late, high=2))
        yield label, *pace, figure(1e3 * freeze_s, high=150), figure(lost, high=0)
