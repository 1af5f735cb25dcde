"""What the commands that drive a bench share: progress, and calibrating at the terminal."""

import typer

from ...calibration import Calibration, assess
from ..bench import Bench
from ..bench.bench import ask_at_terminal
from .console import note, progress_bar


def calibrate_at_terminal(bench: Bench) -> Calibration:
    with progress_bar() as bar:
        task = bar.add_task("Calibrating", total=None)

        def ask(step: str) -> None:
            bar.stop()
            ask_at_terminal(step)
            bar.start()

        calibration = bench.calibrate(
            None if bench.rig else ask,
            lambda stage, done, total: bar.update(
                task, description=f"Calibrating: {stage}", completed=done, total=total
            ),
        )
    for finding in assess(calibration):
        if finding.advice:
            note(f"Warning: {finding.name}: {finding.value}. {finding.advice}")
    return calibration


def calibrate_first(bench: Bench) -> Calibration:
    """For a command that was given no calibration, and goes on to look at a scene."""
    note("No --calibration was given, so the bench is calibrated first.")
    calibration = calibrate_at_terminal(bench)
    if not bench.rig:
        typer.prompt("Take the card away and set up the scene. Then press Enter", "", show_default=False)
    return calibration
