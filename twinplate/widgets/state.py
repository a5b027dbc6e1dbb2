"""What the widgets show. They read it, and change the project only by emitting intents."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

from PyQt6.QtCore import QObject, pyqtSignal

from twinplate.core.media.shot import Shot
from twinplate.core.project.model import AnyMask, Project

Arrangement = Literal["pair", "left", "right", "anaglyph"]
ToolName = Literal["select", "split", "merge", "gather", "brush", "eraser", "rectangle", "lasso"]


@dataclass(frozen=True)
class View:
    """Everything on screen that is neither saved nor undone."""

    frame: int = 0
    arrangement: Arrangement = "pair"
    tool: ToolName = "select"
    radius: float = 16.0
    cluster: int | None = None
    """The one that is selected."""
    hovered: int | None = None
    mask: int = 0
    """The current one's place among the project's masks."""
    tracks: bool = True
    masks: bool = True
    overlays: bool = True
    matte: bool = False
    result: bool = True
    tint: Literal["", "sources", "confidence"] = ""


class State(QObject):
    """The open shot, the latest project, and the view of them."""

    opened = pyqtSignal()
    edited = pyqtSignal()
    viewed = pyqtSignal(View)
    """Carries the view as it was before."""

    shot: Shot
    project: Project

    def __init__(self) -> None:
        super().__init__()
        self.view, self.is_open = View(), False

    def open(self, project: Project, shot: Shot) -> None:
        self.project, self.shot, self.is_open = project, shot, True
        self.view = View(frame=shot.frames[0], radius=max(4, round(max(shot.size) / 60)))
        self.opened.emit()
        self.edited.emit()
        self.viewed.emit(self.view)

    def show(self, project: Project) -> None:
        self.project, clusters = project, project.clusters
        cluster = self.view.cluster if clusters and self.view.cluster in clusters.numbers else None
        self.view = replace(self.view, cluster=cluster, mask=max(min(self.view.mask, len(project.masks) - 1), 0))
        self.edited.emit()

    def change(self, **changes: Any) -> None:
        before, self.view = self.view, replace(self.view, **changes)
        if self.view != before:
            self.viewed.emit(before)

    def go_to(self, frame: int) -> None:
        self.change(frame=min(max(frame, self.shot.frames[0]), self.shot.frames[-1]))

    @property
    def mask(self) -> AnyMask | None:
        masks = self.project.masks
        return masks[self.view.mask] if self.view.mask < len(masks) else None

    @property
    def panes(self) -> list[tuple[str, ...]]:
        """The views that each pane shows; two in one pane make an anaglyph."""
        views = self.shot.views
        if self.view.arrangement == "anaglyph":
            return [views]
        return [(view,) for view in {"pair": views, "left": views[:1], "right": views[-1:]}[self.view.arrangement]]
