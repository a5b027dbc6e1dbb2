"""Where the artist is in the job, and what to do next."""

from __future__ import annotations

from collections.abc import Callable

from twinplate.app.shell.actions import ACTIONS
from twinplate.core.roto.sam import hub
from twinplate.widgets.results import Results
from twinplate.widgets.state import State
from twinplate.widgets.viewer.source_map import LEGENDS


def _has_masks(state: State) -> bool:
    return any(not mask.is_blank for mask in state.project.masks)


def steps_done(state: State, results: Results, *, exported: bool) -> list[bool]:
    """Track, pick, paint, fill and export."""
    tracked = state.project.clusters is not None
    picked = state.view.cluster is not None or _has_masks(state)
    return [tracked, tracked and picked, _has_masks(state), _has_masks(state) and results.filling, exported]


def hint(state: State, results: Results, key: Callable[[str], str]) -> str:
    """`key` says how to reach an action."""
    view = state.view
    tool = ACTIONS[state.view.tool].hint
    if view.mode in LEGENDS:
        return LEGENDS[view.mode]
    if results.filling:
        following = f"{key('compare')} compares with the original, and {key('export')} exports."
    elif _has_masks(state):
        following = f"Check a few frames, and paint again where it slips. Then {key('fill')} fills."
    elif view.tool != "select":
        following = ""
    elif not state.project.clusters:
        following = f"{key('track')} tracks the shot, so that a mask can follow an object."
    elif view.cluster is None:
        following = (
            f"Click the numbered marker on the object. If that shares its colour with more, {key('split')} splits."
        )
    else:
        pointing = f"{key('point')} finds it with a click, " if hub.is_installed() else ""
        following = (
            f"Now mask it: {pointing}{key('rectangle')} draws a box round it, or {key('dense')} finds its edges."
        )
    return following if view.tool == "select" else f"{tool}  {following}"
