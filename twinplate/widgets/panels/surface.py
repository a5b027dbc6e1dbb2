"""The current mask's surface, and how its patch is matched to the footage."""

import numpy as np
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QVBoxLayout, QWidget

from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.media.naming import short_name
from twinplate.core.motion.poses import TERM_COUNTS
from twinplate.core.pipeline.surface_tracking import loss_of_hold
from twinplate.core.surfaces.settings import MOST_PER_CENT
from twinplate.widgets.fields import Choice, Form, Number, Tick, buttons
from twinplate.widgets.state import State
from twinplate.widgets.style import label

_NO_SURFACE = "Drag a box round a sign with the patch tool, or set a mask's Motion to its own surface."


def _share(what: str) -> Number:
    return Number(0, MOST_PER_CENT, " %", 10, f"How much of each frame's {what} the patch takes")


class SurfacePanel(QWidget):
    def __init__(self, state: State, actions: list[QAction]) -> None:
        super().__init__()
        self._state = state
        self.news = label(role="hint", wrap=True)
        self.news.setContentsMargins(10, 4, 10, 4)
        self.form = Form(
            model=("Moves by", Choice({model: model.capitalize() for model in TERM_COUNTS})),
            is_patch=("", Tick("Patch from this surface alone")),
            light=("Light", _share("light")),
            motion_blur=("Motion blur", _share("motion blur")),
            focus=("Focus", _share("softness")),
            grain=("Grain", _share("grain")),
            foreground=("", Tick("Keep what passes in front")),
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        for widget in (buttons(actions), self.news, self.form):
            layout.addWidget(widget)
        layout.addStretch()
        state.edited.connect(self._show)
        state.viewed.connect(lambda before: self._show() if before.mask != state.view.mask else None)

    def _news_of(self, mask: DrawnMask, errors: np.ndarray | None) -> str:
        if errors is None:
            return "It has not been tracked yet."
        held = f"Held to about {np.nanmedian(errors):.2f} px." if np.isfinite(errors).any() else ""
        sticker = mask.patching and mask.patching.sticker
        shows = f"It shows {short_name(sticker.path)}." if sticker else ""
        return " ".join(filter(None, (held, loss_of_hold(mask, self._state.shot), shows)))

    def _show(self) -> None:
        mask = self._state.surface_mask
        if mask and mask.surface:
            self.news.setText(self._news_of(mask, mask.surface.errors))
            matching = mask.patching.matching if mask.patching and mask.is_patch else None
            self.form.display(matching, model=mask.surface.model, is_patch=mask.is_patch)
        else:
            self.news.setText(_NO_SURFACE)
            self.form.display(None)
