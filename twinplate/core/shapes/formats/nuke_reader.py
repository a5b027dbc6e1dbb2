"""Reading the shapes of Nuke's Roto and RotoPaint nodes, as Nuke 7 and later save them, and its CornerPin2D."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from twinplate.core.geometry import transform
from twinplate.core.media.naming import LEFT, RIGHT
from twinplate.core.roto.splines import HANDLES, POINT, WIDEST
from twinplate.core.shapes.editing import polygon
from twinplate.core.shapes.formats.findings import Findings, from_b_spline
from twinplate.core.shapes.formats.layers import to_3x3
from twinplate.core.shapes.formats.nuke_syntax import (
    OPEN,
    Curve,
    Item,
    Node,
    from_nuke,
    knob_curve,
    listed,
    nodes_in,
    number,
    pairs,
    roto_curve,
)
from twinplate.core.surfaces.quads import is_convex, pinned, rectangle

_ROTO_NODES = {"Roto", "RotoPaint"}
_IDLE_NODES = {"Root", "Viewer", "Read", "Write", "Dot", "BackdropNode", "StickyNote", "NoOp", "JoinViews"}
"""They change no matte."""
_AT_REST = (0,) * 9 + (1,) * 3 + (0,) * 7 + tuple(np.eye(4).ravel())
"""A transform: pivot, shift, turn, scale and two skews, each as x, y and z; the order of the skews; a 4x4 matrix."""
_ADDING = {0, 1, 5, 7}
"""The blending modes over, max, screen and plus."""
_SUBTRACTING = {11, 12}
"""From and minus."""
_UNTIL, _SINGLE, _FROM, _RANGE = range(1, 5)
"""The kinds of lifetime."""
_SAME_HANDLES = 0.5
"""Pixels by which a feather's handles may differ from the shape's, unmentioned."""


class _Parent(NamedTuple):
    """What a node or a layer hands down."""

    names: tuple[str, ...]
    poses: np.ndarray
    opacity: np.ndarray
    hidden: bool
    eye: str
    shutter: float | None
    """In frames, if the node blurs all of its shapes alike."""


def _sections(items: list[Item]) -> dict[str, list[Item]]:
    """By the word that each pair of braces begins with, the rest of it."""
    return {item[0]: item[1:] for item in items if isinstance(item, list) and item and isinstance(item[0], str)}


def _timed(sections: dict[str, list[Item]], word: str) -> tuple[list[Item], list[float] | None]:
    """A section's curves. Under its word with an x, they share the times that come first."""
    if not (shared := sections.get(f"{word}x")):
        return sections.get(word, []), None
    times, *curves = shared
    return curves, [number(time) for time in ([times] if isinstance(times, str) else times)]


def _matrices(count: int, rows: list[list[Any]]) -> np.ndarray:
    """(count, 3, 3) affine maps, from two rows of numbers or of (count,) arrays."""
    return np.array([[np.broadcast_to(value, count) for value in row] for row in (*rows, (0, 0, 1))]).transpose(2, 0, 1)


