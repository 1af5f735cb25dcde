"""Patterns as the command line names them: a family, or a matrix file."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core import InputError, IntArray
from ..patterns.families import FAMILIES, hadamard, named
from ..patterns.pattern_set import Block, PatternSet, count_for
from .arrays import read_arrays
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
    if name not in FAMILIES:
        if not Path(source).is_file():
            raise InputError(f"'{source}' is neither a matrix file nor a pattern family ({', '.join(FAMILIES)}).")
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
    numbers = np.asarray(read_arrays(path)[0].values).ravel()
    if not np.all((numbers == np.rint(numbers)) & (numbers >= 0) & (numbers <= total)) or np.ptp(numbers) == total:
        raise InputError(f"{path} must hold whole row numbers, from 0 to {total - 1} or from 1 to {total}.")
    if numbers.min() > 0 and numbers.max() < total:
        raise InputError(
            f"{path} is ambiguous: it holds neither 0 nor {total}, so its rows may be counted from 0 or from 1. "
            "Give the whole order, of which the readings may cover just the start."
        )
    return np.asarray(numbers - (numbers.max() == total), int)
