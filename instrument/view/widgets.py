"""Small widgets that the panels share."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QRegularExpressionValidator, QValidator
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QGroupBox,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from . import theme

Field = TypeVar("Field", bound=QWidget)


class Label(QLabel):
    """Always plain text, since file names and labels are users' own."""

    def __init__(self, text: str = "", colour: str = theme.TEXT, wrap: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(wrap)
        self._colour = ""
        self.say(text, colour)

    def say(self, text: str, colour: str | None = None) -> None:
        self.setText(text)
        if colour not in (None, self._colour):
            self._colour = str(colour)
            self.setStyleSheet(f"Label {{ color: {colour}; }}")

    def yielding(self) -> "Label":
        """It takes what width is left, so that a long text never moves the panels."""
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        return self


def heading(text: str, scale: float = 1.0, bold: bool = True) -> Label:
    label = Label(text)
    font = label.font()
    font.setBold(bold)
    font.setPointSizeF(font.pointSizeF() * scale)
    label.setFont(font)
    return label


def button(text: str, clicked: Callable[[], object], tip: str = "", checkable: bool = False) -> QPushButton:
    made = QPushButton(text)
    made.setCheckable(checkable)
    made.setToolTip(tip)
    made.clicked.connect(lambda: clicked())
    return made


def checkbox(text: str, checked: bool, tip: str = "") -> QCheckBox:
    made = QCheckBox(text)
    made.setChecked(checked)
    made.setToolTip(tip)
    return made


def bar(most: int, widest_px: int = 240) -> QProgressBar:
    made = QProgressBar(maximum=most, alignment=Qt.AlignmentFlag.AlignCenter)
    made.setMaximumSize(widest_px, made.fontMetrics().height() + 2)
    return made


def choice(items: Iterable[str], tip: str = "") -> QComboBox:
    box = _field(QComboBox(), tip)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    box.addItems(list(items))
    return box


def whole_number(low: int, high: int, value: int, suffix: str, tip: str = "") -> QSpinBox:
    box = _field(QSpinBox(minimum=low, maximum=high, value=value, suffix=suffix), tip)
    box.setKeyboardTracking(False)
    return box


def text_line(hint: str, tip: str, form: str = ".*") -> QLineEdit:
    """`form` is a regular expression, and keys that would break it do nothing."""
    line = _field(QLineEdit(placeholderText=hint), tip)
    line.setValidator(QRegularExpressionValidator(form, line))
    return line


class NumberBox(QDoubleSpinBox):
    """Takes a decimal point or a comma. Qt's own would read 2,5 as 25 in an English locale."""

    def __init__(self, low: float, high: float, suffix: str, tip: str = "") -> None:
        super().__init__(decimals=4, minimum=low, maximum=high, suffix=suffix)
        self.setKeyboardTracking(False)
        self.setStepType(QDoubleSpinBox.StepType.AdaptiveDecimalStepType)
        _field(self, tip)

    def textFromValue(self, value: float) -> str:
        return f"{value:.4f}".rstrip("0").rstrip(".").replace(".", self.locale().decimalPoint())

    def valueFromText(self, text: str) -> float:
        return super().valueFromText(self._local(text))

    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        return super().validate(self._local(text), position)

    def _local(self, text: str) -> str:
        return text.replace(",", ".").replace(".", self.locale().decimalPoint())


def row(*parts: QWidget | None) -> QWidget:
    """None is a stretch."""
    return _filled(QHBoxLayout(), parts)


def column(*parts: QWidget | None) -> QWidget:
    return _filled(QVBoxLayout(), parts)


class Form(QGroupBox):
    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.rows = QFormLayout(self)
        self.rows.setContentsMargins(0, 6, 0, 4)
        self.rows.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)

    def add(self, name: str, field: QWidget) -> None:
        """The labels of all forms have one width, so that their fields line up."""
        label = QLabel(name)
        label.setMinimumWidth(self.fontMetrics().horizontalAdvance("Test pattern"))
        self.rows.addRow(label, field)


def _filled(layout: QBoxLayout, parts: Iterable[QWidget | None]) -> QWidget:
    holder = QWidget()
    holder.setLayout(layout)
    layout.setContentsMargins(0, 0, 0, 0)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        else:
            layout.addWidget(part, int(part.sizePolicy().horizontalPolicy() == QSizePolicy.Policy.Ignored))
    return holder


class _WheelGuard(QObject):
    """Scrolling past a field must not change the bench's settings."""

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Wheel and isinstance(watched, QWidget) and not watched.hasFocus():
            event.ignore()
            return True
        return False


def _field(field: Field, tip: str) -> Field:
    field.setToolTip(tip)
    field.setMinimumWidth(60)
    field.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    field.installEventFilter(_WheelGuard(field))
    return field
