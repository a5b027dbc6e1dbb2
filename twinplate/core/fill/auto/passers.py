"""Laying each passer over the finished ground, from the frames that show what the hole hides of them."""

import copy
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.auto.addresses import forwarded, own_addresses
from twinplate.core.fill.auto.composition import Composite
from twinplate.core.fill.invention.guide import mean_nearby
from twinplate.core.fill.matching import blurred
from twinplate.core.fill.pixels.blending import add_weighted
from twinplate.core.fill.pixels.sampling import sample
from twinplate.core.fill.plates import Plates
from twinplate.core.fill.scenery import PlateScenery, are_passers_sought
from twinplate.core.fill.sources import RING, source, unusable
from twinplate.core.geometry import Box, coverage, dilated, offset, reframe, values_at
from twinplate.core.media.patch import Origin
from twinplate.core.motion.masked_flow import masked_flow
from twinplate.core.motion.passers.crossings import Crossing, crossings, showing


class Laying(NamedTuple):
    """A source's cost is its distance in frames, with the first two of these."""

    incomplete_cost: float = 10
    """If it shows none of what is wanted. A figure that is pieced together from many frames is shredded."""
    other_pose_cost: float = 20
    """If its outline has nothing in common with what is in view."""
    glimpse: int = 30
    """Pixels. Fewer in view say little of a pose."""
    margin: int = 12
    """Pixels by which a limb may reach beyond the outline that was followed."""
    flow_levels: int = 3
    """The outline's own place is known, and only limbs are left to find."""
    bend: float = 8
    """Pixels over which a source is bent to meet what is in view."""
    stiffness: float = 0.1
    """Where only this share of those is in view, it is bent by half as much."""
    contrast: tuple[float, float] = (100, 0.6)
    """For that, a passer's greys are lifted and scaled so, against a black ground."""
    softness: float = 1
    """The blur of its edge, in pixels."""
    half_sure: int = 4
    """Frames. So far away, a source has half of the confidence."""


TUNING = Laying()


class _View(NamedTuple):
    """A passer in one picture, in a box that travels with them."""

    at: ViewFrame
    box: Box
    shown: np.ndarray
    """Where the picture may be read."""
    own: np.ndarray
    """The part of that which is the passer."""


def _view(plates: Plates, at: ViewFrame, crossing: Crossing) -> _View:
    box = crossing.outline_in(at.frame).box.grown(TUNING.margin)
    frame = plates.extent.box
    clear = ~dilated(coverage(unusable(plates, at), box) > 0, RING)
    shown = reframe(reframe(clear, box, box & frame), box & frame, box)
    return _View(at, box, shown, shown & (coverage(showing(PlateScenery(plates), at, crossing), box) > 0))


def _cost(view: _View, here: _View, wanted: np.ndarray) -> float:
    lacking = (wanted & ~view.shown).sum() / max(wanted.sum(), 1)
    both = view.shown & here.shown
    unlike = (both & (view.own ^ here.own)).sum() / ((both & (view.own | here.own)).sum() + TUNING.glimpse)
    return abs(view.at.frame - here.at.frame) + TUNING.incomplete_cost * lacking + TUNING.other_pose_cost * unlike


def _figure(plates: Plates, view: _View) -> np.ndarray:
    """The passer alone, as the flow takes a picture."""
    inside = view.box & plates.extent.box
    grey = reframe(plates.tone.grey(plates.picture(view.at)[inside.slices]), inside, view.box)
    lift, scale = TUNING.contrast
    return np.where(view.shown, view.own * (lift + scale * grey), np.nan).astype(np.float32)


def _bend(plates: Plates, here: _View, view: _View) -> np.ndarray:
    """(height, width, 2): where each pixel of one view is in another, as far as what shows can tell."""
    grid = Box.of(here.box.size).grid()
    if not (here.own.any() and view.own.any()):
        return grid
    flow = masked_flow(_figure(plates, here), _figure(plates, view), TUNING.flow_levels)
    told = (here.shown & dilated(here.own, RING)).astype(np.float32)
    share = blurred(told, TUNING.bend) + np.float32(TUNING.stiffness)
    return grid + blurred(flow * told[..., None], TUNING.bend) / share[..., None]


def _lay(plates: Plates, at: ViewFrame, crossing: Crossing, composite: Composite) -> None:
    """In place."""
    patch = composite.patch
    outline = crossing.outline_in(at.frame)
    box = outline.box.grown(TUNING.margin)
    if not (hole := patch.matte.over(box) > 0).any():
        return
    here = _view(plates, at, crossing)
    wanted = hole & (outline.over(box) > 0)
    views = [_view(plates, at._replace(frame=frame), crossing) for frame in crossing.shifts if frame != at.frame]
    views.sort(key=lambda view: _cost(view, here, wanted))
    ground = reframe(patch.values, patch.box, box)
    values = ground.copy()
    alpha = np.zeros(box.shape, np.float32)
    waiting = hole.copy()
    for view in views:
        # The best source gives nearly all. The rest only fill its gaps, and are not worth bending.
        places = _bend(plates, here, view) if view is views[0] else Box.of(box.size).grid()
        new = waiting & values_at(view.shown, places, cv2.BORDER_CONSTANT)
        own = new & values_at(view.own, places)
        places = offset(places, *view.box.origin)
        values[new] = sample(source(plates, view.at).pixels, places[new], tone=plates.tone)
        alpha[own] = 1
        frames = view.at.frame - at.frame
        taken = reframe(own, box, patch.box)
        patch.provenance.took(taken, frames, Origin.THIS_EYE, 1 / (1 + abs(frames) / TUNING.half_sure))
        composite.addresses[taken] = forwarded(own_addresses(box.shape), places - box.grid(), frames)[own]
        if not (waiting := waiting & ~new).any():
            break
    alpha = hole * mean_nearby(alpha[..., None], hole, TUNING.softness)[..., 0]
    add_weighted(patch.values, reframe(alpha, box, patch.box), reframe(values - ground, box, patch.box))


def with_passers(plates: Plates, at: ViewFrame, ground: Composite) -> Composite:
    if not (are_passers_sought(plates, at) and (found := crossings(PlateScenery(plates), at))):
        return ground
    composite = copy.deepcopy(ground)
    for crossing in sorted(found, key=lambda one: one.outline_in(at.frame).box.y1):  # The nearest stands the lowest.
        _lay(plates, at, crossing, composite)
    return composite
