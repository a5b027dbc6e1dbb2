"""Writing Silhouette's .fxs.

What its format has no known place for goes into attributes of our own: `feather` on a point, and `falloff` and
`shutterAngle` on a shape.
"""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from twinplate.core.geometry import transform
from twinplate.core.roto.splines import FEATHER, HANDLES, POINT, Timing, has_feather
from twinplate.core.shapes.formats.layers import Drawing, Keyed, Layer, ShotFormat, decimal, to_4x4

INTERPOLATIONS: dict[Timing, str] = {"linear": "linear", "ease": "easeInOut", "hold": "hold"}
_PLACES = 10
_MATRIX_PLACES = 14


def from_silhouette(stage: ShotFormat) -> np.ndarray:
    """The 3x3 map to our pixels from its own units: the frame's height, about its centre."""
    width, height = stage.size
    return np.array([[height / stage.pixel_aspect, 0, (width - 1) / 2], [0, height, (height - 1) / 2], [0, 0, 1]])


def _tuple(values: Iterable[float], places: int = _PLACES) -> str:
    return "(" + ",".join(decimal(value, places) for value in values) + ")"


def _set(properties: Element, name: str, value: object) -> None:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    SubElement(SubElement(properties, "Property", id=name, constant="True"), "Value").text = text


def _add_opacity(properties: Element, shape: Keyed, stage: ShotFormat) -> None:
    """Which is how Silhouette keeps a lifetime."""
    opacity = decimal(shape.style.opacity, _PLACES)
    if not shape.lifetime:
        _set(properties, "opacity", opacity)
        return
    first, last = shape.lifetime
    keys = SubElement(properties, "Property", id="opacity")
    for frame, value in ((first - 1, "0"), (first, opacity), (last + 1, "0")):
        if frame in stage.frames:
            SubElement(keys, "Key", frame=str(frame - stage.frames[0]), interp="hold").text = value


def _add_shape(objects: Element, shape: Keyed, stage: ShotFormat) -> None:
    style = shape.style
    height = stage.size[1]
    own = {"falloff": style.falloff} | ({"shutterAngle": decimal(style.shutter, 3)} if style.shutter else {})
    element = SubElement(objects, "Object", {"type": "Shape", "label": shape.name, "shape_type": "Bezier"} | own)
    properties = SubElement(element, "Properties")
    _add_opacity(properties, shape, stage)
    _set(properties, "mode", "Subtract" if style.holdout else "Add")
    _set(properties, "invert", style.invert)
    _set(properties, "motionBlur", bool(style.shutter))
    if style.feather:
        _set(properties, "blur", decimal(100 * abs(style.feather) / height, _PLACES))
        _set(properties, "blurType", "Outer" if style.feather > 0 else "Inner")
    if not style.closed:
        _set(properties, "strokeWidth", decimal(style.width / height, _PLACES))
    path = SubElement(properties, "Property", id="path")
    soft = any(map(has_feather, shape.knots))
    keys = transform(np.linalg.inv(from_silhouette(stage)), shape.knots)
    for frame, timing, knots in zip(shape.frames, shape.timings, keys, strict=True):
        key = SubElement(path, "Key", frame=str(frame - stage.frames[0]), interp=INTERPOLATIONS[timing])
        curve = SubElement(key, "Path", closed=str(style.closed), type="Bezier")
        for knot in knots:
            point = SubElement(curve, "Point", {"feather": _tuple(knot[FEATHER] - knot[POINT])} if soft else {})
            point.text = ",".join(map(_tuple, knot[[POINT, *HANDLES]]))


def _objects(properties: Element) -> Element:
    return SubElement(properties, "Property", id="objects", constant="True", expanded="True")


def _add_layer(objects: Element, layer: Layer, stage: ShotFormat) -> None:
    element = SubElement(objects, "Object", type="Layer", label=layer.name, hidden=str(layer.hidden))
    properties = SubElement(element, "Properties")
    if layer.moves:
        to_ours = from_silhouette(stage)
        keys = SubElement(properties, "Property", id="transform.matrix")
        for frame, matrix in zip(layer.frames, to_4x4(np.linalg.inv(to_ours) @ layer.poses @ to_ours), strict=True):
            key = SubElement(keys, "Key", frame=str(frame - stage.frames[0]), interp="linear")
            key.text = _tuple(matrix.T.ravel(), _MATRIX_PLACES)
    shapes = _objects(properties)
    for shape in layer.shapes:
        _add_shape(shapes, shape, stage)


def silhouette_shapes(drawing: Drawing, stage: ShotFormat, frames: range) -> str:
    """A layer for each eye. Keys count from the shot's first frame, and `frames` are the work range."""
    width, height = stage.size
    sizes = {"width": width, "height": height, "pixelAspect": stage.pixel_aspect, "version": 5}
    span = {"workRangeStart": frames[0], "workRangeEnd": frames[-1], "sessionStartFrame": stage.frames[0]}
    root = Element("Silhouette", {key: str(value) for key, value in (sizes | span).items()})
    for view, layers in drawing.items():
        objects = _objects(SubElement(SubElement(root, "Layer", type="Layer", label=view), "Properties"))
        for layer in layers:
            _add_layer(objects, layer, stage)
    indent(root, " ")
    return tostring(root, "unicode") + "\n"
