"""Who goes behind a mask, and where they are until they are clear of it.

Only what was once seen whole, and moving over the ground, is a passer. That leaves out whatever is joined to the
masked object, such as its shadow or a limb that the mask missed.
"""

import itertools
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, Matte, coverage
from twinplate.core.jobs.stages import stage
from twinplate.core.motion.passers.following import Step, followed
from twinplate.core.motion.passers.ground_plates import is_ground_known
from twinplate.core.motion.passers.scenery import Scenery
from twinplate.core.motion.passers.sightings import Sighting, sightings


class Passing(NamedTuple):
    least_area: int = 100
    """Pixels."""
    near: int = 12
    """Pixels. A passer that lies so near to a mask may be behind it next, and misleads the motion around it."""
    approach: int = 4
    """Frames for which it is followed away from the mask, to learn its speed."""
    fewest_steps: int = 2
    """That it must be followed for, either way."""
    steady: float = 0.5
    """Its outline must overlap by so much what the first of those show. Scraps of parallax come and go."""
    slowest: float = 1
    """In pixels a frame over the ground. Flow follows what is slower."""
    quickest_mask: int = 12
    """Pixels a frame."""
    suddenly_covered: float = 0.1
    """A mask that appears around it from nowhere, with this share of its area, is meant to remove it."""
    longest: int = 32
    """Frames for which it is followed behind the mask."""
    longest_unseen: int = 12
    """And without a glimpse of it."""
    plainly_in_view: float = 0.5
    lost: float = 0.15
    """If the former share of it should be in view, and less than the latter of that is recognised, it is lost."""
    leeway: int = 5
    """Pixels by which its outline may change."""
    least_shared: float = 0.2
    """A sighting with this share within that outline is of the passer."""
    same_passer: float = 0.3
    """Crossings that overlap by this share are of one passer."""
    halo: int = 2
    """Pixels around a sighting that still have some of its colour."""


TUNING = Passing()


class Crossing(Struct, frozen=True, eq=False):
    start: int
    """The frame in which the passer was last whole, from one side in time."""
    outline: Matte
    """In that frame."""
    shifts: dict[int, tuple[int, int]]
    """From there, by frame."""

    def outline_in(self, frame: int) -> Matte:
        return self.outline.moved(*self.shifts[frame])


def _shared(one: Matte, other: Matte | None) -> float:
    """The share of one solid matte that another covers."""
    return np.count_nonzero(coverage(other, one.box)[one.alpha > 0]) / np.count_nonzero(one.alpha)


def _sighted_within(scenery: Scenery, at: ViewFrame, outline: Matte) -> Matte | None:
    around = outline.grown(TUNING.leeway, scenery.extent.box)
    return Matte.union(one.matte for one in sightings(scenery, at) if _shared(one.matte, around) > TUNING.least_shared)


def _is_entering(scenery: Scenery, passer: Sighting, to: ViewFrame) -> bool:
    """Whether the largest thing that another picture shows thereabouts is cut by a mask."""
    around = passer.matte.box.grown(TUNING.near)
    there = [one for one in sightings(scenery, to) if not (one.matte.box & around).empty]
    return bool(there) and max(there, key=lambda one: np.count_nonzero(one.matte.over(around))).is_cut


def _is_steady(scenery: Scenery, passer: Sighting, step: Step) -> bool:
    outline = passer.matte.moved(*step.shift)
    seen = _sighted_within(scenery, step.at, outline)
    return bool(seen and min(_shared(outline, seen), _shared(seen, outline)) > TUNING.steady)


def _around(passer: Sighting, step: Step) -> Box:
    return passer.matte.box.moved(*step.shift).grown(TUNING.near)


def _is_removed(scenery: Scenery, passer: Sighting, step: Step, way: int) -> bool:
    hidden = scenery.hidden(step.at)
    before = scenery.hidden(step.at.later(-way))
    new = hidden and hidden.less(before and before.grown(TUNING.quickest_mask, scenery.extent.box))
    return cv2.countNonZero(coverage(new, _around(passer, step))) > TUNING.suddenly_covered * passer.area


