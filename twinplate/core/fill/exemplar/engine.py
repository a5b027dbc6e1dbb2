"""Gathering the pictures around a hole into a volume, and filling it in the thesis's alternating order."""

from __future__ import annotations

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.errors import NothingToCopy
from twinplate.core.fill.analysis_window import AnalysisWindow
from twinplate.core.fill.exemplar.search import FLOW_STEP, RADIUS, Volume, fill_first
from twinplate.core.fill.flow_completion import completed_motion
from twinplate.core.fill.matching import colour_match
from twinplate.core.fill.sources import crop, earlier, holed, is_source, pieces
from twinplate.core.geometry import Box, dilated, reframe, values_at
from twinplate.core.jobs.tasks import Work, task
from twinplate.core.media.patch import Origin, Patch, Provenance
from twinplate.core.media.pixels import colour_of, luma
from twinplate.core.pipeline.mattes import matte
from twinplate.core.pipeline.scene import Scene, extent, tone

MOST_REACH = 50
"""Frames on each side."""
MOST_BYTES = 400 * 2**20
"""Of the volume; a large hole reaches fewer frames."""

Picture = tuple[str, int]


class Exemplars(Struct, frozen=True, eq=False):
    """A finished picture, and what its neighbours need to know of how it was made. Both cover the patch's box."""

    patch: Patch
    origin: np.ndarray
    """The eye, the frame, the x and the y that each pixel came from."""
    edges: np.ndarray


def _linked(work: Work[Scene], view: str, frame: int) -> list[Picture | None]:
    """The next picture, the previous one and the other eye's."""
    shot = extent(work)
    around: list[Picture | None] = [(view, other) if other in shot.frames else None for other in (frame + 1, frame - 1)]
    return [*around, next(((other, frame) for other in shot.others(view)), None)]


@task
def _repaired(work: Work[Scene], view: str, frame: int, to_view: str, to_frame: int) -> np.ndarray:
    """Motion or disparity over the whole frame, completed under the hole (6.1.3), every FLOW_STEP pixels."""
    box = extent(work).box
    pictures = holed(work, view, frame), holed(work, to_view, to_frame)
    places = completed_motion(*pictures, box, tone(work), stereo=view != to_view).places(AnalysisWindow(box, 1))
    return (places - box.grid())[::FLOW_STEP, ::FLOW_STEP]


def groundwork(work: Work[Scene], view: str, frame: int) -> None:
    for other in filter(None, _linked(work, view, frame)):
        _repaired(work, view, frame, *other)


