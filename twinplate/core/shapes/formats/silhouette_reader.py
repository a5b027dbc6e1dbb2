"""Reading Silhouette's .fxs, which Mocha also writes."""

import re
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

import numpy as np

from twinplate.core.media.naming import LEFT, RIGHT
from twinplate.core.roto.splines import POINT, WIDEST, Timing, tweened
from twinplate.core.shapes.formats.findings import LIMITS, Findings, checked, from_b_spline
from twinplate.core.shapes.formats.layers import flipped, to_3x3
from twinplate.core.shapes.formats.silhouette_writer import INTERPOLATIONS, from_silhouette

_TIMINGS = {word.lower(): timing for timing, word in INTERPOLATIONS.items()}
_AT_REST = {
    "transform.position": (0, 0),
    "transform.rotate": (0,),
    "transform.scale": (1, 1),
    "transform.pin_ul": (0, 0),
    "transform.pin_ur": (1, 0),
    "transform.pin_lr": (1, 1),
    "transform.pin_ll": (0, 1),
    "stereoOffset": (0, 0),
}
"""What moves a layer beside its matrix."""


class _GuardedBuilder(TreeBuilder):
    _depth = 0

    def doctype(self, *_: object) -> None:
        raise ValueError("it has a document type, which could define text without limit")

    def start(self, tag: str, attributes: dict[str, str], /) -> Element:
        self._depth += 1
        if self._depth > LIMITS.deepest:
            raise ValueError(f"its elements nest deeper than the limit of {LIMITS.deepest}")
        return super().start(tag, attributes)

    def end(self, tag: str, /) -> Element:
        self._depth -= 1
        return super().end(tag)


def _numbers(text: str | None, count: int | None = None) -> list[float]:
    try:
        values = [float(word) for word in re.findall(r"[^\s(),]+", text or "")]
    except ValueError:
        values = []
    if not values or count not in (None, len(values)):
        raise ValueError(f"it has {(text or '').strip()[:40]!r} where {count or 'some'} numbers should be")
    return [checked(value) for value in values]


def _is_true(text: str | None) -> bool:
    return (text or "").strip().lower() in ("true", "1")


class _Track(NamedTuple):
    """A property through time."""

    times: np.ndarray
    timings: list[Timing]
    values: np.ndarray

    def at(self, frames: np.ndarray) -> np.ndarray:
        result = np.repeat(self.values[:1], len(frames), axis=0)
        spans = np.searchsorted(self.times, frames, "right") - 1
        result[spans >= len(self.times) - 1] = self.values[-1]
        for span in np.unique(spans[(spans >= 0) & (spans < len(self.times) - 1)]):
            here = spans == span
            gone = (frames[here] - self.times[span]) / (self.times[span + 1] - self.times[span])
            shares = gone.reshape(-1, *[1] * (self.values.ndim - 1))
            result[here] = tweened(self.values[span], self.values[span + 1], shares, self.timings[span])
        return result


class _Parent(NamedTuple):
    """What a layer hands down."""

    names: tuple[str, ...]
    poses: np.ndarray
    opacity: np.ndarray
    hidden: bool
    eye: str


def _knot(point: Element) -> np.ndarray:
    """(4, 2). The feather is counted from the point."""
    values = _numbers(point.text)
    centre = _numbers(point.text, 2) if len(values) < 2 else values[:2]
    before, after = (values[2:4], values[4:6]) if len(values) >= 6 else (centre, centre)
    if "left" in point.attrib and "right" in point.attrib:
        before, after = _numbers(point.get("left"), 2), _numbers(point.get("right"), 2)
    return np.array([before, centre, after, _numbers(point.get("feather", "0,0"), 2)])


