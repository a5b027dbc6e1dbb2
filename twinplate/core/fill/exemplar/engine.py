"""Gathering the pictures around a hole into a volume, and filling it in the thesis's alternating order."""

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.errors import NothingToCopy
from twinplate.core.extent import ViewFrame
from twinplate.core.fill.engine import Engine, Preparation
from twinplate.core.fill.exemplar.search import FLOW_STEP, RADIUS, Volume, fill_first
from twinplate.core.fill.exemplar.trajectories import boxes_along, flow_at, links_of, repaired_flow
from twinplate.core.fill.holes import pieces
from twinplate.core.fill.matching import colour_match
from twinplate.core.fill.plates import Plates
from twinplate.core.fill.segments import filled_before
from twinplate.core.fill.sources import cutout, is_source, source, visible
from twinplate.core.geometry import Box, dilated, reframe, values_at
from twinplate.core.jobs.stages import stage
from twinplate.core.media.patch import Origin, Patch, Provenance
from twinplate.core.media.pixels import colour_of, luma

CANNY_THRESHOLDS = 50, 125
_LINKS = 4
"""A picture itself, and its three neighbours."""


class _Finished(Struct, frozen=True, eq=False):
    """A filled picture, and what its neighbours need to know of how it was made. All cover the patch's box."""

    patch: Patch
    source_pictures: np.ndarray
    """(height, width, 2): the frame and the eye that each pixel came from."""
    source_places: np.ndarray
    """(height, width, 2): and where it lay there."""
    edges: np.ndarray


def _repair_motion(plates: Plates, at: ViewFrame) -> None:
    for other in filter(None, links_of(plates, at)):
        repaired_flow(plates, at, other)


@stage
def _eye_match(plates: Plates, at: ViewFrame, other: ViewFrame) -> np.ndarray:
    """The gain and offset for each colour that bring the other eye to this one (7.1.1)."""
    frame = plates.extent.box
    points = frame.grid()[::FLOW_STEP, ::FLOW_STEP]
    places = points + flow_at(plates, at, other, points)
    own = cutout(visible(plates, at), frame)
    theirs = cutout(visible(plates, other), frame)
    both = values_at(own.known, points) & values_at(np.pad(theirs.known, 1), places + 1)
    have = plates.tone.working(colour_of(values_at(theirs.values, places)))
    want = plates.tone.working(colour_of(values_at(own.values, points)))
    return colour_match(have[both], want[both])


def _blank_volume(plates: Plates, start: ViewFrame, boxes: dict[ViewFrame, Box]) -> Volume:
    shot = plates.extent
    index: dict[ViewFrame | None, int] = {at: n for n, at in enumerate(boxes)}
    shape = boxes[start].shape
    stack = len(boxes), *shape
    flow_shape = Box.of(shape[::-1]).grid()[::FLOW_STEP, ::FLOW_STEP].shape
    return Volume(
        np.zeros((*stack, shot.channels), np.float32),
        np.zeros(stack, np.uint8),
        np.zeros(stack, np.uint8),
        np.zeros(stack, np.uint8),
        links=np.array([[index.get(other, -1) for other in (at, *links_of(plates, at))] for at in boxes]),
        flows=np.zeros((len(boxes), _LINKS, *flow_shape), np.float32),
        place=np.array([(at.frame, shot.views.index(at.view)) for at in boxes]),
        allowed=np.array([is_source(plates, at) or at == start for at in boxes]),
        reliability=np.zeros((_LINKS, *shape), np.float32),
        origin=np.full((_LINKS, *shape, 3), -1, np.float32),
        colours=3 if shot.channels > 2 else 1,
    )


