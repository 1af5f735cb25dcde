"""Each tracker's CPU time per frame against OpenCV's CSRT alone, taking turns on 30 frames of each OTB sequence."""

import time

import cv2
from common import report
from tracking_clips import Clip, otb
from tracking_runs import on_readings

from muxcam.instrument import patterns


def bare_csrt_s(clip: Clip) -> float:
    """On the full frames, with none of muxcam's work added."""
    first, *others = (cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) for frame in clip.frames)
    tracker, start = cv2.TrackerCSRT.create(), time.process_time()
    tracker.init(first, clip.boxes[0].astype(int))
    for picture in others:
        tracker.update(picture)
    return time.process_time() - start


def main() -> None:
    chosen, totals_s, frames = patterns.refine(32, 10), dict.fromkeys(("struck", "correlation", "fct"), 0.0), 0
    csrt_s = 0.0
    for clip in otb(slice(30)):
        frames += len(clip.frames)
        csrt_s += bare_csrt_s(clip)
        for tracker in totals_s:
            totals_s[tracker] += on_readings(clip, chosen, tracker).cpu_s
    report("OpenCV's CSRT", 1e3 * csrt_s / frames, "ms")
    for tracker, total_s in totals_s.items():
        report(f"{tracker}, from readings, set-up included", 1e3 * total_s / frames, "ms")
        report(f"{tracker}: speed against CSRT", csrt_s / total_s, "times", at_least=1 if tracker == "struck" else None)


if __name__ == "__main__":
    main()
