"""The time of each method beside reconnet's, for one 256x256 frame, and what batches save on small frames."""

from functools import partial

from common import best_times, report, set11

from muxcam.instrument import Reconstruction, patterns, sense, sense_video
from muxcam.instrument.processors.reconstruction import METHODS

LIMITS = {"unrolled": 1, "linear": 1 / 20}

picture = set11()["Monarch"]
processors = {method: Reconstruction(method) for method in METHODS}
processors["reconnet without its denoiser"] = Reconstruction("reconnet", denoiser="none")
for count in (109, 272):
    frame = sense(picture, patterns.gaussian(33, count))
    jobs = [partial(processor.process, frame) for processor in processors.values()]
    times = dict(zip(processors, best_times(*jobs, repeats=5), strict=True))
    reconnet_s = times.pop("reconnet")
    report(f"m = {count}: reconnet", 1e3 * reconnet_s, "ms")
    for name, seconds in times.items():
        report(f"m = {count}: {name} / reconnet", seconds / reconnet_s, "x", at_most=LIMITS.get(name))

video, unrolled = list(sense_video([picture[:33, :33]] * 60, patterns.gaussian())), processors["unrolled"]
times_s = best_times(lambda: list(unrolled.process_all(video)), lambda: list(map(unrolled.process, video)), repeats=2)
report("unrolled, 33x33 video: in batches / one by one", times_s[0] / times_s[1], "x")
