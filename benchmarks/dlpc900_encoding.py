"""The time to pack and encode one 1920x1080 image of 24 binary patterns, as a share of its upload time."""

import numpy as np
from common import best_times, report

from muxcam.drivers import Placement, Playlist
from muxcam.drivers.dlpc900.images import encode, pack
from muxcam.instrument import patterns

SHAPE = (1080, 1920)
BYTES_PER_S = 63_000


def tiled_random(side: int) -> Playlist:
    tiles = np.random.default_rng(0).random((24, side, side)) < 0.5
    return Playlist(24, tiles.__getitem__, Placement((side, side), (0, 0), (34, 60), clip=SHAPE), bits=1)


def binned_hadamard(side: int, first: int) -> Playlist:
    """On 1024x1024 mirrors. The first of the order compress best, which makes them the hardest case."""
    exposures = patterns.encode(patterns.hadamard(side, first + 12).shown_as("differential", 1))
    placement = Placement((side, side), (28, 448), scale=1024 // side)
    return Playlist(24, lambda index: exposures.tile(2 * first + index), placement, bits=1)


def main() -> None:
    cases = {
        "Tiled random, 32x32": tiled_random(32),
        "Hadamard 32x32, the first": binned_hadamard(32, 0),
        "Hadamard 32x32, the last": binned_hadamard(32, 1012),
        "Hadamard 64x64, the first": binned_hadamard(64, 0),
        "Hadamard 128x128, the first": binned_hadamard(128, 0),
        "Hadamard 128x128, from the middle": binned_hadamard(128, 8000),
    }
    for name, playlist in cases.items():
        upload_s = len(encode(pack(playlist, range(24), SHAPE))) / BYTES_PER_S
        (seconds,) = best_times(lambda playlist=playlist: encode(pack(playlist, range(24), SHAPE)), repeats=10)
        report(f"{name}: {seconds * 1e3:.1f} ms against {upload_s:.3g} s", seconds / upload_s, "", at_most=0.1)


if __name__ == "__main__":
    main()
