"""Controls that show a value and say when the artist has chosen another. Showing one is never taken for choosing it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from PyQt6.QtCore import QSignalBlocker, QSize, Qt, pyqtSignal
from PyQt6.QtGui import QAction, QWheelEvent
from PyQt6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QFormLayout, QHBoxLayout, QToolBar, QWidget


class Choice(QComboBox):
    chosen = pyqtSignal(object)

    def __init__(self, options: Mapping[Any, str], tip: str = "") -> None:
        super().__init__()
        self.offer(options)
        self.setToolTip(tip)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # Or it would swallow the keys of the tools.
        self.activated.connect(lambda index: self.chosen.emit(self._values[index]))

    def offer(self, options: Mapping[Any, str]) -> None:
        self._values = list(options)
        if [self.itemText(index) for index in range(self.count())] != list(options.values()):
            self.clear()
            self.addItems(options.values())

    @property
    def value(self) -> Any:
        return self._values[self.currentIndex()]

    def display(self, value: object) -> None:
        self.setCurrentIndex(self._values.index(value) if value in self._values else -1)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        """Scrolling a panel must not edit it."""
        assert event
        event.ignore()


class Number(QDoubleSpinBox):
    chosen = pyqtSignal(object)

    def __init__(self, least: float, most: float, suffix: str = "", step: float = 1, tip: str = "") -> None:
        """With a whole `step`, it gives integers."""
        super().__init__()
        self.setDecimals(0 if isinstance(step, int) else 1)
        self.setRange(least, most)
        self.setSingleStep(step)
        self.setSuffix(suffix)
        self.setToolTip(tip)
        self.setKeyboardTracking(False)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.valueChanged.connect(lambda value: self.chosen.emit(type(step)(value)))
        self.editingFinished.connect(self.clearFocus)

    def display(self, value: float) -> None:
        if value != self.value():
            with QSignalBlocker(self):
                self.setValue(value)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        assert event
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            event.ignore()


class Tick(QCheckBox):
    chosen = pyqtSignal(object)

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.clicked.connect(self.chosen.emit)

    def display(self, value: bool) -> None:
        self.setChecked(value)


class Span(QWidget):
    """A first and a last frame; None stands for the whole shot."""

    chosen = pyqtSignal(object)

    def __init__(self, frames: Callable[[], range]) -> None:
        super().__init__()
        self._frames = frames
        self.ends = (Number(0, 1), Number(0, 1))
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        for end in self.ends:
            end.chosen.connect(self._choose)
            row.addWidget(end)

    def _choose(self) -> None:
        span = tuple(sorted(int(end.value()) for end in self.ends))
        self.chosen.emit(None if span == (self._frames()[0], self._frames()[-1]) else span)

    def display(self, span: tuple[int, int] | None) -> None:
        whole = self._frames()[0], self._frames()[-1]
        for end, frame in zip(self.ends, span or whole, strict=True):
            with QSignalBlocker(end):
                end.setRange(*whole)
                end.setValue(frame)


Field = Choice | Number | Tick | Span


class Form(QWidget):
    """Rows of fields, each for one attribute of some settings."""

    changed = pyqtSignal(str, dict)
    """A name for the edit, and the attribute with its new value."""

    def __init__(self, **rows: tuple[str, Field]) -> None:
        super().__init__()
        self.fields = {name: field for name, (_, field) in rows.items()}
        self.rows = QFormLayout(self)
        self.rows.setContentsMargins(10, 6, 10, 6)
        self.rows.setVerticalSpacing(4)
        self.rows.setLabelAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.rows.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for name, (title, field) in rows.items():
            self.rows.addRow(title, field)
            if isinstance(field, Choice):
                field.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            edit = f"Change {(title or name).lower()}"
            field.chosen.connect(lambda value, edit=edit, name=name: self.changed.emit(edit, {name: value}))

    def display(self, settings: object, hidden: Sequence[str] = (), **values: Any) -> None:
        """Rows for attributes that the settings lack are hidden too."""
        for name, field in self.fields.items():
            shown = name not in hidden and (name in values or hasattr(settings, name))
            self.rows.setRowVisible(field, shown)
            if shown:
                field.display(values[name] if name in values else getattr(settings, name))


def buttons(actions: Sequence[QAction]) -> QToolBar:
    bar = QToolBar()
    bar.setIconSize(QSize(16, 16))
    bar.addActions(actions)
    return bar
