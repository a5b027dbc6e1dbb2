"""Writing shapes for Nuke: as Roto nodes that can be pasted, or as a Python script that makes them."""

import json
import unicodedata
from collections.abc import Iterator

import numpy as np

from twinplate.core.geometry import transform
from twinplate.core.roto.splines import FEATHER, HANDLES, POINT, Timing, has_feather
from twinplate.core.shapes.formats.layers import Drawing, Keyed, Layer, ShotFormat, decimal, to_4x4
from twinplate.core.shapes.formats.nuke_syntax import BROKEN, CONSTANT, HELD_BEYOND, LINEAR, OPEN, OWN_SLOPES, from_nuke

_PLACES = 7
_MATRIX_PLACES = 15
_SHAPE_FLAGS = 0x200
_OUTLINE_FLAGS = 0x2000
_STROKED = 0x100000
"""The flags that Nuke's own shapes have, and the one that draws an open spline."""
_SMOOTH_FALLOFF = 3
_RANGE = 4

_SCRIPT = """\
# Run this in Nuke's Script Editor. It makes a Roto node for each eye.
import json

import nuke
import nuke.rotopaint as rp

nodes = {{}}
for view, name, attributes, first, frames in json.loads({data!r}):
    if view not in nodes:
        nodes[view] = nuke.nodes.Roto(label=view)
    curves = nodes[view]["curves"]
    shape = rp.Shape(curves)
    shape.name = name
    for index, (_, start, _, _) in enumerate(frames[0]):
        shape.append(rp.ShapeControlPoint(*start))
        point = shape[index]
        for frame, knots in enumerate(frames, first):
            before, centre, after, feather = knots[index]
            point.center.addPositionKey(frame, rp.CVec3(*centre, 1))
            point.featherCenter.addPositionKey(frame, rp.CVec3(*feather, 0))
            for tangent in (point.leftTangent, point.featherLeftTangent):
                tangent.addPositionKey(frame, rp.CVec3(*before, 0))
            for tangent in (point.rightTangent, point.featherRightTangent):
                tangent.addPositionKey(frame, rp.CVec3(*after, 0))
    if "osw" in attributes:
        shape.setFlag(rp.FlagType.eOpenFlag, True)
    for attribute, value in attributes.items():
        shape.getAttributes().set(first, attribute, float(value))
    curves.rootLayer.append(shape)
    curves.changed()
"""


def _relative(knots: np.ndarray, stage: ShotFormat) -> np.ndarray:
    """(..., knots, 4, 2) in Nuke's pixels, with handles and feather counted from their point."""
    knots = transform(np.linalg.inv(from_nuke(stage.size)), knots)
    knots[..., [*HANDLES, FEATHER], :] -= knots[..., [POINT], :]
    return knots


def _attributes(shape: Keyed, *, hidden: bool) -> dict[str, float]:
    """A holdout is black, since the blending mode "minus" would take the matte below zero."""
    style = shape.style
    attributes: dict[str, float] = {"opc": style.opacity / 100, "ft": _SMOOTH_FALLOFF * (style.falloff == "smooth")}
    if not style.closed:
        attributes |= {"osw": style.width, "osf": style.feather}
    elif style.feather:
        attributes |= {"fx": style.feather, "fy": style.feather}
    if style.holdout:
        attributes |= dict.fromkeys("rgba", 0)
    if style.invert:
        attributes["inv"] = 1
    if style.shutter:
        attributes |= {"mbo": 1, "mb": 1, "mbs": style.shutter / 360, "mbsot": 0}
    if shape.lifetime:
        attributes |= {"ltt": _RANGE, "ltn": shape.lifetime[0], "ltm": shape.lifetime[1]}
    if hidden:
        attributes["vis"] = 0
    return attributes


def _braced(*words: str) -> str:
    return "{" + " ".join(words) + "}"


def _word(name: str) -> str:
    """Nuke's curves take only ASCII, so accents are dropped and other letters spelt by their codes."""
    plain = "".join(one for one in unicodedata.normalize("NFKD", name) if one.isalnum() or one in "_-")
    return plain.encode("ascii", "backslashreplace").decode().replace("\\", "_")


def _curve(values: np.ndarray, frames: tuple[int, ...], timings: tuple[Timing, ...]) -> str:
    """The keys of one coordinate. Nuke eases between flat slopes."""
    if len(frames) == 1:
        return decimal(values[0], _PLACES)
    straight = np.array(timings[:-1]) == "linear"
    slopes = np.pad(straight * np.diff(values) / np.diff(frames), 1)
    plain = np.pad(straight, 1, constant_values=True)
    keys = []
    for index, value in enumerate(values):
        if plain[index : index + 2].all():
            passing = f"0 1 0 1 {HELD_BEYOND | LINEAR}"
        else:
            left, right = (decimal(slope, _PLACES) for slope in slopes[index : index + 2])
            passing = f"{left} 1 {right} 1 {HELD_BEYOND | OWN_SLOPES | BROKEN | CONSTANT * (timings[index] == 'hold')}"
        keys.append(_braced(decimal(value, _PLACES), passing))
    return _braced(*keys)


