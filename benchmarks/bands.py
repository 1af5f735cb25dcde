"""Colour and spectra: joint reconstruction, its speed, a noisy laser, and the flat field."""

import tracemalloc

import numpy as np
from common import DATA, best_times, psnr, report, set11
from scipy.io import loadmat

from muxcam.instrument import Bench, Reconstruction, patterns, reconstruct, sense

chosen = patterns.hadamard(64, 1024)
cube = loadmat(next((DATA / "spectral").glob("*.mat")))["Y"].reshape(198, 100, 100, order="F")
cube = np.moveaxis(cube[:, 18:82, 18:82] / np.float32(5000), 0, -1)
frame = sense(cube, chosen, noise=6.4)
for method in ("unrolled", "linear", "tv"):
    processor = Reconstruction(method)
    apart = psnr(np.dstack(list(processor.process_all(frame.planes()))), cube)
    name = f"Jasper Ridge, {method}; band by band it is {apart:.2f}"
    report(name, psnr(processor.process(frame), cube), "dB", at_least=33 if method == "unrolled" else None)

spectrum, spotted = 0.3 * np.cos(np.linspace(0, 9, 198)) ** 2 + 0.1, cube.copy()
spotted[30:33, 20:23] += spectrum
found = (reconstruct(sense(spotted, chosen, noise=6.4)) - reconstruct(frame))[30:33, 20:23].mean((0, 1))
found = (
    np.convolve(found - spectrum * (found @ spectrum) / (spectrum @ spectrum), np.ones(9) / 9, "valid") / found.mean()
)
report("A 3x3 spot's spectrum, RMS error of its shape over 9 bands", 100 * found.std(), "%", at_most=10)

wide = np.apply_along_axis(lambda each: np.interp(np.linspace(0, 197, 2048), np.arange(198), each), 2, cube)
many, processor = sense(wide, chosen, noise=6.4), Reconstruction()
one = many.plane(1000)
whole_s, one_s = best_times(lambda: processor.process(many), lambda: processor.process(one), repeats=3)
report(f"2,048 bands over one, which takes {one_s * 1e3:.0f} ms", whole_s / one_s, "x", at_most=30)
tracemalloc.start()
processor.process(many)
report("Their arrays at the peak", tracemalloc.get_traced_memory()[1] / 1e6, "MB", at_most=1000)
tracemalloc.stop()

scene = set11()["cameraman"][::4, ::4]
for preset in ("photodiode", "reference", "both-arms"):
    scores = []
    for noise in (0, 0.005):
        with Bench.open(f"sim:{preset}", scene=scene, light={"noise": noise}) as bench:
            run = bench.prepare(patterns.hadamard(64, rate=1), bench.calibrate())
            scores.append(psnr(reconstruct(next(run.frames(1)), anyway=True), scene))
    name = f"{preset}, {len(run.playback.shown):,} exposures, {scores[0]:.1f} dB: 0.5% laser noise costs"
    report(name, scores[0] - scores[1], "dB", at_most=None if preset == "photodiode" else 1)

with Bench.open("sim:photodiode", scene=np.ones((64, 64)), light={"beam_mirrors": 200}) as bench:
    card = bench.acquire(patterns.hadamard(64, rate=1), bench.calibrate(), average=16)
lit = card.sensing.flat_field > card.sensing.flat_field.max() / 5
report("The card's largest error under a Gaussian beam", 100 * np.abs(reconstruct(card) - 1)[lit].max(), "%", at_most=3)
