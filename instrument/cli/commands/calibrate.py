"""muxcam calibrate"""

from typing import Annotated

from ....calibration import PoorCalibrationError, assess, verdict
from ...bench import Bench
from ...bench.settings import bench_inputs
from ...core import plural
from ...files.output import PLOT_SUFFIXES, Destination, free_name
from .. import options
from ..bench_work import calibrate_at_terminal
from ..command import BENCH, command
from ..console import note, say


@command(BENCH)
def calibrate(
    bench: options.BenchName,
    output: options.Output,
    report: Annotated[
        Destination | None,
        options.written("The report: .png, .pdf or .svg. By default, a PNG beside the output.", "--report"),
    ] = None,
    force: options.Force = False,
) -> None:
    """Measure the geometry, PSF, flat field and noise of a bench. One calibration serves all patterns."""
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
