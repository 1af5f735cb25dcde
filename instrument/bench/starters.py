"""Commented bench files to start from."""

import json
from importlib.resources import files

from pydantic import BaseModel

from ...drivers import SettingsError
from ...drivers.registry import suggestion
from ...simulator import PRESETS
from .settings import AcquisitionSettings, SimulatedBench

_TEMPLATES = files(__package__) / "templates"
_EXAMPLES = {
    "clips_v": 3.3,
    "coupling_s": 1.0,
    "exposure_s": 0.005,
    "planes": True,
    "field": [0, 0, 768, 768],
    "range_nm": [500, 700],
    "beam_mirrors": 300,
    "scene_fps": 30,
    "twin_of": "cal.h5",
    "scene": "builtin:moving",
}


def starter_names() -> list[str]:
    rigs = sorted(entry.name.removesuffix(".toml") for entry in _TEMPLATES.iterdir() if entry.name.endswith(".toml"))
    return [*(f"sim:{name}" for name in PRESETS), *rigs]


def starter(name: str) -> str:
    """The text of a bench file for a preset or a real rig."""
    if (name := name.lower()) not in starter_names():
        raise SettingsError(f"There is no preset '{name}'. {suggestion(name, starter_names())}")
    acquisition = ["", "[acquisition]", *_keys(AcquisitionSettings(), active=False), ""]
    if not name.startswith("sim:"):
        return (_TEMPLATES / f"{name}.toml").read_text(encoding="utf-8") + "\n".join(acquisition)
    settings = PRESETS[name.removeprefix("sim:")]
    lines = ["# A simulated bench. A key that is left out keeps the preset's value.", "", "[simulator]"]
    lines += [f'preset = "{name}"', *_keys(SimulatedBench(), active=False), *_keys(settings)]
    for section, values in settings:
        if isinstance(values, BaseModel):
            lines += ["", f"[simulator.{section}]", *_keys(values)]
    return "\n".join(lines + acquisition)


def _keys(section: BaseModel, active: bool = True) -> list[str]:
    lines = []
    for key, about in type(section).model_fields.items():
        if about.description:
            value = json.dumps(_EXAMPLES.get(key) if getattr(section, key) is None else getattr(section, key))
            lines.append(
                f"{'' if active and getattr(section, key) is not None else '# '}{key} = {value}".ljust(44)
                + f"# {about.description}"
            )
    return lines
