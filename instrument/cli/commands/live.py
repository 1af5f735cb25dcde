"""muxcam live"""

from pathlib import Path
from typing import Annotated, Literal

import h5py
import typer

from ....calibration import Calibration
from ...bench import Bench
from ...bench.settings import bench_inputs, read_bench
from ...core import InputError
from ...files.output import RECORDING_SUFFIXES, Destination
from ...files.recording import Recording
from ...files.scenes import scene_files
from ...processors.reconstruction import METHODS
from ...streaming.tasks import reconstruct
from ...view import show_bench, show_pose, show_recording
from ...view.display import SCREENSHOT_SUFFIXES, application
from .. import options, stream_work
from ..bench_work import calibrate_first
from ..command import BENCH, command
from ..console import say

_POSE = "For several cameras"
_ANY_SOURCE = {"source", "frames", "screenshot", "force"}
_FOR_RECORDING = _ANY_SOURCE | {"method", "process", "folder"}
_ONLY_POSE = {"likelihood", "first_pose", "same_axes"}


@command(BENCH)
def live(
    context: typer.Context,
    source: Annotated[
        str,
        typer.Argument(
            metavar="BENCH|RECORDING|DIR",
            help="A bench file or a preset such as sim:testbed; a recording; or a folder for muxcam pose track.",
        ),
    ],
    calibration: stream_work.Calibrated = None,
    method: Annotated[str | None, typer.Option(help=f"One of {', '.join(METHODS.built_in)}. Default: linear.")] = None,
    scene: stream_work.Scene = None,
    fit: stream_work.Fit = False,
    freeze: stream_work.Freeze = False,
    folder: Annotated[Path | None, typer.Option(help="Where to save files. Default: the current folder.")] = None,
    frames: Annotated[int | None, typer.Option(min=1, help="Close after this many frames.")] = None,
    screenshot: Annotated[
        Destination | None,
        options.written("Save the window as this .png, and close.", "--screenshot", suffixes=SCREENSHOT_SUFFIXES),
    ] = None,
    likelihood: Annotated[
        Literal["full", "compressive", "multilevel", "block"] | None,
        typer.Option(help="Default: block for recordings, and full for videos.", rich_help_panel=_POSE),
    ] = None,
    first_pose: Annotated[Path | None, typer.Option(help="As for pose track.", rich_help_panel=_POSE)] = None,
    same_axes: Annotated[bool, typer.Option("--same-axes", help="As for pose track.", rich_help_panel=_POSE)] = False,
    force: options.Force = False,
    *,
    wanted: stream_work.RunOptions,
) -> None:
    """Watch a bench in a window: align, calibrate, record and track. Or scrub through a recording."""
    METHODS.bind(method or "linear", {})
    choices, tasks = wanted[0], [reconstruct(method or "linear"), *wanted[1]]
    if method is not None and any(task.name == tasks[0].name for task in tasks[1:]):
        raise InputError("--method and --process reconstruct both name the method. Give one of them.")
    if screenshot is not None:
        screenshot.guard.protect([*scene_files(scene), *Path(source).glob("background/*")])
        frames = frames or 1
    path, folder = Path(source), folder or Path.cwd()
    if path.is_dir():
        _check_options(context, "a folder of cameras", _ANY_SOURCE | _ONLY_POSE | {"calibration"})
        found = {"calibration": calibration, "first_pose": first_pose, "same_axes": same_axes}
        show_pose(path, frames=frames, screenshot=screenshot, likelihood=likelihood, **found)
    elif path.suffix.lower() in RECORDING_SUFFIXES or h5py.is_hdf5(path):
        _check_options(context, "a recording", _FOR_RECORDING)
        with Recording(path) as recording:
            show_recording(recording, tasks, folder=folder, frames=frames, screenshot=screenshot)
    else:
        _check_options(context, "a bench", context.params.keys() - _ONLY_POSE)
        if screenshot is not None:
            screenshot.guard.protect(bench_inputs(source))
        pacing = {} if read_bench(source)[0].simulator is None else {"realtime": True}
        application(needs_display=frames is None)
        choices.load()
        known = Calibration.load(calibration) if calibration else None
        with Bench.open(source, **pacing) as bench:
            if scene is not None:
                bench.set_scene(scene, fit or None, freeze)
            if known is None and frames is not None and bench.rig is None:
                known = calibrate_first(bench)
            show_bench(
                bench, known, choices, tasks, name=path.name, folder=folder, frames=frames, screenshot=screenshot
            )
    if screenshot is not None:
        say(f"Saved {screenshot}.")


def _check_options(context: typer.Context, what: str, allowed: set[str]) -> None:
    for option in context.command.params:
        if option.name not in allowed and context.params[str(option.name)] not in (option.default, ()):
            raise InputError(f"{option.opts[0]} does not apply to {what}. Leave it out.")
