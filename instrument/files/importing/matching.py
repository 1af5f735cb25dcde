"""Whether readings and patterns belong together, and if not, which of the usual mistakes was made."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core import FloatArray, InputError, plural
from ...patterns import PatternSet, hadamard
from ...patterns.encoding import Kind
from ...patterns.orders import HADAMARD_ORDERS
from .assignment import Assignment, straight
from .evidence import without_drift
from .search import Search


def best_match(sample: FloatArray, patterns: PatternSet, kind: Kind | None, find_sequence: bool) -> Assignment:
    """`sample` is (channels, readings). It raises an error if the best goes against `kind` or the patterns' order."""
    length, given, orders = sample.shape[1], _sequence_of(patterns), _other_orders(patterns)
    stated = straight(patterns, kind == "pairs", length, given)
    # Pairs are all of one sign. Masks that have a reading each are none, whatever they add up to.
    one_sign = np.mean(np.sign(sample) == np.sign(np.nanmedian(sample))) > 0.9
    # Where the masks pass ever less light, a trend is their own.
    low, high = np.quantile(patterns.matrix.energies, (0.1, 0.9))
    search = Search(without_drift(sample) if one_sign and high < 1.25 * low else sample, patterns.count)
    pairings = (
        [False, True]
        if one_sign and not (patterns.matrix.is_masks and length < 1.5 * patterns.count)
        else [stated.paired]
    )
    starts = [
        straight(each, paired, length, name)
        for name, each in ({given: patterns} | orders).items()
        for paired in pairings
    ]
    ranked = sorted(starts, key=lambda start: search.cost(search.slipped(start)))
    tried = {
        *ranked[:2],
        *[each for each in ranked if each.paired][:1],
        *([] if find_sequence else [each for each in starts if each.sequence == given]),
    }
    found = sorted(
        (search.mended(start) if start in tried else search.slipped(start) for start in ranked), key=search.cost
    )
    allowed = [
        each
        for each in found
        if (find_sequence or each.sequence == given) and (kind is None or each.paired == stated.paired)
    ]
    best = allowed[0]
    # Without a word from the user, readings are taken one to a pattern unless there are twice as many.
    usual = kind == "pairs" or (kind is None and length > 1.5 * patterns.count)
    best = next((each for each in allowed if each.paired == usual and not search.beats(best, each)), best)
    if (
        best.paired
        and kind is None
        and length == patterns.count
        and (patterns.family == "matrix" or patterns.rate == 1)
    ):
        raise InputError(
            f"There is a reading for each pattern, but they read as {length // 2} pairs. If so, give `kind='pairs'`."
        )
    if search.beats(found[0], best) and (search.is_broad if found[0].paired == best.paired else search.regroups)(
        found[0], best
    ):
        raise InputError(f"The readings do not fit as given. They do fit {_describe(found[0], best)}.")
    rivals = [each for each in allowed if each.sequence != best.sequence and not search.beats(best, each, 0.5)]
    if find_sequence and rivals:
        names = " or ".join(dict.fromkeys(str(each.sequence) for each in (best, *rivals)))
        raise InputError(f"The readings do not show their order: {names} would fit as well. Give `sequence`.")
    if not (
        fit := search.relation(
            best,
            sure=bool(
                np.isin(length, (len(best.sources), len(best.sources) - best.paired))
                and best.patterns.count == patterns.count
            ),
        )
    ):
        raise InputError(
            "The readings show no sign of belonging to these patterns, in any of the usual orders. Check "
            "the matrix, its seed and the block. To import them as they are, give `check=False`."
        )
    if found[0].sequence != best.sequence and search.beats(found[0], best, 0.25):
        fit = f"unknown: they also fit, and perhaps better, {_describe(found[0], best)}"
    notes = (*_notes(best, patterns, length, kind, find_sequence), *best.notes)
    # Patterns that a late log never reached are no missing readings.
    count = (
        int(np.flatnonzero(best.sources >= 0).max()) // (1 + best.paired) + 1
        if np.any(best.shifts)
        else best.patterns.count
    )
    used = best.patterns.first(count) if count < best.patterns.count else best.patterns
    return replace(best, patterns=used, sources=best.sources[: count * (1 + best.paired)], fit=fit, notes=notes)


def _sequence_of(patterns: PatternSet) -> str | None:
    return next((name for name, each in _hadamard_orders(patterns) if each.matrix == patterns.matrix), None)


def _other_orders(patterns: PatternSet) -> dict[str | None, PatternSet]:
    """Those that differ within the patterns that were used."""
    distinct = {each.matrix: (name, each) for name, each in reversed(list(_hadamard_orders(patterns)))}
    return dict(each for matrix, each in distinct.items() if matrix != patterns.matrix)


def _hadamard_orders(patterns: PatternSet) -> Iterator[tuple[str, PatternSet]]:
    block = patterns.block
    if (
        patterns.family == "hadamard"
        and not any(side & (side - 1) for side in block)
        and patterns.count <= block[0] * block[1]
    ):
        yield from ((name, hadamard(block, patterns.count, order=name)) for name in HADAMARD_ORDERS)


def _describe(match: Assignment, given: Assignment) -> str:
    parts = [f"with `sequence='{match.sequence}'`"] * (match.sequence != given.sequence)
    parts += ["with `kind='pairs'`" if match.paired else "without `kind='pairs'`"] * (match.paired != given.paired)
    return " and ".join(parts) + "".join(f", and {note}" for note in match.notes)


def _notes(
    match: Assignment, patterns: PatternSet, length: int, kind: Kind | None, found_sequence: bool
) -> Iterator[str]:
    if found_sequence:
        yield f"{match.sequence} order"
    if match.paired and kind is None:
        yield "positive and negative readings in turn"
    if (spare := patterns.count - match.patterns.count) and patterns.family == "matrix":
        yield f"{plural(spare, 'spare mask')} at the end"
    if (left := length - 1 - int(match.sources.max())) > 0:
        yield f"{plural(left, 'spare reading')} at the end"
