"""The one table of everything that the window can do. Menus, tool bars, keys and tool tips are made from it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from twinplate.app.controllers.background_jobs import JobKind
from twinplate.app.shell.editor import Editor
from twinplate.core.roto.splines import Timing
from twinplate.widgets.tools.brushes import LARGEST_BRUSH


def _open(e: Editor) -> bool:
    return e.state.is_open


def _always(e: Editor) -> bool:
    return True


def _undoable(e: Editor) -> bool:
    return e.document.history.canUndo() or e.state.view.tool in ("pen", "wire")


def _stereo(e: Editor) -> bool:
    return _open(e) and len(e.state.shot.views) == 2


def _tracked(e: Editor) -> bool:
    return _open(e) and e.state.project.clusters is not None


def _picked(e: Editor) -> bool:
    return _tracked(e) and e.state.view.cluster is not None


def _lockable(e: Editor) -> bool:
    return _open(e) and (e.reviewing.is_locked(frame := e.state.view.frame) or e.results.state_of(frame) == "done")


def _stabilising(e: Editor) -> bool:
    return _open(e) and e.state.project.stabilisation is not None


def _masked(e: Editor) -> bool:
    return _open(e) and e.state.mask is not None


def _changes_picture(e: Editor) -> bool:
    return _masked(e) or (_open(e) and bool(e.state.project.fill.retouches))


def _painted(e: Editor) -> bool:
    return _open(e) and e.state.drawn_mask is not None


def _keyed(e: Editor) -> bool:
    return _open(e) and e.state.mask is not None and bool(e.state.mask.marks)


def _shaped(e: Editor) -> bool:
    return _open(e) and e.state.drawn_mask is not None and bool(e.state.drawn_mask.splines)


def _selected(e: Editor) -> bool:
    return _open(e) and bool(e.state.selection)


def _traceable(e: Editor) -> bool:
    return _open(e) and e.state.subject is not None and not e.state.subject.is_blank


def _on_surface(e: Editor) -> bool:
    return _open(e) and e.state.surface_mask is not None


def _patched(e: Editor) -> bool:
    return _open(e) and e.state.surface_mask is not None and e.state.surface_mask.is_patch


@dataclass(frozen=True)
class Action:
    title: str
    keys: str
    icon: str
    run: Callable[[Editor], object]
    enabled: Callable[[Editor], bool] = _open
    checked: Callable[[Editor], bool] | None = None
    hint: str = ""
    """For a tool, how to use it."""


def _choice(
    title: str, keys: str, icon: str, enabled: Callable[[Editor], bool] = _open, hint: str = "", **setting: Any
) -> Action:
    [(field, value)] = setting.items()
    return Action(
        title,
        keys,
        icon,
        lambda e: e.state.change(**setting),
        enabled,
        lambda e: getattr(e.state.view, field) == value,
        hint,
    )


def _switch(
    title: str,
    keys: str,
    icon: str,
    field: str,
    on: object = True,
    off: object = False,
    enabled: Callable[[Editor], bool] = _open,
) -> Action:
    def is_on(e: Editor) -> bool:
        return getattr(e.state.view, field) == on

    return Action(title, keys, icon, lambda e: e.state.change(**{field: off if is_on(e) else on}), enabled, is_on)


def _tool(
    name: str, title: str, keys: str, icon: str, hint: str, enabled: Callable[[Editor], bool] = _open
) -> dict[str, Action]:
    return {name: _choice(title, keys, icon, enabled, hint, tool=name)}


def _panel(title: str) -> Action:
    return Action(f"{title} panel", "", "", lambda e: e.panel_wanted.emit(title))


def _nudges(name: str, words: str, modifier: str, step: float) -> dict[str, Action]:
    def nudge(way: str, x: float, y: float) -> Action:
        return Action(
            f"Nudge {way.lower()}{words}", f"{modifier}+{way}", "", lambda e: e.shaping.nudge(x, y), _selected
        )

    ways = {"Left": (-step, 0), "Right": (step, 0), "Up": (0, -step), "Down": (0, step)}
    return {f"{name}_{way.lower()}": nudge(way, *by) for way, by in ways.items()}


def _timing(timing: Timing, title: str) -> Action:
    return Action(title, "", "", lambda e: e.shaping.retime(e.state.view.frame, timing), _shaped)


def _resize(e: Editor, by: float) -> None:
    e.state.change(radius=min(max(e.state.view.radius * by, 1), LARGEST_BRUSH))


def _here(e: Editor) -> range:
    return range(e.state.view.frame, e.state.view.frame + 1)


PANELS = ("Masks", "Clusters", "Shapes", "Surface", "Fill", "Stabilise", "Display", "Jobs")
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
        "open_shot": Action("Open a shot...", "Ctrl+O", "filmstrip", lambda e: e.files.choose_shot(), _always),
        "open_project": Action("Open a project...", "Ctrl+Shift+O", "folder-open-outline",
                               lambda e: e.files.choose_project(), _always),
        "demo": Action("Try the demo shot", "", "walk", lambda e: e.files.open_demo(), _always),
    }, {
        "save": Action("Save", "Ctrl+S", "content-save-outline", lambda e: e.files.save()),
        "save_as": Action("Save as...", "Ctrl+Shift+S", "", lambda e: e.files.save_as()),
        "export": Action("Export...", "Ctrl+E", "export", lambda e: e.files.choose_export(),
                         lambda e: _open(e) and JobKind.EXPORT not in e.jobs),
    }, {
        "quit": Action("Quit", "Ctrl+Q", "", lambda e: e.quit_wanted.emit(), _always),
    }],
    "&Edit": [{
        "undo": Action("Undo", "Ctrl+Z", "undo", lambda e: e.undo(), _undoable),
        "redo": Action("Redo", "Ctrl+Shift+Z; Ctrl+Y", "redo", lambda e: e.document.history.redo(),
                       lambda e: e.document.history.canRedo()),
    }, {
        "select_shapes": Action("Select all shapes", "Ctrl+A", "", lambda e: e.shaping.select_all(), _shaped),
        "copy": Action("Copy shapes", "Ctrl+C", "", lambda e: e.shaping.copy(), _selected),
        "paste": Action("Paste shapes with their keys", "Ctrl+V", "", lambda e: e.shaping.paste()),
        "paste_here": Action("Paste on this frame", "Ctrl+Shift+V", "", lambda e: e.shaping.paste_here()),
        "duplicate_shapes": Action("Duplicate shapes", "Ctrl+Shift+D", "", lambda e: e.shaping.duplicate(), _selected),
        "delete_shapes": Action("Delete the selected points or shapes", "Backspace", "vector-polyline-remove",
                                lambda e: e.shaping.delete(), _selected),
    }, {
        **_nudges("nudge", "", "Ctrl", 1),
        **_nudges("creep", " by a tenth", "Shift", 0.1),
    }, {
        "cancel": Action("Cancel", "Esc", "close-circle-outline", lambda e: e.cancel(), _always),
        "commands": Action("Commands and keys...", "Ctrl+K", "magnify",
                           lambda e: e.command_list_wanted.emit(), _always),
    }],
    "&Clusters": [{
        "track": Action("Track", "T", "vector-polyline", lambda e: e.track(),
                        lambda e: _open(e) and JobKind.TRACK not in e.jobs),
    }, {
        **_tool("select", "Select", "V", "cursor-default-outline", ""),
        **_tool("isolate", "Isolate an object", "Shift+J", "target",
                "Click the object, then any part that was missed. Alt-click what is not it. Enter starts another.",
                _tracked),
        **_tool("split", "Split", "S", "call-split",
                "Click a marker to split its cluster, until the object has its own colour.", _tracked),
        **_tool("merge", "Merge", "G", "call-merge",
                "Click markers in turn, or drag a box round them, to merge their clusters.", _tracked),
        **_tool("gather", "Move tracks", "W", "gesture",
                "Lasso or scribble over tracks to move them to the selected cluster, or to a new one.", _tracked),
    }, {
        "dense": Action("Make a matte from the selected cluster", "Ctrl+M", "blur",
                        lambda e: e.auto_masking.matte_from_cluster(), _picked),
    }],
    "&Mask": [{
        **_tool("point", "Point at an object", "Y", "creation",
                "Drag a box round the object, click it, or Shift-drag along it. Alt-clicks take away."),
        **_tool("brush", "Brush", "B", "brush", "Paint over what should go. Alt erases, and Ctrl-drag sets the size."),
        **_tool("eraser", "Eraser", "E", "eraser", "Paint over what should stay. Ctrl-drag sets the size."),
        **_tool("rectangle", "Rectangle", "R", "selection", "Drag a box over what should go. Alt erases."),
        **_tool("lasso", "Lasso", "P", "lasso", "Draw round what should go. Alt erases."),
        "finish": Action("Close the shape, or start a new object", "Return; Enter", "keyboard-return",
                         lambda e: e.viewer.tool.finish()),
        "alt": _switch("Hold Alt for the next click or drag", "\\", "apple-keyboard-option", "alt"),
        "smaller": Action("Smaller brush", "[", "", lambda e: _resize(e, 0.8)),
        "larger": Action("Larger brush", "]", "", lambda e: _resize(e, 1.25)),
    }, {
        "new_mask": Action("New mask", "N", "plus", lambda e: e.masking.add_blank()),
        "duplicate": Action("Duplicate the mask", "Ctrl+D", "content-copy", lambda e: e.masking.duplicate(), _masked),
        "derive": Action("Derive a mask from this one", "", "subdirectory-arrow-right", lambda e: e.masking.derive(),
                         _masked),
        "import_mask": Action("Import a mask...", "Ctrl+I", "import", lambda e: e.files.import_mask(e.masking)),
        "attach": Action("Attach to the selected cluster", "Ctrl+L", "link-variant",
                         lambda e: e.masking.change("Attach mask", {"anchor": e.state.view.cluster}),
                         lambda e: _painted(e) and _picked(e)),
        "start_here": Action("Start the mask on this frame", "Alt+[", "",
                             lambda e: e.masking.live_from_here(start=True), _masked),
        "end_here": Action("End the mask on this frame", "Alt+]", "",
                           lambda e: e.masking.live_from_here(start=False), _masked),
        "least_sure": Action("Go to where the mask is least sure", "Shift+Q", "",
                             lambda e: e.reviewing.go_to_doubtful_matte(), _painted),
    }, {
        "hide_mask": Action("Hide the mask", "Ctrl+H", "eye-off-outline", lambda e: e.organising.toggle_hidden(),
                            _masked, lambda e: e.organising.entry.hidden),
        "solo": _switch("Solo the current mask", "Shift+A", "alpha-s-circle-outline", "solo"),
        "lock_mask": Action("Lock the mask", "Ctrl+Shift+L", "lock-outline", lambda e: e.organising.toggle_locked(),
                            _masked, lambda e: e.organising.entry.locked),
        "mask_up": Action("Move the mask up", "Ctrl+Shift+Up", "arrow-up", lambda e: e.organising.move(-1), _masked),
        "mask_down": Action("Move the mask down", "Ctrl+Shift+Down", "arrow-down", lambda e: e.organising.move(1),
                            _masked),
        "group": Action("Put the mask in a new group", "Ctrl+Shift+G", "folder-plus-outline",
                        lambda e: e.organising.start_group(), _masked),
        "ungroup": Action("Take the mask out of its group", "", "",
                          lambda e: e.organising.change_current("Ungroup mask", group=""),
                          lambda e: bool(e.organising.entry.group)),
    }, {
        "effects": Action("Find the mask's effects", "Shift+E", "box-shadow", lambda e: e.masking.find_effects(),
                          lambda e: _open(e) and e.masking.lacks_effects),
        "new_effects": Action("New masks find their effects", "", "", lambda e: e.masking.toggle_finding_effects(),
                              _always, lambda e: e.masking.finds_effects),
        "sam": Action("Find objects with SAM 2.1", "", "", lambda e: e.auto_masking.toggle_sam(),
                      checked=lambda e: _open(e) and e.auto_masking.follower == "sam"),
        "model": Action("Choose the SAM model...", "", "", lambda e: e.auto_masking.choose_model()),
    }, {
        "delete_key": Action("Delete this frame's key", "Del", "key-remove", lambda e: e.shaping.delete_key(),
                             _keyed),
        "delete_mask": Action("Delete the mask", "", "delete-outline", lambda e: e.masking.delete(), _masked),
    }],
    "S&hape": [{
        **_tool("pen", "Bézier shape", "Z", "fountain-pen-tip",
                "Click for a corner, or drag for a curve. Click the first point to close the shape."),
        **_tool("wire", "Open spline", "Shift+Z", "vector-curve",
                "Click or drag along a wire or a hair. Click the last point again to end it."),
        **_tool("ellipse", "Ellipse", "I", "vector-ellipse", "Drag it out. Shift makes a circle; Alt centres it."),
        **_tool("box", "Rectangular shape", "Shift+R", "vector-rectangle",
                "Drag it out. Shift makes a square; Alt centres it."),
        **_tool("adjust", "Adjust", "X", "vector-bezier",
                "Drag points, shapes or their box. Ctrl adds or removes a point, pulls a feather, skews and pins."),
    }, {
        "trace": Action("Trace the mask into shapes", "Ctrl+B", "vector-polygon", lambda e: e.shaping.trace(),
                        _traceable),
        "take_motion": Action("Take a motion from a file...", "", "", lambda e: e.shaping.take_motion(), _painted),
        "magnetic": _switch("Points snap to edges", "", "magnet", "magnetic"),
        "snap": Action("Snap the selection to edges", "Shift+G", "magnet-on", lambda e: e.shaping.snap(), _selected),
        "follow_edges": Action("Follow those edges between keys", "Ctrl+G", "ray-start-end",
                               lambda e: e.shaping.follow_edges(), _selected),
    }, {
        "smooth": Action("Smooth the points", "Shift+W", "chart-bell-curve", lambda e: e.shaping.smooth(), _selected),
        "cusp": Action("Make the points corners", "Shift+V", "angle-acute", lambda e: e.shaping.cusp(), _selected),
        "feather_out": Action("Feather the points outwards", "Ctrl+]", "", lambda e: e.shaping.feather(1), _selected),
        "feather_in": Action("Feather the points inwards", "Ctrl+[", "", lambda e: e.shaping.feather(-1), _selected),
        "to_front": Action("Bring the shapes to the front", "", "", lambda e: e.shaping.restack(top=True), _selected),
        "to_back": Action("Send the shapes to the back", "", "", lambda e: e.shaping.restack(top=False), _selected),
    }, {
        "set_key": Action("Key the shapes on this frame", "Shift+K", "key-plus", lambda e: e.shaping.set_key(),
                          _selected),
        "timing_linear": _timing("linear", "Linear to the next key"),
        "timing_ease": _timing("ease", "Ease to the next key"),
        "timing_hold": _timing("hold", "Hold until the next key"),
        "onion": _switch("Show onion skins of the nearest keys", "Shift+N", "layers-triple-outline", "onion"),
    }],
    "S&urface": [{
        **_tool("patch", "Patch a surface, or drag its corners", "Shift+P", "bandage",
                "Drag a box round a sign to blank it. Drag the corners, on any frame, to correct it; Shift is finer."),
        **_tool("markers", "Remove markers", "Shift+M", "dots-grid",
                "Drag a box round all the markers on one surface, or Shift-drag round them."),
        **_tool("rig", "Remove a wire", "Shift+Y", "transmission-tower", "Drag from one end of the wire to the other."),
        "make_patch": Action("Patch this mask from its surface alone", "", "", lambda e: e.surfacing.toggle_patch(),
                             _painted, _patched),
        "new_surfaces": Action("New masks track their surface", "", "", lambda e: e.masking.toggle_tracking_surfaces(),
                               _always, lambda e: e.masking.tracks_surfaces),
    }, {
        "track_surface": Action("Track the surface again", "", "reload", lambda e: e.surfacing.track_again(),
                                _on_surface),
        "next_loss": Action("Go to where it lost hold", "", "map-marker-alert-outline",
                            lambda e: e.surfacing.go_to_loss(), _on_surface),
        "delete_corners": Action("Delete this frame's corners", "", "key-remove",
                                 lambda e: e.surfacing.delete_corners(), _on_surface),
    }, {
        "flat": _switch("Show the surface flat", "Shift+F", "perspective-less", "flat",
                        enabled=lambda e: e.state.view.flat or _on_surface(e)),
        "insert": Action("Insert an image...", "", "image-plus", lambda e: e.surfacing.insert(), _on_surface),
        "send_flat": Action("Export the flat surface to paint...", "", "image-edit-outline",
                            lambda e: e.surfacing.send_out(), _on_surface),
        "drop_image": Action("Stop using the image", "", "image-remove", lambda e: e.surfacing.drop_image(), _patched),
    }],
    "F&ill": [{
        "fill": Action("Fill", "Ctrl+R", "auto-fix", lambda e: e.fill(), _changes_picture),
        "movers": Action("Remove whatever moves", "", "run", lambda e: e.remove_movers()),
        "next_doubt": Action("Next frame that needs a look", "Q", "", lambda e: e.reviewing.go_to_doubtful_fill()),
    }, {
        **_tool("clone", "Clone brush", "U", "stamper",
                "Alt-click a source and paint, or choose another frame or eye above the viewer."),
        **_tool("heal", "Heal brush", "Shift+U", "medical-bag",
                "Paint over a blemish. Alt-click first to take the texture from there."),
        **_tool("colour", "Colour brush", "Ctrl+U", "palette-outline", "Alt-click picks up a colour."),
        **_tool("blur", "Blur brush", "Ctrl+Shift+U", "blur", "A larger brush blurs more."),
        "drop_retouch": Action("Remove the paint that is on this frame alone", "", "eraser-variant",
                               lambda e: e.painting.clear(), lambda e: _open(e) and e.painting.is_on_retouched_frame),
    }, {
        "send_out": Action("Export this frame to paint...", "", "image-edit-outline",
                           lambda e: e.clean_frames.send_out(), _masked),
        "bring_in": Action("Use a painted frame here...", "", "image-plus", lambda e: e.clean_frames.bring_in(),
                           _masked),
        "drop_painted": Action("Stop using this clean frame", "", "image-remove", lambda e: e.clean_frames.drop(),
                               lambda e: _open(e) and e.clean_frames.is_on_one),
    }, {
        "lock": Action("Lock this frame's fill", "Shift+L", "lock-outline", lambda e: e.reviewing.lock(_here(e)),
                       _lockable, lambda e: _open(e) and e.reviewing.is_locked(e.state.view.frame)),
        "lock_span": Action("Lock or unlock from in to out", "", "", lambda e: e.reviewing.lock(e.state.view.span)),
    }],
    "&Stabilise": [{
        "stabilise": Action("Stabilise", "Ctrl+T", "video-stabilization", lambda e: e.toggle_stabilising(),
                            checked=_stabilising),
        "mask_logo": Action("Make the logo a mask to remove", "", "watermark", lambda e: e.stabilising.mask_logo(),
                            lambda e: bool(e.results.shake_report and e.results.shake_report.logos)),
    }],
    "&View": [{
        "left": _choice("Left eye", "Shift+1", "alpha-l-box-outline", _stereo, arrangement="left"),
        "right": _choice("Right eye", "Shift+2", "alpha-r-box-outline", _stereo, arrangement="right"),
        "pair": _choice("Side by side", "Shift+3", "view-column-outline", _stereo, arrangement="pair"),
        "crossed": _choice("Cross-eyed", "Shift+4", "swap-horizontal", _stereo, arrangement="crossed"),
        "anaglyph": _choice("Anaglyph", "Shift+5", "glasses", _stereo, arrangement="anaglyph"),
        "difference": _choice("Aligned difference between the eyes", "Shift+6", "vector-difference", _stereo,
                              arrangement="difference"),
        "stacks": _switch("Stack a wide pair", "", "view-agenda-outline", "stacks", enabled=_stereo),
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
        "fit": Action("Fit", "F", "fit-to-screen-outline", lambda e: e.viewer.camera.fit()),
        "actual": Action("100 %", "H", "magnify-scan",
                         lambda e: e.viewer.camera.look(e.viewer.camera.centre, 1 / e.viewer.devicePixelRatioF())),
        "loupe": _switch("Loupe", "Shift+H", "magnify-plus-outline", "loupe"),
        "neutral": Action("Reset gain and gamma", "0", "", lambda e: e.state.change(gain=0.0, gamma=1.0)),
    }],
    "&Play": [{
        "play": Action("Play or stop", "Space", "play-pause", lambda e: e.playback.play(int(not e.state.view.playing)),
                       checked=lambda e: bool(e.state.view.playing)),
        "backwards": Action("Play backwards", "J", "menu-left", lambda e: e.playback.play(-1)),
        "stop": Action("Stop", "K", "", lambda e: e.playback.play(0)),
        "forwards": Action("Play forwards", "L", "", lambda e: e.playback.play(1)),
        "bounce": _switch("Bounce in place of looping", "Shift+B", "arrow-left-right", "bounce"),
        "steady": Action("Loop with the cluster or mask held still", "Shift+S", "crosshairs-gps",
                         lambda e: e.reviewing.hold_still(), lambda e: bool(e.state.view.steady) or _picked(e)
                         or _painted(e), lambda e: bool(e.state.view.steady)),
    }, {
        "previous": Action("Previous frame", "Left", "step-backward", lambda e: e.playback.step(-1)),
        "next": Action("Next frame", "Right", "step-forward", lambda e: e.playback.step(1)),
        "first": Action("First frame", "Home", "skip-backward", lambda e: e.playback.step(-len(e.state.shot.frames))),
        "last": Action("Last frame", "End", "skip-forward", lambda e: e.playback.step(len(e.state.shot.frames))),
        "previous_key": Action("Previous key", "Alt+Left", "", lambda e: e.masking.go_to_key(-1), _keyed),
        "next_key": Action("Next key", "Alt+Right", "", lambda e: e.masking.go_to_key(1), _keyed),
    }, {
        "mark_in": Action("Set the in point", "Shift+I", "ray-start", lambda e: e.playback.mark(start=True)),
        "mark_out": Action("Set the out point", "Shift+O", "ray-end", lambda e: e.playback.mark(start=False)),
        "unmark": Action("Clear in and out", "Shift+X", "", lambda e: e.state.change(span=e.state.shot.frames)),
    }],
    "&Window": [
        {f"{title.lower()}_panel": _panel(title) for title in PANELS},
        {"farm": Action("Work on a farm...", "", "server-network", lambda e: e.workers.choose(), _always)},
        {"arrange": Action("Reset the layout", "", "", lambda e: e.layout_reset_wanted.emit())},
    ],
    "He&lp": [{
        "manual": Action("Manual", "F1", "book-open-outline", lambda e: e.manual_wanted.emit("window.md"), _always),
        "keys": Action("The main keys", "", "keyboard-outline", lambda e: e.manual_wanted.emit("window.md#keys"),
                       _always),
    }],
}
# fmt: on
ACTIONS = {name: action for groups in MENUS.values() for group in groups for name, action in group.items()}
