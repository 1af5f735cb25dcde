"""muxcam actions train, classify, watch, evaluate and example"""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from ... import actions
from ...actions import reports
from ...actions.clips import PICTURE_CLIP_SUFFIXES, Clip, recorded_patterns
from ...actions.model_file import load_actions
from ...actions.puppets import ACTIONS, write_puppets
from ...core import Frame, InputError, plural
from ...files.output import CSV, PLOT_SUFFIXES, Destination
from ...files.pattern_sources import load_patterns
from ...files.recording import Recording, Sampling
from ...files.writers import save_table
from ...patterns import PatternSet
from ...patterns.ideal import sense_video
from ...processors import smashed
from ...processors.smashed.projection import describe
from .. import options
from ..batch_work import WorkOptions, report_failures
from ..command import command
from ..console import note, say, track
from ..recognition_work import AsJson, ModelPath, Views, parse_views, warn_of_flags

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="DIR/<label>/<clip>: videos, frame folders or recordings.")]
Source = Annotated[Path, typer.Argument(metavar="RECORDING", help="Or a video, which is sensed as the model suits.")]
_RATE_TOLERANCE = 1.3
_USUAL_OUTPUT = Destination("confusion.png")


_Study = tuple[list[Clip], PatternSet, actions.Settings]


def _study(
    folder: Folder,
    sizes: options.PatternOptions,
    patterns: Annotated[
        str | None, typer.Option(help=f"{options.PATTERNS_HELP} Default: the recordings', or designed.")
    ] = None,
    filters_per_action: Annotated[
        int, typer.Option(help="More cover more speeds and styles.")
    ] = actions.Settings.filters_per_action,
    filter_frames: Annotated[int | None, typer.Option(help="The filters' length. 16, if clips allow.")] = None,
    cell: Annotated[int | None, typer.Option(help="The filters' grid in pixels. Default: 1/14 of a subject.")] = None,
    mirror: Annotated[bool | None, typer.Option(help="Is a mirror image the same action? The clips decide.")] = None,
    least_change: Annotated[
        float | None, options.fraction("--least-change", "Less is 'nothing'. Default: 0.025 of the brightest part.")
    ] = None,
    group: Annotated[str | None, typer.Option(help="A regular expression that finds the person in a name.")] = None,
    fps: Annotated[float | None, typer.Option(help="Resample the videos to your camera's frame rate.")] = None,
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
    say(f"Saved {output}, which suits {describe(chosen)}.")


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
    if boxes:
        rows = ([number, *box] for number, box in zip(numbers, result.boxes.tolist(), strict=True))
        save_table(boxes, ("frame", "x", "y", "w", "h"), rows)
    if as_json:
        say(json.dumps({"label": result.label, "score": result.score, "scores": result.scores, "frames": len(numbers)}))
    else:
        say(f"{result.label} (score {result.score:.2f})" if result.scores else f"{result.label} (no motion was found)")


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
        results = smashed.watch(track(frames, len(numbers), "Watching"), loaded)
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
        scene, _ = Clip(source).scene()
        yield range(len(scene)), sense_video(scene, model.patterns)
        return
    with Recording(source) as run:
        frames = Sampling(run, segment)
        # A schedule has no frames of its own, so it is sampled at the rate that the model knows.
        frames = Sampling(run, segment, model.fps) if frames.is_video else frames
        yield frames.numbers, iter(frames)
        _warn(frames, model)


def _warn(run: Sampling, model: smashed.ActionModel) -> None:
    warn_of_flags(run.run, run.sources)
    settings = run.run.segments[0].settings
    # Imported readings have no clock, and a frozen scene steps on at any frame rate.
    timed = settings.get("source") != "import" and not settings.get("frozen", "simulator" in settings.get("bench", {}))
    if timed and not 1 / _RATE_TOLERANCE < run.fps / model.fps < _RATE_TOLERANCE:
        note(
            f"Warning: the recording has {run.fps:.3g} frames a second and the training clips had {model.fps:.3g}, "
            f"so actions will seem to have the wrong speed. Train with --fps {run.fps:.3g}."
        )