def _volume(
    plates: Plates, start: ViewFrame, boxes: dict[ViewFrame, Box], finished: dict[ViewFrame, _Finished | None]
) -> Volume:
    volume = _blank_volume(plates, start, boxes)
    for n, (at, box) in enumerate(boxes.items()):
        done = finished.get(at)
        picture = visible(plates, at) if at == start else source(plates, at)
        values, volume.known[n] = cutout(picture, box, done.patch if done else None)
        volume.source[n] = volume.known[n] & (done.patch.matte.over(box) == 0 if done else 1)
        image = volume.image[n]
        image[:] = plates.tone.working(values)
        if at.view != start.view:
            gain, offset = _eye_match(plates, start, start.in_view(at.view))
            colour_of(image)[:] = colour_of(image) * gain + offset
        image *= 255
        edges = cv2.Canny(luma(image).clip(0, 255).astype(np.uint8), *CANNY_THRESHOLDS) > 0
        edges &= ~dilated(volume.source[n] == 0, 2)  # The hole's own edge is none of the picture's.
        volume.edges[n] = edges | reframe(done.edges, done.patch.box, box) if done else edges
        grid = box.grid()[::FLOW_STEP, ::FLOW_STEP]
        for link, other in enumerate(links_of(plates, at), 1):
            if other in boxes:
                volume.flows[n, link] = flow_at(plates, at, other, grid) + box.origin - boxes[other].origin
    for link, beside in enumerate((start, *links_of(plates, start))):
        if beside in boxes:
            volume.reliability[link] = volume.source[volume.links[0, link]]
            if done := finished.get(beside):
                _recall(volume, link, done, boxes[beside], list(boxes.values()))
    return volume


def _recall(volume: Volume, link: int, done: _Finished, box: Box, boxes: list[Box]) -> None:
    """Put a finished neighbour's reliabilities and origins into the volume's terms."""
    filled = done.patch.matte.over(box) > 0
    volume.reliability[link][filled] = reframe(done.patch.provenance.confidence, done.patch.box, box)[filled] / 255
    frames, eyes = np.moveaxis(reframe(done.source_pictures, done.patch.box, box), 2, 0)
    places = reframe(done.source_places, done.patch.box, box)
    for n, (frame, eye) in enumerate(volume.place):
        taken = filled & (eyes == eye) & (frames == frame)
        volume.origin[link][taken] = np.column_stack([np.full(taken.sum(), n), places[taken] - boxes[n].origin])


@stage
def _finished(plates: Plates, at: ViewFrame) -> _Finished | None:
    if not (hole := plates.hole(at)):
        return None
    shot = plates.extent
    finished = {other: _finished(plates, other) for other in filled_before(plates, at)}
    white = np.inf if shot.linear else 255 / plates.tone.level
    parts = []
    source_pictures = np.zeros((*hole.box.shape, 2), np.int64)
    source_places = np.zeros((*hole.box.shape, 2))
    edges = np.zeros(hole.box.shape, bool)
    for piece in pieces(hole, 2 * RADIUS):
        boxes = boxes_along(plates, at, piece)
        box = boxes[at]
        volume = _volume(plates, at, boxes, finished)
        revealed = fill_first(volume, reframe(hole.over(piece) > 0, piece, box), white, plates.check)
        if revealed is None:
            raise NothingToCopy(at.frame)
        numbers, places = np.split(volume.origin[0], [1], axis=2)
        numbers = numbers.squeeze(2).astype(int)
        frames, eyes = np.moveaxis(volume.place[numbers], 2, 0)
        origins = np.where(eyes == shot.views.index(at.view), Origin.THIS_EYE, Origin.OTHER_EYE)
        provenance = Provenance.invented(box.shape)
        provenance.took(revealed, frames[revealed] - at.frame, origins[revealed], 0)
        provenance.confidence[:] = np.rint(255 * volume.reliability[0].clip(0, 1))
        parts.append((piece, box, plates.tone.from_working(volume.image[0] / 255), provenance))

        corners = np.array([one.origin for one in boxes.values()])
        in_box = piece.within(box)
        in_hole = piece.within(hole.box)
        source_pictures[in_hole] = volume.place[numbers][in_box]
        source_places[in_hole] = (places + corners[numbers])[in_box]
        edges[in_hole] = volume.edges[0][in_box]
    return _Finished(Patch.assembled(hole, parts), source_pictures, source_places, edges & (hole.alpha > 0))


def _fill(plates: Plates, at: ViewFrame) -> Patch | None:
    done = _finished(plates, at)
    return done.patch if done else None


EXEMPLAR = Engine(
    "Exemplar (Raimbault)", preparations=(Preparation("Measuring motion", _repair_motion, lead=6),), passes=(_fill,)
)
