"""Finding a wire between two points, and following it.

A wire is too thin to track by its pixels, since most of them are what lies behind it. It is found in each picture
afresh, as the sagging line along which a ridge of its own width is strongest.
"""

from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct
from msgspec.structs import replace


class WireFinding(NamedTuple):
    """Lengths are in pixels, and contrasts in 8-bit levels."""

    aim: int = 8
    """By how much the artist may miss it."""
    deepest_sag: float = 0.15
    """As a share of its length."""
    reach: float = 0.04
    """How far each end may be from where its pace would take it, as a share of the picture's longer side."""
    eye_reach: float = 0.1
    """The same in the other eye."""
    swing: int = 5
    """By how much its sag may change in a frame."""
    widths: tuple[int, ...] = (1, 2, 3, 5, 8, 12)
    stations: int = 96
    """It is looked at in so many places along its length."""
    usual_contrast: float = 12
    """Until its own is known, no place counts for more than this, so that one bright edge cannot win."""
    faintest: float = 2
    """A line with less mean contrast is no wire."""
    held: float = 0.3
    """It is lost when it has less than this share of its first strength."""
    homesickness: float = 0.25
    """The share of its strength that a line loses at the full reach, so that the nearer of two wires wins."""
    run_on: int = 24
    """So far past an end is looked at, to tell whether the wire stops there."""
    rim: float = 4.0
    """Added to its width, for its blur."""


TUNING = WireFinding()


class Wire(Struct, frozen=True, eq=False):
    ends: np.ndarray
    """(2, 2)."""
    sag: float
    """How far its middle lies from the straight line, along `normal`."""
    width: int = 1
    sign: int = 1
    """1 if it is brighter than what is behind it, or else -1."""
    contrast: float = TUNING.usual_contrast
    strength: float = 0
    """Its mean ridge in the picture in which it was first found."""
    stops: tuple[bool, bool] = (False, False)
    """Whether each end is the wire's own, and so can be followed along it."""

    @property
    def length(self) -> float:
        return max(float(np.linalg.norm(self.ends[1] - self.ends[0])), 1)

    @property
    def normal(self) -> np.ndarray:
        x, y = (self.ends[1] - self.ends[0]) / self.length
        return np.array([-y, x])

    def at(self, shares: np.ndarray) -> np.ndarray:
        """(N, 2) places, from 0 at its start to 1 at its end. It carries on beyond them."""
        shares = shares[:, None]
        return (
            self.ends[0] + shares * (self.ends[1] - self.ends[0]) + 4 * shares * (1 - shares) * self.sag * self.normal
        )

    @property
    def knots(self) -> np.ndarray:
        """(2, 3, 2): the same curve as a Bézier's handles and points."""
        start, end = self.ends
        lift = 4 / 3 * self.sag * self.normal
        return np.array([[start, start, (2 * start + end) / 3 + lift], [(start + 2 * end) / 3 + lift, end, end]])

    @property
    def stroke(self) -> float:
        """The width that covers it."""
        return self.width + TUNING.rim


def _ridges(grey: np.ndarray, wire: Wire, shares: np.ndarray, reach: int) -> np.ndarray:
    """(shares, 2 * reach + 1): how much each place beside the wire stands out from both its sides."""
    side = wire.width // 2 + 2
    offsets = np.arange(-reach - side, reach + side + 1)
    places = (wire.at(shares)[:, None] + offsets[:, None] * wire.normal).astype(np.float32)
    strip = wire.sign * cv2.remap(grey, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).astype(
        np.float32
    )
    middle = cv2.blur(strip, (wire.width | 1, 1))[:, side:-side]
    return middle - np.maximum(strip[:, : -2 * side], strip[:, 2 * side :])


