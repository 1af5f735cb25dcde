"""What slow processors cost the acquisition, the recording and the window. It needs a quiet machine.

One recording of sim:testbed at 1% runs through every case. Each case includes its processors' start-up.
"""

import argparse
import time

from common import report
from live_common import live_window, spin, spin_until

from muxcam.instrument import Frame, Processor, Recording
from muxcam.instrument.processors.reconstruction import METHODS
from muxcam.instrument.streaming import Choices, tasks
from muxcam.instrument.streaming.tasks import ProcessorSpec
from muxcam.instrument.view.bench_window import BenchWindow


class Busy(Processor[Frame, int]):
    """The worst kind: seconds of plain Python, which never lets go of the interpreter's lock by itself."""

    def process(self, frame: Frame) -> int:
        return sum(number % 7 for number in range(20_000_000))


def watch(window: BenchWindow, started: list[ProcessorSpec], seconds: float) -> tuple[float, float]:
    """The frames acquired in a second, and the longest freeze in seconds."""
    first, began_s = window.stream.latest, time.perf_counter()
    for task in started:
        window.tools.start(task)
    freeze_s = max(time.perf_counter() - began_s, spin(seconds))
    last = window.stream.latest
    return (last.number - first.number) / (last.received_s - first.received_s), freeze_s


def main(seconds: float) -> None:
    cases = {method: [tasks.reconstruct(method)] for method in METHODS if method != "linear"}
    others = [tasks.track((300, 150, 140, 160)), tasks.box_filter(), tasks.own(__file__, "Busy")]
    cases["tv, tracker, box filter and plain Python"] = [tasks.reconstruct("tv"), *others]
    with live_window("sim:testbed", Choices(rate=0.01)) as window:
        window.record.click()
        recorder = window.stream.recorder
        usual, freeze_s = watch(window, [], seconds)
        report("linear: acquisition, of the devices' rate", 100 * usual * window.controller.run.exposing_s(), "%")
        report("linear: longest freeze", 1e3 * freeze_s, "ms", at_most=100)
        for name, started in cases.items():
            rate, freeze_s = watch(window, started, seconds)
            report(f"{name}: rate lost", 100 * (1 - rate / usual), "%", at_most=5)
            report(f"{name}: longest freeze", 1e3 * freeze_s, "ms", at_most=100)
        window.rack.close()
        window.stream.add(Busy())
        rate, _ = watch(window, [], seconds)
        report("plain Python on a thread, with no host: rate lost", 100 * (1 - rate / usual), "%")
        window.start.click()
        spin_until(recorder.closed)
        with Recording(recorder.path) as run:
            numbers = [frame.index for frame in run]
        report(f"frames lost, of {len(numbers)} recorded", numbers[-1] - numbers[0] + 1 - len(numbers), "", at_most=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=15, help="for each case")
    main(parser.parse_args().seconds)