class _Element:
    """A layer or a shape."""

    def __init__(self, findings: Findings, name: str, items: list[Item]) -> None:
        self._findings = findings
        self._name = name
        self._sections = _sections(items)
        self._attributes = pairs(self._sections.get("a", []))

    def _lack(self, what: str) -> None:
        self._findings.lack(what, self._name)

    def _curve(self, item: Item, times: list[float] | None = None, default: float = 0) -> Curve:
        lacks: set[str] = set()
        curve = roto_curve(item, times, default, lacks)
        for what in lacks:
            self._lack(what)
        return curve

    def _values(self, attribute: str, default: float) -> np.ndarray:
        return self._curve(self._attributes.get(attribute, []), None, default).at(self._findings.frames)

    def _setting(self, attribute: str, default: float, what: str) -> float:
        return self._findings.steady(self._values(attribute, default), what, self._name)

    def _poses(self) -> np.ndarray:
        items, times = _timed(self._sections, "t")
        curves = [self._curve(item, times, rest) for item, rest in zip(items, _AT_REST, strict=False)]
        curves += map(Curve.constant, _AT_REST[len(curves) :])
        self._findings.note_times(time for curve in curves for time in curve.times)
        values = np.array([curve.at(self._findings.frames) for curve in curves])
        pivot, shift, turn, scale, skew_x, skew_y = np.split(values[:18], 6)
        maps = partial(_matrices, values.shape[1])
        cos, sin = np.cos(np.radians(turn[2])), np.sin(np.radians(turn[2]))
        skews = [maps([[1, skew_x[0], 0], [0, 1, 0]]), maps([[1, 0, 0], [skew_y[0], 1, 0]])]
        first, second = skews[::-1] if values[18].any() else skews
        placing = maps([[cos, -sin, pivot[0] + shift[0]], [sin, cos, pivot[1] + shift[1]]])
        sizing = maps([[scale[0], 0, -scale[0] * pivot[0]], [0, scale[1], -scale[1] * pivot[1]]])
        return to_3x3(values[19:].T.reshape(-1, 4, 4)) @ placing @ second @ first @ sizing

    def _alive(self) -> np.ndarray:
        frames = self._findings.frames
        kind, first, last = (self._setting(name, 0, "lifetime") for name in ("ltt", "ltn", "ltm"))
        spans = {_UNTIL: (-np.inf, last), _SINGLE: (first, first), _FROM: (first, np.inf), _RANGE: (first, last)}
        start, end = sorted(spans.get(round(kind), (-np.inf, np.inf)))
        return (start <= frames) & (frames <= end)

    def within(self, parent: _Parent) -> _Parent:
        self._findings.spend(1, len(self._findings.frames))
        visible = self._values("vis", 1) > 0.5
        opacity = self._values("opc", 1).clip(0, 1) * self._alive() * (visible | ~visible.any())
        return parent._replace(
            names=(*parent.names, self._name),
            poses=parent.poses @ self._poses(),
            opacity=parent.opacity * opacity,
            hidden=parent.hidden or not visible.any(),
        )

    def check_layer(self, *, is_root: bool) -> None:
        if self._values("fx", 0).any() or self._values("fy", 0).any():
            self._lack("a feather on a whole layer")
        centre = [2 * number(item) for item in self._sections.get("t", [])[:2] if isinstance(item, str)]
        width, height = self._findings.stage.size
        if is_root and len(centre) == 2 and all(centre) and centre != [width, height]:
            remark = f"It was drawn on {centre[0]:g}x{centre[1]:g} pixels, and the shot has {width}x{height}."
            self._findings.remarks.append(f"{remark} As in Nuke, shapes keep their place from the bottom left.")

    def _style(self, parent: _Parent, *, closed: bool, thickness: float) -> dict[str, Any]:
        mode = self._setting("bm", 0, "blending mode")
        if mode not in _ADDING | _SUBTRACTING:
            self._lack("a blending mode that neither adds nor subtracts")
        colour = self._setting("a", 1, "colour")
        if colour not in (0, 1):
            self._lack("a grey alpha")
        across, down = (self._setting(name, 0, "feather") for name in ("fx", "fy"))
        if across != down:
            self._lack("a feather that differs across and down")
        feather = ((across + down) / 2 if closed else self._setting("osf", 0, "feather")) * self._is_feathered
        ramp = self._setting("ft", 0, "feather")
        if self._setting("ff", 1, "feather") != 1 or ramp not in (0, 3):
            self._lack("a feather falloff other than linear or smooth")
        shutter = parent.shutter
        if shutter is None:
            shutter = self._setting("mbs", 0.5, "shutter") * bool(self._setting("mbo", 0, "shutter"))
        if shutter and self._setting("mbsot", 0, "shutter"):
            self._lack("a shutter that is not centred")
        return {
            "closed": closed,
            "width": 2.0 if closed else float(np.clip(self._setting("osw", 10, "width") * thickness, 0, WIDEST)),
            "feather": float(np.clip(feather, -WIDEST, WIDEST)),
            "falloff": "smooth" if ramp else "linear",
            "shutter": round(float(np.clip(360 * shutter, 0, 720)), 3),
            "invert": bool(self._setting("inv", 0, "inversion")),
            "holdout": (mode in _SUBTRACTING) != (colour < 0.5),
        }

    @property
    def _is_feathered(self) -> bool:
        return bool(self._setting("fo", 1, "feather"))

    def _outline(self, item: Item) -> tuple[list[list[Curve]], list[float], bool]:
        """The x and y of each control point, the widths that any have, and whether the outline is closed."""
        sections = _sections(listed(item))
        items, times = _timed(sections, "p")
        controls = []
        widths = []
        for control in map(listed, items):
            if (own := _sections(control[:1]).get("a")) is not None:
                control = control[1:]
                if (width := pairs(own).get("osw")) is not None:
                    widths.append(self._curve(width, None, 1).keys[0].value)
            controls.append([self._curve(axis, times) for axis in [*control, [], []][:2]])
        if times and controls:  # A shape that never moves still has its key.
            controls[0] = [curve if curve.keyed else _keyed_on(curve, times) for curve in controls[0]]
        flags = int(sum(map(number, sections.get("f", [])[:1])))
        return controls, widths, not flags & OPEN

    def read_shape(self, parent: _Parent, basis: Item, outlines: list[Item]) -> None:
        if basis not in ("bezier", "bspline") or not outlines:
            self._lack("a kind of curve other than Bézier or B-spline")
            return
        controls, widths, closed = self._outline(outlines[0])
        has_feather = len(outlines) > 1 and outlines[1] != "idem" and self._is_feathered and closed
        feather = self._outline(outlines[1])[0] if has_feather else []
        per_point = 3 if basis == "bezier" else 1
        if len(controls) % per_point or len(feather) not in (0, len(controls)):
            raise ValueError(f"the points of {self._name[:40]!r} are incomplete")
        if basis == "bspline":
            self._lack("a B-spline, which becomes a Bézier shape without its tension")
        if not closed and len(set(widths)) > 1:
            self._lack("a width for each point")

        def sampled(curves: list[list[Curve]], frames: np.ndarray) -> np.ndarray:
            values = np.array([[curve.at(frames) for curve in control] for control in curves]).transpose(2, 0, 1)
            return values.reshape(len(frames), -1, 3, 2) if basis == "bezier" else from_b_spline(values, closed=closed)

        def knots_at(frames: np.ndarray) -> np.ndarray:
            knots = sampled(controls, frames)
            soft = sampled(feather, frames) if feather else np.zeros_like(knots)
            if basis == "bezier":
                if feather and np.abs(soft - knots)[:, :, HANDLES].max() > _SAME_HANDLES:
                    self._lack("a feather with handles of its own")
                knots[:, :, HANDLES] += knots[:, :, [POINT]]
            return np.concatenate([knots, knots[:, :, [POINT]] + soft[:, :, [POINT]]], axis=2)

        own = self.within(parent)
        self._findings.add(
            own.names,
            points=len(controls) // per_point,
            times={time for control in controls + feather for curve in control for time in curve.times},
            knots_at=knots_at,
            poses=own.poses,
            opacity=own.opacity,
            style=self._style(parent, closed=closed, thickness=float(np.mean(widths or [1]))),
            eye=own.eye,
            hidden=own.hidden,
        )


