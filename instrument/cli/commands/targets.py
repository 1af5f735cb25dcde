"""muxcam targets train and find"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ...actions import reports, save_model, train_targets
from ...actions.model_file import load_targets
from ...core import InputError, plural
from ...files.output import CSV, Destination
from ...files.recording import Recording, Sampling
from ...processors.smashed import Recognition, TargetFinder
from ...processors.smashed.targets import LEAST_SCORE
from .. import options
from ..command import command
from ..console import say, track
from ..recognition_work import AsJson, ModelPath, Views, parse_views, warn_of_flags


@command("targets")
def train(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="DIR/<label>/<picture>, each cropped to its target.")],
    output: options.Output,
    view: Views = None,
    force: options.Force = False,
) -> None:
    """Make filters from example pictures. They suit any patterns."""
    output.guard.protect(folder.glob("*/*"))
    model = train_targets(folder).seen_from(*parse_views(view))
    save_model(model, output)
    say(f"Saved {plural(len(model.filters), 'filter')} for {', '.join(model.labels)} to {output}.")


@command("targets")
def find(
    recording: options.RecordingPath,
    model: ModelPath,
    output: Annotated[
        Destination | None, options.written("CSV: each frame's box, label and score.", suffixes=CSV)
    ] = None,
    as_json: AsJson = False,
    least_score: Annotated[
        float, options.fraction("--least-score", "A lower score is 'nothing'. 0 always gives the best match.")
    ] = LEAST_SCORE,
    view: Views = None,
    fps: options.Fps = None,
    segment: options.SegmentNumber = None,
    force: options.Force = False,
) -> None:
    """Name and locate the best target in each frame of a recording."""
    finder = TargetFinder(load_targets(model).seen_from(*parse_views(view)), least_score)
    with Recording(recording) as run:
        frames = Sampling(run, segment, fps)
        results = dict(zip(frames.numbers, map(finder.process, track(frames, len(frames), "Searching")), strict=True))
        warn_of_flags(run, frames.sources)
    if not any(result.ready for result in results.values()):
        raise InputError(f"{recording} has no frame whose readings can all be trusted. Record it again.")
    if output:
        reports.save_timeline(output, results.items())
    if as_json:
        best = max(results.values(), key=lambda result: (result.ready, result.score))
        say(json.dumps({**asdict(best), "frames": [{"frame": n, **asdict(result)} for n, result in results.items()]}))
    elif output:
        say(f"Saved {plural(len(results), 'frame')} to {output}.")
    else:
        say("\n".join(f"Frame {number}: {_describe(result)}" for number, result in results.items()))


def _describe(result: Recognition) -> str:
    if result.box is not None:
        return f"{result.label} (score {result.score:.2f}) at x,y,w,h = {result.box}"
    if not result.ready:
        return "cannot be trusted"
    nearest = max(result.scores, key=result.scores.__getitem__)
    return f"{result.label} (the best match is {nearest}, with a score of {result.scores[nearest]:.2f})"
