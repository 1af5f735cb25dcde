"""Finds what is still in a damaged recording when HDF5's own tables no longer lead to it.

HDF5 moves entries to new tables as a file grows, so a lost tail takes with it the way to some earlier data.
"""

import math
import mmap
import re
from collections.abc import Iterator
from itertools import groupby

import h5py
import numpy as np

from .columns import FLETCHER_BYTES, Chunk, Column, ColumnSet
from .segment import Segment
from .source import Source

# A version 1 object header whose only message is a symbol table: a group with no attributes.
_GROUP = re.compile(re.escape(bytes.fromhex("01000100 01000000 18000000 00000000 11001000")))
_MODULUS = 65535
_BYTES_AT_ONCE = 2**22


def group_addresses(source: Source) -> list[int]:
    """Of every group that might be a segment, in the order in which they were written."""
    with mmap.mmap(source.disk.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return [match.start() for match in _GROUP.finditer(content)]


def find_lost_chunks(segment: Segment) -> None:
    """Fills in `segment.found`. Chunks lie in the order of their frames, and each ends in its own checksum."""

    def search() -> None:
        table = segment.table()
        start, end = h5py.h5o.get_info(table.group.id).addr, segment.source.journal.data_end
        for name in table.columns.keys() & {"readings", "variance", "rows"}:
            # Only these can be taken for each other.
            alike = [each for each in table.columns.values() if each.chunk_bytes == table.columns[name].chunk_bytes]
            indexed = {column.name: _addresses(column, len(segment)) for column in alike}
            for lost, entries in groupby(enumerate(indexed[name]), lambda entry: entry[1] is None):
                if lost:
                    run = [number for number, _ in entries]
                    segment.found[name] |= _search_run(segment, table, name, run, indexed, start, end)

    segment.source.read(search)


def _addresses(column: Column, count: int) -> list[int | None]:
    chunks = map(column.chunk, range(-(-count // column.per_chunk)))
    return [chunk.address if chunk else None for chunk in chunks]


def _search_run(
    segment: Segment,
    table: ColumnSet,
    name: str,
    run: list[int],
    indexed: dict[str, list[int | None]],
    start: int,
    end: int,
) -> dict[int, int]:
    """The addresses of a run of chunks, from between their neighbours'."""
    column, bounds = table.columns[name], [start, *indexed[name], None]
    after, before = bounds[run[0]] or start, bounds[run[-1] + 2]
    claimed = {address for addresses in indexed.values() for address in addresses}
    examples = {other: _example(table.columns[other], addresses, after) for other, addresses in indexed.items()}
    found: list[int] = []
    stop = min(before or math.inf, end + FLETCHER_BYTES, segment.source.journal.stored)
    for address in _checksummed(segment.source, column.chunk_bytes, after + 1, int(stop)):
        chunk, wanted = column.chunk_at(address), (run[0] + len(found)) * column.per_chunk
        if address in claimed:
            continue
        if (matches := table.matches(name, wanted, chunk.rows[0])) is None:
            # Zeros leave the checksum as it is, so padding and then a shorter chunk passes for one of this size.
            matches = any(chunk.stored[:16]) and _owner(chunk, examples, table) == name
        if matches:
            found.append(address)
            if len(found) == len(run) and before is None:
                break
    if len(found) < len(run) and (before is None or before >= end):
        # The file ends here. The chunk that it ends in has lost its checksum, so only a row's own can find it.
        first = run[len(found)] * column.per_chunk
        places = range(max(after, end - column.chunk_bytes), end - column.row_bytes + 1)
        found += [at for at in places if table.matches(name, first, column.chunk_at(at).rows[0])][:1]
    elif len(found) != len(run):
        return {}
    return dict(zip(run, found, strict=False))


def _example(column: Column, addresses: list[int | None], near: int) -> Chunk | None:
    """The column's last sound chunk up to about there."""
    numbers = [number for number, address in enumerate(addresses) if address is not None]
    chunks = map(column.chunk, sorted(numbers, key=lambda number: abs((addresses[number] or 0) - near)))
    return next((chunk for chunk in chunks if chunk and chunk.sound), None)


def _owner(chunk: Chunk, examples: dict[str, Chunk | None], table: ColumnSet) -> str:
    """The column whose values are most like these. With no examples left, the first two chunks written serve."""
    for name in ("readings", "variance"):
        if name in examples and examples[name] is None:
            examples[name] = chunk
            return name

    def distance(name: str) -> float:
        example, row_bytes = examples[name], table.columns[name].row_bytes // 4 * 4
        if example is None or len(example.stored) != len(chunk.stored):
            return np.inf
        # The bits of a float, read as a whole number, go as its logarithm.
        ours, theirs = (np.frombuffer(each.stored[:row_bytes], "<u4") & 0x7FFFFFFF for each in (chunk, example))
        return float(np.median(np.abs(np.subtract(ours, theirs, dtype=np.int64))))

    return min(examples, key=distance)


def _checksummed(source: Source, size: int, start: int, stop: int) -> Iterator[int]:
    """Where `size` bytes end in the Fletcher-32 checksum of the rest, other than zero, between these addresses."""
    words, free = (size - FLETCHER_BYTES) // 2, start
    step = max(_BYTES_AT_ONCE, size)
    for first in range(start, stop - size + 1, step):
        source.journal.seek(first)
        content = source.journal.read(min(step + size - 1, stop - first)) or b""
        found = []
        for odd in (0, 1):
            big = np.frombuffer(content, ">u2", (len(content) - odd) // 2, odd)
            sums = np.cumsum(np.append(0, big), dtype=np.int64) % _MODULUS
            totals = np.cumsum(sums)
            at = np.arange(max(0, len(big) - words - 1))
            low = (sums[at + words] - sums[at]) % _MODULUS
            high = (totals[at + words] - totals[at] - words * sums[at]) % _MODULUS
            stored = big.view("<u2") % _MODULUS
            matches = (low == stored[at + words]) & (high == stored[at + words + 1]) & (low + high > 0)
            found += (first + odd + 2 * at[matches]).tolist()
        for address in sorted(found):
            if address >= free:
                free = address + size
                yield address