def _keyed_on(constant: Curve, times: list[float]) -> Curve:
    return Curve([constant.keys[0]._replace(time=time) for time in times])


def _read_elements(findings: Findings, items: list[Item], parent: _Parent) -> None:
    """Nuke lists them from the top down."""
    for item in reversed(items):
        match item:
            case ["layer", str(name), *rest]:
                layer = _Element(findings, name, rest)
                layer.check_layer(is_root=len(parent.names) == 1)
                _read_elements(findings, rest, layer.within(parent))
            case ["curvegroup", str(name), _, basis, list(outlines), *rest]:
                _Element(findings, name, rest).read_shape(parent, basis, outlines)
            case ["cubiccurve", str(name), *_]:
                findings.lack("a paint stroke", name)
            case ["layer" | "curvegroup", *_]:
                raise ValueError("a shape or a layer is damaged")


def _eye_of(node: Node) -> str:
    return next((eye for eye in (LEFT, RIGHT) if eye == node.word("label") or node.name.endswith(f"_{eye}")), "")


def _read_roto(findings: Findings, node: Node) -> None:
    curves = listed(node.knobs.get("curves", []))
    trees = [tree for item in curves if isinstance(item, list) and (tree := _sections(item).get("n"))]
    if curves and not trees:
        findings.lack("curves as Nuke 6 saved them, which a later Nuke must save again", node.name)
    shutter = None
    if node.word("motionblur_mode") == "global":
        shutter = number(node.word("global_motionblur_shutter") or "0.5")
    count = len(findings.frames)
    poses = np.tile(from_nuke(findings.stage.size), (count, 1, 1))
    eye = node.word("label") if node.word("label") in (LEFT, RIGHT) else ""
    for tree in trees:
        _read_elements(
            findings, tree, _Parent((node.name,), poses, np.ones(count), node.is_on("disable"), eye, shutter)
        )


