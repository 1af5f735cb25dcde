"""muxcam actions train, classify, watch, evaluate and example"""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from ... import actions
from ...actions import reports
from ...actions.classifier import FEWEST_TO_CALIBRATE
from ...actions.clips import PICTURE_CLIP_SUFFIXES, Clip, recorded_patterns
from ...actions.model_file import load_actions
from ...actions.puppets import ACTIONS, write_puppets
from ...core import Frame, InputError, plural
from ...files.output import CSV, PLOT_SUFFIXES, Destination
from ...files.pattern_sources import load_patterns
from ...files.recording import Recording
from ...files.scenes import open_scene
from ...files.writers import save_table
from ...patterns import PatternSet
from ...processors import smashed
from ...processors.smashed.pacing import slow_rate_warning
from ...processors.smashed.projection import describe
from .. import options
from ..batch_work import WorkOptions, report_failures
from ..command import command
from ..console import note, say, track
from ..recognition_work import AsJson, ModelPath, Views, parse_views, warn_of_flags

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="DIR/<label>/<clip>: videos, frame folders or recordings.")]
Source = Annotated[Path, typer.Argument(metavar="RECORDING", help="A recording, or a video to simulate one from.")]
_USUAL_OUTPUT = Destination("confusion.png")


_Study = tuple[list[Clip], PatternSet, actions.Settings]


def _study(
    folder: Folder,
    sizes: options.PatternOptions,
    patterns: Annotated[
        str | None, typer.Option(help=f"{options.PATTERNS_HELP} Default: the recordings', or designed.")
    ] = None,
    filters_per_action: Annotated[
        int, typer.Option(help="More filters cover more speeds and styles.")
    ] = actions.Settings.filters_per_action,
    filter_frames: Annotated[int | None, typer.Option(help="The filters' length in frames. Default: 16.")] = None,
    cell: Annotated[int | None, typer.Option(help="The filters' grid in pixels. Default: 1/14 of a subject.")] = None,
    mirror: Annotated[
        bool | None, typer.Option(help="Treat a mirror image as the same action. Default: from the clips.")
    ] = None,
    least_change: Annotated[
        float | None,
        options.fraction("--least-change", "A smaller change is 'nothing'. Default: 0.025 of the brightest part."),
    ] = None,
    group: Annotated[str | None, typer.Option(help="A regular expression that finds the person in a name.")] = None,
    fps: Annotated[float | None, typer.Option(help="Learn at this rate. Default: the clips' own.")] = None,
) -> _Study:
    settings = actions.Settings(filters_per_action, filter_frames, cell, mirror, least_change)
    clips, named = actions.find_clips(folder, group, fps), (patterns, sizes["block"], sizes["count"], sizes["rate"])
    recorded = recorded_patterns(clips) if named == (None,) * 4 else None
    return clips, recorded or load_patterns(patterns or "designed", **sizes), settings


@command("actions")
def train(
    output: options.Output,
    view: Views = None,
    force: options.Force = False,
    *,
    study: Annotated[_Study, _study],
    space_for: WorkOptions,
) -> None:
    """Learn actions from labelled clips, for readings through the given patterns."""
    views = parse_views(view)
    clips, chosen, settings = study
    output.guard.protect(path for clip in clips for path in clip.files)
    with space_for(output) as space:
        training = actions.train(clips, chosen, settings, space)
        actions.save_model(training.model.seen_from(*views), output)
    report_failures(training.failed, "clip")
    bank = training.model.bank
    mirrors = "the same action" if any(own.mirrored for own in bank.views) else "told apart"
    say(f"Learnt {', '.join(training.model.labels)} from {plural(len(training.clips), 'clip')}.")
    say(f"{len(bank.filters)} filters need clips of {bank.frames} frames or more. Mirror images are {mirrors}.")
    say(f"Saved {output}, which suits {describe(chosen)}, or any schedule from acquire --fps.")
    if training.model.classifier.familiarity is None:
        note(
            f"Warning: with under {FEWEST_TO_CALIBRATE} clips of an action, scores are not calibrated, and an action "
            "that was not taught is seldom called unknown. Add clips of more people."
        )
    if warning := slow_rate_warning((clips[0].fps or training.model.fps) / training.model.fps, training.model.fps):
        note(f"Warning: {warning}")


