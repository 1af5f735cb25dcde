"""muxcam calibrate and muxcam recalibrate"""

from pathlib import Path
from typing import Annotated

import typer

from ....calibration import Calibration, PoorCalibrationError, assess, verdict
from ...acquisition.recalibrate import recalibrate as recalibrate_recording
from ...bench import Bench
from ...files.output import check_destination
from ...files.suffixes import PLOT_SUFFIXES
from ...words import plural
from .. import options
from ..bench_work import calibrate_at_terminal
from ..console import note, say
from . import BENCH, FILES


def calibrate(
    bench: options.BenchName,
    output: options.Output,
    report: Annotated[
        Path | None, typer.Option(help="The report: .png, .pdf or .svg. By default, a PNG beside the output.")
    ] = None,
    force: options.Force = False,
) -> None:
    """Measure how mirrors reach the detector. One calibration serves every pattern set and exposure."""
    from ....calibration.report import save_report

    check_destination(output, protect=not force)
    report = check_destination(report or output.with_name(f"{output.stem}-report.png"), PLOT_SUFFIXES)
    with Bench.open(bench) as opened:
        try:
            calibration = calibrate_at_terminal(opened)
        except PoorCalibrationError as failure:
            # Under another name, because the old calibration stays and so should its report.
            report = report.with_stem(f"{report.stem}-failed")
            save_report(failure.calibration, report)
            note(f"The report is in {report}.")
            raise
    calibration.save(output, force)
    save_report(calibration, report)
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
    saved = recalibrate_recording(recording, Calibration.load(calibration), output, force)
    say(f"Saved {plural(saved, 'frame')} to {output}.")


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=BENCH)(calibrate)
    app.command(rich_help_panel=FILES)(recalibrate)
