"""muxcam train"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ... import training
from ...core import InputError, duration, plural
from ...files.output import Destination
from ...files.pattern_sources import load_patterns
from ...training.recipe import DEFAULT_MINUTES, CurvePoint, Initialisation, Subject
from .. import options
from ..command import PROCESS, command
from ..console import fail, note, progress_bar, say


@command(PROCESS)
def train(
    pictures: Annotated[list[str], typer.Argument(help="Typical scenes: folders of pictures, pictures or videos.")],
    output: Annotated[Destination, options.written(".safetensors for a network, .npy for patterns.")],
    method: Annotated[
        Subject, typer.Option(help="The network to train, or patterns or a blend for unrolled.")
    ] = "unrolled",
    start: Annotated[str, typer.Option("--from", help="shipped, scratch, or a file of weights.")] = "shipped",
    minutes: Annotated[float | None, typer.Option(help=f"How long to train. Default: {DEFAULT_MINUTES:g}.")] = None,
    steps: Annotated[int | None, typer.Option(help="The number of steps, for a run that can be repeated.")] = None,
    patterns: Annotated[
        str | None, typer.Option(help=f"Train for these only, or start learning from them: {options.PATTERNS_HELP}")
    ] = None,
    block: options.BlockSize = None,
    rate: options.Rate = None,
    count: options.Count = None,
    order: options.Order = "C",
    matrix_variable: options.MatrixVariable = None,
    bits: options.Bits = None,
    noise: Annotated[float | None, typer.Option(help="A reading's standard deviation, for learning patterns.")] = None,
    init: Annotated[Initialisation | None, typer.Option(help="How ReconNet's first layer starts.")] = None,
    first_layer_only: Annotated[
        bool, typer.Option("--first-layer-only", help="Keep ReconNet's convolutions as they are.")
    ] = False,
    batch: Annotated[int | None, typer.Option(help="Crops in each step.")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="The peak learning rate.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The seed of the first weights and the crops.")] = 0,
    device: Annotated[str, typer.Option(help="cpu, cuda or cuda:N. auto takes a GPU if there is one.")] = "auto",
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the output's checkpoint.")] = False,
    force: options.Force = False,
) -> None:
    """Train a reconstruction network, or learn patterns, from your own pictures."""
    chosen = None
    if any(value is not None for value in (patterns, block, rate, count, bits)):
        if patterns is None and method in ("unrolled", "unrolled-large", "blend"):
            raise InputError("--block, --rate, --count and --bits describe patterns. Give --patterns too, or none.")
        family = patterns or ("gaussian" if method == "reconnet" else "designed")
        size = options.parse_block(block)
        chosen = load_patterns(family, size, count, rate, order=order, variable=matrix_variable).shown_as(bits=bits)
    recipe = training.Recipe(
        method=method,
        patterns=chosen,
        start=_start(start),
        steps=steps,
        minutes=minutes,
        batch=batch,
        learning_rate=learning_rate,
        initialisation=init,
        first_layer_only=first_layer_only,
        noise=noise,
        seed=seed,
        device=device.lower(),
    )
    with progress_bar() as bar:
        task = bar.add_task("Training, %", total=100)

        def watch(progress: CurvePoint) -> None:
            bar.update(task, completed=100 * progress.share_done)
            if progress.scores:
                scores = ", ".join(f"{name}: {score:.2f}" for name, score in progress.scores.items())
                note(f"Step {progress.step:,} ({progress.share_done:.0%}). Held-out PSNR, dB: {scores}")

        try:
            last = training.train(pictures, output, recipe, resume=resume, watch=watch)[-1]
        except KeyboardInterrupt:
            saved = training.checkpoint_path(output.path).exists()
            fail(f"Training was stopped. {'Give --resume to go on.' if saved else 'It had not begun.'}")
    use = f"--patterns {output}" if method == "patterns" else f"muxcam reconstruct --weights {output}"
    say(f"Saved {output} after {plural(last.step, 'step')} in {duration(last.seconds)}. Use it with {use}")


def _start(text: str) -> Path | Literal["shipped", "scratch"]:
    return "shipped" if text.lower() == "shipped" else "scratch" if text.lower() == "scratch" else Path(text)
