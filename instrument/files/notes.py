"""The notes that a user keeps with a run."""

import re

from ..core import InputError


def parse_notes(texts: list[str]) -> dict[str, str | float]:
    """Each is NAME=VALUE, or else a remark. A value stays text unless it is a number as Python would print it."""
    notes: dict[str, str | float] = {}
    for text in texts:
        name, _, value = (part.strip() for part in (text if "=" in text else f"note={text}").partition("="))
        if not name or (name in notes and name != "note"):
            raise InputError(f"The note '{text}' needs a name of its own before the = sign.")
        is_number = re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d{1,2})?", value)
        notes[name] = f"{notes[name]}; {value}" if name in notes else float(value) if is_number else value
    return notes
