"""What a benchmark is: a function that yields the rows of one table. Its docstring is the method."""

import importlib
import inspect
import json
import platform
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from muxcam.instrument import __version__

TOPICS = ("reconstruction", "imports", "bench", "video", "tracking", "actions", "pose", "speed", "devices")
RESULTS = Path(__file__).parent / "results"


def figure(value: float, low: float | None = None, high: float | None = None, error: float | None = None) -> dict:
    """A measured value. Its limits catch a regression, so they lie a little beyond what it is now."""
    parts = {"value": value, "low": low, "high": high, "error": error}
    return {name: float(f"{part:.7g}") for name, part in parts.items() if part is not None}


@dataclass(frozen=True)
class Table:
    """Each row is a label and its cells. A cell is text, None, a number, a `figure`, or a tuple of those."""

    rows: Callable[[], Iterable[tuple]]
    columns: tuple[str, ...]
    decimals: int | None
    """None gives up to three significant digits."""

    @property
    def name(self) -> str:
        return f"{self.rows.__module__.rpartition('.')[2]}.{self.rows.__name__}"

    @property
    def method(self) -> str:
        return inspect.getdoc(self.rows)

    def measure(self) -> dict:
        start = time.perf_counter()
        rows = [list(map(_parts, row)) + [[]] * (len(self.columns) - len(row)) for row in self.rows()]
        return {
            "muxcam": __version__,
            "system": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
            "seconds": round(time.perf_counter() - start),
            "columns": self.columns,
            "decimals": self.decimals,
            "rows": rows,
        }


def table(*columns: str, decimals: int | None = None) -> Callable[[Callable[[], Iterable[tuple]]], Table]:
    return lambda rows: Table(rows, columns, decimals)


def find(name: str) -> list[Table]:
    topic, _, own = name.lower().partition(".")
    if topic not in TOPICS:
        raise LookupError(f"There is no topic '{topic}'. Choose from {', '.join(TOPICS)}.")
    module = importlib.import_module(f"{__package__}.{topic}")
    tables = {key: each for key, each in vars(module).items() if isinstance(each, Table)}
    if own and own not in tables:
        raise LookupError(f"{topic} has no table '{own}'. Choose from {', '.join(tables)}.")
    return [tables[own]] if own else list(tables.values())


def save(name: str, result: dict, folder: Path) -> None:
    """With each row on a line, so that a change is easy to read."""
    folder.mkdir(parents=True, exist_ok=True)
    head = json.dumps({key: value for key, value in result.items() if key != "rows"})
    rows = ",\n".join(map(json.dumps, result["rows"]))
    (folder / f"{name}.json").write_text(f'{head[:-1]}, "rows": [\n{rows}\n]}}\n', "utf-8", newline="\n")


def load(name: str) -> dict:
    return json.loads((RESULTS / f"{name}.json").read_text("utf-8"))


def misses(result: dict) -> Iterator[str]:
    for (label,), *cells in result["rows"]:
        for column, cell in zip(result["columns"][1:], cells, strict=True):
            for part in (part for part in cell if isinstance(part, dict)):
                low, high = part.get("low", -float("inf")), part.get("high", float("inf"))
                if not low <= part["value"] <= high:
                    yield f"{label}, {column}: {part['value']:g} is outside {low:g} to {high:g}"


def _parts(cell: object) -> list:
    parts = cell if isinstance(cell, tuple) else () if cell is None else (cell,)
    return [part if isinstance(part, str | dict) else figure(part) for part in parts]
