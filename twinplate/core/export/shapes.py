"""Bézier shapes for other tools, with every point keyed in every frame. Neither has been opened in its host."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.document.model import Project
from twinplate.core.errors import Fault
from twinplate.core.export.targets import mask_words
from twinplate.core.extent import view_frames
from twinplate.core.files import atomic
from twinplate.core.media.shot import Shot

_NUKE = """\
# Run this in Nuke's Script Editor. It makes a Roto node for each eye.
import json

import nuke
import nuke.rotopaint as rp

nodes = {{}}
for view, name, first, frames, alive in json.loads({data!r}):
    if view not in nodes:
        nodes[view] = nuke.nodes.Roto(label=view)
    curves = nodes[view]["curves"]
    shape = rp.Shape(curves)
    shape.name = name
    for index, (_, start, _) in enumerate(frames[0]):
        shape.append(rp.ShapeControlPoint(*start))
        for frame, knots in enumerate(frames, first):
            before, point, after = knots[index]
            shape[index].center.addPositionKey(frame, rp.CVec3(*point, 1))
            for tangent, handle in ((shape[index].leftTangent, before), (shape[index].rightTangent, after)):
                tangent.addPositionKey(frame, rp.CVec3(handle[0] - point[0], handle[1] - point[1], 0))
    for frame, shown in enumerate(alive, first):
        shape.getAttributes().set(frame, "opc", float(shown))
    curves.rootLayer.append(shape)
    curves.changed()
"""


class _Baked(NamedTuple):
    view: str
    name: str
    knots: np.ndarray
    """(frames, knots, 3, 2), from the top left corner of the top left pixel."""
    alive: list[bool]


def _baked(project: Project, shot: Shot) -> Iterator[_Baked]:
    names = mask_words(project)
    for mask in project.masks_of(DrawnMask):
        for view in shot.views:
            pictures = view_frames([view], shot.frames)
            alive = [mask.lives_in(at) for at in pictures]
            for number, spline in enumerate(mask.splines, 1):
                knots = [mask.knots(spline, at) for at in pictures]
                if any(alive) and knots[0] is not None:
                    yield _Baked(view, f"{names[mask.id]}_{number}", np.array(knots)[:, :, :3] + 0.5, alive)


def _nuke(shapes: list[_Baked], shot: Shot) -> str:
    """Nuke counts y upwards."""
    rows = [
        (view, name, shot.frames[0], (knots * (1, -1) + (0, shot.size[1])).round(3).tolist(), alive)
        for view, name, knots, alive in shapes
    ]
    return _NUKE.format(data=json.dumps(rows))


def _silhouette(shapes: list[_Baked], shot: Shot) -> str:
    """Silhouette counts from the centre in image heights, and frames from 0."""
    add = ElementTree.SubElement
    width, height = shot.size
    frames = shot.frames
    sizes = {"width": width, "height": height, "pixelAspect": shot.pixel_aspect, "version": 5}
    span = {"workRangeStart": frames[0], "workRangeEnd": frames[-1], "sessionStartFrame": frames[0]}
    root = ElementTree.Element("Silhouette", {key: str(value) for key, value in (sizes | span).items()})
    layers = {
        view: add(add(add(root, "Layer", type="Layer", label=view), "Properties"), "Property", id="objects")
        for view in shot.views
    }
    for view, name, knots, alive in shapes:
        properties = add(add(layers[view], "Object", type="Shape", label=name, shape_type="Bezier"), "Properties")
        opacity, path = (add(properties, "Property", id=what) for what in ("opacity", "path"))
        for index, pose in enumerate((knots - (width / 2, height / 2)) * (shot.pixel_aspect, 1) / height):
            add(opacity, "Key", frame=str(index), interp="hold").text = str(100 * alive[index])
            curve = add(add(path, "Key", frame=str(index), interp="linear"), "Path", closed="True", type="Bezier")
            for knot in pose:
                left, point, right = (f"({x:.7f},{y:.7f})" for x, y in knot)
                add(curve, "Point", left=left, right=right).text = point
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode") + "\n"


def write_shapes(project: Project, shot: Shot, path: Path) -> None:
    """The suffix chooses."""
    if not (writer := {".py": _nuke, ".fxs": _silhouette}.get(path.suffix.lower())):
        raise Fault(f"Cannot write shapes to {path}: the suffix must be .py for Nuke or .fxs for Silhouette.")
    if not (shapes := list(_baked(project, shot))):
        raise Fault(f"There are no Bézier shapes to write to {path}. Painted masks are exported as mattes.")
    with atomic(path) as draft:
        draft.write_text(writer(shapes, shot), encoding="utf-8")
