"""Dark colours, since the room is often dark, and a bright screen is stray light."""

from functools import cache

import pyqtgraph as pg
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

PANEL = "#24272b"
CANVAS = "#141618"
TEXT = "#e3e5e8"
FAINT = "#9aa1a9"
BLUE = "#4db2ff"
GREEN = "#4cd97b"
AMBER = "#ffb13d"
RED = "#ff4d4d"
UNTRUSTED = "#7a1f5c"

STYLE = f"""
QGroupBox {{ font-weight: bold; border: 0; border-top: 1px solid #42474e; margin-top: 22px; padding-top: 4px; }}
QGroupBox::title {{ subcontrol-origin: margin; top: 3px; }}
QToolBar {{ border: 0; padding: 6px; spacing: 6px; }}
QToolBar QPushButton {{ padding: 6px 14px; }}
QPushButton:checked {{ background: #1f5f94; }}
QPushButton#record:checked {{ background: #b3261e; }}
QCheckBox::indicator:unchecked {{ border: 1px solid #6b727a; border-radius: 2px; background: {CANVAS}; }}
QStatusBar::item {{ border: 0; }}
QStatusBar QLabel {{ padding: 3px 8px; }}
"""


@cache
def apply() -> None:
    """Once, since a change of style redraws every widget."""
    palette = QPalette(QColor("#383c42"), QColor(PANEL))
    role = QPalette.ColorRole
    for place in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(place, QColor(TEXT))
        palette.setColor(QPalette.ColorGroup.Disabled, place, QColor("#6b727a"))
    palette.setColor(role.Base, QColor(CANVAS))
    palette.setColor(role.Highlight, QColor("#2f7fc1"))
    palette.setColor(role.HighlightedText, QColor("white"))
    QApplication.setStyle("Fusion")
    QApplication.setPalette(palette)
    pg.setConfigOptions(background=CANVAS, foreground=FAINT)
