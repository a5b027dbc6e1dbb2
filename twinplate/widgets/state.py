"""What the widgets show. They read it, and change the project only by emitting intents."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from PyQt6.QtCore import QObject, pyqtSignal

from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.document.effect_masks import EffectMask
from twinplate.core.document.model import AnyMask, Project
from twinplate.core.extent import ViewFrame, view_frames
from twinplate.core.media.shot import Shot
from twinplate.core.motion.poses import Motion
from twinplate.core.paint.strokes import BrushName, Colour
from twinplate.core.shapes.editing import soft_weights

Arrangement = Literal["pair", "crossed", "left", "right", "anaglyph", "difference"]
Mode = Literal[
    "original", "overlay", "matte", "result", "wipe", "change", "sources", "confidence", "disparity", "stabilised"
]
Glasses = Literal["dubois", "colour", "grey"]
ShapeToolName = Literal["pen", "wire", "ellipse", "box", "adjust"]
SurfaceToolName = Literal["patch", "markers", "rig"]
ToolName = Literal["select", "isolate", "split", "merge", "gather", "point", "brush", "eraser", "rectangle", "lasso"]
WorkflowName = Literal["remove", "patch", "roto", "stabilise"]
EditRange = Literal["frame", "range", "all"]


class Selection(NamedTuple):
    """Shapes of one mask, by their places in it."""

    mask: str | None = None
    shapes: frozenset[int] = frozenset()
    points: frozenset[tuple[int, int]] = frozenset()
    """Each as a shape and a knot. With none, the shapes are selected whole."""


NOTHING = Selection()


@dataclass(frozen=True)
class BrushSettings:
    """Of the brushes that change the picture. Shares are in per cent."""

    hardness: int = 70
    opacity: int = 100
    colour: Colour = (0.5, 0.5, 0.5)
    source: Literal["here", "frame", "eye"] = "here"
    frames: int = -1
    """By how many another frame that is read comes later."""
    carried: bool = True
    """Whether a stroke on what is removed goes on a clean frame, and so reaches other pictures."""


@dataclass(frozen=True)
class View:
    """Everything on screen that is neither saved nor undone."""

    frame: int = 0
    span: range = range(1)
    """From the in point to the out point."""
    playing: int = 0
    """1 forwards, -1 backwards."""
    bounce: bool = False

    workflow: WorkflowName = "remove"
    tool: ToolName | BrushName | ShapeToolName | SurfaceToolName = "select"
    radius: float = 16.0
    brush: BrushSettings = BrushSettings()
    alt: bool = False
    """Whether the next click or drag counts as one with Alt, which many window managers take for themselves."""
    edit_range: EditRange = "frame"
    """Which frames an edit of a mask applies to."""
    cluster: int | None = None
    """The one that is selected."""
    hovered: int | None = None
    mask: str | None = None
    """The current one's id."""
    selection: Selection = NOTHING
    softness: int = 0
    """Pixels along an outline over which a move of the selected points fades out."""
    magnetic: bool = False
    """Whether a point snaps to an edge when it is put down."""
    onion: bool = False
    tolerance: float = 0.0
    """For tracing, in pixels. With 0 it suits the mask."""

    arrangement: Arrangement = "pair"
    stacks: bool = True
    """Whether a pair goes one above the other when that shows it much larger."""
    glasses: Glasses = "dubois"
    convergence: int = 0
    """Pixels by which the right eye is shifted in an anaglyph."""
    mode: Mode = "result"
    wipe: float = 0.5
    gain: float = 0.0
    """In stops."""
    gamma: float = 1.0
    steady: tuple[Motion, int] | None = None
    """A motion that is held still, as it is in some frame."""
    flat: bool = False
    """Whether the current mask's surface is shown square on."""
    loupe: bool = False
    tracks: bool = True
    masks: bool = True
    solo: bool = False
    """Whether the current mask and its effects are shown alone."""
    tint: int = 35
    """How strongly masks colour the picture, in per cent. With 0 they are outlines."""
    overlays: bool = True


