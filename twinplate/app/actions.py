"""The one table of everything that the window can do. Menus, tool bars, keys and tool tips are made from it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from twinplate.core.roto.masks import Mask

if TYPE_CHECKING:
    from twinplate.app.window import Window


def _open(w: Window) -> bool:
    return w.state.is_open


def _always(w: Window) -> bool:
    return True


def _stereo(w: Window) -> bool:
    return _open(w) and len(w.state.shot.views) == 2


def _tracked(w: Window) -> bool:
    return _open(w) and w.state.project.clusters is not None


def _masked(w: Window) -> bool:
    return _open(w) and w.state.mask is not None


def _painted(w: Window) -> bool:
    return _open(w) and isinstance(w.state.mask, Mask)


@dataclass(frozen=True)
class Action:
    title: str
    keys: str
    icon: str
    run: Callable[[Window], object]
    enabled: Callable[[Window], bool] = _open
    checked: Callable[[Window], bool] | None = None
    hint: str = ""
    """For a tool, how to use it."""


def _choice(
    title: str, keys: str, icon: str, enabled: Callable[[Window], bool] = _open, hint: str = "", **setting: Any
) -> Action:
    [(field, value)] = setting.items()
    return Action(
        title,
        keys,
        icon,
        lambda w: w.state.change(**setting),
        enabled,
        lambda w: getattr(w.state.view, field) == value,
        hint,
    )


def _switch(title: str, keys: str, icon: str, field: str, on: bool | str = True) -> Action:
    def is_on(w: Window) -> bool:
        return getattr(w.state.view, field) == on

    return Action(title, keys, icon, lambda w: w.state.change(**{field: type(on)() if is_on(w) else on}), checked=is_on)


_BRUSH = "[ and ] or Ctrl-drag set the size."

MENUS: dict[str, dict[str, Action]] = {
    "&File": {
        "open_shot": Action("Open a shot...", "Ctrl+O", "filmstrip", lambda w: w.filing.choose_shot(), _always),
        "open_project": Action(
            "Open a project...", "Ctrl+Shift+O", "folder-open-outline", lambda w: w.filing.choose_project(), _always
        ),
        "demo": Action("Try the demo shot", "", "walk", lambda w: w.filing.open_demo(), _always),
        "save": Action("Save", "Ctrl+S", "content-save-outline", lambda w: w.filing.save()),
        "save_as": Action("Save as...", "Ctrl+Shift+S", "", lambda w: w.filing.save_as()),
        "export": Action(
            "Export...",
            "Ctrl+E",
            "export",
            lambda w: w.filing.choose_export(),
            lambda w: _open(w) and "Exporting" not in w.errands,
        ),
        "quit": Action("Quit", "Ctrl+Q", "", lambda w: w.close(), _always),
    },
    "&Edit": {
        "undo": Action(
            "Undo", "Ctrl+Z", "undo", lambda w: w.document.history.undo(), lambda w: w.document.history.canUndo()
        ),
        "redo": Action(
            "Redo",
            "Ctrl+Shift+Z; Ctrl+Y",
            "redo",
            lambda w: w.document.history.redo(),
            lambda w: w.document.history.canRedo(),
        ),
    },
    "&Clusters": {
        "track": Action(
            "Track", "T", "vector-polyline", lambda w: w.track(), lambda w: _open(w) and "Tracking" not in w.errands
        ),
        "select": _choice(
            "Select",
            "V",
            "cursor-default-outline",
            hint="Click the object's marker to select it; if it shares its colour, S splits.",
            tool="select",
        ),
        "split": _choice(
            "Split",
            "S",
            "call-split",
            _tracked,
            "Click a marker to split its cluster, until the object has its own colour.",
            tool="split",
        ),
        "merge": _choice(
            "Merge",
            "G",
            "call-merge",
            _tracked,
            "Click markers in turn, or drag a box round them, to merge their clusters.",
            tool="merge",
        ),
        "gather": _choice(
            "Move tracks",
            "W",
            "gesture",
            _tracked,
            "Lasso or scribble over tracks to move them to the selected cluster, or to a new one.",
            tool="gather",
        ),
    },
    "&Mask": {
        "brush": _choice("Brush", "B", "brush", hint=f"Paint over what should go. Alt erases. {_BRUSH}", tool="brush"),
        "eraser": _choice("Eraser", "E", "eraser", hint=f"Paint over what should stay. {_BRUSH}", tool="eraser"),
        "rectangle": _choice(
            "Rectangle", "R", "selection", hint="Drag a box over what should go. Alt erases.", tool="rectangle"
        ),
        "lasso": _choice("Lasso", "P", "lasso", hint="Draw round what should go. Alt erases.", tool="lasso"),
        "smaller": Action(
            "Smaller brush", "[", "", lambda w: w.state.change(radius=max(1, w.state.view.radius / 1.25))
        ),
        "larger": Action(
            "Larger brush", "]", "", lambda w: w.state.change(radius=min(2000, w.state.view.radius * 1.25))
        ),
        "new_mask": Action("New mask", "N", "plus", lambda w: w.editing.new_mask()),
        "import_mask": Action("Import a mask...", "Ctrl+I", "import", lambda w: w.filing.import_mask(w.editing)),
        "attach": Action(
            "Attach to the selected cluster",
            "Ctrl+L",
            "link-variant",
            lambda w: w.editing.attach(w.state.view.cluster),
            lambda w: _painted(w) and w.state.view.cluster is not None,
        ),
        "detach": Action("Fix to the screen", "", "link-variant-off", lambda w: w.editing.attach(None), _painted),
        "delete_key": Action(
            "Delete this frame's key", "Del", "key-remove", lambda w: w.editing.delete_key(), _painted
        ),
        "delete_mask": Action("Delete the mask", "", "delete-outline", lambda w: w.editing.delete_mask(), _masked),
    },
    "F&ill": {
        "fill": Action("Fill", "Ctrl+R", "auto-fix", lambda w: w.start_fill(), _masked),
        "movers": Action("Remove whatever moves", "", "run", lambda w: w.remove_movers()),
        "send_out": Action(
            "Export this frame to paint...", "", "image-edit-outline", lambda w: w.painting.send_out(), _masked
        ),
        "bring_in": Action("Use a painted frame here...", "", "image-plus", lambda w: w.painting.bring_in(), _masked),
        "drop_painted": Action(
            "Stop using this clean frame",
            "",
            "image-remove",
            lambda w: w.painting.drop(),
            lambda w: _open(w) and w.painting.is_on_one,
        ),
        "next_doubt": Action("Next frame that needs a look", "Q", "", lambda w: w.go_to_doubt()),
        "cancel": Action(
            "Cancel",
            "Esc",
            "close-circle-outline",
            lambda w: w.cancel(),
            lambda w: w.fill.is_on or w.errands.progress is not None,
        ),
    },
    "&View": {
        "left": _choice("Left eye", "Shift+1; !", "alpha-l-box-outline", _stereo, arrangement="left"),
        "right": _choice("Right eye", "Shift+2; @", "alpha-r-box-outline", _stereo, arrangement="right"),
        "pair": _choice("Side by side", "Shift+3; #", "view-column-outline", _stereo, arrangement="pair"),
        "anaglyph": _choice("Anaglyph", "Shift+5; %", "glasses", _stereo, arrangement="anaglyph"),
        "result": _switch("Show the fill", "D", "compare", "result"),
        "sources": _switch("Show where the fill came from", "Shift+D", "map-marker-path", "tint", "sources"),
        "confidence": _switch("Show how sure the fill is", "Shift+C", "gauge", "tint", "confidence"),
        "tracks": _switch("Show tracks", "C", "scatter-plot-outline", "tracks"),
        "masks": _switch("Show masks", "M", "vector-square", "masks"),
        "matte": _switch("Show the matte alone", "A", "contrast-box", "matte"),
        "overlays": _switch("Show overlays", "O", "layers-outline", "overlays"),
        "fit": Action("Fit", "F", "fit-to-screen-outline", lambda w: w.viewer.camera.fit()),
        "actual": Action(
            "100 %", "H", "magnify", lambda w: w.viewer.camera.look(w.viewer.camera.centre, 1 / w.devicePixelRatioF())
        ),
    },
    "&Play": {
        "play": Action(
            "Play or stop",
            "Space",
            "play-pause",
            lambda w: w.playback.play(0 if w.playback.way else 1),
            checked=lambda w: bool(w.playback.way),
        ),
        "backwards": Action("Play backwards", "J", "", lambda w: w.playback.play(-1)),
        "stop": Action("Stop", "K", "", lambda w: w.playback.play(0)),
        "forwards": Action("Play forwards", "L", "", lambda w: w.playback.play(1)),
        "previous": Action("Previous frame", "Left", "step-backward", lambda w: w.playback.step(-1)),
        "next": Action("Next frame", "Right", "step-forward", lambda w: w.playback.step(1)),
        "first": Action("First frame", "Home", "skip-backward", lambda w: w.playback.step(-len(w.state.shot.frames))),
        "last": Action("Last frame", "End", "skip-forward", lambda w: w.playback.step(len(w.state.shot.frames))),
        "previous_key": Action("Previous key", "Alt+Left", "", lambda w: w.editing.go_to_key(-1), _painted),
        "next_key": Action("Next key", "Alt+Right", "", lambda w: w.editing.go_to_key(1), _painted),
    },
}
ACTIONS = {name: action for menu in MENUS.values() for name, action in menu.items()}
