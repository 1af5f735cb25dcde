"""Readings from another camera, as frames. They are checked against their patterns first."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ...core import COMPLEX, MAX_FRAMES, Bands, FloatArray, InputError, IntArray, Sensing, check_limit, snapshot
from ...core.noise_law import NoiseLaw
from ...patterns import PatternSet
from ...patterns.encoding import Kind, measured_matrix
from .assignment import Assignment, straight
from .axes import TURNED, has_turned_blocks, turned_axes
from .frames import Imported
from .matching import best_match
from .pairs import are_complements, differences, mended
from .samples import averaged, samples_per_pattern, scans_in_a_row
from .shapes import FEWEST_TO_CHECK, arrange, arrange_loosely, checked_positions, mismatch, readings_per_block

__all__ = ["Imported", "import_readings"]

_SAMPLE_CHANNELS, _SAMPLE_READINGS = 24, 2**14


def import_readings(
    readings: ArrayLike,
    patterns: PatternSet,
    positions: ArrayLike | None = None,
    noise: ArrayLike | None = None,
    kind: Kind | None = None,
    *,
    bands: Bands | None = None,
    reference: ArrayLike | None = None,
    times_s: ArrayLike | None = None,
    check: bool = True,
    find_sequence: bool = False,
) -> Imported:
    """Frames from (m,), (frames, m), (rows, cols, m) or (frames, rows, cols, m) readings, real or complex.

    With `positions`, each block's row and column, they are (blocks, m) or (frames, blocks, m). The m axis may also
    come first. `bands` names one more axis. `noise` is the standard deviation of every reading or of each, and is
    estimated if not given. Readings are divided by those of a `reference` detector. `times_s` are those of the readings
    or of the frames. `check` mends slips and refuses readings that do not fit. The result's `notes` say what was done.
    """
    places, given = None if positions is None else checked_positions(np.asarray(positions)), snapshot(readings)
    if given.dtype.kind not in "buifc":
        raise InputError(f"Readings must be numbers, not {given.dtype}.")
    if noise is not None and not (np.all(np.asarray(noise) >= 0) and np.isfinite(noise).any()):
        raise InputError(f"Noise is a standard deviation, so it cannot be {np.min(noise):g}.")
    if reference is not None:
        given = given / _like(given, np.divide(reference, np.nanmean(np.asarray(reference, float))), "reference")
    values, places = _arranged(given, patterns.count, kind, places, bands, check)
    deviations = (
        _arranged(
            _like(given, noise, "noise"), patterns.count, kind, None if positions is None else places, bands, check
        )[0]
        if noise is not None and np.ndim(noise)
        else None
    )
    check_limit("The number of frames", len(values), MAX_FRAMES, "Import a part of it.")
    times, notes = None if times_s is None else np.asarray(times_s, float).ravel(), list[str]()
    check = check and min(values.shape[-1], patterns.count) >= FEWEST_TO_CHECK and bool(np.nanstd(_sample(values)))
    match = straight(patterns, kind == "pairs", values.shape[-1])
    if check:
        if values.shape[-1] not in readings_per_block(patterns.count, kind) and deviations is None:
            values, times, notes = _one_for_each_exposure(values, times, patterns.count)
        if advice := turned_axes(sample := _sample(values), patterns, kind):
            raise InputError(advice)
        try:
            match = best_match(sample, patterns, kind, find_sequence)
        except InputError as error:
            if values.shape[-1] in readings_per_block(patterns.count, kind) or patterns.family != "matrix":
                raise
            raise InputError(
                f"{mismatch([given], patterns.count, kind, places if positions is not None else None)} {error}"
            ) from None
        match, kind = _with_kind(match, sample, kind)
    elif find_sequence:
        raise InputError("The order of these Hadamard patterns cannot be found from the readings. Give `sequence`.")
    matrix = measured_matrix(match.patterns.matrix, "pairs" if match.paired else kind or "signed").stored_if_small()
    height, width = (int(last + 1) * side for last, side in zip(places.max(0), patterns.block, strict=True))
    deviation = (
        0.0 if noise is None or deviations is not None else float(np.asarray(noise)) * (2**0.5 if match.paired else 1)
    )
    complements = (
        match.paired
        and match.patterns.matrix.is_two_level
        and np.isfinite(first := match.pick(_sample(values))).any()
        and are_complements(first)
    )
    if complements and (drift := mended(first)[1]):
        notes.append(f"a lamp that drifts by {100 * drift:.2g}%, from the sums of the pairs")
    imported = Imported(
        Sensing(matrix, (height, width), places),
        values,
        match,
        NoiseLaw.constant(deviation, len(matrix)),
        COMPLEX if given.dtype.kind == "c" else bands,
        deviations,
        times,
        bool(complements),
        (*match.notes, *notes),
    )
    imported = imported.with_estimated_noise() if noise is None else imported
    if check and has_turned_blocks(imported.as_given(0)):
        sensing = replace(imported.sensing, matrix=matrix.by_column())
        match = replace(match, patterns=replace(match.patterns, matrix=match.patterns.matrix.by_column()))
        return replace(imported, sensing=sensing, match=match, notes=(*imported.notes, TURNED))
    return imported


def _like(readings: FloatArray, other: ArrayLike | None, name: str) -> FloatArray:
    """One value for each reading, or for each along the readings' long axis."""
    values = np.asarray(other, float).squeeze()
    for option in (values, values.T, values.reshape(*values.shape, *[1] * (readings.ndim - values.ndim))):
        if option.shape == readings.squeeze().shape:
            return option.reshape(readings.shape)
        if option.ndim <= readings.ndim and all(
            a in (1, b) for a, b in zip(option.shape[::-1], readings.shape[::-1], strict=False)
        ):
            return np.broadcast_to(option, readings.shape)
    raise InputError(f"The `{name}` is shaped {values.shape}, which does not fit readings shaped {readings.shape}.")


