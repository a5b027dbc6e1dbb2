"""One picture's fill: pull what can be seen, inherit what was invented elsewhere, and invent the rest."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.auto.addresses import forwarded, own_addresses
from twinplate.core.fill.auto.candidates import Candidate, FillArea
from twinplate.core.fill.auto.exposure import curve_to
from twinplate.core.fill.auto.fusion import fused
from twinplate.core.fill.auto.gathering import gathered
from twinplate.core.fill.auto.routes.chains import HOLE_MARGIN, Chains, chain, chains_of, hop, link, stride_at
from twinplate.core.fill.auto.routes.enclosure import enclosure_of
from twinplate.core.fill.auto.routes.motion import light_jumps_at
from twinplate.core.fill.auto.routes.visibility import OCCLUDED, Hop, Matches
from twinplate.core.fill.auto.specks import remove_specks
from twinplate.core.fill.holes import pieces, surroundings
from twinplate.core.fill.invention.inventor import invention
from twinplate.core.fill.light_jumps import LightCurve
from twinplate.core.fill.pixels.analysis_window import AnalysisWindow
from twinplate.core.fill.pixels.blending import copy_where
from twinplate.core.fill.pixels.sampling import REACH, sample
from twinplate.core.fill.plates import Plates
from twinplate.core.fill.scenery import ground_of
from twinplate.core.fill.sources import Cutout, cutout, lends_fill, source, visible
from twinplate.core.geometry import Box, dilated, reframe, values_at
from twinplate.core.jobs.stages import stage
from twinplate.core.media.patch import Origin, Patch, Provenance
from twinplate.core.media.pixels import luma


class Composition(NamedTuple):
    hero_weight: float = 0.5
    """How much the hero eye's fill counts in the other, so that both show one thing at one depth."""


TUNING = Composition()


class Composite(Struct, frozen=True, eq=False):
    patch: Patch
    addresses: np.ndarray
    """Over the patch's box."""


def _curve_from(plates: Plates, at: ViewFrame, parent: ViewFrame) -> LightCurve | None:
    """If the light jumps beside either picture. Otherwise, two that are far apart may just show other things."""
    if parent.frame == at.frame:
        return None
    way = 1 if parent.frame > at.frame else -1
    jumps = light_jumps_at(plates, at, at.later(way)) or light_jumps_at(plates, parent, parent.later(-way))
    return curve_to(plates, at, parent) if jumps else None


def _parents(plates: Plates, at: ViewFrame) -> Iterator[tuple[ViewFrame, Hop | None]]:
    """The pictures that invent before this one, with the way there.

    They are the hero eye, and then the frames that bracket this one at a longer stride.
    """
    hero = at.in_view(plates.hero_view)
    if at != hero and lends_fill(plates, hero, at):
        yield hero, link(plates, at, hero)
    stride = stride_at(plates, at)
    bracket = filter(plates.extent.has, (at.later(-stride), at.later(stride)))
    lenders = [parent for parent in bracket if lends_fill(plates, parent, at)]
    for parent in sorted(lenders, key=lambda lender: -stride_at(plates, lender)):
        yield parent, hop(plates, at, parent.frame - at.frame)
    first = at._replace(frame=plates.source_frames.start)
    if not lenders and first.frame < at.frame and lends_fill(plates, first, at):  # It is just past a flash.
        yield first, chain(plates, at, -1)


def _inherited(plates: Plates, at: ViewFrame, parent: ViewFrame, matches: Matches) -> Candidate:
    """What a parent's finished fill has where this hole's pixels are still occluded."""
    waiting = matches.steps == OCCLUDED
    box = Box.around(matches.places[waiting]).grown(REACH) & plates.extent.box
    places = matches.places[waiting] - box.origin
    theirs = composed(plates, parent)
    patch = theirs.patch if theirs else None
    plate, known = cutout(ground_of(plates, parent, source(plates, parent)), box, patch)
    values = np.zeros((*waiting.shape, plate.shape[2]), np.float32)
    values[waiting] = sample(plate, places, tone=plates.tone)
    if curve := _curve_from(plates, at, parent):
        curve.apply(values)
    provenance = Provenance.invented(waiting.shape)
    if patch:
        frames = values_at(reframe(patch.provenance.frames, patch.box, box), places)
        origin = values_at(reframe(patch.provenance.origin, patch.box, box), places)
        if parent.view != at.view:
            origin = np.where(origin == Origin.THIS_EYE, Origin.OTHER_EYE, origin)
        provenance.took(waiting, frames + parent.frame - at.frame, origin, 0)
    addresses = own_addresses(waiting.shape)
    if theirs:
        addresses[waiting] = values_at(reframe(theirs.addresses, theirs.patch.box, box), places)
    shifts = matches.places - matches.box.grid()
    forwarded(addresses, shifts, parent.frame - at.frame, other_eye=parent.view != at.view)
    waiting[waiting] = values_at(~dilated(~known, REACH), places)
    return Candidate(
        values, waiting.astype(np.float32), provenance.frames, provenance.origin, (0, parent.view), addresses
    )


