"""The candidates that other frames and the other eye offer for a hole."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.auto.bridging import bridged
from twinplate.core.fill.auto.candidates import Candidate, FillArea, tamed
from twinplate.core.fill.auto.chains import link
from twinplate.core.fill.auto.enclosure import is_stuck
from twinplate.core.fill.auto.exposure import lights
from twinplate.core.fill.auto.layers import along_layers, false_matches
from twinplate.core.fill.auto.momentum import with_momentum
from twinplate.core.fill.auto.visibility import LOST, OCCLUDED, RING, Hop, Matches
from twinplate.core.fill.matching import like_this_eye
from twinplate.core.fill.pixels.sampling import sample
from twinplate.core.fill.plates import Plates
from twinplate.core.fill.sources import source
from twinplate.core.geometry import dilated
from twinplate.core.media.patch import Origin
from twinplate.core.motion.tracks import groups


class Gathering(NamedTuple):
    age_power: float = 0.8
    """A source counts less by this power of its distance in frames. Clean frames take 1, so that two blend evenly."""
    other_light_weight: float = 0.1
    """Of a source beyond a jump in the light. A bright one may have clipped, and a dim one is mostly noise."""
    background_weight: float = 0.8
    """Of the background layer, whose plane is only roughly right. Chains, momentum and the other eye count 1."""
    foreground_weight: float = 2.0
    """So much is added for a layer in front, which hides whatever the others found."""
    momentum_beyond: int = 4
    """Momentum seeks sources only so many frames beyond the last that the chains needed, to save time."""
    momentum_alone: int = 4
    """Frames. Where no chain ever brings a pixel into view, a limb that flew in is no guide for longer."""


TUNING = Gathering()


def pulled(plates: Plates, matches: Matches, wanted: np.ndarray, start: ViewFrame, way: int) -> Candidate:
    """The wanted pixels' sources, which lie so many steps from `start`; with a `way` of 0, in that picture itself."""
    channels = plates.extent.channels
    # Whole pixels and whole positions index quicker than rows of numbers.
    places = matches.places.view(np.complex64).ravel()
    pixels = np.zeros(wanted.size, f"V{4 * channels}")
    weight = np.zeros(wanted.size, np.float32)
    frames = np.zeros(wanted.size, np.int32)
    origin = np.full(wanted.size, Origin.THIS_EYE if way else Origin.OTHER_EYE, np.uint8)
    seen = np.flatnonzero(wanted & (matches.steps > 0))
    by_step = groups(matches.steps.ravel()[seen])
    by_distance = lights(plates, start, way, max(by_step, default=0) if way else 0)
    for step, members in by_step.items():
        at = start.later(way * step)
        here = seen[members]
        picture = source(plates, at)
        found = sample(picture.pixels, places[here, None].view(np.float32), picture.hidden, plates.tone)
        light = by_distance[min(step, len(by_distance) - 1)]
        light.apply(found)
        real = ~np.isnan(found[:, 0])  # A place that was enlarged from a coarser grid may land in the hole.
        here = here[real]
        pixels[here] = found.view(pixels.dtype).ravel()[real]
        frames[here] = way * step
        if plates.clean_frame(at):
            weight[here] = 1 / step
            origin[here] = Origin.CLEAN_FRAME
        else:
            weight[here] = 1 / step**TUNING.age_power
        if light.curve:
            weight[here] *= TUNING.other_light_weight
    shape = wanted.shape
    values = pixels.view(np.float32).reshape(*shape, channels)
    later = frames.reshape(shape)
    eye = np.full(shape, not way, np.float32)
    addresses = cv2.merge([matches.places - matches.box.grid(), later.astype(np.float32), eye])
    return Candidate(values, weight.reshape(shape), later, origin.reshape(shape), way, addresses)


def _yielding(candidate: Candidate, painted: np.ndarray) -> Candidate:
    """Where the surface around a hole leads to a clean frame, footage that was found by another motion has no say."""
    return replace(candidate, weight=candidate.weight * (~painted | (candidate.origin == Origin.CLEAN_FRAME)))


def _from_other_frames(
    plates: Plates, at: ViewFrame, area: FillArea, hole: np.ndarray, chains: dict[int, Hop]
) -> list[Candidate]:
    stuck = is_stuck(plates, at, area.box)
    wanted = dilated(hole, RING)
    chained = {way: hop.over(area.box) for way, hop in chains.items()}
    for way, matches in chained.items():
        matches.steps[false_matches(plates, at, way, matches, stuck=stuck)] = LOST
    revealed = np.any([matches.steps > 0 for matches in chained.values()], axis=0)
    candidates = []
    by_chain = []
    by_momentum = []
    for way, matches in chained.items():
        by_chain.append(pulled(plates, matches, wanted, at, way))

        unfinished = (matches.steps[hole] == OCCLUDED).any()
        longest = None if unfinished else TUNING.momentum_beyond + matches.steps.max()
        coasting = with_momentum(plates, at, way, area.box, longest)
        credible = revealed | (coasting.steps <= TUNING.momentum_alone)
        if stuck:
            credible &= ~false_matches(plates, at, way, coasting, stuck=True)
        by_momentum.append(pulled(plates, coasting, wanted & credible, at, way))

        layered, in_front = along_layers(plates, at, way, area.box, stuck=stuck)
        by_layer = pulled(plates, layered, wanted, at, way)
        worth = TUNING.background_weight + TUNING.foreground_weight * in_front
        candidates.append(replace(by_layer, weight=by_layer.weight * worth))
    painted = np.any([one.origin == Origin.CLEAN_FRAME for one in by_chain], axis=0)
    if painted.any():
        candidates = [_yielding(one, painted) for one in candidates]
        by_momentum = [_yielding(one, painted) for one in by_momentum]
    for pair in (by_chain, by_momentum):
        candidates += bridged(pair[0], pair[1], area) if len(pair) == 2 else pair
    return candidates


def _from_other_eye(plates: Plates, at: ViewFrame, area: FillArea, hole: np.ndarray) -> list[Candidate]:
    candidates = []
    for other in plates.extent.other_eyes(at):
        if across := link(plates, at, other):
            eye = pulled(plates, across.over(area.box), np.ones_like(hole), other, 0)
            [eye], own, highlights = tamed([eye], area)
            values = highlights.restored(like_this_eye(eye.values, eye.weight > 0, own.plate, own.known))
            candidates.append(replace(eye, values=values, weight=eye.weight * dilated(hole, RING)))
    return candidates


def gathered(
    plates: Plates, at: ViewFrame, area: FillArea, hole: np.ndarray, chains: dict[int, Hop]
) -> list[Candidate]:
    """All that have anything for a hole in an area, given its chains backwards (-1) and forwards (1)."""
    candidates = _from_other_frames(plates, at, area, hole, chains) + _from_other_eye(plates, at, area, hole)
    return [candidate for candidate in candidates if candidate.weight[hole].any()]