class _Object:
    """A layer or a shape."""

    def __init__(self, findings: Findings, element: Element, start: float) -> None:
        self._findings = findings
        self._element = element
        self._start = start
        self._name = element.get("label") or element.get("type") or element.tag
        self._properties = {one.get("id"): one for one in element.iterfind("Properties/Property")}

    def _lack(self, what: str) -> None:
        self._findings.lack(what, self._name)

    def _entries(self, name: str) -> list[Element]:
        """A property's keys in order, or its one value. Silhouette leaves one that was never set empty."""
        if (found := self._properties.get(name)) is None:
            return []
        by_time = {_numbers(key.get("frame"), 1)[0]: key for key in found.iterfind("Key")}
        values = [value for value in found.findall("Value")[:1] if len(value) or (value.text or "").strip()]
        return [by_time[time] for time in sorted(by_time)] or values

    def _track(self, entries: list[Element], values: list[Any]) -> _Track:
        words = [entry.get("interp", "linear").lower() for entry in entries]
        if any(word not in _TIMINGS for word in words[:-1]):
            self._lack("a timing other than linear, held or eased at both ends")
        times = [self._start + _numbers(entry.get("frame", "0"), 1)[0] for entry in entries]
        return _Track(np.array(times), [_TIMINGS.get(word, "linear") for word in words], np.array(values, float))

    def _values(self, name: str, default: list[float]) -> np.ndarray:
        """(frames, as many as the default has)."""
        if not (entries := self._entries(name)):
            return np.tile(np.array(default, float), (len(self._findings.frames), 1))
        track = self._track(entries, [_numbers(entry.text, len(default)) for entry in entries])
        self._findings.note_times(track.times.tolist())
        return track.at(self._findings.frames)

    def _setting(self, name: str, default: float) -> float:
        return self._findings.steady(self._values(name, [default]), name, self._name)

    def _word(self, name: str) -> str:
        words = [(entry.text or "").strip().lower() for entry in self._entries(name)]
        if len(set(words)) > 1:
            self._lack(f"an animated {name}")
        return next(iter(words), "")

    @property
    def _subtracts(self) -> bool:
        mode = self._word("mode")
        if mode not in ("", "add", "max", "subtract"):
            self._lack("a blending mode that neither adds nor subtracts")
        return mode == "subtract"

    def _within(self, parent: _Parent) -> _Parent:
        self._findings.spend(1, len(self._findings.frames))
        for part, rest in _AT_REST.items():
            if any(tuple(_numbers(entry.text)[: len(rest)]) != rest for entry in self._entries(part)):
                self._lack(f"a {part} beside the tracked matrix")
        matrices = self._values("transform.matrix", np.eye(4).ravel().tolist()).reshape(-1, 4, 4)
        return parent._replace(
            names=(*parent.names, self._name),
            poses=parent.poses @ to_3x3(matrices.swapaxes(1, 2)),
            opacity=parent.opacity * (self._values("opacity", [100])[:, 0] / 100).clip(0, 1),
            hidden=parent.hidden or _is_true(self._element.get("hidden")),
        )

    def _style(self, *, closed: bool) -> dict[str, Any]:
        height = self._findings.stage.size[1]
        feather = float(np.clip(self._setting("blur", 0) / 100 * height, 0, WIDEST))
        side = self._word("blurType")
        if feather and side not in ("inner", "outer"):
            self._lack("a centred blur, which becomes a feather outside")
        [shutter] = _numbers(self._element.get("shutterAngle", "180"), 1)
        width = 2.0 if closed else float(np.clip(self._setting("strokeWidth", 2 / height) * height, 0, WIDEST))
        return {
            "closed": closed,
            "width": round(width, LIMITS.decimals),
            "feather": round(-feather if side == "inner" else feather, LIMITS.decimals),
            "falloff": "linear" if self._element.get("falloff") == "linear" else "smooth",
            "shutter": float(np.clip(shutter, 0, 720)) * _is_true(self._word("motionBlur")),
            "invert": _is_true(self._word("invert")),
            "holdout": self._subtracts,
        }

    def _read_shape(self, parent: _Parent) -> None:
        entries = self._entries("path")
        paths = [path for entry in entries for path in entry.findall("Path")[:1]]
        if not paths or len(paths) < len(entries) or len({len(path) for path in paths}) > 1:
            raise ValueError(f"{self._name[:40]!r} does not have the same points at each key")
        closed = _is_true(paths[0].get("closed", "true"))
        knots = np.array([[_knot(point) for point in path] for path in paths]).reshape(len(paths), len(paths[0]), 4, 2)
        if paths[0].get("type", self._element.get("shape_type", "Bezier")).lower() != "bezier" and len(paths[0]) > 1:
            self._lack("a B-spline or an X-spline, which becomes a Bézier shape without its weights")
            knots[:, :, :3] = from_b_spline(knots[:, :, POINT], closed=closed)
        elif any(len(_numbers(point.text)) > 6 for point in paths[0]):
            self._lack("more for each point than its handles")
        knots[:, :, -1] += knots[:, :, POINT]
        to_pixels = from_silhouette(self._findings.stage)
        track = self._track(entries, [key * np.diag(to_pixels)[:2] + to_pixels[:2, 2] for key in knots])
        own = self._within(parent)
        self._findings.add(
            own.names,
            points=len(paths[0]),
            times=set(track.times.tolist()),
            knots_at=track.at,
            poses=own.poses @ np.linalg.inv(to_pixels),
            opacity=own.opacity,
            style=self._style(closed=closed),
            eye=own.eye,
            hidden=own.hidden,
        )

    def _read_layer(self, parent: _Parent) -> None:
        if _is_true(self._word("invert")) or self._setting("blur", 0):
            self._lack("an inversion or a blur of a whole layer")
        own = self._within(parent)
        if not parent.names and self._name in (LEFT, RIGHT):
            own = own._replace(eye=self._name)
        shapes = self._findings.shapes
        before = len(shapes)
        for child in self._element.iterfind("Properties/Property[@id='objects']/*"):
            _Object(self._findings, child, self._start).read(own)
        if self._subtracts:
            shapes[before:] = [one._replace(spline=flipped([one.spline])[0]) for one in shapes[before:]]

    def read(self, parent: _Parent) -> None:
        kind = self._element.get("type", self._element.tag)
        if kind == "Shape":
            self._read_shape(parent)
        elif kind == "Layer":
            self._read_layer(parent)
        else:
            self._lack("what is neither a shape nor a layer")


def _first_frame(root: Element, findings: Findings) -> float:
    """The frame of the shot that the file counts from."""
    frames = findings.stage.frames
    [start] = _numbers(root.get("sessionStartFrame", str(frames[0])), 1)
    [end] = _numbers(root.get("workRangeEnd", str(LIMITS.largest_number)), 1)
    if start <= frames[-1] and end >= frames[0]:
        return start
    findings.remarks.append(f"It starts at frame {start:g}, which is taken for the shot's frame {frames[0]}.")
    return frames[0]


def read_silhouette(data: bytes, findings: Findings, *, motion: bool) -> None:
    parser = XMLParser(target=_GuardedBuilder())
    try:
        parser.feed(data)
        root = parser.close()
    except (ParseError, LookupError) as error:
        raise ValueError(f"it is not XML ({error})") from error
    if root.tag != "Silhouette":
        raise ValueError("it is XML, but not Silhouette's")
    count = len(findings.frames)
    whole = _Parent((), np.tile(from_silhouette(findings.stage), (count, 1, 1)), np.ones(count), False, "")
    start = _first_frame(root, findings)
    for child in root:
        _Object(findings, child, start).read(whole)