def _behind(scenery: Scenery, at: ViewFrame, passer: Sighting, way: int, velocity: np.ndarray) -> list[Step]:
    """Its steps until it is clear of the masks, or is lost. There are none if it goes where the ground is not known."""
    steps = []
    unseen = 0
    for step in itertools.islice(followed(scenery, at, passer, way, velocity), TUNING.longest):
        if not is_ground_known(scenery, step.at):
            return []
        unseen = 0 if step.recognised else unseen + 1
        is_missing = step.in_view > TUNING.plainly_in_view and step.recognised < TUNING.lost * step.in_view
        if is_missing or unseen > TUNING.longest_unseen:
            break
        steps.append(step)
        if not coverage(scenery.hidden(step.at), _around(passer, step)).any():
            break
    return steps


def _crossing(scenery: Scenery, at: ViewFrame, passer: Sighting, way: int) -> Crossing | None:
    away = itertools.islice(followed(scenery, at, passer, -way), TUNING.approach)
    approach = list(itertools.takewhile(lambda step: step.recognised > TUNING.lost, away))
    first_steps = approach[: TUNING.fewest_steps]
    if len(approach) < TUNING.fewest_steps or not all(_is_steady(scenery, passer, step) for step in first_steps):
        return None
    velocity = -np.mean([step.moved for step in approach], axis=0)
    if np.hypot(*velocity) < TUNING.slowest:
        return None
    behind = _behind(scenery, at, passer, way, velocity)
    first_steps = behind[: TUNING.fewest_steps]
    if len(behind) < TUNING.fewest_steps or any(_is_removed(scenery, passer, step, way) for step in first_steps):
        return None
    shifts = {step.at.frame: step.shift for step in approach + behind}
    return Crossing(at.frame, passer.matte, shifts | {at.frame: (0, 0)})


@stage
def _starting(scenery: Scenery, at: ViewFrame) -> list[Crossing]:
    """The crossings of those who are whole in this picture, and not in the next or the one before."""
    passers = [one for one in sightings(scenery, at) if one.is_whole and one.area >= TUNING.least_area]
    ways = [way for way in (1, -1) if scenery.extent.has(at.later(way))]
    found = (
        _crossing(scenery, at, passer, way)
        for passer, way in itertools.product(passers, ways)
        if _is_entering(scenery, passer, at.later(way))
    )
    return list(filter(None, found))


def _nearby(scenery: Scenery, at: ViewFrame, way: int) -> list[Crossing]:
    """Those that start one way in time. The search ends where nothing has touched a mask for long."""
    found = []
    last_cut = 0
    for distance in range(1, TUNING.longest + 1):
        other = at.later(way * distance)
        if distance - last_cut > TUNING.longest_unseen or not scenery.extent.has(other):
            break
        if seen := sightings(scenery, other):
            found += _starting(scenery, other)
        if any(one.is_cut for one in seen):
            last_cut = distance
    return found


def crossings(scenery: Scenery, at: ViewFrame) -> list[Crossing]:
    """One for each passer that is behind a mask or near one: that which starts the nearest in time."""
    if not is_ground_known(scenery, at):
        return []
    found = [*_starting(scenery, at), *_nearby(scenery, at, -1), *_nearby(scenery, at, 1)]
    kept: list[Crossing] = []
    for crossing in sorted(found, key=lambda one: abs(one.start - at.frame)):
        taken = Matte.union(one.outline_in(at.frame) for one in kept)
        if at.frame in crossing.shifts and _shared(crossing.outline_in(at.frame), taken) < TUNING.same_passer:
            kept.append(crossing)
    return kept


def showing(scenery: Scenery, at: ViewFrame, crossing: Crossing) -> Matte | None:
    """What a picture shows of a passer."""
    return _sighted_within(scenery, at, crossing.outline_in(at.frame))


@stage
def _passers_in_view(scenery: Scenery, at: ViewFrame) -> Matte | None:
    if not sightings(scenery, at):
        return None
    frame = scenery.extent.box
    parts = []
    for crossing in crossings(scenery, at):
        seen = showing(scenery, at, crossing)
        parts.append(seen and seen.grown(TUNING.halo, frame))
        # A sliver is never sighted, nor a limb before ground that the mask mostly hides.
        parts.append(crossing.outline_in(at.frame).grown(TUNING.near, frame))
    return Matte.union(parts)


def passers_in_view(scenery: Scenery, at: ViewFrame) -> Matte | None:
    """All that a picture may show of those near its masks."""
    return _passers_in_view(scenery, at) if is_ground_known(scenery, at) else None
