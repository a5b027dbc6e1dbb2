"""The text of a Nuke script: nodes, braces, numbers and animation curves. Nothing in it is ever run."""

import itertools
import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from twinplate.core.geometry import Size
from twinplate.core.shapes.formats.findings import LIMITS, checked

Item = str | list["Item"]
"""A word, or what a pair of braces holds."""

SMOOTH, CONSTANT, LINEAR, CATMULL_ROM = range(4)
"""How a curve passes a key."""
OWN_SLOPES = 0x10
BROKEN = 0x20
HELD_BEYOND = 0x100
"""Flags beside that."""
OPEN = 0x20
"""A flag of a shape's outline."""

_TOKEN = re.compile(r'[{}]|"(?:[^"\\{}]++|\\.)*+"|(?:[^\s\\{}]++|\\.)++', re.DOTALL)
_COMMENT = re.compile(r"^#.*", re.MULTILINE)
_HEXADECIMAL = re.compile(r"0?x([0-9a-fA-F]{8})")
_FORMAT_SIDE = re.compile(r"(?:(?:input|root)\.)?(?:format\.)?(width|height)")
_KIND = 0x0F
_PASSINGS = {"K": CONSTANT, "L": LINEAR, "S": SMOOTH, "R": CATMULL_ROM, "C": CATMULL_ROM}


def from_nuke(size: Size) -> np.ndarray:
    """The 3x3 map from Nuke's pixels, which count upwards from the frame's corner, to ours."""
    return np.array([[1, 0, -0.5], [0, -1, size[1] - 0.5], [0, 0, 1]])


def _parsed(text: str) -> list[Item]:
    stack: list[list[Item]] = [[]]
    for match in _TOKEN.finditer(_COMMENT.sub("", text)):
        token = match[0]
        if token == "{":
            stack.append([])
            stack[-2].append(stack[-1])
            if len(stack) > LIMITS.deepest:
                raise ValueError(f"its braces nest deeper than the limit of {LIMITS.deepest}")
        elif token != "}":
            stack[-1].append(token.strip('"'))
        elif len(stack) > 1:
            stack.pop()
        else:
            raise ValueError("it closes a brace that was never opened")
    if len(stack) > 1:
        raise ValueError("it ends before its braces are closed")
    return stack[0]


def pairs(items: list[Item]) -> dict[str, Item]:
    """Of names and values in turn."""
    return {name: value for name, value in zip(items[::2], items[1::2], strict=False) if isinstance(name, str)}


class Node(NamedTuple):
    kind: str
    knobs: dict[str, Item]

    def word(self, knob: str) -> str:
        value = self.knobs.get(knob)
        return value if isinstance(value, str) else ""

    def is_on(self, knob: str) -> bool:
        return self.word(knob) in ("true", "1")

    @property
    def name(self) -> str:
        return self.word("name") or self.kind


def nodes_in(text: str) -> list[Node]:
    return [
        Node(kind, pairs(body))
        for kind, body in itertools.pairwise(_parsed(text))
        if isinstance(kind, str) and kind[:1].isupper() and isinstance(body, list)
    ]


def listed(item: Item) -> list[Item]:
    if isinstance(item, str):
        raise ValueError(f"it has {item[:40]!r} where braces should be")
    return item


def number(item: Item) -> float:
    """Written as a decimal, or as the bits of a float."""
    if not isinstance(item, str):
        raise ValueError("it has braces where a number should be")
    if bits := _HEXADECIMAL.fullmatch(item):
        return checked(struct.unpack(">f", bytes.fromhex(bits[1]))[0])
    try:
        value = float(item)
    except ValueError:
        raise ValueError(f"it has {item[:40]!r} where a number should be") from None
    return checked(value)


class CurveKey(NamedTuple):
    time: float
    value: float
    left: float = np.nan
    right: float = np.nan
    """Slopes. Where the file gives none, they follow from the neighbours."""
    passing: int = SMOOTH


def _usual_slopes(times: np.ndarray, values: np.ndarray, smooth: np.ndarray) -> np.ndarray:
    """Catmull-Rom's, with ends that do not bend. A smooth key is flat at a peak, and never overshoots."""
    chords = np.diff(values) / np.diff(times)
    if len(chords) == 1:
        return chords.repeat(2)
    inner = (values[2:] - values[:-2]) / (times[2:] - times[:-2])
    steepest = 3 * np.minimum(np.abs(chords[:-1]), np.abs(chords[1:])) * (chords[:-1] * chords[1:] > 0)
    inner = np.where(smooth[1:-1], inner.clip(-steepest, steepest), inner)
    return np.r_[(3 * chords[0] - inner[0]) / 2, inner, (3 * chords[-1] - inner[-1]) / 2]


