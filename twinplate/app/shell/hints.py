"""Where the artist is in the job, and what to do next."""

from collections.abc import Callable

from twinplate.app.shell.actions import ACTIONS
from twinplate.app.shell.workflows import WORKFLOWS
from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.document.effect_masks import EffectMask
from twinplate.widgets.results import Results
from twinplate.widgets.state import State
from twinplate.widgets.viewer.source_map import LEGENDS


def _has_masks(state: State) -> bool:
    return any(not mask.is_blank for mask in state.project.subjects)


def steps_done(state: State, results: Results, *, exported: bool) -> list[bool]:
    """Those of the work at hand."""
    project = state.project
    drawn = project.masks_of(DrawnMask)
    match state.view.workflow:
        case "remove":
            return [_has_masks(state), _has_masks(state) and results.filling, exported]
        case "patch":
            has_patch = any(mask.is_patch for mask in drawn)
            return [has_patch, has_patch and results.filling, exported]
        case "roto":
            is_keyed = any(len({mark.frame for mark in mask.marks}) > 1 for mask in drawn)
            return [_has_masks(state), is_keyed, exported]
        case "stabilise":
            is_shown = results.shake_report is not None and state.view.mode == "stabilised"
            return [project.stabilisation is not None, is_shown, exported]


def hint(state: State, results: Results, key: Callable[[str], str]) -> str:
    """`key` says how to reach an action."""
    view = state.view
    tool = ACTIONS[state.view.tool].hint
    if view.mode in LEGENDS:
        return LEGENDS[view.mode]
    if isinstance(state.mask, EffectMask):
        return f"{key('brush')} adds to this effect, and {key('eraser')} takes from it. Its tick turns it off."
    if results.filling:
        following = f"{key('compare')} compares with the original, and {key('export')} exports."
    elif view.workflow == "roto" and _has_masks(state):
        following = f"Correct it on the frames where it slips. Then {key('export')} exports."
    elif _has_masks(state):
        following = f"Check a few frames, and paint again where it slips. Then {key('fill')} fills."
    elif view.tool != "select":
        following = ""
    elif view.workflow != "remove":
        first = next(iter(WORKFLOWS[view.workflow].steps.values()))
        following = f"{key(first)}: {ACTIONS[first].title}."
    elif not state.project.clusters:
        following = f"Press {key('point')} and drag a box round an object, to remove it with its shadow."
    elif view.cluster is None:
        following = f"Click the object's numbered marker. If it has no colour of its own, {key('isolate')} isolates it."
    else:
        following = f"{key('dense')} removes it, or {key('rectangle')} draws a box that rides with it."
    return following if view.tool == "select" else f"{tool}  {following}"
