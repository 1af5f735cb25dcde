"""Patterns as files, for other software to show or use."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import savemat

from ...drivers import Placement, Playlist
from ..arrays import Shape
from ..errors import InputError
from ..files.output import check_destination, replacing
from ..files.pictures import save_stack
from ..limits import MAX_MATRIX_VALUES, check_limit
from .encoding import encode
from .pattern_set import PatternSet

SUFFIXES = (".npy", ".mat", ".csv")


def save_matrix(patterns: PatternSet, path: Path | str) -> None:
    """The signed matrix, (m, h * w), with blocks flattened by row. In a .mat file it is `phi`."""
    path = check_destination(path, SUFFIXES)
    size = patterns.count * patterns.block[0] * patterns.block[1]
    check_limit("The number of matrix values", size, MAX_MATRIX_VALUES, "Name the family wherever you need it.")
    if path.suffix.lower() == ".npy":
        save_stack((patterns.matrix.row(index).ravel() for index in range(patterns.count)), patterns.count, path)
        return
    values = patterns.matrix.dense()
    with replacing(path) as partial:
        if path.suffix.lower() == ".mat":
            savemat(partial, {"phi": values.astype(np.float64)}, appendmat=False)
        else:
            np.savetxt(partial, values, "%.9g", ",")


def mirror_images(patterns: PatternSet, dmd: Shape, single: bool = False) -> Playlist:
    """The exposures on a DMD: blocks repeated from its first mirror, or with `single` one block in its middle."""
    exposures, (height, width) = encode(patterns), patterns.block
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


def save_images(playlist: Playlist, dmd: Shape, folder: Path, suffix: str = "png") -> Iterator[Path]:
    """Writes one numbered picture for each exposure, giving its path. Binary patterns are saved with one bit."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty, and old pictures among the new would be shown too. Choose another.")
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(len(playlist)):
        mirrors, path = playlist.render(index, dmd), folder / f"{index:0{len(str(len(playlist)))}d}.{suffix}"
        Image.fromarray(mirrors > 0 if playlist.bits == 1 else mirrors).save(path, compress_level=1)
        yield path