class Curve(NamedTuple):
    """One number through time. It rests before its first key and after its last."""

    keys: list[CurveKey]
    keyed: bool = True

    @classmethod
    def constant(cls, value: float) -> Curve:
        return cls([CurveKey(0, value)], keyed=False)

    @property
    def times(self) -> list[float]:
        return [key.time for key in self.keys if self.keyed]

    def at(self, frames: np.ndarray) -> np.ndarray:
        if len(self.keys) == 1:
            return np.full(len(frames), self.keys[0].value, float)
        times, values, left, right, flags = np.array(self.keys).T
        spans = np.diff(times)
        if not (spans > 1e-6).all():
            raise ValueError("a curve's keys are not in order")
        kinds = flags.astype(int) & _KIND
        straight = (kinds == LINEAR) & (flags.astype(int) & OWN_SLOPES == 0)
        chords = np.diff(values) / spans
        usual = _usual_slopes(times, values, kinds == SMOOTH)
        leaving = np.where(straight[:-1], chords, np.where(np.isnan(right), usual, right)[:-1])
        arriving = np.where(straight[1:], chords, np.where(np.isnan(left), usual, left)[1:])
        span = (np.searchsorted(times, frames, "right") - 1).clip(0, len(spans) - 1)
        gone = ((frames - times[span]) / spans[span]).clip(0, 1)
        bend = (1 - gone) * (leaving - chords)[span] - gone * (arriving - chords)[span]
        moved = spans[span] * gone * (chords[span] + (1 - gone) * bend)
        return values[span] + np.where((kinds[span] == CONSTANT) & (gone < 1), 0, moved)


def _roto_key(words: list[Item], time: float | None) -> CurveKey:
    """Its time unless that is known, its value, and then a dash for flat slopes or the slopes and the passing."""
    flat = words[-1:] == ["-"]
    numbers = [number(word) for word in (words[:-1] if flat else words)]
    if time is not None:
        numbers.insert(0, time)
    match numbers:
        case [when, value, left, _, right, _, *passing]:
            return CurveKey(when, value, left, right, int(sum(passing[:1])))
        case [when, value, slope, *_]:
            return CurveKey(when, value, slope, slope)
        case [when, value]:
            return CurveKey(when, value, 0, 0) if flat else CurveKey(when, value)
    raise ValueError("a key has no value")


def _roto_keys(entries: list[Item], times: list[float] | None) -> Iterator[CurveKey]:
    """An entry is a key, or a key with the count of those that repeat it."""
    place = 0
    for entry in entries:
        words: list[Item] = [entry] if isinstance(entry, str) else entry
        count = 1
        if len(words) == 2 and isinstance(words[0], list):
            words, count = words[0], max(int(number(words[1])), 1)
        if times is not None and place + count > len(times):
            raise ValueError("a curve has more keys than its shape")
        key = _roto_key(words, None if times is None else times[place])
        yield key
        place += count
        if count > 1:
            yield key._replace(time=key.time + count - 1 if times is None else times[place - 1])


def roto_curve(item: Item, times: list[float] | None, default: float, lacks: set[str]) -> Curve:
    """A curve of a Roto node. `times` are those of its keys, if it shares them. What is ignored goes into `lacks`."""
    match item:
        case str():
            return Curve.constant(number(item))
        case ["r", list(entries)]:
            item = entries
        case ["v", _, first, *_]:
            lacks.add("values that are split by view")
            return roto_curve(first, times, default, lacks)
        case [str(head), *rest] if head.startswith("="):
            lacks.add("an expression, in place of which its stored value is used")
            stored = rest[1:] if head == "=" else rest
            return roto_curve(stored[-1] if stored else [], times, default, lacks)
    keys = list(_roto_keys(listed(item), times))
    return Curve(keys) if keys else Curve.constant(default)


def _knob_keys(words: list[Item]) -> list[CurveKey]:
    """With no x before it, a key lies as far from the last as that did from the one before."""
    keys: list[CurveKey] = []
    passing = SMOOTH
    time = None
    for word in words:
        if not isinstance(word, str) or not word:
            raise ValueError("a curve is damaged")
        if word in _PASSINGS:
            passing = _PASSINGS[word]
        elif word[0] == "x":
            time = number(word[1:])
        elif word[0] in "st" and keys:
            slope = number(word[1:])
            left = slope if word[0] == "s" else keys[-1].left
            keys[-1] = keys[-1]._replace(left=left, right=slope, passing=passing | OWN_SLOPES)
        elif word[0] not in "uvkliI":
            if time is None:
                time = 2 * keys[-1].time - keys[-2].time if keys[1:] else keys[0].time + 1 if keys else 0
            keys.append(CurveKey(time, number(word), passing=passing))
            time = None
    return keys


def knob_curve(item: Item, size: Size) -> Curve:
    """A curve of an ordinary knob. Of expressions, only the frame's width and height are known."""
    words: list[Item] = [item] if isinstance(item, str) else item
    match words:
        case ["curve", *rest] if keys := _knob_keys(rest):
            return Curve(keys)
        case [str(word), *_] if side := _FORMAT_SIDE.fullmatch(word):
            return Curve.constant(size[side[1] == "height"])
        case [str(word), *_] if word[:1].isalpha():
            raise ValueError(f"it has the expression {word[:60]!r}, which Nuke must first bake into keys")
        case [word]:
            return Curve.constant(number(word))
    raise ValueError("a curve is damaged")
