"""The channels of a single-pixel detector that has several: colours, wavelengths, and two that serve the others."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .arrays import IntArray
from .errors import SettingsError

Labels = tuple[str | float, ...]
"""Names, or wavelengths in nm."""

MAX_BANDS = 4096
REFERENCE = "reference"
"""The name of a channel that watches the lamp, ahead of the mirrors."""
COMPLEMENT = "complement"
"""The start of the name of a channel in the beam of the mirrors that are off. There is one for each band, or none."""


def checked_labels(given: Iterable[Any]) -> Labels:
    labels = tuple(each if isinstance(each, str) else float(each) for each in np.asarray(given, object).ravel())
    if len(set(labels)) < len(labels) or any(each != each for each in labels):
        raise SettingsError("Each band needs a name or a wavelength of its own.")
    signals, complements, _ = roles(labels)
    if not 0 < len(signals) <= MAX_BANDS:
        raise SettingsError(f"A detector has 1 to {MAX_BANDS:,} bands, and this has {len(signals):,}.")
    if len(complements) not in (0, len(signals)):
        raise SettingsError(f"Give one '{COMPLEMENT}' channel for each of the {len(signals)} bands, or none.")
    return labels


def roles(labels: Labels) -> tuple[IntArray, IntArray, IntArray]:
    """The places of the bands, of their complements, and of the reference. With no labels there is one band."""
    names = [str(each).lower() for each in labels or ("",)]
    kinds = np.array([2 if name == REFERENCE else name.startswith(COMPLEMENT) for name in names], int)
    return np.flatnonzero(kinds == 0), np.flatnonzero(kinds == 1), np.flatnonzero(kinds == 2)
