"""A folder of mask pictures, as they were sent to the mirrors, as a measurement matrix."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from ..core import BoolArray, FloatArray, InputError
from ..patterns import PatternSet, from_matrix
from ..patterns.pattern_set import Block, block_shape, check_dense
from .picture_reader import read_picture
from .scenes import picture_files


def read_masks(folder: Path, block: Block | None = None) -> PatternSet:
    """In counting order. A margin that never changes is cut off, and each macropixel becomes one pixel."""
    files = picture_files(folder)
    first = read_picture(files[0])

    def pictures() -> Iterator[FloatArray]:
        for file in files:
            if (picture := read_picture(file)).shape != first.shape:
                raise InputError(f"{file} is not the size of {files[0].name}. Keep only the masks in that folder.")
            yield picture

    used, row_edges, col_edges = np.zeros(first.shape, bool), np.zeros(len(first), bool), np.zeros(first.shape[1], bool)
    for picture in pictures():
        used |= picture != first
        row_edges[1:] |= (picture[1:] != picture[:-1]).any(1)
        col_edges[1:] |= (picture[:, 1:] != picture[:, :-1]).any(0)
    if not used.any():
        raise InputError(f"The pictures in {folder} are all alike, so they are no set of masks.")
    # A cell that is on in every mask, as the first of a Hadamard set is, lies within the box of the others.
    rows, cols = (slice(places.min(), places.max() + 1) for places in np.nonzero(used))
    shape = (_cells(row_edges[rows]), _cells(col_edges[cols])) if block is None else block_shape(block)
    check_dense(len(files), shape)
    masks = [cv2.resize(picture[rows, cols], shape[::-1], interpolation=cv2.INTER_AREA) for picture in pictures()]
    # Masks of 0 and 1 are often saved as they are, and then look black.
    return from_matrix(np.array(masks) / np.max(masks))


def _cells(edges: BoolArray) -> int:
    """The number of macropixels along a side, from where any mask changes. Their widths may differ by a mirror."""
    widths = np.diff([0, *np.flatnonzero(edges[1:]) + 1, len(edges)])
    return len(widths) if np.ptp(widths) <= 1 else len(edges) // int(np.gcd.reduce(widths))
