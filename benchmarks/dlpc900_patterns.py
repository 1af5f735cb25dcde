"""Upload time against picture quality, for the ways of showing 109 patterns on a DLPC900."""

from dataclasses import replace

import numpy as np
from common import psnr, report, set11

from muxcam.drivers import Placement, Playlist
from muxcam.drivers.dlpc900.uploads import Upload, full_images
from muxcam.instrument import patterns, reconstruct, sense

# The testbed's field, and the noise in each block's sum of 1089 pixels.
FIELD = Placement((33, 33), (177, 597), (22, 22))
NOISE = 0.3


def main() -> None:
    pictures = [picture for picture in set11().values() if picture.shape == (256, 256)]
    for family, bits in (("designed", 8), ("designed", 1), ("designed-coarse", 1), ("hadamard", 1)):
        chosen = patterns.named(family, 33, 109).shown_as("differential", bits)
        exposures = patterns.encode(chosen)
        playlist = Playlist(len(exposures), exposures.tile, FIELD, bits)
        size = sum(Upload.of(playlist, part, (1080, 1920), 1).size for part in full_images(playlist))
        displayed = replace(chosen, matrix=exposures.displayed)
        scores = [psnr(reconstruct(sense(picture, displayed, NOISE), method="linear"), picture) for picture in pictures]
        report(f"{family}, {bits}-bit: upload at 63 kB/s", size / 63_000, "s")
        report(f"{family}, {bits}-bit: PSNR", float(np.mean(scores)), "dB")


if __name__ == "__main__":
    main()