def _workflow_of(project: Project) -> WorkflowName:
    """What a project that has just been opened seems to be for."""
    masks = project.subjects
    if project.stabilisation:
        return "stabilise"
    if masks and all(isinstance(mask, DrawnMask) and mask.is_patch for mask in masks):
        return "patch"
    return "roto" if masks and all(mask.role == "matte" for mask in masks) else "remove"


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
        self.view = View()
        self.is_open = False

    def open(self, project: Project, shot: Shot) -> None:
        self.project = project
        self.shot = shot
        self.is_open = True
        radius = max(4, round(max(shot.size) / 60))
        mask = project.masks[0].id if project.masks else None
        self.view = View(shot.frames[0], shot.frames, workflow=_workflow_of(project), radius=radius, mask=mask)
        self.opened.emit()
        self.edited.emit()
        self.viewed.emit(self.view)

    def show(self, project: Project) -> None:
        mask = self._current_mask_in(project)
        self.project = project
        clusters = project.clusters
        cluster = self.view.cluster if clusters and self.view.cluster in clusters.numbers else None
        self.view = replace(self.view, cluster=cluster, mask=mask)
        self.edited.emit()

    def _current_mask_in(self, project: Project) -> str | None:
        """The same one or, if that has gone, the one that it was an effect of, or whichever has taken its place."""
        for mask in (self.mask, self.subject):
            if mask and project.mask(mask.id):
                return mask.id
        ids = [mask.id for mask in project.subjects]
        return ids[min(self.mask_row, len(ids) - 1)] if ids else None

    def change(self, **changes: Any) -> None:
        before = self.view
        self.view = replace(self.view, **changes)
        if self.view != before:
            self.viewed.emit(before)

    def change_brush(self, **changes: Any) -> None:
        self.change(brush=replace(self.view.brush, **changes))

    def go_to(self, frame: int) -> None:
        self.change(frame=min(max(frame, self.shot.frames[0]), self.shot.frames[-1]))

    @property
    def mask(self) -> AnyMask | None:
        return self.project.mask(self.view.mask)

    @property
    def subject(self) -> AnyMask | None:
        """The current mask or, if that is an effect, its parent."""
        mask = self.mask
        return self.project.mask(mask.parent) if isinstance(mask, EffectMask) else mask

    @property
    def shown_masks(self) -> list[AnyMask]:
        """Those that the artist has not put out of sight."""
        if self.view.solo and (subject := self.subject):
            return [subject, *self.project.effects(subject)]
        return [mask for mask in self.project.masks if not self.project.entry(mask).hidden]

    @property
    def drawn_mask(self) -> DrawnMask | None:
        """The current mask, if it is one that can be drawn on."""
        return self.project.drawn_mask(self.view.mask)

    @property
    def surface_mask(self) -> DrawnMask | None:
        """The current subject, if it rides on a surface."""
        mask = self.subject
        return mask if isinstance(mask, DrawnMask) and mask.surface else None

    def select(self, shapes: Iterable[int] = (), points: Iterable[tuple[int, int]] = ()) -> None:
        """Whole shapes of the current mask, or some of their points, or nothing."""
        points = frozenset(points)
        self.change(selection=Selection(self.view.mask, frozenset(shapes) | {shape for shape, _ in points}, points))

    @property
    def selection(self) -> dict[int, np.ndarray]:
        """For each selected shape that the current mask still has, in order, whether each point is selected."""
        chosen = self.view.selection
        mask = self.drawn_mask
        if not mask or mask.id != chosen.mask:
            return {}
        flags = {
            index: np.full(len(mask.splines[index].poses[0].knots), not chosen.points)
            for index in sorted(chosen.shapes)
            if index < len(mask.splines)
        }
        for index, knot in chosen.points:
            if index in flags and knot < len(flags[index]):
                flags[index][knot] = True
        return flags

    def weights(self, shapes: Mapping[int, np.ndarray]) -> dict[int, np.ndarray]:
        """Given the knots of selected shapes, how much each of their points takes of a move."""
        splines = mask.splines if (mask := self.drawn_mask) else ()
        chosen = self.selection
        return {
            index: soft_weights(knots, chosen[index], self.view.softness, closed=splines[index].style.closed)
            for index, knots in shapes.items()
        }

    @property
    def mask_row(self) -> int:
        """The current subject's place among the project's."""
        subject = self.subject
        return next((row for row, mask in enumerate(self.project.subjects) if mask is subject), 0)

    @property
    def on_screen(self) -> list[ViewFrame]:
        """The current frame, in each eye."""
        return view_frames(self.shot.views, [self.view.frame])

    @property
    def panes(self) -> list[tuple[str, ...]]:
        """The views that each pane shows. Of two in one pane, the first is the one that is drawn on."""
        views = self.shot.views
        arrangement = self.view.arrangement
        if arrangement in ("anaglyph", "difference"):
            return [views]
        order = {"pair": views, "crossed": views[::-1], "left": views[:1], "right": views[-1:]}
        return [(view,) for view in order[arrangement]]
