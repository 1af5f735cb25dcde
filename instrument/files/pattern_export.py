"""Patterns as files, for other software to show or use."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.io import savemat

from ...calibration import hdf5
from ...drivers import Placement, Playlist
from ..core import MAX_DENSE_EXPOSURES, MAX_MATRIX_VALUES, FloatArray, InputError, Shape, check_limit
from ..patterns.encoding import Exposures
from ..patterns.pattern_set import PatternSet
from .matrices import write_pattern_file
from .output import Destination, Target, destination
from .pictures import save_image
from .writers import save_stack

SUFFIXES = (".npy", ".mat", ".csv", ".h5")


def save_matrix(patterns: PatternSet, path: Target) -> None:
    """The signed matrix, (m, h * w), with blocks flattened by row. In a .mat file it is `phi`."""
    _save(patterns, patterns.matrix.row, destination(path))


def save_masks(exposures: Exposures, path: Target) -> None:
    """The same for what mirrors show: a row from 0 to 1 for each exposure, and so for each reading."""
    _save(
        PatternSet("masks", exposures.displayed),
        lambda index: exposures.tile(index) / np.float32(255),
        destination(path),
    )


def _save(patterns: PatternSet, row: Callable[[int], FloatArray], output: Destination) -> None:
    if output.claim(SUFFIXES).suffix == ".h5":
        with output.writing() as partial:
            partial.write_bytes(hdf5.image(lambda file: write_pattern_file(file, patterns)))
        return
    remedy = "Save it as .h5, which holds any size, and which muxcam import reads."
    size = patterns.count * patterns.block[0] * patterns.block[1]
    check_limit("The number of matrix values", size, MAX_MATRIX_VALUES, remedy)
    check_limit("The number of matrix rows", patterns.count, MAX_DENSE_EXPOSURES, remedy)
    rows = (row(index).ravel() for index in range(patterns.count))
    if output.suffix == ".npy":
        save_stack(rows, output)
        return
    with output.writing() as partial:
        if output.suffix == ".mat":
            savemat(partial, {"phi": np.array(list(rows), np.float64)}, appendmat=False)
        else:
            np.savetxt(partial, list(rows), "%.9g", ",")


def mirror_images(patterns: PatternSet, exposures: Exposures, dmd: Shape, single: bool = False) -> Playlist:
    """The exposures on a DMD: blocks repeated from its first mirror, or with `single` one block in its middle."""
    height, width = patterns.block
    scale = patterns.mirrors_per_pixel or (max(1, min(dmd[0] // height, dmd[1] // width)) if single else 1)
    if single:
        placement = Placement(
            patterns.block, ((dmd[0] - height * scale) // 2, (dmd[1] - width * scale) // 2), scale=scale
        )
    else:
        repeats = (max(1, dmd[0] // (height * scale)), max(1, dmd[1] // (width * scale)))
        placement = Placement(patterns.block, repeats=repeats, scale=scale)
    placement.check_fits(dmd)
    return Playlist(len(exposures), exposures.tile, placement, exposures.bits)


def check_empty(folder: Destination) -> None:
    if folder.path.is_file() or any(folder.path.glob("*")):
        raise InputError(f"{folder} is not empty, and old pictures among the new would be shown too. Choose another.")


def save_images(playlist: Playlist, dmd: Shape, folder: Destination, suffix: str = "png") -> Iterator[Destination]:
    """Writes one numbered picture for each exposure, and gives each. Binary patterns are saved with one bit."""
    for index in range(len(playlist)):
        mirrors, path = playlist.render(index, dmd), folder.inside(f"{index:0{len(str(len(playlist)))}d}.{suffix}")
        save_image(mirrors > 0 if playlist.bits == 1 else mirrors, path)
        yield path
