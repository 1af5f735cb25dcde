"""The muxcam command. Each module in `commands` adds its commands with `register(app)`."""

import io
import pkgutil
import sys
from importlib import import_module
from importlib.metadata import version
from typing import Annotated

import typer

from ...drivers import BenchError
from ..errors import InputError
from . import commands
from .console import fail


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"muxcam {version('muxcam')}")
        raise typer.Exit


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def muxcam(
        _: Annotated[
            bool, typer.Option("--version", callback=_show_version, metavar="", help="Show the version.")
        ] = False,
    ) -> None:
        """Run a compressive camera, on the bench or in simulation. Start with: muxcam demo"""

    for module in pkgutil.iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}").register(app)
    return app


def main(arguments: list[str] | None = None) -> None:
    """An expected failure is one message and exit status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output on Windows has a narrow code page, and a file name may not fit it.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        build_app()(arguments, prog_name="muxcam")
    except (BenchError, InputError) as error:
        fail(str(error))
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error}.")
    except MemoryError:
        fail("This needs more memory than the computer has. Use a smaller block or fewer patterns.")
