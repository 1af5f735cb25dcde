"""The time of each method beside reconnet's, and how time and memory grow with the picture."""

import threading
import time
from collections.abc import Callable
from functools import partial

import cv2
import psutil
from common import best_times, report, set11

from muxcam.instrument import Reconstruction, patterns, sense, sense_video
from muxcam.instrument.processors.reconstruction import METHODS

picture = set11()["Monarch"]
processors = {method: Reconstruction(method) for method in METHODS}


def peak_bytes(job: Callable[[], object]) -> int:
    """How far the process grows while the job runs."""
    memory, worker = psutil.Process().memory_info, threading.Thread(target=job)
    before = peak = memory().rss
    worker.start()
    while worker.is_alive():
        peak = max(peak, memory().rss)
        time.sleep(0.005)
    return peak - before


for count in (109, 272):
    frame = sense(picture, patterns.gaussian(33, count))
    timed = processors | {"reconnet without its denoiser": Reconstruction("reconnet", denoiser="none")}
    times = dict(
        zip(timed, best_times(*(partial(each.process, frame) for each in timed.values()), repeats=5), strict=True)
    )
    report(f"m = {count}: reconnet", 1e3 * times["reconnet"], "ms")
    for name, limit in {**dict.fromkeys(timed), "unrolled": 1, "linear": 1 / 20}.items():
        if name != "reconnet":
            report(f"m = {count}: {name} / reconnet", times[name] / times["reconnet"], "x", at_most=limit)

chosen = patterns.gaussian(33, 109)
small, large = (sense(cv2.resize(picture, size), chosen) for size in ((480, 270), (1920, 1080)))
for method, processor in processors.items():
    jobs = [partial(processor.process, frame) for frame in (small, large)]
    report(f"{method}: memory at 1920x1080", peak_bytes(jobs[1]) / (1920 * 1080), "B/pixel")
    small_s, large_s = best_times(*jobs, repeats=0)
    report(f"{method}: time per pixel, 1920x1080 / 480x270", large_s / small_s / 16, "x")

video, unrolled = list(sense_video([picture[:33, :33]] * 60, chosen)), processors["unrolled"]
together, apart = best_times(
    lambda: list(unrolled.process_all(video)), lambda: list(map(unrolled.process, video)), repeats=2
)
report("unrolled, 33x33 video: in batches / one by one", together / apart, "x")
