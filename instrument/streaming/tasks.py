"""The processors that the view and the command line offer. Each is made in its host, which also does its imports."""

import importlib
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..bench.lab_modules import importing_from
from ..errors import InputError
from ..patterns import PatternSet
from ..processors import Processor
from ..processors.integral import HAAR_KINDS, IntegralImages, haar_map
from ..processors.reconstruction import Reconstruction
from .readout import Cell, Presented, Readout

FORMS = "reconstruct[=METHOD], track=X,Y,W,H[,TRACKER], box-filter[=SIZE[,KIND]], recognise=MODEL.h5 or FILE.py:CLASS"
FILTER_KINDS = ("mean", *HAAR_KINDS)


@dataclass(frozen=True)
class Task:
    """A processor that is yet to be made. Those from this module give a `Readout` for each frame."""

    name: str
    build: Callable[..., Processor[Any, Any]]
    arguments: tuple[Any, ...] = ()
    urgent: bool = False
    """See `Host`."""

    @property
    def inputs(self) -> list[Path]:
        if self.build is _own:
            return [self.arguments[0] / f"{self.arguments[1]}.py"]
        return [argument for argument in self.arguments if isinstance(argument, Path)]

    def make(self) -> Processor[Any, Any]:
        return self.build(*self.arguments)


def reconstruct(method: str | None = None) -> Task:
    return Task("reconstruct", _reconstruction, (method,), urgent=str(method).lower() == "linear")


def track(box: Sequence[float], tracker: str | None = None) -> Task:
    return Task("track", _tracking, (tuple(box), tracker))


def box_filter(size: int = 7, kind: str = "mean") -> Task:
    if kind not in FILTER_KINDS:
        raise InputError(f"There is no box filter '{kind}'. Choose from {', '.join(FILTER_KINDS)}.")
    return Task("box-filter", _box_filter, (size, kind))


def recognise(model: Path | str) -> Task:
    """For a model of actions, or of still targets."""
    return Task("recognise", _recognition, (Path(model).absolute(),))


def own(source: str, name: str) -> Task:
    """The class `name` in a .py file, or in a module that is installed or lies in the current folder."""
    path = Path(source).absolute()
    if path.suffix != ".py":
        return Task(name, _own, (Path.cwd(), source, name))
    if not path.is_file():
        raise InputError(f"There is no Python file at {source}.")
    return Task(name, _own, (path.parent, path.stem, name))


def parse_tasks(texts: Iterable[str]) -> list[Task]:
    """From the `FORMS` of --process. A name that comes again is numbered."""
    tasks = [_parse(text.strip()) for text in texts]
    names = [task.name.lower() for task in tasks]
    repeats = [names[: place + 1].count(name) for place, name in enumerate(names)]
    return [task if n == 1 else replace(task, name=f"{task.name}-{n}") for task, n in zip(tasks, repeats, strict=True)]


def suited_patterns(tasks: Iterable[Task]) -> PatternSet | None:
    """The patterns that a task's model was trained for, if one was."""
    for task in tasks:
        if task.build is _recognition:
            from ..actions import load_model

            return getattr(load_model(task.arguments[0]), "patterns", None)
    return None


def _parse(text: str) -> Task:
    name, _, argument = (part.strip() for part in text.partition("="))
    parts = re.split(r"\s*[,\s]\s*", argument) if argument else []
    try:
        match name.lower(), parts:
            case "reconstruct", [] | [_]:
                return reconstruct(*parts)
            case "track", [x, y, w, h, *tracker] if len(tracker) < 2:
                return track([float(side) for side in (x, y, w, h)], *tracker)
            case "box-filter", []:
                return box_filter()
            case "box-filter", [size, *kind] if len(kind) < 2:
                return box_filter(int(size), *map(str.lower, kind))
            case "recognise" | "recognize", [_, *_]:
                return recognise(argument)
    except InputError:
        raise
    except ValueError:
        pass
    source, _, own_name = text.rpartition(":")
    if not source or not own_name.isidentifier():
        raise InputError(f"--process takes {FORMS}, not '{text}'.")
    return own(source, own_name)


def _reconstruction(method: str | None) -> Presented:
    return Presented(Reconstruction(method))


def _box_filter(size: int, kind: str) -> Presented:
    return Presented(
        IntegralImages(),
        lambda integral: Readout(integral.box_filter(size) if kind == "mean" else haar_map(integral, kind, size)),
    )


def _tracking(box: Sequence[float], tracker: str | None) -> Presented:
    from ..processors.tracking import Track, Tracking

    def present(found: Track) -> Readout:
        values = {**_box_cells(found.box), "status": found.status, "confidence": found.confidence}
        x, y, w, h = found.box
        return Readout(None, values, (x, y, w, h), found.status, found.status != "tracked")

    return Presented(Tracking(box, tracker), present)


def _recognition(path: Path) -> Presented:
    from ..actions import load_model
    from ..processors.smashed import NOTHING, Recognition, recogniser

    def present(found: Recognition) -> Readout:
        label = found.label if found.ready else "waiting"
        caption = f"{label} {found.score:.0%}" if found.ready and label != NOTHING else label
        values = {"label": label, "score": found.score, **_box_cells(found.box)}
        box = found.box and (found.box[0], found.box[1], found.box[2], found.box[3])
        return Readout(None, values, box, caption, scores={name: found.scores.get(name, 0.0) for name in model.labels})

    model = load_model(path)
    return Presented(recogniser(model), present)


def _box_cells(box: Sequence[float] | None) -> dict[str, Cell]:
    return dict.fromkeys("xywh") if box is None else dict(zip("xywh", map(float, box), strict=True))


def _own(folder: Path, module: str, name: str) -> Presented:
    # This runs in a host, where the path may stay for whatever the processor imports later.
    sys.path.insert(0, str(folder))
    try:
        with importing_from(folder):
            make: Callable[[], Any] | None = getattr(importlib.import_module(module), name, None)
    except ModuleNotFoundError as error:
        raise InputError(f"{error}. Give the processor as FILE.py:CLASS, and install what it imports.") from None
    if not (isinstance(make, type) and issubclass(make, Processor)):
        raise InputError(f"{module} has no class {name} that derives from muxcam.instrument.Processor.")
    return Presented(make())
