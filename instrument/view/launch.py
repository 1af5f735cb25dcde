"""Opens a window, and returns when it is closed.

With `frames` the window closes itself after showing that many. With `screenshot` it first saves a picture of itself.
It then needs no display, and raises where it would have shown a failure.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...calibration import Calibration
from ..bench import Bench
from ..files.output import Target
from ..files.recording import Recording
from ..streaming import Choices
from ..streaming.tasks import ProcessorSpec
from .display import application


def show_bench(
    bench: Bench,
    calibration: Calibration | None = None,
    choices: Choices | None = None,
    tasks: Sequence[ProcessorSpec] = (),
    *,
    name: str = "bench",
    folder: Path | str = ".",
    frames: int | None = None,
    screenshot: Target | None = None,
) -> None:
    """Recordings and snapshots go in `folder`. The devices are left stopped, and open."""
    application(needs_display=not (frames or screenshot))
    from .bench_window import BenchWindow

    BenchWindow(bench, calibration, choices or Choices(), tasks, name, Path(folder)).run(frames, screenshot)


def show_recording(
    recording: Recording,
    tasks: Sequence[ProcessorSpec] = (),
    *,
    folder: Path | str = ".",
    frames: int | None = None,
    screenshot: Target | None = None,
) -> None:
    """Play a recording in a window, with these processors. It returns when the window is closed."""
    application(needs_display=not (frames or screenshot))
    from .replay_window import ReplayWindow

    ReplayWindow(recording, tasks, Path(folder)).run(frames, screenshot)


def show_pose(
    folder: Path | str, *, frames: int | None = None, screenshot: Target | None = None, **options: Any
) -> None:
    """`options` are those of `pose.open_sequence`. By default, recordings are preferred to videos."""
    application(needs_display=not (frames or screenshot))
    from .pose_window import PoseWindow

    if options.get("likelihood") is None and any(Path(folder).glob("*.h5")):
        options["likelihood"] = "block"
    PoseWindow(Path(folder), options).run(frames, screenshot)
