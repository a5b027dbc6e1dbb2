"""What other pictures show of the background around an object, and where a picture departs from that."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.geometry import Box, signed_distance, transform, translation
from twinplate.core.motion.differences import levels_beyond
from twinplate.core.motion.masked_flow import masked_flow
from twinplate.core.roto.crops import Crop, Plate
from twinplate.core.roto.cues import homography, own_shares, read


class Backdrop(NamedTuple):
    """Pixels are those of a crop, and levels are 8-bit. A size is the root of an area."""

    context: float = 0.4
    """The ground's plane is fitted so many of the crop's sizes beyond it, so that a second walker cannot drag it."""
    context_pixels: int = 12_000
    """All that is reduced to so many pixels, which is plenty for a plane."""
    plane_levels: int = 4
    """Of the flow's pyramid, to find that plane from a guess."""
    parallax_levels: int = 3
    """And then to find what the plane leaves, which is less."""
    parallax_window: int = 9
    """Pixels on the side of the patches in which that must match better than the plane alone."""
    most_zoom: float = 9
    """A plane that shows a crop with more than so many times its area is a failed fit."""

    light_step: int = 4
    """The change of light, and the usual difference, are measured on pixels so far apart."""
    grain: float = 3
    """Levels of difference that mean nothing even on a perfectly still background."""
    usual_share: float = 0.8
    """The difference that this share of the background stays under is usual: it comes of ripples or parallax."""

    clearance: float = 0.15
    """Another frame shows background only so many of the object's sizes from where that is then, as limbs swing."""
    unsure_travel: float = 0.15
    """And by this share of the way there, as its pace changes."""
    far_enough: float = 0.8
    """Once the object has come so many of its sizes, frames that are farther still are not worth aligning."""
    bins_per_unit: float = 3
    """Of the log of 1 + a departure, in a histogram of them."""
    bins: int = 7
    """The last one takes all departures that are beyond doubt."""
    background_share: float = 0.6
    """Of the shape, at most: background that it took in by mistake, which must not come to speak for itself."""
    histogram_floor: float = 0.01
    """The share added to every bin, so that a departure that neither side has is no evidence."""
    surest: float = 3
    """In log odds, so that a part that matches its background by chance can be kept."""


TUNING = Backdrop()

Neighbours = Sequence[tuple[int, Plate]]
"""Frames on one side of a picture, nearest first, each with its distance."""


class Subject(NamedTuple):
    """A crop of the picture in which an object is sought."""

    plate: Plate
    crop: Crop
    rgb: np.ndarray
    ground: np.ndarray
    """True where it is unlikely to show the object."""


class Glimpse(NamedTuple):
    """Another picture, laid over a crop so that the backgrounds meet."""

    rgb: np.ndarray
    known: np.ndarray
    """False beyond that picture's frame."""
    distance: int = 0
    """In frames."""


def _through(plane: np.ndarray, other: Plate, crop: Crop) -> Glimpse | None:
    """Given the background's 3x3 map from this frame to that one."""
    to_other = plane @ crop.to_frame
    reach = Box.around(transform(to_other, Box.of(crop.size).corners).clip(-1e6, 1e6))
    box = reach & other.box
    if box.empty or np.prod(reach.size) > TUNING.most_zoom * np.prod(crop.box.size):
        return None
    source = Crop.reduced(box, crop.scale)
    width, height = source.size
    places = cv2.perspectiveTransform(Box.of(crop.size).grid(), np.linalg.inv(source.to_frame) @ to_other)
    known = cv2.inRange(places, (-0.5, -0.5), (width - 0.5, height - 0.5)) > 0
    return Glimpse(read(other.rgb(box, source.size), places), known)


def _ground_flow(rgb: np.ndarray, ground: np.ndarray, other: Glimpse, levels: int) -> np.ndarray:
    """The flow of the ground alone, carried smoothly under the object."""
    first, second = (
        np.where(shown, cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), np.float32(np.nan))
        for picture, shown in ((rgb, ground), (other.rgb, other.known))
    )
    return masked_flow(first, second, levels)


def _with_context(subject: Subject) -> Subject:
    plate, crop, _, ground = subject
    box = crop.box.grown(round(TUNING.context * np.prod(crop.box.size) ** 0.5)) & plate.box
    wide = Crop.reduced(box, max(np.prod(box.size) / TUNING.context_pixels, 1) ** 0.5)
    wide_ground = wide.warped(ground.view(np.uint8), np.linalg.inv(crop.to_frame), outside=1) > 0
    return Subject(plate, wide, plate.rgb(box, wide.size), wide_ground)


def _plane(subject: Subject, other: Plate, guess: np.ndarray) -> np.ndarray:
    """The background's 3x3 map into another frame."""
    _, crop, rgb, ground = subject
    if not (rough := _through(guess, other, crop)):
        return guess
    grid = Box.of(crop.size).grid()
    ends = grid + _ground_flow(rgb, ground, rough, TUNING.plane_levels)
    return guess @ crop.to_frame @ homography(grid, ends, ground & rough.known) @ np.linalg.inv(crop.to_frame)


def _with_parallax(subject: Subject, flat: Glimpse) -> Glimpse:
    """Bent by a flow at half size, wherever that matches better."""
    _, crop, rgb, ground = subject
    small = Glimpse(cv2.pyrDown(flat.rgb), flat.known[::2, ::2])
    flow = _ground_flow(cv2.pyrDown(rgb), ground[::2, ::2], small, TUNING.parallax_levels)
    places = Box.of(crop.size).grid() + 2 * cv2.resize(flow, crop.size)
    bent = read(flat.rgb, places)
    window = (TUNING.parallax_window, TUNING.parallax_window)
    bent_error, flat_error = (
        cv2.blur(cv2.cvtColor(cv2.absdiff(rgb, other), cv2.COLOR_RGB2GRAY), window) for other in (bent, flat.rgb)
    )
    better = (bent_error < flat_error) & (read(flat.known.view(np.uint8), places) > 0)
    return flat._replace(rgb=cv2.copyTo(bent, better.view(np.uint8), flat.rgb))


