"""muxcam check"""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from ....calibration import Calibration, verdict
from ...bench.settings import bench_inputs
from ...core import MuxcamError, suppressed
from ...files.output import Destination
from .. import options
from ..command import BENCH, command
from ..console import fail, say


@command(BENCH)
def check(
    bench: options.BenchName,
    calibration: Annotated[
        Path | None, typer.Option(help="Also test whether the rig has moved since this calibration.")
    ] = None,
    contract: Annotated[
        bool, typer.Option("--contract", help="Also run the tests that every driver must pass.")
    ] = False,
    report: Annotated[
        Destination | None,
        options.written("A text file for getting help: versions, settings, findings and device traffic.", "--report"),
    ] = None,
    force: options.Force = False,
) -> None:
    """Test that each device answers, keeps in step, is linear and is not saturated. Any still, lit scene will do."""
    from ...check import check as check_bench
    from ...check.report import describe, reported

    checking = check_bench(bench, Calibration.load(calibration) if calibration else None, contract)
    if report:
        # A bench file that cannot be read belongs in the report too.
        with suppressed(MuxcamError):
            report.guard.protect(bench_inputs(bench))
        checking = reported(checking, bench, report)
    findings = []
    try:
        with closing(checking):
            for finding in checking:
                findings.append(finding)
                say(describe(finding))
                if finding.grade == "fair":
                    say(f"{'':<21}{finding.advice}")
    finally:
        if report and report.written:
            say(f"Saved the report in {report}.")
    if problems := [finding for finding in findings if finding.grade == "poor"]:
        fail("\n".join(["The bench is not ready.", *(f"{p.name}: {p.value}. {p.advice}" for p in problems)]))
    say("The bench is ready." if verdict(findings) == "good" else "The bench works, but see the warnings.")
