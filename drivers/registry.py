"""The one way in which methods, trackers, pattern families and drivers are named, and given their options."""

import difflib
import inspect
import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from importlib.metadata import entry_points
from typing import Any, TypeVar, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from .errors import InputError, MuxcamError

T = TypeVar("T")
# A serial number is text, though users type it bare.
_LENIENT = ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class Registry(Mapping[str, Callable[..., T]]):
    """Names for classes or functions, whose keyword parameters are their options. Names may have any case.

    An entry given as "module:name" is imported when it is used. Other packages add theirs as entry points in `group`.
    """

    def __init__(
        self,
        noun: str,
        group: str,
        built_in: Mapping[str, Callable[..., T] | str],
        error: type[MuxcamError] = InputError,
    ) -> None:
        self.noun, self.group, self._entries, self._error = noun, group, dict(built_in), error
        self.built_in = tuple(built_in)

    def __iter__(self) -> Iterator[str]:
        return iter(self._with_installed())

    def __len__(self) -> int:
        return len(self._with_installed())

    def __contains__(self, name: object) -> bool:
        return str(name).lower() in self._entries or str(name).lower() in self._with_installed()

    def __getitem__(self, name: str) -> Callable[..., T]:
        if name not in self:
            raise self._error(f"There is no {self.noun} '{name}'. {suggestion(name.lower(), list(self))}")
        entry = self._entries[name.lower()]
        found: Callable[..., T] = pkgutil.resolve_name(entry) if isinstance(entry, str) else entry
        return found

    def add(self, name: str, entry: Callable[..., T] | str) -> None:
        if name.lower() in self.built_in:
            raise self._error(f"muxcam has its own {self.noun} '{name}'. Choose another name.")
        self._entries[name.lower()] = entry

    def bind(self, name: str, options: Mapping[str, Any], supplied: int = 0) -> Callable[..., T]:
        """The entry with these options, less any that are None. The caller will give `supplied` arguments first."""
        entry, options = self[name], {key: value for key, value in options.items() if value is not None}
        for key in options:
            loaded = {other: each for other, each in self._entries.items() if callable(each)}
            takers = [other for other, each in loaded.items() if key in inspect.signature(each).parameters]
            if takers and key not in inspect.signature(entry).parameters:
                listed = " and ".join(filter(None, (", ".join(takers[:-1]), takers[-1])))
                raise self._error(f"`{key}` is only for {listed}, and the {self.noun} is {name}.")
        return partial(entry, **checked_options(entry, options, f"The {self.noun} {name}", self._error, supplied))

    def _with_installed(self) -> dict[str, Callable[..., T] | str]:
        for point in entry_points(group=self.group):
            self._entries.setdefault(point.name.lower(), point.value)
        return self._entries


def checked_options(
    entry: Callable[..., Any], options: Mapping[str, Any], subject: str, error: type[MuxcamError], supplied: int = 0
) -> dict[str, Any]:
    """Refuses any that are unknown or missing, and converts the rest to the types that `entry` states."""
    check_names(entry, options, subject, error, supplied)
    hints = get_type_hints(entry.__init__ if isinstance(entry, type) else entry, include_extras=True) if options else {}  # type: ignore[misc]
    converted = dict(options)
    for key in options.keys() & hints.keys():
        try:
            converted[key] = TypeAdapter(hints[key], config=_LENIENT).validate_python(options[key])
        except ValidationError as problem:
            raise error(f"{subject} cannot take {key} = {options[key]!r}: {problem.errors()[0]['msg']}.") from None
    return converted


def check_names(
    entry: Callable[..., Any], options: Mapping[str, Any], subject: str, error: type[MuxcamError], supplied: int = 0
) -> None:
    parameters = list(inspect.signature(entry).parameters.values())[supplied:]
    named = {each.name: each for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)}
    for key in options:
        if key not in named and not any(each.kind is each.VAR_KEYWORD for each in parameters):
            raise error(f"{subject} has no option '{key}'. {suggestion(key, list(named))}")
    for key, parameter in named.items():
        if parameter.default is parameter.empty and key not in options:
            raise error(f"{subject} needs the option '{key}'.")


def suggestion(word: str, known: Sequence[str]) -> str:
    close = difflib.get_close_matches(word, known, 1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from {', '.join(known) or 'none'}."
