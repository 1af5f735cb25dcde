"""Damages a recording in seeded ways, and judges what muxcam makes of it. Shared with a benchmark."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pywt.data

from muxcam.instrument import InputError, Recording, patterns, reconstruct, record, repair, sense_video
from muxcam.instrument.files.recording import Setup


def write_examples(folder):
    """Many frames to a chunk and one, even and uneven variance, stored and matrix-free patterns, several segments."""

    def frames(chosen, side, count, uneven=False):
        scenes = (np.roll(pywt.data.camera(), 3 * n, 1)[100 : 100 + side, 200 : 200 + side] / 255 for n in range(count))
        for frame in sense_video(scenes, chosen, noise=0.01):
            yield replace(frame, variance=frame.variance * (1 + abs(frame.readings))) if uneven else frame

    small, large = patterns.gaussian(8, 12), patterns.hadamard(128, 700)
    runs = {
        "short rows": [*frames(small, 16, 400)],
        "long rows": [*frames(patterns.hadamard(16, 60), 64, 150, uneven=True)],
        "segments": [*frames(small, 16, 30, uneven=True), *frames(large, 128, 10), *frames(small, 24, 30)],
    }
    for name, run in runs.items():
        record(run, folder / f"{name}.h5", Setup({"note": name}, small))
    return [folder / f"{name}.h5" for name in runs]


class Original:
    def __init__(self, path):
        self.content = path.read_bytes()
        with Recording(path) as run:
            self.frames = list(run)
        self.ends = np.array([self._end_of(frame.readings) for frame in self.frames])
        tables = np.ones(len(self.content), bool)
        for frame, end in zip(self.frames, self.ends, strict=True):
            tables[end - frame.readings.nbytes : end] = False
        self._busy = np.flatnonzero(tables & (np.frombuffer(self.content, np.uint8) > 0))

    def damaged(self, seed):
        """The content, and how many bytes at its start are as they were if only the tail is lost."""
        generator, content = np.random.default_rng(seed), bytearray(self.content)
        kept = len(content) - int(len(content) ** generator.uniform(0.3, 1))
        match seed % 5:
            case 0:
                return content[:kept], kept
            case 1:
                # After a power cut a file may have its full length, with zeros where the data never arrived.
                return content[:kept].ljust(len(content), b"\0"), kept
            case 2:
                place = generator.integers(len(content))
            case _:
                place = generator.choice(self._busy)
        content[place] ^= 1 << generator.integers(8)
        return content, None

    def faults(self, seed, folder):
        """What went wrong when this damage was read and repaired."""
        (content, kept), path, whole = self.damaged(seed), folder / "damaged.h5", folder / "repaired.h5"
        path.write_bytes(content)
        found, saved = [], []
        with suppress(InputError), Recording(path) as run:
            if len(run) != len(self.frames) or not all(map(_same_or_flagged, run, self.frames)):
                found.append("silently different")
        with suppress(InputError):
            repair(path, whole, force=True)
            with Recording(whole) as run:
                saved = list(run)
        originals = {frame.readings.tobytes(): frame for frame in self.frames}
        pairs = [(frame, originals.get(frame.readings.tobytes())) for frame in saved]
        if not all(original and _same_or_flagged(frame, original) for frame, original in pairs):
            found.append("repaired wrongly")
        if kept is not None and len(saved) < np.sum(self.ends <= kept):
            found.append(f"repair saved {len(saved)} of the {np.sum(self.ends <= kept)} frames that are left")
        return found

    def _end_of(self, values):
        return self.content.index(values.tobytes()) + values.nbytes


def _same_or_flagged(frame, original):
    if not frame.good:
        return True
    same = all(np.array_equal(getattr(frame, name), getattr(original, name)) for name in ("readings", "variance"))
    same &= frame.index == original.index and np.allclose(frame.times_s, original.times_s) and original.good
    if same and frame.index == 0:
        return np.array_equal(reconstruct(frame, "linear"), reconstruct(original, "linear"))
    return same
