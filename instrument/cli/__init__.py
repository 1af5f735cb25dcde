"""The muxcam command."""

import sys

from .. import __version__


def main(arguments: list[str] | None = None) -> None:
    """Runs one command, by default the program's own. An expected failure is one message and exit status 1."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if "--version" in arguments[:1]:
        print(f"muxcam {__version__}")
        return
    from .app import run  # it loads NumPy and SciPy

    run(arguments)
