"""Two emulators on one simulated rig, and the bench file that opens them with the real drivers."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..rig import Rig
from ..settings import PRESETS, SimulatorSettings
from .base import Emulator


@dataclass(frozen=True)
class EmulatedBench:
    """Two emulators on one simulated `rig`, and the `path` of a bench file that opens them with the real drivers."""

    path: Path
    rig: Rig
    modulator: Emulator
    detector: Emulator

    def write(self, modulator: dict[str, Any] | None = None, detector: dict[str, Any] | None = None) -> Path:
        """Writes the bench file, with these keys changed."""
        lines = []
        for role, emulator, changes in (
            ("modulator", self.modulator, modulator),
            ("detector", self.detector, detector),
        ):
            lines += [f"[{role}]", *(f"{k} = {_toml(v)}" for k, v in (emulator.table | (changes or {})).items())]
        self.path.write_text("\n".join(lines), encoding="utf-8")
        return self.path


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value)


def matching_settings(modulator: Emulator, detector: Emulator, **changes: Any) -> SimulatorSettings:
    """The preset for this kind of detector, with these devices' size and speed, and then `changes`."""
    preset = PRESETS[next((kind for kind in ("photodiode", "spectrometer") if kind in detector.physics), "testbed")]
    settings = preset.changed(**modulator.physics).changed(**detector.physics)
    if not settings.camera:
        # A single pixel collects from every mirror, so a larger DMD gets a dimmer lamp.
        dimmer = math.prod(preset.dmd.shape) / math.prod(settings.dmd.shape)
        settings = settings.changed(light={"photons_per_mirror_s": settings.light.photons_per_mirror_s * dimmer})
    return settings.changed(**changes)


@contextmanager
def emulate(modulator: Emulator, detector: Emulator, **changes: Any) -> Iterator[EmulatedBench]:
    """`changes` are keys of [simulator], such as `realtime=True`."""
    rig = modulator.rig = detector.rig = Rig(matching_settings(modulator, detector, **changes))
    with TemporaryDirectory() as folder, modulator.connected(Path(folder)), detector.connected(Path(folder)):
        bench = EmulatedBench(Path(folder) / "bench.toml", rig, modulator, detector)
        bench.write()
        yield bench
