"""The kinds of work that the window is laid out for."""

from typing import NamedTuple, get_args

from twinplate.widgets.state import ShapeToolName, SurfaceToolName, WorkflowName


class Workflow(NamedTuple):
    title: str
    steps: dict[str, str]
    """By title, the action that each runs."""
    panels: tuple[str, ...]
    """Those that it needs besides the masks, the chief one first."""


WORKFLOWS: dict[WorkflowName, Workflow] = {
    "remove": Workflow("Remove", {"Point": "point", "Fill": "fill", "Export": "export"}, ("Fill", "Clusters")),
    "patch": Workflow("Patch", {"Surface": "patch", "Patch": "fill", "Export": "export"}, ("Surface", "Fill")),
    "roto": Workflow("Roto", {"Draw": "pen", "Adjust": "adjust", "Export": "export"}, ("Shapes", "Clusters")),
    "stabilise": Workflow(
        "Stabilise",
        {"Stabilise": "stabilise", "Review": "show_stabilised", "Export": "export"},
        ("Stabilise", "Clusters"),
    ),
}
OF_TOOL: dict[str, WorkflowName] = {"point": "remove"}
OF_TOOL |= dict.fromkeys(get_args(ShapeToolName), "roto")
OF_TOOL |= dict.fromkeys(get_args(SurfaceToolName), "patch")
