"""Any processor's result, in the one form that the view draws and that files keep."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, is_dataclass
from typing import Any

import numpy as np

from ..core import FloatArray, InputError

Cell = float | int | str | None


@dataclass(frozen=True, eq=False)
class Readout:
    """A processor's result, in the form in which the live view shows it and the command line saves it."""

    picture: FloatArray | None = None
    """(height, width), or with bands on a last axis."""
    values: Mapping[str, Cell] = field(default_factory=dict)
    """One row of a table, with the same names for every frame."""
    box: tuple[float, float, float, float] | None = None
    """x, y, width and height, in the picture's pixels."""
    caption: str = ""
    doubtful: bool = False
    """The box is only where the subject was last seen."""
    scores: Mapping[str, float] = field(default_factory=dict)
    """From 0 to 1, by label."""
    others: tuple["Readout", ...] = ()
    """Further objects in the same frame, each with a box and a row of its own."""
    warning: str = ""
    """Why the results are unreliable, if they are."""


def readout_of(value: Any) -> Readout:
    """From a picture, a number, text, or a dictionary, named tuple, dataclass or sequence of numbers and text."""
    if isinstance(value, Readout):
        return value
    if isinstance(value, np.ndarray) and (value.ndim == 2 or value.shape[2:] == (3,)):
        return Readout(value.astype(np.float32, copy=False))
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    elif isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1:
        value = {f"value{place}": cell for place, cell in enumerate(value)}
    elif not isinstance(value, Mapping):
        value = {} if value is None else {"value": value}
    return Readout(values={str(name): _cell(cell) for name, cell in value.items()})


def _cell(value: Any) -> Cell:
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    if value is not None and not isinstance(value, float | int | str):
        raise InputError(
            f"Its result holds a value of type {type(value).__name__}, which cannot be shown or saved. Return a "
            "picture, a number, text, or a dictionary of numbers and text."
        )
    return value
