"""The one loader of users' own code: devices and processors. Each folder gets its own modules, whatever their names."""

import importlib
import pkgutil
import site
import sys
import sysconfig
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from .errors import MuxcamError
from .registry import suggestion

_LOCK = threading.RLock()
_loaded: dict[str, list[Path]] = {}
"""Each module that was imported from a lab's folders, and those folders."""


def load_class(name: str, error: type[MuxcamError]) -> Any:
    """From "module:Class" or "module.py:Class". Call it within `importing_from`."""
    module, _, attribute = name.rpartition(":")
    if not module or not attribute:
        raise error(f"A class must be written as 'module:Class', not '{name}'.")
    try:
        found = importlib.import_module(module.removesuffix(".py"))
    except ModuleNotFoundError as missing:
        raise error(f"{missing}, which {name} needs. Install it, or put it beside the file that names it.") from missing
    if not hasattr(found, attribute):
        classes = [each for each in dir(found) if each[0].isupper()]
        raise error(f"{module} has no class '{attribute}'. {suggestion(attribute, classes)}")
    return getattr(found, attribute)


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Python's own and installed packages come first, then `folder`, the rest of the path, and the current folder."""
    places = [folder, Path.cwd()]
    with _LOCK:
        for name in [name for name, its_places in _loaded.items() if its_places != places]:
            del _loaded[name]
            sys.modules.pop(name, None)
        usual = list(sys.path)
        searched = [*filter(_is_installed, usual), str(folder), *usual, str(places[1])]
        sys.path[:] = searched
        importlib.invalidate_caches()
        hidden = _hide_namesakes(folder)
        before = set(sys.modules)
        try:
            yield
        finally:
            # A lab's module may add to the path, for what it imports later.
            sys.path[:] = [*usual, *(entry for entry in sys.path if entry not in searched)]
            for name in set(sys.modules) - before - hidden.keys():
                if _lies_in(name, places):
                    _loaded[name] = places
            sys.modules.update(hidden)


def _hide_namesakes(folder: Path) -> dict[str, ModuleType]:
    """Takes out the modules that the program has imported from elsewhere under the names of those in `folder`."""
    names = {module.name for module in pkgutil.iter_modules([str(folder)])} & sys.modules.keys()
    others = {
        name
        for name in names - sys.stdlib_module_names - {"__main__"}
        if (spec := PathFinder.find_spec(name)) and not _is_file(sys.modules[name], spec.origin)
    }
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in others}


def _is_file(module: ModuleType, origin: str | None) -> bool:
    file = getattr(module, "__file__", None)
    return file is not None and origin is not None and Path(file).resolve() == Path(origin).resolve()


def _lies_in(name: str, places: list[Path]) -> bool:
    """Whether a module was found directly in one of `places`, and not in an environment that lies below it."""
    top = name.partition(".")[0]
    spec = getattr(sys.modules.get(top), "__spec__", None)
    found = spec and next(iter(spec.submodule_search_locations or [spec.origin]), None)
    return bool(found) and Path(str(found)).resolve().parent in [place.resolve() for place in places]


def _is_installed(entry: str) -> bool:
    homes = (
        sysconfig.get_path("stdlib"),
        f"{sys.base_prefix}/DLLs",
        *site.getsitepackages(),
        site.getusersitepackages(),
    )
    return bool(entry) and any(Path(entry).is_relative_to(home) for home in homes)
