"""Patterns as the command line names them: a family, or a matrix file."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core import InputError, IntArray
from ..patterns.families import FAMILIES, hadamard, is_family, named
from ..patterns.pattern_set import Block, PatternSet, count_for
from .arrays import read_arrays
from .mask_pictures import read_masks
from .matrices import Order, read_matrix
from .tables import Decimal


def load_patterns(
    source: str | Path,
    block: Block | None = None,
    count: int | None = None,
    rate: float | None = None,
    *,
    order: Order = "C",
    sequence: str | None = None,
    seed: int | None = None,
    variable: str | None = None,
    decimal: Decimal | None = None,
    counts: set[int] | None = None,
) -> PatternSet:
    """Of a matrix file, a count or a rate takes the first rows.

    `sequence` is a Hadamard order, or a file of row numbers in the natural order. `order="F"` says that rows were
    made into pictures by column, as in MATLAB.
    """
    name = str(source).lower()
    if sequence is not None and name != "hadamard":
        raise InputError("`sequence` is only for hadamard patterns.")
    if seed is not None and (name not in FAMILIES or sequence is not None):
        raise InputError("`seed` is only for gaussian and bernoulli patterns.")
    if not is_family(name):
        if Path(source).is_dir():
            return _first(read_masks(Path(source), block), count, rate, source)
        if not Path(source).is_file():
            known = ", ".join(FAMILIES)
            raise InputError(f"'{source}' is not a matrix file, a folder of masks, a wavelet or a family ({known}).")
        return _first(read_matrix(source, block, order, variable, decimal, counts), count, rate, source)
    if sequence is not None and Path(sequence).is_file():
        every = hadamard(block or 32, rate=1, order="natural")
        patterns = _first(every.select(_row_numbers(Path(sequence), every.count)), count, rate, sequence)
    else:
        patterns = named(name, block, count, rate, order=sequence and sequence.lower(), seed=seed)
    return replace(patterns, matrix=patterns.matrix.by_column()) if order == "F" else patterns


def _first(patterns: PatternSet, count: int | None, rate: float | None, source: object) -> PatternSet:
    if count is None and rate is None:
        return patterns
    count = count_for(patterns.block, count, rate)
    if count > patterns.count:
        raise InputError(
            f"{source} has {patterns.count} patterns, and this asks for {count}. Leave out `rate` and `count`."
        )
    return patterns.first(count)


def _row_numbers(path: Path, total: int) -> IntArray:
    numbers = np.squeeze(read_arrays(path)[0].values)
    if numbers.ndim == 2 and 2 in numbers.shape:
        # One column may just count the lines.
        columns = [each for each in (numbers.T if numbers.shape[1] == 2 else numbers) if np.any(np.diff(each) != 1)]
        if len(columns) > 1:
            raise InputError(f"{path} has two columns, and neither just counts. Keep only the column of row numbers.")
        numbers = columns[0] if columns else np.unique(numbers[:, -1] if numbers.shape[1] == 2 else numbers[-1])
    numbers = numbers.ravel()
    if not np.all((numbers == np.rint(numbers)) & (numbers >= 0) & (numbers <= total)) or np.ptp(numbers) == total:
        raise InputError(f"{path} must hold whole row numbers, from 0 to {total - 1} or from 1 to {total}.")
    if numbers.min() > 0 and numbers.max() < total:
        raise InputError(
            f"{path} is ambiguous: it holds neither 0 nor {total}, so its rows may be counted from 0 or from 1. "
            "Give the whole order, of which the readings may cover just the start."
        )
    return np.asarray(numbers - (numbers.max() == total), int)
