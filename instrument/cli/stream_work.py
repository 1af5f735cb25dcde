"""What the commands that stream share: their options, and processors that save their results."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ..core import InputError, plural
from ..files.output import Destination
from ..streaming import Choices, Rack, Stream, Worker
from ..streaming.results import ResultFiles
from ..streaming.stream import describe_failure
from ..streaming.tasks import FORMS, ProcessorSpec, parse_tasks, suited_patterns
from . import options
from .console import note, say

Calibrated = Annotated[
    Path | None, typer.Option("--calibration", help="A file from muxcam calibrate. Default: calibrate first.")
]
Scene = Annotated[str | None, typer.Option("--scene", help="For a simulated bench: a picture, a video or a folder.")]
Fit = Annotated[bool, typer.Option("--fit", help="Resize the scene to fill the patterns.")]
Freeze = Annotated[bool, typer.Option("--freeze", help="Hold a video still during each frame, and then step it.")]
# The help is read as markup, in which a bracket must be escaped.
Process = Annotated[
    list[str] | None,
    typer.Option("--process", "-p", help=f"A processor to run; give it once for each. {FORMS}.".replace("[", r"\[")),
]


def _run_options(
    sizes: options.PatternOptions,
    patterns: Annotated[str | None, typer.Option(help=f"{options.PATTERNS_HELP} Default: designed.")] = None,
    exposure_ms: options.ExposureMs = None,
    average: Annotated[int, typer.Option(min=1, help="Passes to average into each frame.")] = 1,
    encoding: options.Encoding = None,
    bits: options.Bits = None,
    planes: Annotated[bool, typer.Option("--planes", help="Show greys as eight binary patterns each.")] = False,
    mirrors_per_pixel: options.MirrorsPerPixel = None,
    keep_raw: Annotated[bool, typer.Option("--keep-raw", help="Keep the detector's frames, to recalibrate.")] = False,
    fps: Annotated[
        float | None,
        typer.Option(
            parser=options.parse_number, metavar="F", help="Pictures a second. muxcam then chooses the patterns."
        ),
    ] = None,
    process: Process = None,
) -> tuple[Choices, list[ProcessorSpec]]:
    """With no option that names patterns, they are a model's, or designed."""
    tasks, sized = parse_tasks(process or []), any(sizes[name] is not None for name in ("block", "rate", "count"))
    own = {"patterns": patterns, "bits": bits, "planes": planes, "average": average > 1, "keep-raw": keep_raw}
    own |= {name: sizes[name] is not None for name in ("rate", "count", "sequence", "seed")}
    if fps is not None and (given := [name for name, value in own.items() if value]):
        raise InputError(
            f"With --fps, muxcam chooses the patterns, so leave out --{given[0]}. Or leave out --fps here, and give it "
            "to muxcam reconstruct."
        )
    source = patterns or (None if sized else suited_patterns(tasks)) or "designed"
    shown = Choices(source, **sizes, fps=fps, encoding=encoding, bits=bits, mirrors_per_pixel=mirrors_per_pixel)
    exposure_s = None if exposure_ms is None else exposure_ms / 1e3
    return replace(shown, exposure_s=exposure_s, average=average, keep_raw=keep_raw, planes=planes or None), tasks


RunOptions = Annotated[tuple[Choices, list[ProcessorSpec]], _run_options]


@contextmanager
def processing(tasks: Sequence[ProcessorSpec], stem: Destination) -> Iterator[Stream]:
    """A stream whose tasks save to STEM-NAME files. One that fails is reported at once, and makes the command fail."""
    failed: list[str] = []

    def warn(worker: Worker) -> None:
        failed.append(worker.name)
        note("\n".join([*getattr(worker.error, "__notes__", ()), f"Warning: {describe_failure(worker)}"]))

    stem.guard.protect(path for task in tasks for path in task.inputs)
    with ExitStack() as stack:
        files = [stack.enter_context(ResultFiles(stem.beside(f"{stem.path.name}-{task.name}"))) for task in tasks]
        stream = stack.enter_context(Stream(warn))
        rack = stack.enter_context(Rack(stream))
        workers = [rack.start(task, saver) for task, saver in zip(tasks, files, strict=True)]
        rack.check()
        yield stream
    for worker, saver in zip(workers, files, strict=True):
        skipped = f", and {worker.skipped:,} skipped to keep up" * bool(worker.skipped)
        where = f" Saved {' and '.join(map(str, saver.paths))}." * bool(saver.paths)
        say(f"{worker.name}: {plural(worker.processed, 'frame')} processed{skipped}.{where}")
        if saver.warning:
            note(f"Warning: {worker.name}: {saver.warning}")
    if any(worker.skipped for worker in workers):
        note("To process every frame, run muxcam replay on the recording.")
    if failed:
        raise InputError(f"Not every processor finished: {', '.join(failed)} stopped, for the reason above.")
