"""muxcam compare"""

from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from ....calibration import Calibration
from ...bench import Bench
from ...bench.settings import bench_inputs
from ...compare import compare_families, compare_methods, save_report
from ...core import InputError, duration
from ...files.output import CSV, Destination
from ...files.recording import Recording, Sampling
from ...files.recording.reader import is_recording
from ...files.scenes import open_scene, scene_files
from .. import options, stream_work
from ..command import PROCESS, command
from ..console import say

_METHODS = ("unrolled", "linear", "tv", "wavelet", "direct")
_FAMILIES = ("designed", "hadamard", "fourier", "gaussian")
_FOR_BENCH = "For a simulated bench"


@command(PROCESS)
def compare(
    source: Annotated[
        str, typer.Argument(metavar="RECORDING|BENCH", help="A recording, or a simulated bench or twin.")
    ],
    reference: Annotated[str, typer.Option(help="A picture of the scene.")],
    method: Annotated[
        list[str] | None,
        typer.Option(help=f"A method to score; give it once for each. Default: {', '.join(_METHODS)}."),
    ] = None,
    output: Annotated[Destination | None, options.written("Also save the table, as .csv.", suffixes=CSV)] = None,
    figure: Annotated[
        Destination | None, options.written("Also save the pictures.", "--figure", suffixes=(".png", ".pdf", ".svg"))
    ] = None,
    frame: Annotated[int, typer.Option(min=0, help="Which frame of the recording, counted from 0.")] = 0,
    register: Annotated[
        bool | None, typer.Option(help="Fit position, tone and shading first. Default: unless muxcam sense made it.")
    ] = None,
    seconds: Annotated[
        float | None,
        typer.Option(
            parser=options.parse_number, metavar="S", help="Time for each family.", rich_help_panel=_FOR_BENCH
        ),
    ] = None,
    patterns: Annotated[
        list[str] | None,
        typer.Option(
            help=f"A family; give it once for each. Default: {', '.join(_FAMILIES)}.", rich_help_panel=_FOR_BENCH
        ),
    ] = None,
    block: options.BlockSize = None,
    repeats: Annotated[
        int, typer.Option(min=2, help="Frames of each family, for the error bars.", rich_help_panel=_FOR_BENCH)
    ] = 5,
    calibration: stream_work.Calibrated = None,
    force: options.Force = False,
) -> None:
    """Score methods on a recording, or families of patterns on a simulated bench."""
    outputs, is_run = [each for each in (output, figure) if each], is_recording(Path(source))
    for each in outputs:
        each.guard.protect([source, *scene_files(reference), *([] if is_run else bench_inputs(source))])
    if is_run:
        if seconds is not None or patterns or block or calibration:
            raise InputError("--seconds, --patterns, --block and --calibration are for a bench, not a recording.")
        with Recording(source) as run:
            frames, scene = Sampling(run), open_scene(reference, colour=run.segments[0].colour)
            if frame >= len(frames):
                raise InputError(f"{source} has frames 0 to {len(frames) - 1}, not {frame}.")
            chosen = next(islice(frames, frame, None)) if frames.is_video else run[frame]
            register = run.segments[0].settings.get("source") in ("bench", "import") if register is None else register
        found = compare_methods(chosen, scene[min(frame, len(scene) - 1)], method or _METHODS, register)
        rows = list(found)
    else:
        if seconds is None or len(method or ()) > 1:
            raise InputError("To compare families on a bench, give --seconds, and at most one --method.")
        with Bench.open(source) as bench:
            bench.set_scene(open_scene(reference)[0], fit=True)
            known = Calibration.load(calibration) if calibration else bench.calibrate()
            side = options.parse_block(block) or (33 if bench.detector.limits.is_camera else 32)
            rows = list(compare_families(bench, known, patterns or _FAMILIES, side, seconds, repeats, *method or ()))
    width = max(len(row.name) for row in rows)
    say(f"{'':<{width}}  {'PSNR, dB':>12}  {'SSIM':>6}  {'Reconstruction' if is_run else 'Acquisition'}")
    for row in rows:
        psnr = f"{row.psnr_db:.2f}" + ("" if row.psnr_error_db is None else f" ± {row.psnr_error_db:.2f}")
        say(f"{row.name:<{width}}  {psnr:>12}  {row.ssim:>6.3f}  {duration(row.seconds)}")
    if is_run and register:
        say("Each picture was first registered to the reference, with its tone and shading fitted.")
    for each in outputs:
        save_report(rows, each)
        say(f"Saved {each}.")
