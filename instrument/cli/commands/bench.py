"""muxcam init, check, calibrate, recalibrate, standby and sketch"""

import math
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from ....calibration import Calibration, PoorCalibrationError, assess, verdict
from ....drivers.devices import open_modulator
from ...bench import Bench
from ...bench.acquisition.recalibrate import recalibrate as recalibrate_recording
from ...bench.settings import bench_inputs, read_bench
from ...bench.starters import starter, starter_names
from ...core import MuxcamError, plural, suppressed
from ...files.output import PLOT_SUFFIXES, Destination, free_name
from .. import options
from ..bench_work import calibrate_at_terminal
from ..command import BENCH, FILES, command
from ..console import fail, note, say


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


@command(FILES)
def recalibrate(
    recording: options.RecordingPath,
    calibration: Annotated[Path, typer.Option(help="The calibration to apply.")],
    output: options.Output,
    force: options.Force = False,
) -> None:
    """Apply another calibration to a recording made with --keep-raw."""
    saved = recalibrate_recording(recording, Calibration.load(calibration), output)
    say(f"Saved {plural(saved, 'frame')} to {output}.")


@command(BENCH)
def check(
    bench: options.BenchName,
    calibration: Annotated[
        Path | None, typer.Option(help="Also tell whether the rig has moved since this one.")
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
    """Is each device there, in step, linear and unsaturated? Point the rig at any still, lit scene."""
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


_USUAL_BENCH = Destination("bench.toml")


@command(BENCH)
def init(
    preset: Annotated[str, typer.Argument(help=f"One of {', '.join(starter_names())}.")],
    output: options.Output = _USUAL_BENCH,
    force: options.Force = False,
) -> None:
    """Write a commented bench file, for a simulated or a real rig."""
    text = starter(preset)
    with output.writing() as partial:
        partial.write_text(text, encoding="utf-8")
    say(f"Wrote {output}. Edit it, and then run muxcam check on it.")


_USUAL_OUTPUT = Destination("muxcam_photodiode")


@command(BENCH)
def standby(bench: options.BenchName) -> None:
    """Make the DMD ready to be switched off. A DLPC900 needs this before every power-off."""
    table = read_bench(bench)[0].modulator or {}
    wait_s = open_modulator(table).standby() if "driver" in table else None
    if wait_s is None:
        say("This modulator has no standby.")
    else:
        when = f"in {math.ceil(wait_s)} s, and no sooner" if wait_s else "now"
        say(f"The DMD is in standby. Switch it off {when}. Opening the bench wakes it.")


@command(BENCH)
def sketch(
    output: Annotated[Destination, options.folder("The sketch's folder.")] = _USUAL_OUTPUT, force: options.Force = False
) -> None:
    """Write the Arduino sketch for a photodiode on a microcontroller."""
    from ....drivers.serial_photodiode import SKETCH

    # The Arduino IDE wants a sketch to be named after its folder.
    path = output.inside(f"{output.path.resolve().name}.ino")
    with path.writing() as partial:
        partial.write_bytes(SKETCH.read_bytes())
    say(f"Wrote {path}. Open it in the Arduino IDE, and upload it to the board.")
