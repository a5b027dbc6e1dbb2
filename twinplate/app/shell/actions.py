"""The one table of everything that the window can do. Menus, tool bars, keys and tool tips are made from it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from twinplate.core.document.masks import Mask
from twinplate.widgets.tools.brushes import LARGEST

if TYPE_CHECKING:
    from twinplate.app.shell.window import Window


def _open(w: Window) -> bool:
    return w.state.is_open


def _always(w: Window) -> bool:
    return True


def _stereo(w: Window) -> bool:
    return _open(w) and len(w.state.shot.views) == 2


def _tracked(w: Window) -> bool:
    return _open(w) and w.state.project.clusters is not None


def _picked(w: Window) -> bool:
    return _tracked(w) and w.state.view.cluster is not None


def _lockable(w: Window) -> bool:
    return _open(w) and (w.reviewing.is_locked(frame := w.state.view.frame) or w.results.state_of(frame) == "done")


def _stabilising(w: Window) -> bool:
    return _open(w) and w.state.project.stabilisation is not None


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


def _switch(title: str, keys: str, icon: str, field: str, on: object = True, off: object = False) -> Action:
    def is_on(w: Window) -> bool:
        return getattr(w.state.view, field) == on

    return Action(title, keys, icon, lambda w: w.state.change(**{field: off if is_on(w) else on}), checked=is_on)


def _tool(
    name: str, title: str, keys: str, icon: str, hint: str, enabled: Callable[[Window], bool] = _open
) -> dict[str, Action]:
    return {name: _choice(title, keys, icon, enabled, hint, tool=name)}


def _panel(title: str) -> Action:
    return Action(f"{title} panel", "", "", lambda w: w.workspace.bring_up(title))


def _resize(w: Window, by: float) -> None:
    w.state.change(radius=min(max(w.state.view.radius * by, 1), LARGEST))


def _here(w: Window) -> range:
    return range(w.state.view.frame, w.state.view.frame + 1)


PANELS = ("Masks", "Clusters", "Fill", "Stabilise", "Display", "Jobs")
MODES = {
    "original": "Original",
    "overlay": "Overlay",
    "matte": "Matte",
    "result": "Result",
    "wipe": "Wipe",
    "change": "Difference",
    "sources": "Source map",
    "confidence": "Confidence",
    "disparity": "Disparity",
    "stabilised": "Stabilised",
}
_MODE_KEYS = {mode: str(key) for key, mode in enumerate(MODES, 1)}
_MODE_KEYS |= {"sources": "7; Shift+D", "confidence": "8; Shift+C", "stabilised": "Shift+T"}
_MODES_NEED = {"disparity": _stereo, "stabilised": _stabilising}

# fmt: off
MENUS: dict[str, list[dict[str, Action]]] = {
    "&File": [{
        "open_shot": Action("Open a shot...", "Ctrl+O", "filmstrip", lambda w: w.filing.choose_shot(), _always),
        "open_project": Action("Open a project...", "Ctrl+Shift+O", "folder-open-outline",
                               lambda w: w.filing.choose_project(), _always),
        "demo": Action("Try the demo shot", "", "walk", lambda w: w.filing.open_demo(), _always),
    }, {
        "save": Action("Save", "Ctrl+S", "content-save-outline", lambda w: w.filing.save()),
        "save_as": Action("Save as...", "Ctrl+Shift+S", "", lambda w: w.filing.save_as()),
        "export": Action("Export...", "Ctrl+E", "export", lambda w: w.filing.choose_export(),
                         lambda w: _open(w) and "Exporting" not in w.errands),
    }, {
        "quit": Action("Quit", "Ctrl+Q", "", lambda w: w.close(), _always),
    }],
    "&Edit": [{
        "undo": Action("Undo", "Ctrl+Z", "undo", lambda w: w.document.history.undo(),
                       lambda w: w.document.history.canUndo()),
        "redo": Action("Redo", "Ctrl+Shift+Z; Ctrl+Y", "redo", lambda w: w.document.history.redo(),
                       lambda w: w.document.history.canRedo()),
    }, {
        "cancel": Action("Cancel", "Esc", "close-circle-outline", lambda w: w.cancel(), _always),
        "commands": Action("Commands and keys...", "Ctrl+K", "magnify", lambda w: w.chrome.list_commands(), _always),
    }],
    "&Clusters": [{
        "track": Action("Track", "T", "vector-polyline", lambda w: w.clustering.track(),
                        lambda w: _open(w) and "Tracking" not in w.errands),
    }, {
        **_tool("select", "Select", "V", "cursor-default-outline", ""),
        **_tool("split", "Split", "S", "call-split",
                "Click a marker to split its cluster, until the object has its own colour.", _tracked),
        **_tool("merge", "Merge", "G", "call-merge",
                "Click markers in turn, or drag a box round them, to merge their clusters.", _tracked),
        **_tool("gather", "Move tracks", "W", "gesture",
                "Lasso or scribble over tracks to move them to the selected cluster, or to a new one.", _tracked),
    }, {
        "dense": Action("Make a matte from the selected cluster", "Ctrl+M", "blur",
                        lambda w: w.assisting.matte_from_cluster(), _picked),
    }],
    "&Mask": [{
        **_tool("point", "Point at an object (SAM 2.1)", "Y", "creation",
                "Click the object or drag a box round it. More clicks add to it, and Alt-clicks take away."),
        **_tool("brush", "Brush", "B", "brush", "Paint over what should go. Alt erases, and Ctrl-drag sets the size."),
        **_tool("eraser", "Eraser", "E", "eraser", "Paint over what should stay. Ctrl-drag sets the size."),
        **_tool("rectangle", "Rectangle", "R", "selection", "Drag a box over what should go. Alt erases."),
        **_tool("lasso", "Lasso", "P", "lasso", "Draw round what should go. Alt erases."),
        **_tool("pen", "Bézier shape", "Z", "fountain-pen-tip",
                "Click for a corner, or drag for a curve. Click the first point to close the shape."),
        **_tool("adjust", "Adjust", "X", "vector-bezier",
                "Drag points, handles, a shape or the whole mask. Alt breaks a tangent. Ctrl adds or removes a point."),
        "finish": Action("Close the shape, or start a new object", "Return; Enter", "",
                         lambda w: w.viewer.tool.finish()),
        "smaller": Action("Smaller brush", "[", "", lambda w: _resize(w, 0.8)),
        "larger": Action("Larger brush", "]", "", lambda w: _resize(w, 1.25)),
    }, {
        "new_mask": Action("New mask", "N", "plus", lambda w: w.masking.add("New mask")),
        "import_mask": Action("Import a mask...", "Ctrl+I", "import", lambda w: w.filing.import_mask(w.masking)),
        "attach": Action("Attach to the selected cluster", "Ctrl+L", "link-variant",
                         lambda w: w.masking.change("Attach mask", {"anchor": w.state.view.cluster}),
                         lambda w: _painted(w) and _picked(w)),
        "start_here": Action("Start the mask on this frame", "Alt+[", "",
                             lambda w: w.masking.live_from_here(start=True), _masked),
        "end_here": Action("End the mask on this frame", "Alt+]", "",
                           lambda w: w.masking.live_from_here(start=False), _masked),
        "least_sure": Action("Go to where the mask is least sure", "Shift+Q", "",
                             lambda w: w.reviewing.go_to_doubtful_matte(), _painted),
        "model": Action("Choose the SAM model...", "", "", lambda w: w.assisting.choose_model()),
    }, {
        "delete_key": Action("Delete this frame's key", "Del", "key-remove", lambda w: w.masking.delete_key(),
                             _painted),
        "delete_mask": Action("Delete the mask", "", "delete-outline", lambda w: w.masking.delete(), _masked),
    }],
    "F&ill": [{
        "fill": Action("Fill", "Ctrl+R", "auto-fix", lambda w: w.start_fill(), _masked),
        "movers": Action("Remove whatever moves", "", "run", lambda w: w.remove_movers()),
        "next_doubt": Action("Next frame that needs a look", "Q", "", lambda w: w.reviewing.go_to_doubtful_fill()),
    }, {
        **_tool("clone", "Clone brush", "U", "stamper",
                "Alt-click a source, then paint inside the mask. The frame becomes a clean frame.", _masked),
        "send_out": Action("Export this frame to paint...", "", "image-edit-outline",
                           lambda w: w.clean_frames.send_out(), _masked),
        "bring_in": Action("Use a painted frame here...", "", "image-plus", lambda w: w.clean_frames.bring_in(),
                           _masked),
        "drop_painted": Action("Stop using this clean frame", "", "image-remove", lambda w: w.clean_frames.drop(),
                               lambda w: _open(w) and w.clean_frames.is_on_one),
    }, {
        "lock": Action("Lock this frame's fill", "Shift+L", "lock-outline", lambda w: w.reviewing.lock(_here(w)),
                       _lockable, lambda w: _open(w) and w.reviewing.is_locked(w.state.view.frame)),
        "lock_span": Action("Lock or unlock from in to out", "", "", lambda w: w.reviewing.lock(w.state.view.span)),
    }],
    "&Stabilise": [{
        "stabilise": Action("Stabilise", "Ctrl+T", "video-stabilization", lambda w: w.toggle_stabilising(),
                            checked=_stabilising),
        "mask_logo": Action("Make the logo a mask to remove", "", "watermark", lambda w: w.stabilising.mask_logo(),
                            lambda w: bool(w.results.steadying and w.results.steadying.logos)),
    }],
    "&View": [{
        "left": _choice("Left eye", "Shift+1; !", "alpha-l-box-outline", _stereo, arrangement="left"),
        "right": _choice("Right eye", "Shift+2; @", "alpha-r-box-outline", _stereo, arrangement="right"),
        "pair": _choice("Side by side", "Shift+3; #", "view-column-outline", _stereo, arrangement="pair"),
        "crossed": _choice("Cross-eyed", "Shift+4; $", "swap-horizontal", _stereo, arrangement="crossed"),
        "anaglyph": _choice("Anaglyph", "Shift+5; %", "glasses", _stereo, arrangement="anaglyph"),
        "difference": _choice("Aligned difference between the eyes", "Shift+6; ^", "vector-difference", _stereo,
                              arrangement="difference"),
    }, {
        f"show_{mode}": _choice(title, _MODE_KEYS[mode], "", _MODES_NEED.get(mode, _open), mode=mode)
        for mode, title in MODES.items()
    }, {
        "compare": _switch("Compare with the original", "D", "compare", "mode", "original", "result"),
        "matte": _switch("Show the matte alone", "A", "contrast-box", "mode", "matte", "result"),
        "tracks": _switch("Show tracks", "C", "scatter-plot-outline", "tracks"),
        "masks": _switch("Show masks", "M", "vector-square", "masks"),
        "overlays": _switch("Show overlays", "O", "layers-outline", "overlays"),
    }, {
        "fit": Action("Fit", "F", "fit-to-screen-outline", lambda w: w.viewer.camera.fit()),
        "actual": Action("100 %", "H", "magnify-scan",
                         lambda w: w.viewer.camera.look(w.viewer.camera.centre, 1 / w.devicePixelRatioF())),
        "neutral": Action("Reset gain and gamma", "0", "", lambda w: w.state.change(gain=0.0, gamma=1.0)),
    }],
    "&Play": [{
        "play": Action("Play or stop", "Space", "play-pause", lambda w: w.playback.play(int(not w.state.view.playing)),
                       checked=lambda w: bool(w.state.view.playing)),
        "backwards": Action("Play backwards", "J", "menu-left", lambda w: w.playback.play(-1)),
        "stop": Action("Stop", "K", "", lambda w: w.playback.play(0)),
        "forwards": Action("Play forwards", "L", "", lambda w: w.playback.play(1)),
        "bounce": _switch("Bounce in place of looping", "Shift+B", "arrow-left-right", "bounce"),
        "steady": Action("Loop with the cluster held still", "Shift+S", "crosshairs-gps",
                         lambda w: w.reviewing.hold_still(), lambda w: bool(w.state.view.steady) or _picked(w)
                         or _painted(w), lambda w: bool(w.state.view.steady)),
    }, {
        "previous": Action("Previous frame", "Left", "step-backward", lambda w: w.playback.step(-1)),
        "next": Action("Next frame", "Right", "step-forward", lambda w: w.playback.step(1)),
        "first": Action("First frame", "Home", "skip-backward", lambda w: w.playback.step(-len(w.state.shot.frames))),
        "last": Action("Last frame", "End", "skip-forward", lambda w: w.playback.step(len(w.state.shot.frames))),
        "previous_key": Action("Previous key", "Alt+Left", "", lambda w: w.masking.go_to_key(-1), _painted),
        "next_key": Action("Next key", "Alt+Right", "", lambda w: w.masking.go_to_key(1), _painted),
    }, {
        "mark_in": Action("Set the in point", "Shift+I", "ray-start", lambda w: w.playback.mark(start=True)),
        "mark_out": Action("Set the out point", "Shift+O", "ray-end", lambda w: w.playback.mark(start=False)),
        "unmark": Action("Clear in and out", "Shift+X", "", lambda w: w.state.change(span=w.state.shot.frames)),
    }],
    "&Window": [
        {f"{title.lower()}_panel": _panel(title) for title in PANELS},
        {"farm": Action("Work on a farm...", "", "server-network", lambda w: w.staffing.choose(), _always)},
        {"arrange": Action("Reset the layout", "", "", lambda w: w.workspace.arrange())},
    ],
}
# fmt: on
ACTIONS = {name: action for groups in MENUS.values() for group in groups for name, action in group.items()}