def glimpses(subject: Subject, others: Neighbours, pace: np.ndarray | tuple[float, float] = (0, 0)) -> list[Glimpse]:
    """Of as many as still show the place. `pace` is a guess at the ground's (2,) pixels a frame, towards them."""
    found = []
    wide = _with_context(subject)
    centre = subject.crop.box.corners.mean(axis=0)
    plane = translation(*pace)
    reached = 1
    for distance, other in others:
        further = (transform(plane, centre) - centre) * (distance / reached - 1)
        plane = _plane(wide, other, guess=translation(*further) @ plane)
        reached = distance
        if not (flat := _through(plane, other, subject.crop)):
            break
        found.append(_with_parallax(subject, flat._replace(distance=distance)))
    return found


def _departure(subject: Subject, glimpse: Glimpse) -> np.ndarray:
    """How far each pixel lies outside the range of a glimpse's near it, over what is usual. Infinite if unknown."""
    sampled = np.s_[:: TUNING.light_step, :: TUNING.light_step]
    ground = (subject.ground & glimpse.known)[sampled]
    if not ground.any():
        return np.full(glimpse.known.shape, np.inf, np.float32)
    levels = levels_beyond(subject.rgb, glimpse.rgb, subject.ground & glimpse.known, TUNING.light_step)
    usual = np.float32(TUNING.grain + np.quantile(levels[sampled][ground], TUNING.usual_share))
    return np.where(glimpse.known, levels / usual, np.inf)


class Departures(NamedTuple):
    """Of each pixel, from several glimpses. Infinite where none shows it."""

    least: np.ndarray
    usual: np.ndarray

    @classmethod
    def of(cls, departures: Sequence[np.ndarray], shape: tuple[int, ...]) -> Departures:
        ranked = np.sort([*departures, np.full(shape, np.inf, np.float32)], axis=0)
        [median] = np.take_along_axis(ranked, np.isfinite(ranked).sum(axis=0, keepdims=True) // 2, axis=0)
        return cls(ranked[0], median)


def departures(
    subject: Subject, shape: np.ndarray, seen: Sequence[tuple[Glimpse, np.ndarray]]
) -> tuple[Departures, Departures]:
    """From all these glimpses, and from those in which an object of this boolean shape has left that pixel.

    Each comes with the object's velocity over the ground towards it, as (2,) pixels of the crop a frame.
    """
    depth = signed_distance(shape)
    from_all = []
    from_clear = []
    for glimpse, velocity in seen:
        travel = glimpse.distance * velocity
        depth_then = cv2.warpAffine(depth, translation(*travel)[:-1], subject.crop.size, borderValue=-1e4)
        clear = -depth_then > TUNING.clearance * shape.sum() ** 0.5 + TUNING.unsure_travel * np.hypot(*travel)
        from_all.append(_departure(subject, glimpse))
        from_clear.append(np.where(clear, from_all[-1], np.inf))
    return Departures.of(from_all, shape.shape), Departures.of(from_clear, shape.shape)


def _odds_of(departures: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """By how common each is on a shape and off it. So an object that looks like its background is told nothing."""
    known = np.isfinite(departures)
    binned = (TUNING.bins_per_unit * np.log1p(departures)).clip(0, TUNING.bins - 1).astype(int)
    on, off = (np.bincount(binned[side & known], minlength=TUNING.bins) for side in (shape, ~shape))
    if not (on.any() and off.any()):
        return np.zeros(shape.shape, np.float32)
    own = own_shares(on / on.sum(), off / off.sum(), TUNING.background_share)
    odds = np.log((own + TUNING.histogram_floor) / (off / off.sum() + TUNING.histogram_floor))
    return known * odds.clip(-TUNING.surest, TUNING.surest).astype(np.float32)[binned]


def _needed(side: Neighbours, sizes_a_frame: float) -> Neighbours:
    """The nearest two, and more while a slow object has not yet left its place."""
    too_near = sum(distance * sizes_a_frame < TUNING.far_enough for distance, _ in side)
    return side[: max(too_near + 1, 2)]


def departures_around(
    subject: Subject, shape: np.ndarray, around: tuple[Neighbours, Neighbours], velocity: np.ndarray, pace: np.ndarray
) -> tuple[Departures, Departures]:
    """The `departures` from the frames behind and ahead, for an object of roughly this boolean shape.

    The object's `velocity` and the ground's `pace` are (2,) pixels of the footage a frame, towards those ahead.
    """
    over_ground = (velocity - pace) / subject.crop.scale
    sizes_a_frame = np.hypot(*over_ground) / max(shape.sum() ** 0.5, 1)
    seen = [
        (glimpse, way * over_ground)
        for side, way in zip(around, (-1, 1), strict=True)
        for glimpse in glimpses(subject, _needed(side, sizes_a_frame), way * pace)
    ]
    return departures(subject, shape, seen)


def by_change(shape: np.ndarray, from_all: Departures, from_clear: Departures) -> np.ndarray:
    """The log odds that each pixel lies on an object of roughly this boolean shape."""
    by_any, by_clear, by_most = (_odds_of(field, shape) for field in (from_all.least, *from_clear))
    # A flat object matches itself, and so does a foot that is planted.
    # So only a match with most of what should be clear of the object speaks against a pixel.
    in_favour = np.maximum(by_any, by_clear)
    return np.where(in_favour > 0, in_favour, np.minimum(by_most, 0))
