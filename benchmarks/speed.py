"""Time and memory, on one thread."""

from dataclasses import replace
from functools import cache, partial

import cv2
import numpy as np
import pywt.data

from muxcam.instrument import Bench, Frame, Reconstruction, patterns, record, sense, sense_video
from muxcam.instrument.actions import save_model, train, train_targets
from muxcam.instrument.actions.puppets import write_puppets
from muxcam.instrument.core import assess
from muxcam.instrument.processors.integral import IntegralImages
from muxcam.instrument.processors.smashed import ActionRecogniser, TargetFinder
from muxcam.instrument.processors.tracking import Detection, Tracking

from . import data
from .measures import best_times, command_cost, cpu_s
from .suite import figure, table

CAMERAS = {
    "33x33 blocks, 120x160": ((120, 160), "designed", 33),
    "33x33 blocks, 600x800": ((600, 800), "designed", 33),
    "One Hadamard block of 128": ((128, 128), "hadamard", 128),
    "One Fourier block of 512": ((512, 512), "fourier", 512),
}
METHODS = ("linear", "direct", "tv", "wavelet", "reconnet", "unrolled", "unrolled-large")


def photograph(shape: tuple[int, int]) -> np.ndarray:
    return cv2.resize(pywt.data.camera() / 255, shape[::-1], interpolation=cv2.INTER_AREA)


def frames(camera: str, count: int) -> list[Frame]:
    """Of a photograph, with a small square that moves."""
    shape, family, block = CAMERAS[camera]
    scenes = np.repeat(photograph(shape)[None], count, 0)
    for step, scene in enumerate(scenes):
        scene[70:100, 2 * step : 2 * step + 20] = 1
    return list(sense_video(scenes, patterns.named(family, block, rate=0.1), noise=0.01))


@cache
def targets():
    return train_targets({"head": [photograph((120, 160))[14:47, 50:83]]})


@table("Job", *CAMERAS)
def in_python():
    """CPU time in ms for one frame at 10%: the first call, and then later ones. Libraries are already loaded."""
    jobs = {f"`{method}`": partial(Reconstruction, method) for method in METHODS} | {
        "Integral image": IntegralImages,
        "Tracking": partial(Tracking, (40, 30, 40, 40)),
        "Detection": Detection,
        "Still targets": partial(TargetFinder, targets()),
    }
    sensed = [frames(camera, 3) for camera in CAMERAS]
    for name, make in jobs.items():
        make().process(sense(photograph((99, 99)), patterns.gaussian()))
        times_ms = [[1e3 * cpu_s(process, frame) for frame in own] for own in sensed for process in [make().process]]
        yield name, *((round(first) or first, min(later)) for first, *later in times_ms)
    model = train(write_puppets(data.scratch() / "puppets", frames=32), patterns.designed(33, 109)).model
    cells = []
    for camera in list(CAMERAS)[:2]:
        times_ms = [
            1e3 * cpu_s(process, each) for process in [ActionRecogniser(model).process] for each in frames(camera, 60)
        ]
        cells.append((round(times_ms[0]), np.mean(times_ms[40:])))
    yield "Actions", *cells


@table("Job", "Command, 120x160", "Command, 600x800", "Live view, 120x160", "Live view, 600x800")
def commands():
    """CPU seconds and peak megabytes for a recording of eight frames at 10%, start-up included. The live view plays it
    off screen. Its memory is the sum over its processes, so the libraries that they share are counted in each."""
    folder, runs = data.scratch(), []
    save_model(targets(), model := folder / "targets.h5", force=True)
    for number, camera in enumerate(list(CAMERAS)[:2]):
        record(frames(camera, 8), folder / f"run{number}.h5", force=True)
        runs.append(folder / f"run{number}.h5")
    array, csv = ("-o", folder / "out.npy", "--force"), ("-o", folder / "out.csv", "--force")
    for name, (command, options), task in (
        *(
            (f"`{m}`", ("reconstruct", ("--method", m, *array)), f"reconstruct={m}")
            for m in ("linear", "tv", "unrolled")
        ),
        ("Box filter", ("integral", ("--box-filter", 7, *array)), "box-filter"),
        ("Tracking", ("track", ("--box", "40,30,40,40", *csv)), "track=40,30,40,40"),
        ("Detection", ("track", ("--detect", *csv)), "detect"),
        ("Still targets", ("targets find", ("--model", model)), f"recognise={model}"),
    ):
        viewed = (command_cost("live", run, "--process", task, "--frames", 8) for run in runs)
        yield name, *(command_cost(*command.split(), run, *options) for run in runs), *viewed
    yield "`info`", *(command_cost("info", run) for run in runs)


