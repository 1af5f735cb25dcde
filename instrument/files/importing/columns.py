"""What the columns of a table are, when each holds a reading for every pattern."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core import COLOUR, Bands, FloatArray, InputError
from ..arrays import read_arrays
from ..tables import Table, parse_number

_COLOURS = (("red", "r"), ("green", "g"), ("blue", "b"))
_WAVELENGTHS_NM = (150, 20_000)


def column(table: Table, wanted: str) -> int:
    """By its heading, or by its number from 1 among the columns of readings."""
    wanted = wanted.strip().lower()
    for found in (
        [n for n, name in enumerate(table.names) if name.strip() == wanted],
        [n for n, name in enumerate(table.names) if wanted in name and not wanted.isdigit()],
    ):
        if len(found) == 1:
            return found[0]
    count = table.values.shape[1] if table.values.ndim == 2 else 0
    if wanted.isdigit() and 1 <= int(wanted) <= count:
        return int(wanted) - 1
    raise InputError(f"There is no one column '{wanted}'. Choose from {_listed(table) or f'1 to {count}'}.")


def with_columns(table: Table, places: list[int]) -> Table:
    return replace(table, values=table.values[:, places], names=tuple(table.names[n] for n in places if table.names))


def named_bands(table: Table) -> tuple[Table, Bands | None]:
    """Where the headings are colours or wavelengths."""
    words = [set(re.split(r"[^a-z]+", name)) for name in table.names]
    places = [n for colour in _COLOURS for n, own in enumerate(words) if own & set(colour)]
    if len(words) == 3 and sorted(places) == [0, 1, 2]:
        return with_columns(table, places), COLOUR
    numbers = [re.search(r"\d+([.,]\d+)?(?= ?nm\b)", name) for name in table.names]
    if len(numbers) > 1 and all(numbers):
        return table, Bands("wavelength", tuple(float(each[0].replace(",", ".")) for each in numbers if each), "nm")
    heading = table.values[0] if table.text and table.values.ndim == 2 and not table.names else np.zeros(0)
    if (
        len(heading) > 7
        and np.all(np.diff(heading) > 0)
        and _WAVELENGTHS_NM[0] < heading[0]
        and heading[-1] < _WAVELENGTHS_NM[1]
        and np.ptp(np.diff(heading)) < 0.5 * np.diff(heading).mean()
    ):
        return replace(table, values=table.values[1:]), Bands("wavelength", tuple(heading.tolist()), "nm")
    return table, None


def parse_bands(text: str, shape: tuple[int, ...]) -> Bands:
    """From "colour", a count, a list of wavelengths or names, or a file of wavelengths."""
    if text.lower() in ("colour", "color", "rgb"):
        return COLOUR
    if text.isdigit() and int(text) in shape:
        return Bands("band", tuple(range(int(text))))
    if Path(text).is_file():
        return Bands("wavelength", tuple(np.ravel(read_arrays(text)[0].values).tolist()), "nm")
    labels = [label for label in re.split(r"\s*[,;\s]\s*", text.strip()) if label]
    numbers = [number for label in labels if (number := parse_number(label, "point")) is not None]
    return Bands("wavelength", tuple(numbers), "nm") if len(numbers) == len(labels) else Bands("band", tuple(labels))


def are_phase_steps(table: Table) -> bool:
    return len(table.names) in (3, 4) and all("phase" in name for name in table.names)


def check_alike(table: Table, path: Path) -> None:
    """Columns are frames only if they read much the same. A temperature beside the volts does not."""
    values: FloatArray = table.values
    if not table.text or values.ndim != 2 or not 1 < values.shape[1] <= 8 < len(values):
        return
    if table.names and len({re.sub(r"[\d\W_]+", "", name) for name in table.names}) == 1:
        return
    centred = np.nan_to_num(values - np.nanmedian(values, 0))
    lengths = np.linalg.norm(centred, axis=0) + 1e-300
    if np.all(centred[:, 0] @ centred > 0.3 * lengths[0] * lengths) and lengths.max() < 10 * lengths.min():
        return
    raise InputError(
        f"{path} is ambiguous: its columns ({_listed(table) or f'1 to {values.shape[1]}'}) could be frames, "
        "or different quantities. Name the readings with `column`, and any reference detector with `reference`."
    )


def _listed(table: Table) -> str:
    return ", ".join(f"'{name.strip()}'" for name in table.names[:12] if name.strip())
