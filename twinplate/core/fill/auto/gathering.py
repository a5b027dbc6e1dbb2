"""The candidates that other frames and the other eye offer for a hole."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.auto.bridging import bridged
from twinplate.core.fill.auto.candidates import Candidate, FillArea, tamed
from twinplate.core.fill.auto.fetching import pulled
from twinplate.core.fill.auto.routes.chains import Chains, link
from twinplate.core.fill.auto.routes.depth import disparity_from_other_eye, hidden_disparity
from twinplate.core.fill.auto.routes.enclosure import is_stuck
from twinplate.core.fill.auto.routes.layers import along_layers, false_matches
from twinplate.core.fill.auto.routes.momentum import with_momentum
from twinplate.core.fill.auto.routes.visibility import LOST, OCCLUDED, Hop, Matches
from twinplate.core.fill.auto.routes.world import across_eyes, through_world
from twinplate.core.fill.matching import like_this_eye
from twinplate.core.fill.plates import Plates
from twinplate.core.fill.sources import RING
from twinplate.core.geometry import dilated, square
from twinplate.core.media.patch import Origin


class Gathering(NamedTuple):
    """Chains, momentum and the other eye have a weight of 1."""

    background_weight: float = 0.8
    """Of the background layer, whose plane is only roughly right."""
    foreground_weight: float = 2.0
    """So much is added for a layer in front, which hides whatever the others found."""
    world_weight: float = 2
    """Of what is reprojected from this eye. From the other, whose colour may differ, it is 1."""
    shown_whole: float = 0.9
    """If the other eye shows this share of a hole, its depth is sought from there."""
    momentum_beyond: int = 4
    """Momentum seeks sources only so many frames beyond the last that the chains needed, to save time."""
    momentum_alone: int = 4
    """Frames. Where no chain ever brings a pixel into view, a limb that flew in is no guide for longer."""
    brief: int = 3
    """Frames. What momentum finds is bridged too if it is typically this near. From farther, that gains nothing."""


TUNING = Gathering()


class _Search(NamedTuple):
    """For the sources of one piece of a hole."""

    plates: Plates
    at: ViewFrame
    area: FillArea
    hole: np.ndarray
    wanted: np.ndarray
    """The hole with its ring."""
    stuck: bool
    reach: int
    """In frames."""

    def chained(self, way: int, chain: Hop) -> Matches:
        matches = chain.over(self.area.box)
        matches.steps[false_matches(self.plates, self.at, way, matches, stuck=self.stuck)] = LOST
        return matches

    def pulled(self, way: int, matches: Matches, view: str = "") -> Candidate:
        return pulled(self.plates, matches, self.wanted, self.at, way, view or self.at.view)

    def by_momentum(self, way: int, chained: Matches, revealed: np.ndarray) -> Candidate:
        unfinished = (chained.steps[self.hole] == OCCLUDED).any()
        longest = self.reach if unfinished else TUNING.momentum_beyond + chained.steps.max()
        coasting = with_momentum(self.plates, self.at, way, self.area.box, longest)
        credible = revealed | (coasting.steps <= TUNING.momentum_alone)
        if self.stuck:
            credible &= ~false_matches(self.plates, self.at, way, coasting, stuck=True)
        coasting.steps[~credible] = LOST
        return self.pulled(way, coasting)

    def by_layers(self, way: int) -> Candidate:
        layered, in_front = along_layers(self.plates, self.at, way, self.area.box, stuck=self.stuck, reach=self.reach)
        worth = TUNING.background_weight + TUNING.foreground_weight * in_front
        return _weighted(self.pulled(way, layered), worth)

    def depth(self, across: Hop) -> tuple[np.ndarray | None, Matches]:
        """The box's disparity if the rig's moves can tell it, and the best way into the other eye."""
        box = self.area.box
        matches = across.over(box)
        if (matches.steps[self.hole] > 0).mean() < TUNING.shown_whole:
            return hidden_disparity(self.plates, self.at, matches), matches
        disparity = disparity_from_other_eye(self.plates, self.at, matches)
        return disparity, matches if disparity is None else across_eyes(self.plates, self.at, box, disparity)

    def by_depth(self, way: int, disparity: np.ndarray, view: str) -> Candidate:
        matches = through_world(self.plates, self.at, way, self.area.box, disparity, self.wanted, view)
        return _weighted(self.pulled(way, matches, view), TUNING.world_weight if view == self.at.view else 1)

    def from_other_eye(self, other: ViewFrame, matches: Matches) -> Candidate:
        eye = pulled(self.plates, matches, np.ones_like(self.hole), self.at, 0, other.view)
        [eye], own, highlights = tamed([eye], self.area)
        values = highlights.restored(like_this_eye(eye.values, eye.weight > 0, own.plate, own.known))
        return _weighted(replace(eye, values=values), self.wanted)


def _weighted(candidate: Candidate, factor: np.ndarray | float) -> Candidate:
    return replace(candidate, weight=candidate.weight * factor)


def _yielding(candidate: Candidate, painted: np.ndarray) -> Candidate:
    """Where the surface around a hole leads to a clean frame, footage that was found by another motion has no say."""
    return _weighted(candidate, ~painted | (candidate.origin == Origin.CLEAN_FRAME))


def _without_slivers(candidate: Candidate, hole: np.ndarray) -> Candidate:
    """What a source has only in streaks and specks is mostly the edge of something else."""
    present = (candidate.weight > 0) | ~hole
    return _weighted(candidate, cv2.morphologyEx(present.view(np.uint8), cv2.MORPH_OPEN, square(1)))


def _from_other_frames(search: _Search, chains: dict[int, Hop], disparity: np.ndarray | None) -> list[Candidate]:
    chained = {way: search.chained(way, chain) for way, chain in chains.items()}
    revealed = np.any([matches.steps > 0 for matches in chained.values()], axis=0)
    by_chain = [search.pulled(way, matches) for way, matches in chained.items()]
    by_momentum = [search.by_momentum(way, matches, revealed) for way, matches in chained.items()]
    if disparity is None:
        rigid = [search.by_layers(way) for way in chains]
    else:
        rigid = [search.by_depth(way, disparity, view) for way in chains for view in search.plates.extent.views]
    painted = np.any([one.origin == Origin.CLEAN_FRAME for one in by_chain], axis=0)
    if painted.any():
        rigid = [_yielding(one, painted) for one in rigid]
        by_momentum = [_yielding(one, painted) for one in by_momentum]
    if disparity is None and len(chains) == 2:  # Depth has done what bridging would.
        by_chain = bridged(by_chain[0], by_chain[1], search.area)
        if all(np.median(abs(one.frames[search.hole])) <= TUNING.brief for one in by_momentum):
            by_momentum = bridged(by_momentum[0], by_momentum[1], search.area)
    return rigid + by_chain + by_momentum


def gathered(plates: Plates, at: ViewFrame, area: FillArea, hole: np.ndarray, chains: Chains) -> list[Candidate]:
    """All that have anything for a hole in an area."""
    search = _Search(plates, at, area, hole, dilated(hole, RING), is_stuck(plates, at, area.box), chains.reach)
    disparity = None
    beside = []
    for other in plates.extent.other_eyes(at):
        if across := link(plates, at, other):
            disparity, matches = search.depth(across)
            beside.append(search.from_other_eye(other, matches))
    candidates = (_without_slivers(one, hole) for one in _from_other_frames(search, chains.by_way, disparity) + beside)
    return [candidate for candidate in candidates if candidate.weight[hole].any()]
