"""One text file with what is needed to find a fault from afar."""

import json
import logging
import platform
import re
import time
import traceback
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import distributions
from pathlib import Path

from ...calibration import Finding
from ...drivers.events import LOG, TRACE
from ..bench.privacy import redacted, secrets_of
from ..bench.settings import read_bench
from ..core import MuxcamError
from ..files.output import Target, destination

# Opening explains most faults, and the last moments the rest.
_FIRST_LINES, _LAST_LINES = 3000, 7000
_MARKS = {"good": "ok", "fair": "WARN", "poor": "FAIL"}


def describe(finding: Finding) -> str:
    return f"{_MARKS[finding.grade]:<6}{finding.name:<15}{finding.value}"


class _Trace(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._started_s, self._count = time.time(), 0
        self._first: list[str] = []
        self._last: deque[str] = deque(maxlen=_LAST_LINES)

    def emit(self, record: logging.LogRecord) -> None:
        cause = f" {record.exc_info[1]!r}" if record.exc_info else ""
        place = "/".join(Path(record.pathname).with_suffix("").parts[-2:])
        line = f"{record.created - self._started_s:9.3f}  {place:<24} {record.getMessage()}{cause}"
        (self._first if self._count < _FIRST_LINES else self._last).append(line)
        self._count += 1

    def lines(self) -> list[str]:
        left_out = self._count - len(self._first) - len(self._last)
        return [*self._first, *[f"... {left_out:,} lines are left out ..."] * bool(left_out), *self._last]


def reported(
    findings: Iterable[Finding], source: str | Path, path: Target, force: bool = False
) -> Generator[Finding, None, None]:
    """Passes on the findings of a check of `source`, and saves the report at the end, however that comes."""
    output, lines = destination(path, force).claim(), []
    ending = "The check ran to its end."
    try:
        with _tracing() as trace:
            for finding in findings:
                LOG.log(TRACE, "%s", describe(finding))
                lines += [describe(finding), *[f"{'':<21}{finding.advice}"] * bool(finding.advice)]
                yield finding
    except BaseException:
        ending = traceback.format_exc()
        raise
    finally:
        settings, secrets = _settings(source)
        sections = {
            "Versions": "\n".join(_versions()),
            "Settings": settings,
            "Findings": redacted("\n".join(lines), secrets),
            "Ending": redacted(ending, secrets),
            "Device traffic, by seconds from the start": redacted("\n".join(trace.lines()), secrets),
        }
        text = "".join(f"\n## {title}\n\n{body.rstrip()}\n" for title, body in sections.items())
        with output.writing() as partial:
            partial.write_text(f"# muxcam check, {datetime.now(UTC):%Y-%m-%d %H:%M} UTC\n{_nameless(text)}", "utf-8")


@contextmanager
def _tracing() -> Iterator[_Trace]:
    """The program's other handlers go on getting just what they got."""
    trace, level, passes_on = _Trace(), LOG.level, LOG.propagate
    shown_from = LOG.getEffectiveLevel()

    class Onward(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            logging.root.callHandlers(record)

    handlers = [trace, *[Onward(shown_from)] * passes_on]
    LOG.setLevel(TRACE)
    LOG.propagate = False
    for handler in handlers:
        LOG.addHandler(handler)
    try:
        yield trace
    finally:
        for handler in handlers:
            LOG.removeHandler(handler)
        LOG.setLevel(level)
        LOG.propagate = passes_on


def _versions() -> list[str]:
    packages = {f"{each.name} {each.version}" for each in distributions() if "Name" in each.metadata}
    system = f"{platform.platform()}, {platform.machine()}, Python {platform.python_version()}"
    return [system, *sorted(packages, key=lambda name: (not name.startswith("muxcam "), name.lower()))]


def _settings(source: str | Path) -> tuple[str, set[str]]:
    try:
        settings = read_bench(source)[0]
    except (MuxcamError, OSError):
        return "The bench file cannot be read.", set()
    shareable = settings.shareable()
    return json.dumps(shareable, indent=2, ensure_ascii=False), secrets_of(settings.model_dump(mode="json"), shareable)


def _nameless(text: str) -> str:
    """Paths often hold the user's name."""
    parts = Path.home().parts[1:]
    return re.sub(r"(?:\w:)?[\\/]+" + r"[\\/]+".join(map(re.escape, parts)) + r"\b", "~", text) if parts else text
