"""Draws the manual's pictures on the simulator: python docs/pictures/draw.py"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from muxcam.instrument import Bench, Reconstruction, Video, import_readings, patterns, sense
from muxcam.instrument.files.scenes import open_scene

HERE = Path(__file__).parent
SMALL_CAMERA = {
    "dmd": {"shape": (240, 260)},
    "optics": {"circle_mirrors": 230, "halo_mirrors": 20},
    "camera": {"shape": (160, 176)},
}


def image(picture: np.ndarray, side: int) -> Image.Image:
    grey = Image.fromarray(np.uint8(255 * np.nan_to_num(picture).clip(0, 1)))
    return grey.resize((side, side), Image.Resampling.NEAREST)


def symptoms() -> Iterator[tuple[str, np.ndarray]]:
    still, chosen = open_scene("builtin:camera"), patterns.hadamard(64, rate=0.5)
    default, uncorrected = Reconstruction().process, Reconstruction("linear", corrections=False, anyway=True).process
    calibration = Bench.open("sim:photodiode").calibrate()

    def by_photodiode(wanted=chosen, **physics):
        return next(Bench.open("sim:photodiode", **physics).prepare(wanted, calibration, survey=False).frames(1))

    yield "good", default(by_photodiode())
    yield "few-patterns", default(by_photodiode(patterns.hadamard(64, rate=0.03)))
    yield "dim", Reconstruction("direct").process(sense(still.resized((64, 64))[0], chosen, noise=14))
    yield "motion", default(by_photodiode(patterns.hadamard(64, rate=0.15), scene="builtin:moving", scene_fps=12))
    yield "spike", uncorrected(by_photodiode(faults={"spikes": [(300, 0.15)]}))
    yield "lamp", uncorrected(by_photodiode(chosen.shown_as("offset"), faults={"lamp_steps": [(200, 1.05)]}))

    full, scene = patterns.hadamard(64, rate=1, order="natural"), still.resized((64, 64))[0]
    readings = sense(scene, full).readings[0]
    for name, given, stated in (
        ("late", np.roll(readings, -1), patterns.hadamard(64, rate=1, order="natural")),
        ("order", readings, patterns.hadamard(64, rate=1, order="sequency")),
    ):
        picture = Reconstruction("direct").process(import_readings(given, stated, noise=0, check=False).as_given(0))
        yield name, (picture - picture.min()) / np.ptp(picture)
    frame = sense(still.resized((128, 128))[0], patterns.designed(16, rate=0.3))
    yield "transposed", default(frame).reshape(8, 16, 8, 16).transpose(0, 3, 2, 1).reshape(128, 128)

    calibration = Bench.open("sim:testbed", **SMALL_CAMERA).calibrate()

    def by_camera(exposure_s=None, **physics):
        bench = Bench.open("sim:testbed", scene=still.resized((165, 165))[0], **SMALL_CAMERA, **physics)
        return next(bench.prepare(patterns.designed(), calibration, exposure_s=exposure_s, survey=False).frames(1))

    knocked, bright = by_camera(faults={"knocks": [(0, 3)]}), by_camera(1.45 * calibration.response.exposure_s)
    for name, picture in (("knocked", uncorrected(knocked)), ("saturated", default(bright))):
        top, left = (np.array(picture.shape) - 165) // 2
        yield name, picture[top : top + 165, left : left + 165]


def film(fps: int = 30, count: int = 60, side: int = 256) -> Iterator[Image.Image]:
    source = open_scene("builtin:moving")
    scene = np.array(list(source.resized((128, 128))))
    with Bench.open("sim:photodiode", scene=scene, scene_fps=fps, photodiode={"bandwidth_hz": 3e5}) as bench:
        calibration = bench.calibrate()
        run = bench.prepare(Video(fps), calibration)
        video = list(Reconstruction().video(run.frames(run.frames_in(count / fps))))
        fixed = patterns.hadamard(128, 640).shown_as("offset")
        run = bench.prepare(fixed, calibration, exposure_s=run.plan.timing.exposure_s)
        passes = list(run.frames(run.frames_in(count / fps), continuous=True))
    titles, font = ("The scene", "Fixed patterns, plain inverse", "muxcam --fps 30"), ImageFont.load_default(15)
    for number in range(count):
        nearest = min(passes, key=lambda each: abs(each.moment_s - number / fps))
        plain = Reconstruction("direct", corrections=False, anyway=True).process(nearest)
        sheet = Image.new("L", (3 * side + 16, side + 24), 255)
        for place, picture in enumerate((scene[number % len(scene)], plain, video[number])):
            sheet.paste(image(picture, side), (place * (side + 8), 24))
            ImageDraw.Draw(sheet).text((place * (side + 8) + side // 2, 11), titles[place], 0, font, "mm")
        yield sheet


if __name__ == "__main__":
    for name, picture in symptoms():
        image(picture, 128).save(HERE / f"symptom-{name}.png", optimize=True)
    first, *others = film()
    first.save(HERE / "video.webp", save_all=True, append_images=others, duration=33, loop=0, quality=80)
