"""Time against playing time for a 180x144 clip, a stream's memory, and the memory of a whole-frame matrix."""

import gc
import itertools
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import replace

from common import report

from muxcam.instrument import patterns, sense_video
from muxcam.instrument.actions import train
from muxcam.instrument.actions.puppets import puppet_clip, write_puppets
from muxcam.instrument.processors.smashed import ActionModel, ActionRecogniser, classify, watch

FPS = 25


def cpu_s(job: Callable[[], object]) -> float:
    """The least of three runs. The yardstick is the clip's playing time, so this is not a ratio of two jobs."""

    def once() -> float:
        start = time.process_time()
        job()
        return time.process_time() - start

    return min(once() for _ in range(3))


def speed(model: ActionModel, name: str) -> None:
    frames = list(sense_video(puppet_clip("star", 20, 100)[0], model.patterns))
    playing_s = len(frames) / FPS
    share = cpu_s(lambda: classify(frames, model)) / playing_s
    report(f"Clip against {len(model.bank.filters)} filters and mirrors, {name}", share, "x playing", at_most=0.2)
    report(
        "  as a stream, with a box in every frame", cpu_s(lambda: list(watch(frames, model))) / playing_s, "x playing"
    )


def stream_memory(model: ActionModel) -> None:
    frames = sense_video(itertools.cycle(puppet_clip("star", 20, 50)[0]), model.patterns)
    stream, held = ActionRecogniser(model), []
    tracemalloc.start()
    for count in (100, 500):
        for frame in itertools.islice(frames, count):
            stream.process(frame)
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    report("A stream's growth from frame 100 to 600", (held[1] - held[0]) / 1e6, "MB", at_most=0.1)


def whole_frame_memory(model: ActionModel) -> None:
    tracemalloc.start()
    chosen = patterns.gaussian((240, 320), rate=0.01)
    classify(sense_video(puppet_clip("star", 20, 32, (240, 320))[0], chosen), replace(model, patterns=chosen))
    report(
        "Peak memory to make, sense and classify 320x240 at 100",
        tracemalloc.get_traced_memory()[1] / 1e6,
        "MB",
        at_most=1000,
    )
    tracemalloc.stop()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        model = train(write_puppets(folder, people=3, frames=32), patterns.designed(33, rate=0.01)).model
    speed(model, "designed 1%")
    # The work depends on the patterns and the filters' sizes, and not on what they have learnt.
    speed(replace(model, patterns=patterns.gaussian((144, 180), rate=0.01)), "gaussian 100")
    stream_memory(model)
    whole_frame_memory(model)


if __name__ == "__main__":
    main()