def _strongest(grey: np.ndarray, wire: Wire, reach: int, swing: int) -> tuple[Wire, float]:
    """The wire, with its ends and its sag moved by at most so much onto the best ridge; and that ridge's mean."""
    shares = np.linspace(0, 1, TUNING.stations)
    room = 2 * (reach + swing) + 4
    ridges = _ridges(grey, wire, shares, room).clip(0, wire.contrast)
    effects = np.array([1 - shares, shares, 4 * shares * (1 - shares)], np.float32)
    best = np.zeros(3)
    spans = np.array([reach, reach, swing], float)
    step = max(float(np.cbrt(np.prod(2 * spans + 1) / 8000)), 1)
    while True:  # Coarse to fine, on ridges that are widened to match.
        axes = [
            centre + step * np.arange(-(span // step), span // step + 1)
            for centre, span in zip(best, spans, strict=True)
        ]
        moves = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3).astype(np.float32)
        wide = cv2.dilate(ridges, np.ones((1, int(step) | 1)))
        rows = np.broadcast_to(np.arange(len(shares), dtype=np.float32), (len(moves), len(shares)))
        means = cv2.remap(wide, moves @ effects + room, np.ascontiguousarray(rows), cv2.INTER_LINEAR).mean(axis=1)
        index = np.argmax(means * (1 - TUNING.homesickness * np.abs(moves[:, :2]).mean(axis=1) / reach))
        best = moves[index].astype(float)
        if step < 0.5:
            ends = wire.ends + best[:2, None] * wire.normal
            return replace(wire, ends=ends, sag=wire.sag + float(best[2])), float(means[index])
        spans[:] = 1.5 * step
        step /= 3


def _along(grey: np.ndarray, wire: Wire, end: int, reach: int) -> np.ndarray:
    """From 0 to 1, how well the wire shows at each pixel from so far inside an end to as far beyond it."""
    shares = end + (2 * end - 1) * np.arange(-reach, reach + 1) / wire.length
    return (_ridges(grey, wire, shares, 1).max(axis=1) / wire.contrast).clip(0, 1)


def wire_between(grey: np.ndarray, ends: np.ndarray) -> Wire | None:
    """In a (height, width) uint8 picture, from (2, 2) places near it. None if nothing thin runs between them."""
    rough = Wire(ends.astype(float), 0)
    swing = round(TUNING.deepest_sag * rough.length)
    tries = [
        _strongest(grey, replace(rough, width=width, sign=sign), TUNING.aim, swing)
        for width in TUNING.widths[::2]
        for sign in (1, -1)
    ]
    wire, strength = max(tries, key=lambda found: found[1])
    if strength < TUNING.faintest:
        return None
    shares = np.linspace(0, 1, TUNING.stations)
    contrasts = {
        width: np.median(_ridges(grey, replace(wire, width=width), shares, 2).max(axis=1)) for width in TUNING.widths
    }
    width = max(contrasts, key=lambda width: contrasts[width] * width**0.25)  # A narrow band in it stands out as well.
    wire = replace(wire, width=width, contrast=max(float(contrasts[width]), TUNING.faintest))
    wire, strength = _strongest(grey, wire, TUNING.aim, TUNING.swing)
    first, last = (bool(_along(grey, wire, end, TUNING.run_on)[-TUNING.run_on // 2 :].mean() < 0.3) for end in (0, 1))
    return _to_its_ends(grey, replace(wire, strength=strength, stops=(first, last)), TUNING.aim)


def _to_its_ends(grey: np.ndarray, wire: Wire, reach: int) -> Wire:
    """With each end that is the wire's own moved along it, to where it stops."""
    reach = min(reach, int(wire.length / 3))
    shares = np.array([0.0, 1.0])
    for end in np.flatnonzero(wire.stops).tolist():
        beyond = np.argmax(np.cumsum(_along(grey, wire, end, reach) - 0.4)) - reach
        shares[end] += (2 * end - 1) * beyond / wire.length
    return replace(wire, ends=wire.at(shares), sag=wire.sag * float(np.ptp(shares)) ** 2)


def wire_near(grey: np.ndarray, guess: Wire, *, in_other_eye: bool = False) -> Wire | None:
    """The same wire in another picture, unless it does not show."""
    reach = max(round((TUNING.eye_reach if in_other_eye else TUNING.reach) * max(grey.shape)), TUNING.aim)
    wire, strength = _strongest(grey, guess, reach, TUNING.swing)
    return _to_its_ends(grey, wire, reach) if strength >= TUNING.held * guess.strength else None


def moved_on(before: Wire, last: Wire) -> Wire:
    """Where a wire would be next, at its last pace across itself."""
    return replace(last, ends=last.ends + np.outer((last.ends - before.ends) @ last.normal, last.normal))
