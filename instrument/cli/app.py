"""Gathers the commands, and runs one."""

import io
import logging
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Annotated

import cv2
import typer

from ..core import MuxcamError, explain
from . import commands
from .command import add_commands
from .console import fail, note


def build_app(wanted: str | None = None) -> typer.Typer:
    """With every command, or with only the `wanted` one, which starts sooner."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def muxcam(
        _: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
        verbose: Annotated[
            bool, typer.Option("--verbose", help="Show retries, and errors that were passed over.")
        ] = False,
    ) -> None:
        """Compressive sensing and single-pixel imaging, on the bench or in simulation. Start with: muxcam demo"""
        if verbose:
            logging.basicConfig()
            logging.getLogger("muxcam").setLevel(logging.DEBUG)

    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [wanted] if wanted in names else names:
        import_module(f"{commands.__name__}.{name}")
    add_commands(app)
    return app


def run(arguments: list[str]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output on Windows has a narrow code page, and a file name may not fit it.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _quiet_libraries():
            build_app(*arguments[:1])(arguments, prog_name="muxcam")
    except (MuxcamError, OSError, MemoryError) as error:
        for remark in getattr(error, "__notes__", ()):
            note(remark)
        fail(explain(error))


@contextmanager
def _quiet_libraries() -> Iterator[None]:
    """They would print their own complaints about a bad file ahead of ours."""
    tiff, opencv = logging.getLogger("tifffile"), cv2.utils.logging
    usual = tiff.level, opencv.getLogLevel()
    tiff.setLevel(logging.CRITICAL)
    opencv.setLogLevel(opencv.LOG_LEVEL_SILENT)
    try:
        yield
    finally:
        tiff.setLevel(usual[0])
        opencv.setLogLevel(usual[1])
