"""Tables of true boxes, as people and benchmarks write them."""

import re
from pathlib import Path

import numpy as np

from ..core import FloatArray, InputError, IntArray
from .tables import read_tables

_NAMES = ({"frame"}, {"x", "left"}, {"y", "top"}, {"w", "width"}, {"h", "height"})


def read_boxes(path: Path, numbers: IntArray) -> FloatArray:
    """(frames, 4): x, y, w and h in these frames, counted from 0, or NaN where the object is absent or unknown.

    A table of frame,x,y,w,h is interpolated between its rows. One of four columns has a row for every frame. If it has
    no heading it is as the Object Tracking Benchmark's, whose pixels count from 1.
    """
    tables = [table for table in read_tables(path) if table.values.shape[1] >= 4]
    if len(tables) != 1:
        raise InputError(f"{path.name} must have the columns frame,x,y,w,h or x,y,w,h, and one way to read them.")
    names, values = tables[0].names, tables[0].values
    places = [next((n for n, name in enumerate(names) if words & {*re.split(r"[\W_]+", name)}), -1) for words in _NAMES]
    if names and -1 in places[1:]:
        raise InputError(f"{path.name} must have the columns frame,x,y,w,h, but it has {','.join(names)}.")
    if not names and values.shape[1] == 4:
        rows = np.column_stack([np.arange(len(values)), values - (1, 1, 0, 0)])
    elif names and places[0] < 0:
        rows = np.column_stack([np.arange(len(values)), values[:, places[1:]]])
    else:
        rows = values[:, places if names else slice(5)]
    rows = rows[np.argsort(rows[:, 0])]
    if not (np.diff(rows[:, 0]) > 0).all() or not np.isfinite(rows[:, 0]).all():
        raise InputError(f"{path.name} has a row with no frame number, or two rows for one frame.")
    # Benchmarks write zeros where the object is out of sight.
    rows[~(rows[:, 3:] > 0).all(1) | ~np.isfinite(rows).all(1), 1:] = np.nan
    return np.column_stack([np.interp(numbers, rows[:, 0], column, np.nan, np.nan) for column in rows[:, 1:].T])
