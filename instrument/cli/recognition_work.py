"""What the commands for actions and for still targets share."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from ..core import InputError, describe_flagged
from ..files.recording import Recording
from ..processors.smashed import View
from .console import note

ModelPath = Annotated[Path, typer.Option("--model", help="A trained model.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Views = Annotated[
    list[str] | None,
    typer.Option("--view", help="Also try this view: zoom, roll, yaw, pitch or mirror, as in 'zoom=1.2,roll=-10'."),
]
_VIEW_FIELDS = {"zoom": "zoom", "roll": "roll_deg", "yaw": "yaw_deg", "pitch": "pitch_deg"}


def parse_views(texts: list[str] | None) -> list[View]:
    """The view of the training examples, and these."""
    return [View(), *map(_parse_view, texts or ())]


def _parse_view(text: str) -> View:
    fields: dict[str, Any] = {}
    # A comma before a digit is a decimal mark.
    for part in re.split(r"[,;\s]+(?=[a-z])", text.strip().lower()):
        match = re.fullmatch(r"([a-z]+)\s*=\s*([+-]?\d*[.,]?\d+)", part)
        if match and _VIEW_FIELDS.get(match[1]) in fields:
            raise InputError(f"--view '{text}' gives {match[1]} twice. Give --view once for each view.")
        if part == "mirror":
            fields["mirrored"] = True
        elif match and match[1] in _VIEW_FIELDS:
            fields[_VIEW_FIELDS[match[1]]] = float(match[2].replace(",", "."))
        else:
            raise InputError(f"--view takes zoom, roll, yaw, pitch or mirror, as in 'zoom=1.2,roll=-10', not '{text}'.")
    return View(**fields)


def warn_of_flags(run: Recording, numbers: range) -> None:
    if flagged := run.flagged_in(numbers):
        note(f"Warning: {describe_flagged(flagged)}. Readings that cannot be trusted were left out.")