def _motion(work: Work[Scene], start: Picture, end: Picture, points: np.ndarray) -> np.ndarray:
    places = (points / FLOW_STEP).astype(np.float32)
    return cv2.remap(_repaired(work, *start, *end), places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


@task
def _eye_match(work: Work[Scene], view: str, frame: int, other: str) -> np.ndarray:
    """The gain and offset for each colour that bring the other eye to this one (7.1.1)."""
    box = extent(work).box
    points = box.grid()[::FLOW_STEP, ::FLOW_STEP]
    places = points + _motion(work, (view, frame), (other, frame), points)
    own, own_known = crop(work, view, frame, box)
    theirs, their_known = crop(work, other, frame, box)
    both = values_at(own_known, points) & values_at(np.pad(their_known, 1), places + 1)
    source, target = (
        tone(work).working(colour_of(v))[both] for v in (values_at(theirs, places), values_at(own, points))
    )
    return colour_match(source, target)


def _crops(work: Work[Scene], start: Picture, piece: Box) -> dict[Picture, Box]:
    """Boxes of one size that follow a piece of the hole along its trajectory in both eyes."""
    box = piece.grown(2 * RADIUS + 4 + max(piece.size) // 3)
    whole = extent(work).box
    reach = MOST_BYTES // (22 * box.size[0] * box.size[1] * 2 * len(extent(work).views))
    probes = piece.grid()[:: piece.size[1] // 8 + 1, :: piece.size[0] // 8 + 1]
    shifts = {start: np.zeros_like(probes)}
    if twin := _linked(work, *start)[2]:
        shifts[twin] = _motion(work, start, twin, probes)
    for first in list(shifts):
        for way in (0, 1):
            here = first
            for _ in range(min(max(reach, 2), MOST_REACH)):
                if not (there := _linked(work, *here)[way]):
                    break
                shift = shifts[here] + _motion(work, here, there, probes + shifts[here])
                if (Box.around((probes + shift).reshape(-1, 2)) & whole).empty:
                    break
                shifts[here := there] = shift
    return {
        picture: box.moved(*np.rint(np.median(shift, axis=(0, 1))).astype(int).tolist())
        for picture, shift in shifts.items()
    }


def _volume(work: Work[Scene], crops: dict[Picture, Box], finished: dict[Picture, Exemplars | None]) -> Volume:
    start = next(iter(crops))
    views = extent(work).views
    index = {picture: n for n, picture in enumerate(crops)}
    shape = crops[start].shape
    channels = holed(work, *start).pixels.shape[2]
    colours = 3 if channels > 2 else 1
    grid = Box.of(shape[::-1]).grid()[::FLOW_STEP, ::FLOW_STEP]
    v = Volume(
        np.zeros((len(crops), *shape, channels), np.float32),
        known=np.zeros((len(crops), *shape), np.uint8),
        source=np.zeros((len(crops), *shape), np.uint8),
        edges=np.zeros((len(crops), *shape), np.uint8),
        links=np.array([[index.get(other, -1) for other in (one, *_linked(work, *one))] for one in crops]),  # type: ignore[arg-type]
        flows=np.zeros((len(crops), 4, *grid.shape), np.float32),
        place=np.array([(frame, views.index(view)) for view, frame in crops]),
        allowed=np.array([is_source(work, picture[1]) or picture == start for picture in crops]),
        reliability=np.zeros((4, *shape), np.float32),
        origin=np.full((4, *shape, 3), -1, np.float32),
        colours=colours,
    )
    corners = np.array([box.origin for box in crops.values()])
    for n, (picture, box) in enumerate(crops.items()):
        done = finished.get(picture)
        values, v.known[n] = crop(work, *picture, box, done.patch if done else None)
        v.source[n] = v.known[n] & (done.patch.matte.over(box) == 0 if done else 1)
        v.image[n] = tone(work).working(values)
        if picture[0] != start[0]:
            gain, offset = _eye_match(work, *start, picture[0])
            v.image[n, ..., :colours] = v.image[n, ..., :colours] * gain + offset
        v.image[n] *= 255
        edges = cv2.Canny(luma(v.image[n]).clip(0, 255).astype(np.uint8), 50, 125) > 0
        v.edges[n] = edges & ~dilated(v.source[n] == 0, 2) | (
            reframe(done.edges, done.patch.box, box) if done else False
        )
        for link, other in enumerate(_linked(work, *picture), 1):
            if other in crops:
                v.flows[n, link] = _motion(work, picture, other, grid + box.origin) + corners[n] - corners[index[other]]
    for link, beside in enumerate((start, *_linked(work, *start))):
        if beside and beside in crops:
            v.reliability[link] = v.source[index[beside]]
            if done := finished.get(beside):
                _recall(v, link, done, crops[beside], corners)
    return v


def _recall(v: Volume, link: int, done: Exemplars, box: Box, corners: np.ndarray) -> None:
    """Put a finished neighbour's reliabilities and origins into the volume's terms."""
    filled = done.patch.matte.over(box) > 0
    v.reliability[link][filled] = reframe(done.patch.provenance.confidence, done.patch.box, box)[filled] / 255
    origin = reframe(done.origin, done.patch.box, box)
    for n, (frame, eye) in enumerate(v.place):
        taken = filled & (origin[..., 0] == eye) & (origin[..., 1] == frame)
        v.origin[link][taken] = np.column_stack([np.full(taken.sum(), n), origin[taken][:, 2:] - corners[n]])


@task
def _exemplars(work: Work[Scene], view: str, frame: int) -> Exemplars | None:
    if not (removed := matte(work, view, frame)):
        return None
    finished = {picture: _exemplars(work, *picture) for picture in earlier(work, view, frame)}
    parts = []
    origin = np.zeros((*removed.box.shape, 4))
    edges = np.zeros(removed.box.shape, bool)
    for piece in pieces(removed, 2 * RADIUS):
        crops = _crops(work, (view, frame), piece)
        v = _volume(work, crops, finished)
        box = crops[view, frame]
        hole = reframe(removed.over(piece) > 0, piece, box)
        revealed = fill_first(v, hole, np.inf if extent(work).linear else 255 / tone(work).level, work.check)
        if revealed is None:
            raise NothingToCopy(frame)
        source = v.origin[0, ..., 0].astype(int)
        corners = np.array([one[:2] for one in crops.values()])
        frames, eyes = np.moveaxis(v.place[source], 2, 0)
        provenance = Provenance.invented(box.shape)
        provenance.took(
            revealed,
            (frames - frame)[revealed],
            np.where(eyes == v.place[0, 1], Origin.THIS_EYE, Origin.OTHER_EYE)[revealed],
            0,
        )
        provenance.confidence[:] = np.rint(255 * v.reliability[0].clip(0, 1))
        inside = piece.within(box)
        place = piece.within(removed.box)
        origin[place] = np.dstack([eyes, frames, v.origin[0, ..., 1:] + corners[source]])[inside]
        edges[place] = v.edges[0][inside]
        parts.append((piece, box, tone(work).from_working(v.image[0] / 255), provenance))
    return Exemplars(Patch.assembled(removed, parts), origin, edges & (removed.alpha > 0))


def fill(work: Work[Scene], view: str, frame: int) -> Patch | None:
    done = _exemplars(work, view, frame)
    return done.patch if done else None
