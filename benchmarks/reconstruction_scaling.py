"""How each method's time and memory grow from 960x540 to 1920x1080, which has four times the pixels."""

import threading
import time
from concurrent.futures import ProcessPoolExecutor

import cv2
import psutil
from common import report, set11

from muxcam.instrument import Reconstruction, patterns, sense
from muxcam.instrument.processors.reconstruction import METHODS


def costs(method: str) -> list[tuple[float, int]]:
    """CPU seconds, and the process's growth in bytes, at each size."""
    processor, chosen, picture = Reconstruction(method), patterns.gaussian(33, 109), set11()["Monarch"]
    frames = [sense(cv2.resize(picture, size), chosen) for size in ((960, 540), (1920, 1080))]
    processor.process(sense(picture[:99, :99], chosen))
    memory, found = psutil.Process().memory_info, []
    before = peak = memory().rss
    for frame in frames:
        worker = threading.Thread(target=processor.process, args=(frame,))
        start = time.process_time() - time.thread_time()
        worker.start()
        while worker.is_alive():
            peak = max(peak, memory().rss)
            time.sleep(0.002)
        found.append((time.process_time() - time.thread_time() - start, peak - before))
    return found


if __name__ == "__main__":
    # A fresh process for each method, or it would reuse memory that the last one freed.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for method, (small, large) in zip(METHODS, pool.map(costs, METHODS), strict=True):
            report(f"{method}: CPU time at 1920x1080", large[0], "s")
            report(f"{method}: growth in time", large[0] / small[0], "x")
            report(f"{method}: memory at 1920x1080", large[1] / 1e6, "MB")
            report(f"{method}: growth in memory", large[1] / small[1], "x")