@table("Patterns", "`linear`", "`unrolled`", "`unrolled-large`", decimals=2)
def against_reconnet():
    """Time at 10%, as a multiple of one plain ReconNet pass over the same pixels, with no denoiser."""
    plain = Reconstruction("reconnet", denoiser="none")
    for family, block, side in (
        ("gaussian", 33, 256),
        ("fourier", 96, 96),
        ("hadamard", 128, 128),
        ("hadamard", 256, 256),
    ):
        picture = photograph((side, side))
        own, blocks = sense(picture, patterns.named(family, block, rate=0.1)), sense(picture, patterns.gaussian())
        jobs = [partial(Reconstruction(method).process, own) for method in ("linear", "unrolled", "unrolled-large")]
        unit_s, *times_s = best_times(partial(plain.process, blocks), *jobs)
        ratios = (figure(each / unit_s, high=most) for each, most in zip(times_s, (0.25, 2, 10), strict=True))
        yield f"`{family}`, {block}x{block}", *ratios


@table("Bench and patterns", "Still scene", "Moving scene")
def assessment():
    """The time to assess a frame, as a multiple of the time of its `linear` reconstruction."""
    linear = Reconstruction("linear")
    for preset, family, block, count in (
        ("sim:photodiode", "designed", 33, 109),
        ("sim:photodiode", "hadamard", 128, 4096),
        ("sim:testbed", "designed", 33, 109),
    ):
        calibration, ratios = Bench.open(preset).calibrate(), []
        for changes in ({}, {"scene": "builtin:moving", "scene_fps": 25}):
            frame = Bench.open(preset, **changes).acquire(patterns.named(family, block, count), calibration)
            times_s = best_times(lambda f=frame: assess(replace(f)), partial(linear.process, frame.frozen()))
            ratios.append(np.divide(*times_s))
        yield f"`{preset}`, {count:,} `{family}`", figure(ratios[0], high=3), ratios[1]


@table("Command", "Usual size", "Large")
def large_inputs():
    """CPU seconds and peak megabytes of whole commands. Calibration includes the simulator's own work."""
    folder, random = data.scratch(), np.random.default_rng(0)

    def reconstructing(side: int, count: int, chosen: patterns.PatternSet) -> tuple:
        record([sense(photograph((side, side)), chosen)] * count, folder / "large.h5", force=True)
        return command_cost(
            "reconstruct", folder / "large.h5", "--method", "linear", "-o", folder / "out.npy", "--force"
        )

    def calibrating(height: int, width: int) -> tuple:
        optics = f"[simulator.optics]\nmirrors_per_pixel = {820 / height}\n"
        # Each smaller pixel is given as much light.
        light = f"[simulator.light]\nphotons_per_mirror_s = {1.2e6 * (height / 480) ** 2}\n"
        text = f'[simulator]\npreset = "testbed"\n{optics}{light}[simulator.camera]\nshape = [{height}, {width}]\n'
        (folder / "large.toml").write_text(text)
        return command_cost("calibrate", folder / "large.toml", "-o", folder / "cal.h5", "--force")

    def stored(rows: int, side: int) -> patterns.PatternSet:
        return patterns.from_matrix(random.integers(2, size=(rows, side**2), dtype=np.int8) * 2 - 1)

    designed = patterns.designed(33, 109)
    yield "`linear`: 100 and 1,000 frames of 256x256", *(reconstructing(256, n, designed) for n in (100, 1000))
    yield "`linear`: 10 frames of 0.5 and 5 megapixels", *(reconstructing(side, 10, designed) for side in (707, 2236))
    sizes = ((1024, 64), (4096, 128))
    yield "`linear`: stored matrices, 1024x4096 and 4096x16384", *(reconstructing(n, 1, stored(m, n)) for m, n in sizes)
    yield "`calibrate`: 2.3 and 5 megapixels", calibrating(1200, 1920), calibrating(2048, 2448)
