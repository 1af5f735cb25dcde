"""Bench files."""

import os
import tomllib
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt, ValidationError

from ...drivers import SettingsError
from ...drivers.devices import DETECTORS, MODULATORS
from ...drivers.registry import suggestion
from ...simulator import PRESETS, SimulatorSettings
from ...simulator.settings import Section
from ..files.scenes import scene_files
from ..files.tables import read_toml
from .privacy import without_secrets

Model = TypeVar("Model", bound=BaseModel)


class AcquisitionSettings(Section):
    exposure_s: float | None = Field(
        default=None, gt=0, description="Of each pattern. Left out, it is chosen automatically."
    )
    delay_s: float = Field(
        default=0.0, ge=0, description="Wait between showing a pattern and exposing, for a display that lags."
    )
    planes: bool | None = Field(
        default=None, description="Show greys as eight binary patterns and weight them in software."
    )
    field: tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt] | None = Field(
        default=None,
        description="For a photodiode, the mirrors to use: top, left, height, width. Default: the lit ones.",
    )
    range_nm: tuple[float, float] | None = Field(
        default=None, description="For a spectrometer, the wavelengths to use."
    )
    binning: PositiveInt = Field(default=1, description="For a spectrometer, how many neighbours make one band.")


class SimulatedBench(Section):
    """The keys of [simulator] that are not physics."""

    preset: str = "testbed"
    twin_of: str | None = Field(
        default=None, description="A calibration file, whose rig is simulated in place of the preset's."
    )
    scene: str | None = Field(
        default=None, description="A picture, video or folder, or builtin:camera, :ascent, :aero or :moving."
    )


class BenchSettings(Section):
    modulator: dict[str, Any] | None = None
    detector: dict[str, Any] | None = None
    simulator: dict[str, Any] | None = None
    acquisition: AcquisitionSettings = AcquisitionSettings()

    def shareable(self) -> dict[str, Any]:
        """For a recording or a report, which people pass on."""
        tables = self.model_dump(mode="json", exclude_none=True)
        for role, drivers in (("modulator", MODULATORS), ("detector", DETECTORS)):
            if role in tables:
                known = str(tables[role].get("driver")).lower() in drivers.built_in
                tables[role] = without_secrets(tables[role], known_keys=known)
        return tables


def read_bench(source: str | Path) -> tuple[BenchSettings, Path]:
    """The settings of a bench file or a preset, and the folder that their paths start from."""
    if str(source).lower().startswith("sim:"):
        return BenchSettings(simulator={"preset": str(source).lower()}), Path.cwd()
    path = Path(source)
    if not path.is_file():
        presets = ", ".join(f"sim:{name}" for name in PRESETS)
        raise SettingsError(f"There is no bench file at {path}. Write one with muxcam init, or use {presets}.")
    try:
        tables = read_toml(path)
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(
            f"{path} is not a TOML file: {error}. Write numbers with a decimal point, and Windows paths in "
            "single quotes."
        ) from None
    settings = validated(BenchSettings, tables)
    if (settings.simulator is None) == (settings.modulator is None) or (settings.modulator is None) != (
        settings.detector is None
    ):
        raise SettingsError(f"{path} needs [modulator] and [detector] for a real bench, or else [simulator] alone.")
    return settings, path.resolve().parent


def bench_inputs(source: str | Path) -> list[Path]:
    """The other files that a bench file names."""
    settings, folder = read_bench(source)
    tables = (settings.modulator, settings.detector, settings.simulator)
    names = [value for table in tables for value in (table or {}).values() if isinstance(value, str) and value]
    modules = [f"{name.rpartition(':')[0].removesuffix('.py')}.py" for name in names if ":" in name]
    return [path for name in (*names, *modules) if os.path.exists(folder / name) for path in scene_files(folder / name)]  # noqa: PTH110


def split_simulator(table: dict[str, Any]) -> tuple[SimulatedBench, dict[str, Any]]:
    """The keys that say what to simulate, and those that change its physics."""
    physics = {key: value for key, value in table.items() if key not in SimulatedBench.model_fields}
    return validated(SimulatedBench, {key: table[key] for key in table.keys() - physics.keys()}, "simulator"), physics


def preset(name: str) -> SimulatorSettings:
    if (key := name.lower().removeprefix("sim:")) not in PRESETS:
        raise SettingsError(
            f"There is no preset '{name}'. {suggestion(f'sim:{key}', [f'sim:{key}' for key in PRESETS])}"
        )
    return PRESETS[key]


def with_changes(settings: SimulatorSettings, changes: dict[str, Any]) -> SimulatorSettings:
    try:
        return settings.changed(**changes)
    except ValidationError as error:
        raise _explained(error, SimulatorSettings, "simulator", list(SimulatedBench.model_fields)) from None


def validated(model: type[Model], values: dict[str, Any], table: str = "") -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise _explained(error, model, table, []) from None


def _explained(error: ValidationError, model: type[BaseModel], table: str, also_known: list[str]) -> SettingsError:
    problem = error.errors()[0]
    *sections, key = (part for part in problem["loc"] if isinstance(part, str))
    for section in sections:
        hint = model.model_fields[section].annotation
        model, also_known = (get_args(hint) or (hint,))[0], []
    name = ".".join(filter(None, (table, *sections)))
    where = f"[{name}]" if name else "The bench file"
    if problem["type"] == "extra_forbidden":
        return SettingsError(f"{where} has no key '{key}'. {suggestion(key, [*also_known, *model.model_fields])}")
    return SettingsError(f"{where} {key} = {problem['input']!r}: {problem['msg']}.")
