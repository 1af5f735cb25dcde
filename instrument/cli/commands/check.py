"""muxcam check"""

from pathlib import Path
from typing import Annotated

import typer

from ....calibration import Calibration, verdict
from .. import options
from ..console import fail, say
from . import BENCH

_MARKS = {"good": "ok", "fair": "WARN", "poor": "FAIL"}


def check(
    bench: options.BenchName,
    calibration: Annotated[
        Path | None, typer.Option(help="Also tell whether the rig has moved since this one.")
    ] = None,
) -> None:
    """Is each device there, in step, linear and unsaturated? Point the rig at any still, lit scene."""
    from ...check import check as check_bench

    findings = []
    for finding in check_bench(bench, Calibration.load(calibration) if calibration else None):
        findings.append(finding)
        say(f"{_MARKS[finding.grade]:<6}{finding.name:<15}{finding.value}")
        if finding.grade == "fair":
            say(f"{'':<21}{finding.advice}")
    if problems := [finding for finding in findings if finding.grade == "poor"]:
        fail("\n".join(["The bench is not ready.", *(f"{p.name}: {p.value}. {p.advice}" for p in problems)]))
    say("The bench is ready." if verdict(findings) == "good" else "The bench works, but see the warnings.")


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=BENCH)(check)
