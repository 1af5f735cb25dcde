"""muxcam calibrate and muxcam recalibrate"""

from pathlib import Path
from typing import Annotated

import typer

from ....calibration import Calibration, PoorCalibrationError, assess, verdict
from ...bench import Bench
from ...bench.acquisition.recalibrate import recalibrate as recalibrate_recording
from ...bench.settings import bench_inputs
from ...core import plural
from ...files.output import Destination, free_name
from ...files.suffixes import PLOT_SUFFIXES
from .. import options
from ..bench_work import calibrate_at_terminal
from ..console import note, say
from . import BENCH, FILES


def calibrate(
    bench: options.BenchName,
    output: options.Output,
    report: Annotated[
        Destination | None,
        options.written("The report: .png, .pdf or .svg. By default, a PNG beside the output.", "--report"),
    ] = None,
    force: options.Force = False,
) -> None:
    """Measure how mirrors reach the detector. One calibration serves every pattern set and exposure."""
    from ....calibration.report import save_report

    output.guard.protect(bench_inputs(bench))
    report = (report or output.beside(f"{output.path.stem}-report.png")).claim(PLOT_SUFFIXES)
    with Bench.open(bench) as opened:
        try:
            calibration = calibrate_at_terminal(opened)
        except PoorCalibrationError as failure:
            # Under another name, because the old calibration stays and so should its report.
            failed = Destination(free_name(report.path.with_stem(f"{report.path.stem}-failed")))
            with failed.writing() as partial:
                save_report(failure.calibration, partial)
            note(f"The report is in {failed}.")
            raise
        # Before the devices are closed, in case that fails.
        with output.writing() as partial:
            calibration.save(partial)
    with report.writing() as partial:
        save_report(calibration, partial)
    findings = assess(calibration)
    for finding in findings:
        say(f"  {finding.name:<28}{finding.value}")
    exposures = plural(int(calibration.figures["exposures"]), "exposure")
    say(f"Verdict: {verdict(findings)}, from {exposures}. Saved {output}, and its report in {report}.")


def recalibrate(
    recording: options.RecordingPath,
    calibration: Annotated[Path, typer.Option(help="The calibration to apply.")],
    output: options.Output,
    force: options.Force = False,
) -> None:
    """Apply another calibration to a recording made with --keep-raw."""
    saved = recalibrate_recording(recording, Calibration.load(calibration), output)
    say(f"Saved {plural(saved, 'frame')} to {output}.")


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=BENCH)(calibrate)
    app.command(rich_help_panel=FILES)(recalibrate)
