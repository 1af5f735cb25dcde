"""Starts Qt, or says why it cannot. Left to itself, Qt aborts the program."""

import os
import subprocess
import sys

from ..core import InputError

SCREENSHOT_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp")
_REMEDY = (
    "Run it on the computer's own desktop, or connect with ssh -X or a remote desktop. To save a picture of the window "
    "without a display, add --frames 1 --screenshot view.png. To record without one, use muxcam acquire."
)
_LIBRARIES = "On Debian or Ubuntu, Qt needs: sudo apt install libegl1 libgl1 libxcb-cursor0 libxkbcommon-x11-0"
_TRIAL = "import os; from PySide6.QtGui import QGuiApplication as A; app = A([]); os._exit(0)"


def display_fault() -> str | None:
    """Why no window can be opened, if that is so. Windows and macOS always have a display."""
    platform = os.environ.get("QT_QPA_PLATFORM", "")
    if sys.platform in ("win32", "darwin") or platform.startswith("offscreen"):
        return None
    address = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if not (address or platform):
        return f"There is no display to open the window on. {_REMEDY}"
    if subprocess.run([sys.executable, "-P", "-c", _TRIAL], capture_output=True, check=False).returncode:
        return f"Qt cannot open a window on the display '{address or platform}'. {_REMEDY} {_LIBRARIES}"
    return None


def application(needs_display: bool = True) -> None:
    """Makes sure that there is a QApplication. One that does not need a display draws off screen if there is none."""
    try:
        from PySide6.QtCore import QLoggingCategory
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        raise InputError(f"Qt cannot be loaded, so nothing can be displayed: {error}. {_LIBRARIES}") from None
    if QApplication.instance() is None:
        fault = display_fault()
        if fault and needs_display:
            raise InputError(fault)
        if fault:
            # Off screen, Qt warns of every window feature that it lacks.
            QLoggingCategory.setFilterRules("default.warning=false")
        QApplication(["muxcam", *["-platform", "offscreen"] * bool(fault)])
