"""The processors that the view and the command line offer. Each is made in its host."""

import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...drivers.user_code import importing_from, load_class
from ..core import FloatArray, InputError, Processor
from ..patterns import PatternSet
from ..processors.integral import HAAR_KINDS, BoxFilter
from ..processors.reconstruction import Reconstruction, StandardErrors
from ..processors.smashed import NOTHING, Recognition, recogniser
from ..processors.tracking import Detection, Objects, Track, Tracking
from .host import Present
from .readout import Cell, Readout, readout_of

FORMS = (
    "reconstruct[=METHOD], track=X,Y,W,H[,TRACKER], detect, box-filter[=SIZE[,KIND]], recognise=MODEL.h5 or "
    "FILE.py:CLASS"
)
FILTER_KINDS = ("mean", *HAAR_KINDS)


@dataclass(frozen=True)
class ProcessorSpec:
    """A processor that is yet to be made, as `build(*arguments)`. `present` turns each result into a `Readout`."""

    name: str
    build: Callable[..., Processor[Any, Any]]
    arguments: tuple[Any, ...] = ()
    present: Present = lambda _, result: readout_of(result)
    urgent: bool = False
    """See `Host`."""

    @property
    def follows_box(self) -> bool:
        return self.build is Tracking

    @property
    def inputs(self) -> list[Path]:
        if self.build is _own:
            return [self.arguments[0] / f"{self.arguments[1]}.py"]
        return [argument for argument in self.arguments if isinstance(argument, Path)]


def reconstruct(method: str | None = None, *, errors: bool = False) -> ProcessorSpec:
    """With `errors`, each pixel's standard error takes the place of the picture."""
    build = StandardErrors if errors else Reconstruction
    return ProcessorSpec(
        "reconstruct", build, (method and method.lower(),), _picture_readout, urgent=str(method).lower() == "linear"
    )


def track(box: Sequence[float], tracker: str | None = None, name: str = "track") -> ProcessorSpec:
    return ProcessorSpec(name, Tracking, (tuple(box), tracker), _track_readout)


def detect() -> ProcessorSpec:
    return ProcessorSpec("detect", Detection, (), _objects_readout)


def box_filter(size: int = 7, kind: str = "mean") -> ProcessorSpec:
    if kind not in FILTER_KINDS:
        raise InputError(f"There is no box filter '{kind}'. Choose from {', '.join(FILTER_KINDS)}.")
    return ProcessorSpec("box-filter", BoxFilter, (size, kind))


def recognise(model: Path | str) -> ProcessorSpec:
    """For a model of actions, or of still targets."""
    return ProcessorSpec("recognise", _recognition, (Path(model).absolute(),), _recognition_readout)


def own(source: str, name: str) -> ProcessorSpec:
    """The class `name` in a .py file, or in a module that is installed or lies in the current folder."""
    path = Path(source).absolute()
    if path.suffix != ".py":
        return ProcessorSpec(name, _own, (Path.cwd(), source, name))
    if not path.is_file():
        raise InputError(f"There is no Python file at {source}.")
    return ProcessorSpec(name, _own, (path.parent, path.stem, name))


def parse_tasks(texts: Iterable[str]) -> list[ProcessorSpec]:
    """From the `FORMS` of muxcam acquire --process. A name that comes again is numbered."""
    tasks = [_parse(text.strip()) for text in texts]
    names = [task.name.lower() for task in tasks]
    repeats = [names[: place + 1].count(name) for place, name in enumerate(names)]
    return [task if n == 1 else replace(task, name=f"{task.name}-{n}") for task, n in zip(tasks, repeats, strict=True)]


def suited_patterns(tasks: Iterable[ProcessorSpec]) -> PatternSet | None:
    """The patterns that a task's model was trained for, if one was."""
    for task in tasks:
        if task.build is _recognition:
            from ..actions import load_model

            return getattr(load_model(task.arguments[0]), "patterns", None)
    return None


def _parse(text: str) -> ProcessorSpec:
    name, _, argument = (part.strip() for part in text.partition("="))
    parts = re.split(r"\s*[,\s]\s*", argument) if argument else []
    try:
        match name.lower(), parts:
            case "reconstruct", [] | [_]:
                return reconstruct(*parts)
            case "track", [x, y, w, h, *tracker] if len(tracker) < 2:
                return track([float(side) for side in (x, y, w, h)], *tracker)
            case "detect", []:
                return detect()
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
        raise InputError(f"`process` takes {FORMS}, not '{text}'.")
    return own(source, own_name)


def _picture_readout(_: object, picture: FloatArray) -> Readout:
    return Readout(np.abs(picture) if picture.dtype.kind == "c" else picture)


def _track_readout(_: object, found: Track) -> Readout:
    values = {**_box_cells(found.box), "status": found.status, "confidence": found.confidence}
    return Readout(None, values, found.box, found.status, found.status != "tracked")


def _objects_readout(_: object, found: Objects) -> Readout:
    each = {number: _track_readout(None, track) for number, track in found.tracks.items()}
    readouts = [replace(own, values={**own.values, "object": n}, caption=str(n)) for n, own in each.items()]
    empty = Readout(values=dict.fromkeys((*"xywh", "status", "confidence", "object")), caption="nothing moves")
    return replace(readouts[0], others=tuple(readouts[1:])) if readouts else empty


def _recognition(path: Path) -> Processor[Any, Any]:
    from ..actions import load_model

    return recogniser(load_model(path))


def _recognition_readout(processor: Any, found: Recognition) -> Readout:
    label = found.label if found.ready else "waiting"
    caption = f"{label} {found.score:.0%}" if found.ready and label != NOTHING else label
    scores = {name: found.scores.get(name, 0.0) for name in processor.model.labels}
    others = tuple(_recognition_readout(processor, other) for other in found.others)
    values = {"label": label, "score": found.score, **_box_cells(found.box)}
    return Readout(None, values, found.box, caption, False, scores, others, found.warning)


def _box_cells(box: Sequence[float] | None) -> dict[str, Cell]:
    return dict.fromkeys("xywh") if box is None else dict(zip("xywh", map(float, box), strict=True))


def _own(folder: Path, module: str, name: str) -> Processor[Any, Any]:
    # This runs in a host, where the path may stay for whatever the processor imports later.
    sys.path.insert(0, str(folder))
    with importing_from(folder):
        make = load_class(f"{module}:{name}", InputError)
    if not (isinstance(make, type) and issubclass(make, Processor)):
        raise InputError(f"{module} has no class {name} that derives from muxcam.instrument.Processor.")
    return make()
