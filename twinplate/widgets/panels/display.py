"""Choosing how the viewer shows colour and depth, and how much it keeps in memory."""

from collections.abc import Callable

from PyQt6.QtWidgets import QVBoxLayout, QWidget

from twinplate.core.media import display
from twinplate.widgets.fields import Choice, Form, Number
from twinplate.widgets.state import State
from twinplate.widgets.viewer.frame_cache import FEWEST_MEGABYTES

_AUTOMATIC: dict[str | None, str] = {None: "Automatic"}


class _Names(Choice):
    """Its list is made when it is first opened, since that loads OpenColorIO."""

    def __init__(self, names: Callable[[], list[str]]) -> None:
        super().__init__(_AUTOMATIC)
        self._names = names

    def showPopup(self) -> None:
        chosen = self.value
        self.offer(_AUTOMATIC | {name: name for name in [*self._names(), chosen] if name})
        super().display(chosen)
        super().showPopup()

    def display(self, value: object) -> None:
        self.offer(_AUTOMATIC | ({value: value} if isinstance(value, str) else {}))
        super().display(value)


class DisplayPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self.look = Form(
            colour_space=("Footage is", _Names(display.colour_spaces)), view=("View", _Names(display.views))
        )
        self.stereo = Form(
            glasses=("Anaglyph", Choice({"dubois": "Dubois", "colour": "Colour", "grey": "Grey"})),
            convergence=("Convergence", Number(-999, 999, " px", tip="Shifts the right eye of an anaglyph")),
        )
        self.memory = Number(FEWEST_MEGABYTES, 256_000, " MB", 200, "For frames that are ready to play")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        for form in (self.look, self.stereo, Form(memory=("Frame cache", self.memory))):
            layout.addWidget(form)
            for row in range(form.rows.rowCount()):
                if (item := form.rows.itemAt(row, form.rows.ItemRole.LabelRole)) and (title := item.widget()):
                    title.setMinimumWidth(84)
        layout.addStretch()
        self.stereo.changed.connect(lambda _, fields: state.change(**fields))
        state.edited.connect(lambda: self.look.display(state.project.look))
        state.opened.connect(lambda: self.stereo.setVisible(len(state.shot.views) > 1))
        state.opened.connect(lambda: self.stereo.display(state.view))
