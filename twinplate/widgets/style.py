"""Colours, icons and labels that the widgets share."""

import qtawesome
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor, QIcon
from PyQt6.QtWidgets import QLabel

from twinplate.core.document.effect_masks import EffectMask
from twinplate.core.document.masks import Mask
from twinplate.core.document.model import Project
from twinplate.core.document.stickers import DISPLAY_GAMMA
from twinplate.core.paint.strokes import Colour

ACCENT = QColor("#f0a83c")
BACKDROP = QColor("#141414")
PANEL = QColor("#232323")
TEXT = QColor("#d2d2d2")
DIM = QColor("#8a8a8a")
MASK = QColor("#ff5a76")
KEY = QColor("#f2f2f2")
DONE = QColor("#4cb782")
DOUBT = QColor("#ff8a3c")
FAILED = QColor("#e5484d")
HELD = QColor("#4fd1e8")
"""A tracked surface."""
ROLE_COLOURS = {"remove": MASK, "keep": QColor("#5ad19a"), "avoid": QColor("#5aa9ff"), "matte": QColor("#c79bff")}
EFFECT_COLOURS = {
    "edges": QColor("#ffb3a0"),
    "shadow": QColor("#ffd23c"),
    "reflection": QColor("#3ce0f0"),
    "spray": QColor("#f08cff"),
    "occluders": QColor("#a6e650"),
}
PALETTE = {
    "Cyan": "#2ee6f0",
    "Magenta": "#ff3ce0",
    "Yellow": "#ffee30",
    "Blue": "#4d7dff",
    "Red": "#ff3b3b",
    "Green": "#30e040",
    "Orange": "#ff9420",
    "Violet": "#b98cff",
    "White": "#f4f4f4",
    "Teal": "#0fa083",
}
"""Any two are plainly different, and all show on footage."""
STATE_COLOURS = {
    "none": QColor("#303030"),
    "queued": QColor("#565656"),
    "working": ACCENT,
    "draft": QColor("#d8cf5a"),
    "stale": QColor("#8a5a44"),
    "done": DONE,
    "locked": QColor("#5aa9ff"),
    "failed": FAILED,
}


def mask_colour(project: Project, mask: Mask) -> QColor:
    if isinstance(mask, EffectMask):
        return EFFECT_COLOURS[mask.effect]
    return QColor(project.entry(mask).colour or ROLE_COLOURS[mask.role])


def translucent(colour: QColor, alpha: int) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), alpha)


def shown_colour(values: Colour, *, linear: bool) -> QColor:
    """A colour of the footage, roughly as a screen shows it."""
    return QColor.fromRgbF(*(min(max(value, 0), 1) ** (1 / DISPLAY_GAMMA if linear else 1) for value in values))


def footage_colour(colour: QColor, *, linear: bool) -> Colour:
    power = DISPLAY_GAMMA if linear else 1
    return colour.redF() ** power, colour.greenF() ** power, colour.blueF() ** power


def icon(name: str, colour: QColor = TEXT) -> QIcon:
    return qtawesome.icon(
        f"mdi6.{name}", color=colour, color_on=ACCENT, color_on_active=ACCENT, color_disabled=QColor("#555555")
    )


def row_icon(name: str, colour: QColor = TEXT) -> QIcon:
    """For a tree, which takes an expanded row for one that is switched on."""
    return qtawesome.icon(f"mdi6.{name}", color=colour, color_disabled=QColor("#555555"))


def menu_text(text: str) -> str:
    """A user's text for a menu, where an ampersand would mark a key."""
    return text.replace("&", "&&")


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """A label that never reads its text as markup. The theme styles it by `role`."""
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setText(text)
    widget.setWordWrap(wrap)
    widget.setProperty("role", role)
    return widget