def _arranged(
    given: FloatArray, count: int, kind: Kind | None, places: IntArray | None, bands: Bands | None, loosely: bool
) -> tuple[FloatArray, IntArray]:
    """(frames, bands, channels, readings), and the blocks' positions."""
    if bands and given.dtype.kind == "c":
        raise InputError("Complex readings cannot have bands as well. Import each band by itself.")
    lengths, planes = readings_per_block(count, kind), given[None]
    if bands:
        axes = [axis for axis, side in enumerate(given.shape) if side == len(bands)]
        if not axes:
            raise InputError(f"No axis of the readings, which are shaped {given.shape}, has the {len(bands)} bands.")
        planes = np.moveaxis(given, axes[-1], 0)
    found = arrange(planes[0], lengths, places)
    found = arrange_loosely(planes[0], count * (1 + (kind == "pairs")), places) if found is None and loosely else found
    if found is None:
        raise mismatch([given], count, kind, places)
    if bands:
        found = np.stack([np.asarray(arrange(plane, {found.shape[-1]}, places)) for plane in planes], 1)
    places = np.argwhere(np.ones(found.shape[-3:-1], bool)) if places is None else places
    return found.reshape(len(found), len(planes), len(places), -1), places


def _sample(values: FloatArray) -> FloatArray:
    """(channels, readings): the liveliest of a few frames. Of complex readings, both parts."""
    rows = np.asarray(values[:: max(1, len(values) // 8)][:8]).reshape(-1, values.shape[-1])
    rows = np.concatenate([rows.real, rows.imag]) if rows.dtype.kind == "c" else rows
    rows = np.where(np.abs(rows) < 9e37, rows, np.nan).astype(float)
    rows = rows[np.isfinite(rows).mean(1) > 0.5]
    if not len(rows):
        return np.zeros((1, values.shape[-1]))
    count = int(np.clip(_SAMPLE_READINGS // values.shape[-1], 1, _SAMPLE_CHANNELS))
    spreads = np.nanstd(rows, 1)
    return np.asarray(rows[np.argsort(-spreads)[: max(1, min(count, np.count_nonzero(spreads)))]])


def _one_for_each_exposure(
    values: FloatArray, times_s: FloatArray | None, count: int
) -> tuple[FloatArray, FloatArray | None, list[str]]:
    notes = []
    if (samples := samples_per_pattern(_sample(values))) > 1:
        times_s = (
            times_s[samples // 2 :: samples] if times_s is not None and len(times_s) == values.shape[-1] else times_s
        )
        values, notes = averaged(values, samples), [f"{samples} samples for each pattern"]
    if values.shape[:3] == (1, 1, 1) and (scans := scans_in_a_row(_sample(values), {count, 2 * count})) > 1:
        values, times_s = (
            values.reshape(scans, 1, 1, -1),
            None if times_s is None else times_s[:: len(times_s) // scans],
        )
        notes.append(f"{scans} scans in a row, as frames")
    return values, times_s, notes


def _with_kind(match: Assignment, sample: FloatArray, kind: Kind | None) -> tuple[Assignment, Kind | None]:
    """Settles what the prior cannot see, since light is never negative: which of a pair is first, and masks."""
    matrix, readings = match.patterns.matrix, np.nan_to_num(match.pick(sample))
    if match.paired:
        flat = measured_matrix(matrix, "pairs").flat_response[: len(matrix)]
        signed = np.nan_to_num(differences(match.pick(sample))[:, :-1])
        level, spread = np.sum(signed @ flat) * np.sign(readings.sum()), np.linalg.norm(signed * flat)
        if (
            level < -min(4, 0.9 * np.sqrt(np.count_nonzero(flat) * 1.0)) * spread / np.sqrt(len(readings))
            and flat.any()
        ):
            swapped = match.sources.reshape(-1, 2)[:, ::-1].ravel()
            return replace(
                match, sources=swapped, notes=(*match.notes, "the negative reading first in each pair")
            ), kind
        return match, kind
    if matrix.is_masks or kind == "masks":
        return match, kind
    ordinary = readings[:, np.abs(matrix.flat_response) <= 0.5 * np.abs(matrix.flat_response).max()]
    tops = np.abs(readings).max(1)
    # Signed readings scatter about zero. Through masks they scatter about half of the all-on reading.
    if np.mean(np.sign(ordinary) * np.sign(ordinary.mean(1, keepdims=True)) > -0.5) < 0.97 or np.any(
        np.abs(ordinary.mean(1)) < 0.35 * tops
    ):
        return match, kind
    if kind == "signed":
        raise InputError(
            "The readings are all of one sign, as they are through masks. They do fit with `kind='masks'`."
        )
    return replace(match, notes=(*match.notes, "readings through the masks (1 + phi) / 2")), "masks"