@command("actions")
def classify(
    source: Source,
    model: ModelPath,
    as_json: AsJson = False,
    boxes: Annotated[
        Destination | None, options.written("Save the subject's box in each frame, as CSV.", "--boxes", suffixes=CSV)
    ] = None,
    view: Views = None,
    segment: options.SegmentNumber = None,
    force: options.Force = False,
) -> None:
    """Name the action in a recording, and find its subject."""
    loaded = load_actions(model).seen_from(*parse_views(view))
    with _opened(source, loaded, segment) as (numbers, frames):
        result = smashed.classify(track(frames, len(numbers), "Reading"), loaded)
    subjects = [result, *result.others]
    if result.warning:
        note(f"Warning: {result.warning}")
    if boxes:
        names, several = ("frame", "x", "y", "w", "h", "subject"), bool(result.others)
        rows = (
            [number, *each.boxes[place].tolist(), *[subject] * several]
            for place, number in enumerate(numbers)
            for subject, each in enumerate(subjects, 1)
        )
        save_table(boxes, names[: 5 + several], rows)
    if as_json:
        main, *others = ({"label": each.label, "score": each.score, "scores": each.scores} for each in subjects)
        say(json.dumps({**main, "frames": len(numbers), "others": others, "warning": result.warning}))
    elif not result.scores:
        say(f"{result.label} (no motion was found)")
    else:
        for each in subjects:
            x, y = np.nanmedian(each.boxes[:, :2] + each.boxes[:, 2:] / 2, 0)
            say(f"{each.label} (score {each.score:.2f})" + f" at x {x:.0f}, y {y:.0f}" * bool(result.others))


@command("actions")
def watch(
    source: Source,
    model: ModelPath,
    output: Annotated[Destination, options.written("CSV: each frame's box, label and score.", suffixes=CSV)],
    view: Views = None,
    segment: options.SegmentNumber = None,
    force: options.Force = False,
) -> None:
    """Follow a long recording with a sliding window, as the live view does."""
    loaded = load_actions(model).seen_from(*parse_views(view))
    with _opened(source, loaded, segment) as (numbers, frames):
        results = _warned(smashed.watch(track(frames, len(numbers), "Watching"), loaded))
        tally = reports.save_timeline(output, zip(numbers, results, strict=True))
    found = ", ".join(f"{label} in {count:,}" for label, count in tally.most_common()) or "too few to tell anything"
    say(f"Saved {plural(len(numbers), 'frame')} to {output}: {found}.")


@command("actions")
def evaluate(
    output: Annotated[
        Destination, options.written("The confusion matrix: .png, .pdf or .svg.", suffixes=PLOT_SUFFIXES)
    ] = _USUAL_OUTPUT,
    folds: Annotated[int | None, typer.Option(help="Leave out this many sets of groups, not each group.")] = None,
    as_json: AsJson = False,
    force: options.Force = False,
    *,
    study: Annotated[_Study, _study],
    space_for: WorkOptions,
) -> None:
    """Leave out each person or group in turn, and draw the confusion matrix."""
    clips, chosen, settings = study
    output.guard.protect(path for clip in clips for path in clip.files)
    groups = Counter(clip.group for clip in clips)
    note(f"{plural(len(groups), 'group')}, with their clips: {', '.join(f'{name} {n}' for name, n in groups.items())}.")
    with space_for(output) as space:
        result = actions.evaluate(clips, chosen, settings, space, folds)
        reports.draw_confusion(result, output)
    report_failures(result.failed, "clip")
    if as_json:
        say(json.dumps(reports.summary(result)))
        return
    say(reports.confusion_text(result))
    say(f"{result.accuracy:.1%} of {plural(len(result.answers), 'clip')} are right; chance is {result.chance:.1%}.")
    say(f"Saved the confusion matrix to {output}.")


@command("actions")
def example(
    output: Annotated[Destination, options.folder("A new folder.")],
    people: Annotated[int, typer.Option(min=1, max=100, help="Clips of each action.")] = 4,
    force: options.Force = False,
) -> None:
    """Draw clips of figures who walk, wave and so on, to try these commands on."""
    if output.path.is_file() or (any(output.path.glob("*")) and not force):
        raise InputError(f"{output} already exists. Choose a new or empty folder, or give --force.")
    write_puppets(output, people=people)
    say(f"Saved {plural(people, 'clip')} each of {', '.join(ACTIONS)} to {output}.")


@contextmanager
def _opened(source: Path, model: smashed.ActionModel, segment: int | None) -> Iterator[tuple[range, Iterator[Frame]]]:
    """The frames and their numbers. Any warnings about them come at the end."""
    if source.is_dir() or source.suffix.lower() in PICTURE_CLIP_SUFFIXES:
        yield range(len(open_scene(source))), Clip(source).sensed(model.patterns)
        return
    with Recording(source) as run:
        yield run.numbers(segment), run.scene_frames(segment)
        warn_of_flags(run, run.numbers(segment))


def _warned(results: Iterator[smashed.Recognition]) -> Iterator[smashed.Recognition]:
    warning = ""
    for result in results:
        if result.warning and not warning:
            note(f"Warning: {(warning := result.warning)}")
        yield result
