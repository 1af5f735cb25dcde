"""Results as tables and pictures."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

import numpy as np

from ..files.output import Target, destination
from ..files.writers import save_table
from ..processors.smashed import NOTHING, UNKNOWN, Recognition
from .evaluation import Evaluation


def save_timeline(path: Target, results: Iterable[tuple[int, Recognition]]) -> Counter[str]:
    """A row for each subject in each numbered frame, written as it comes. Returns how many frames had each label."""
    tally = Counter[str]()

    def rows() -> Iterator[Sequence[object]]:
        for number, result in results:
            for each in (result, *result.others):
                tally.update([each.label] * each.ready)
                yield number, *(each.box or [None] * 4), *((each.label, each.score) if each.ready else [None] * 2)

    save_table(path, ("frame", "x", "y", "w", "h", "label", "score"), rows())
    return tally


def summary(evaluation: Evaluation) -> dict[str, object]:
    """For JSON."""
    clips = [
        {"clip": clip.name, "group": clip.group, "truth": clip.label, "label": answer.label, "score": answer.score}
        for clip, answer in evaluation.answers.items()
    ]
    figures = {name: getattr(evaluation, name) for name in ("accuracy", "chance", "labels", "failed")}
    return {**figures, "confusion": evaluation.confusion.tolist(), "clips": clips}


def confusion_text(evaluation: Evaluation) -> str:
    """Columns are numbered, so that many labels fit a terminal."""
    confusion, width = evaluation.confusion, max(map(len, evaluation.labels))
    lines = [
        " " * (width + 4) + "".join(f"{number:>4}" for number in range(1, len(confusion) + 1)) + f" {UNKNOWN} {NOTHING}"
    ]
    for number, (label, row) in enumerate(zip(evaluation.labels, confusion.tolist(), strict=True), 1):
        lines.append(
            f"{number:>3} {label:<{width}}"
            + "".join(f"{count or '.':>{4 + 4 * (n >= len(confusion))}}" for n, count in enumerate(row))
        )
    return "\n".join(lines)


def draw_confusion(evaluation: Evaluation, path: Target) -> None:
    from matplotlib.figure import Figure

    shown = evaluation.confusion.any(0) | (np.arange(len(evaluation.labels) + 2) < len(evaluation.labels))
    confusion, answers = evaluation.confusion[:, shown], list(compress([*evaluation.labels, UNKNOWN, NOTHING], shown))
    shares = confusion / np.maximum(confusion.sum(1, keepdims=True), 1)
    side = 3 + 0.3 * len(answers)
    figure = Figure((side + 1, side), layout="constrained")
    axes = figure.subplots()
    figure.colorbar(axes.imshow(shares, "Blues", vmin=0, vmax=1), label="Share of the action's clips", shrink=0.8)
    for row, col in np.argwhere(confusion):
        colour = "white" if shares[row, col] > 0.5 else "black"
        axes.text(col, row, str(confusion[row, col]), ha="center", va="center", color=colour)
    axes.set_xticks(range(len(answers)), answers, rotation=45, ha="right", rotation_mode="anchor", parse_math=False)
    axes.set_yticks(range(len(confusion)), evaluation.labels, parse_math=False)
    title = f"{evaluation.accuracy:.1%} of {len(evaluation.answers)} clips; chance is {evaluation.chance:.1%}"
    axes.set(xlabel="Answer", ylabel="True action", title=title)
    with destination(path).writing() as partial:
        figure.savefig(partial, dpi=130)