def _outline(shape: Keyed, controls: np.ndarray) -> str:
    """From (keys, knots, 3, 2)."""
    flags = _OUTLINE_FLAGS | (0 if shape.style.closed else _STROKED | OPEN)
    times = _braced(*map(str, shape.frames)) if shape.frames[1:] else str(shape.frames[0])
    paths = controls.reshape(len(controls), -1, 2).transpose(1, 2, 0)
    lines = (_braced(*(_curve(axis, shape.frames, shape.timings) for axis in path)) for path in paths)
    return "\n        ".join([f"{{cc {{f {flags}}} {{px {times}", *lines]) + "}}"


def _shape(shape: Keyed, stage: ShotFormat) -> Iterator[str]:
    knots = _relative(shape.knots, stage)
    soft = shape.style.closed and any(map(has_feather, shape.knots))
    flags = _SHAPE_FLAGS | (0 if shape.style.closed else _STROKED)
    pivot = (decimal(value, 3) for value in knots[0, :, POINT].mean(axis=0))
    attributes = (f"{name} {decimal(value, _PLACES)}" for name, value in _attributes(shape, hidden=False).items())
    yield f"     {{curvegroup {_word(shape.name)} {flags} bezier"
    yield "      {" + _outline(shape, knots[:, :, :FEATHER])
    yield "       " + (_outline(shape, knots[:, :, [HANDLES[0], FEATHER, HANDLES[1]]]) if soft else "idem") + "}"
    yield "      " + _braced("tx", str(shape.frames[0]), *pivot)
    yield "      " + _braced("a", *attributes) + "}"


def _transform(layer: Layer, stage: ShotFormat) -> str:
    """A plain shift where that is all, and otherwise the extra matrix, as Nuke's planar tracker has it."""

    def curve(values: np.ndarray) -> str:
        if not np.ptp(values):
            return decimal(values[0], _MATRIX_PLACES)
        keys = zip(layer.frames, values, strict=True)
        passing = f"0 1 0 1 {HELD_BEYOND | LINEAR}"
        return "\n      " + _braced(*(_braced(str(frame), decimal(at, _MATRIX_PLACES), passing) for frame, at in keys))

    to_ours = from_nuke(stage.size)
    poses = np.linalg.inv(to_ours) @ layer.poses @ to_ours
    pivot = [decimal(side / 2, 1) for side in stage.size]
    if np.allclose(poses[:, :, :2], np.eye(3)[:, :2], rtol=0, atol=1e-13) and np.allclose(poses[:, 2, 2], 1):
        return _braced("t", *pivot, "0", *map(curve, poses[:, :2, 2].T))
    return _braced("t", *pivot, "0 0 0 0 0 0 0 1 1 1 0 0 0 0 0 0 0", *map(curve, to_4x4(poses).reshape(-1, 16).T))


def _node(view: str, layers: list[Layer], stage: ShotFormat) -> Iterator[str]:
    """Nuke lists layers and shapes from the top down."""
    width, height = stage.size
    yield "Roto {"
    yield " inputs 0"
    yield " output alpha"
    yield f' format "{width} {height} 0 0 {width} {height} {stage.pixel_aspect:g}"'
    yield " curves {{{v x3f99999a}"
    yield "  {f 0}"
    yield "  {n"
    yield f"   {{layer Root {{f 0}} {{t {decimal(width / 2, 1)} {decimal(height / 2, 1)}}} {{a}}"
    for layer in reversed(layers):
        yield f"    {{layer {_word(layer.name)} {{f 0}}"
        yield "     " + _transform(layer, stage)
        yield "     {a vis 0}" if layer.hidden else "     {a}"
        for shape in reversed(layer.shapes):
            yield from _shape(shape, stage)
        yield "    }"
    yield "   }}}}"
    yield f" name Twinplate_{view}"
    yield f" label {view}"
    yield "}"


def nuke_nodes(drawing: Drawing, stage: ShotFormat, frames: range) -> str:
    """A Roto node for each eye."""
    return "".join(f"{line}\n" for view, layers in drawing.items() for line in _node(view, layers, stage))


def nuke_script(drawing: Drawing, stage: ShotFormat, frames: range) -> str:
    """Every point is keyed on every frame, with the motion in it."""
    rows = []
    for view, layers in drawing.items():
        stack = [(layer, shape) for layer in layers for shape in layer.shapes]
        for layer, shape in reversed(stack):
            first, last = shape.lifetime or (frames[0], frames[-1])
            knots = _relative(np.array([layer.placed(shape, frame) for frame in range(first, last + 1)]), stage)
            rows.append((view, shape.name, _attributes(shape, hidden=layer.hidden), first, knots.round(3).tolist()))
    return _SCRIPT.format(data=json.dumps(rows))