def _sampled(findings: Findings, curves: list[Curve]) -> np.ndarray:
    """(frames, curves)."""
    findings.note_times(time for curve in curves for time in curve.times)
    findings.spend(len(curves), len(findings.frames))
    return np.array([curve.at(findings.frames) for curve in curves]).T


def _pin_poses(findings: Findings, node: Node, side: str) -> np.ndarray:
    """(frames, 3, 3) maps from a rectangle of the frame's size to a CornerPin2D's "from" or "to" corners."""
    size = findings.stage.size
    whole = rectangle(size)[::-1]
    curves: list[Curve] = []
    for corner, default in enumerate(whole, 1):
        axes = listed(node.knobs.get(f"{side}{corner}", [str(value) for value in default]))
        if len(axes) != 2:
            raise ValueError(f"a corner of {node.name[:40]!r} is not an x and a y")
        curves += [knob_curve(axis, size) for axis in axes]
    corners = _sampled(findings, curves).reshape(-1, 4, 2)
    if not all(map(is_convex, corners)):
        raise ValueError(f"the corners of {node.name[:40]!r} cross or lie in a line")
    return np.array([pinned(size, quad) for quad in transform(from_nuke(size), corners)])


def _extra_matrix(findings: Findings, node: Node) -> np.ndarray:
    """(frames, 3, 3) in our pixels. Trackers often bake their whole motion into it."""
    rows = listed(node.knobs["transform_matrix"])
    if [len(listed(row)) for row in rows] != [4] * 4:
        raise ValueError(f"the extra matrix of {node.name[:40]!r} is not four rows of four")
    curves = [knob_curve(cell, findings.stage.size) for row in rows for cell in row]
    to_ours = from_nuke(findings.stage.size)
    return to_ours @ to_3x3(_sampled(findings, curves).reshape(-1, 4, 4)) @ np.linalg.inv(to_ours)


def _read_corner_pin(findings: Findings, node: Node) -> None:
    """As the quadrilateral that it pins to, which rides on its motion. Of one that stabilises, that is "from"."""
    quad = polygon(rectangle(findings.stage.size))
    sides = [_pin_poses(findings, node, side) for side in ("to", "from")]
    animated = [poses for poses in sides if np.ptp(poses, axis=0).any()]
    moving = next(iter(animated), sides[node.is_on("invert")])
    if animated[1:]:
        findings.lack('animated "from" corners beside animated "to" corners', node.name)
    if "transform_matrix" in node.knobs and np.array_equal(sides[0], sides[1]):
        moving = _extra_matrix(findings, node) @ moving
    elif "transform_matrix" in node.knobs:
        findings.lack("an extra matrix beside corners that pin", node.name)
    findings.add(
        (node.name,),
        points=len(quad),
        times=set(),
        knots_at=lambda _: quad[None],
        poses=moving,
        opacity=np.ones(len(moving)),
        style={},
        eye=_eye_of(node),
        hidden=node.is_on("disable"),
    )


def read_nuke(data: bytes, findings: Findings, *, motion: bool) -> None:
    """Corner pins are read if `motion` is wanted, or where there is nothing else."""
    nodes = nodes_in(data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig", "replace"))
    rotos = {node.kind for node in nodes} & _ROTO_NODES
    pins = {node.kind for node in nodes} & {"CornerPin2D"}
    wanted = (pins or rotos) if motion else (rotos or pins)
    for node in nodes:
        if node.kind in wanted:
            (_read_roto if node.kind in _ROTO_NODES else _read_corner_pin)(findings, node)
        elif node.kind not in _IDLE_NODES and not motion:
            findings.lack("other nodes", node.name)