def _from_hero(plates: Plates, at: ViewFrame, box: Box, others: list[Candidate]) -> list[Candidate]:
    """The hero eye's fill, as one more candidate where the other eye has sources of its own."""
    hero = at.in_view(plates.hero_view)
    if not others or at == hero or not lends_fill(plates, hero, at) or not (across := link(plates, at, hero)):
        return []
    matches = across.over(box)
    if not (matches.steps == OCCLUDED).any():
        return []
    candidate = _inherited(plates, at, hero, matches)
    has_sources = np.any([one.weight > 0 for one in others], axis=0)
    return [replace(candidate, weight=TUNING.hero_weight * candidate.weight * has_sources)]


def _invented(
    plates: Plates, at: ViewFrame, box: Box, partial: Cutout, missing: np.ndarray, addresses: np.ndarray
) -> np.ndarray:
    """The values of a box, with what is missing made up. Its addresses are completed too.

    An enclosed hole takes after its own surface alone.
    """
    ground = ground_of(plates, at, visible(plates, at))
    (values, readable), around = surroundings(ground, at, box, partial)
    if (enclosure := enclosure_of(plates, at, box)) and (own := readable & enclosure.surface_in(around)).any():
        readable = own
    wanted = reframe(missing, box, around)
    made = invention(values, wanted, readable, tone=plates.tone, guider=plates.guider, check=plates.check)
    inner = box.within(around)
    copied = made.copied[inner][missing].astype(np.float32)
    shifts = copied - Box.of(around.size).grid()[inner][missing]
    addresses[missing] = forwarded(values_at(reframe(addresses, box, around), copied), shifts)
    return made.values[inner]


def _piece(
    plates: Plates, at: ViewFrame, box: Box, hole: np.ndarray, chains: Chains
) -> tuple[np.ndarray, Provenance, np.ndarray]:
    """Its values, provenance and addresses."""
    plate, known = cutout(ground_of(plates, at, visible(plates, at)), box)
    area = FillArea(plate, known, AnalysisWindow.over(box), plates.tone)
    provenance = Provenance.invented(box.shape)
    addresses = own_addresses(box.shape)

    def take(candidates: list[Candidate]) -> None:
        result = fused(candidates, area)
        new = hole & result.found & ~known
        copy_where(new, result.values, plate)
        copy_where(new, result.addresses, addresses)
        for theirs, ours in zip(astuple(result.provenance), astuple(provenance), strict=True):
            np.copyto(ours, theirs, where=new)
        known[new] = True

    seen = gathered(plates, at, area, hole, chains)
    take(seen + _from_hero(plates, at, box, seen))
    parents = _parents(plates, at)
    while (missing := hole & ~known).any() and (found := next(parents, None)):
        parent, way_there = found
        matches = way_there and way_there.over(box)
        if matches and (matches.steps[missing] == OCCLUDED).any():
            take([_inherited(plates, at, parent, matches)])
    provenance.confidence[provenance.origin == Origin.INVENTED] = 0
    if missing.any():
        plate = _invented(plates, at, box, Cutout(plate, known), missing, addresses)
    remove_specks(plate, luma(area.perceptual(plate)), ~hole, provenance)
    return plate, provenance, addresses


@stage
def composed(plates: Plates, at: ViewFrame) -> Composite | None:
    if not (hole := plates.hole(at)):
        return None
    addresses = own_addresses(hole.box.shape)
    if painted := plates.clean_frame(at):
        provenance = Provenance.invented(hole.box.shape)
        provenance.took(hole.alpha > 0, 0, Origin.CLEAN_FRAME, 1)
        return Composite(Patch(hole, painted.pixels[hole.box.slices], provenance), addresses)
    chains = chains_of(plates, at, hole)
    parts = []
    for piece in pieces(hole, HOLE_MARGIN):
        box = piece.grown(HOLE_MARGIN) & plates.extent.box
        values, provenance, own = _piece(plates, at, box, reframe(hole.over(piece) > 0, piece, box), chains)
        parts.append((piece, box, values, provenance))
        addresses[piece.within(hole.box)] = own[piece.within(box)]
    return Composite(Patch.assembled(hole, parts), addresses)
