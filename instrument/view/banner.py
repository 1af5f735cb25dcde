"""A strip for messages. Unlike a dialog, it never blocks the controls."""

from collections.abc import Callable
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout

from .widgets import Label, button

Kind = Literal["note", "warning", "error"]
_COLOURS = {"note": "#1d3f5c", "warning": "#614312", "error": "#74211c"}


class Banner(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.hide()
        self.kind: Kind | None = None
        self.message = Label(wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.accept, self.dismiss = button("", self._accepted), button("Close", self.clear)
        self._action: Callable[[], object] | None = None
        layout = QHBoxLayout(self)
        layout.addWidget(self.message, 1)
        layout.addWidget(self.accept)
        layout.addWidget(self.dismiss)

    def say(self, text: str, kind: Kind = "note", offer: tuple[str, Callable[[], object]] | None = None) -> None:
        """An `offer` is a button's text and what it does. An error stays until it is closed, whatever follows it."""
        if self.kind == "error" and text not in self.message.text():
            text, kind = "\n".join([*self.message.text().splitlines()[:3], text]), "error"
        self.kind = kind
        self.message.say(text)
        name, self._action = offer or ("", None)
        self.accept.setText(name)
        self.accept.setVisible(offer is not None)
        self.dismiss.setText("Cancel" if offer else "Close")
        self.setStyleSheet(f"#banner {{ background: {_COLOURS[kind]}; }}")
        self.show()

    def clear(self) -> None:
        self.kind = self._action = None
        self.hide()

    def _accepted(self) -> None:
        action = self._action
        self.clear()
        if action is not None:
            action()
