"""What each brush does to a picture."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from twinplate.core.extent import Extent, ViewFrame
from twinplate.core.fill.flow.flow_completion import completed_motion
from twinplate.core.fill.holes import LEAST_SURROUND
from twinplate.core.fill.invention.inventor import Guider, invention
from twinplate.core.fill.matching import blurred
from twinplate.core.fill.pixels.highlights import Highlights
from twinplate.core.fill.pixels.membrane import relit
from twinplate.core.fill.pixels.sampling import sample
from twinplate.core.fill.plates import Masked
from twinplate.core.geometry import Box, Matte, dilated
from twinplate.core.media.patch import Origin, Patch, Provenance
from twinplate.core.media.pixels import Tone, with_channels
from twinplate.core.paint.strokes import FARTHEST_SOURCE, PaintStroke

BLUR_PER_RADIUS = 0.25
"""The blur brush's sigma, so that a brush of the size of a blemish smooths it away."""


class BrushInputs(Protocol):
    """What brushes are told about a shot."""

    @property
    def extent(self) -> Extent: ...

    @property
    def tone(self) -> Tone: ...

    @property
    def guider(self) -> Guider: ...

    def visible(self, at: ViewFrame) -> Masked:
        """A picture as it was filmed, with what the masks hide of it."""

    def check(self) -> None:
        """Raise `Cancelled` if the work is no longer wanted."""


class Easel(NamedTuple):
    """A picture that is being painted."""

    values: np.ndarray
    """(height, width, channels) float32, with the earlier strokes."""
    at: ViewFrame
    footage: BrushInputs

    @property
    def frame(self) -> Box:
        return Box.of(self.values.shape[1::-1])


def _route(start: ViewFrame, end: ViewFrame) -> list[ViewFrame]:
    """The pictures after the first, frame by frame and then across to the other eye."""
    way = 1 if end.frame > start.frame else -1
    frames = [ViewFrame(start.view, frame) for frame in range(start.frame + way, end.frame + way, way)]
    return frames + [end] * (end.view != start.view)


def _carried(easel: Easel, source: ViewFrame, mark: Matte, places: np.ndarray) -> np.ndarray | None:
    """Where places have got to in another picture, going by what is around the mark and not by the flaw under it."""
    footage = easel.footage
    here = easel.at
    is_in_shot = footage.extent.has(source) and source.view in footage.extent.views
    if not is_in_shot or abs(source.frame - here.frame) > FARTHEST_SOURCE:
        return None

    def around_the_mark(at: ViewFrame) -> Masked:
        pixels, hidden = footage.visible(at)
        return Masked(pixels, Matte.union([hidden, mark]))

    for there in _route(here, source):
        footage.check()
        if (box := Box.around(places.reshape(-1, 2)) & easel.frame).empty:
            return None
        stereo = here.view != there.view
        motion = completed_motion(around_the_mark(here), around_the_mark(there), box, footage.tone, stereo=stereo)
        if motion.cut:
            return None
        places = places + motion.flow_at(places)
        here = there
    return places


def _copied(easel: Easel, stroke: PaintStroke, mark: Matte, box: Box) -> tuple[np.ndarray, np.ndarray]:
    """What a stroke's source has for a box, and where it has anything: not beyond its frame, nor under its masks."""
    own = easel.values[box.slices]
    places = stroke.places_read(box)
    picture = Masked(easel.values, None)
    if stroke.source:
        if (carried := _carried(easel, stroke.source, mark, places)) is None:
            return own, np.zeros(box.shape, bool)
        places = carried
        picture = easel.footage.visible(stroke.source)
    values = sample(picture.pixels, places.reshape(-1, 2), picture.hidden, easel.footage.tone).reshape(own.shape)
    present = ((places > -1) & (places < easel.frame.size)).all(axis=2) & ~np.isnan(values[..., 0])
    return np.where(present[..., None], values, own), present


def _cloned(easel: Easel, stroke: PaintStroke, mark: Matte) -> np.ndarray:
    return _copied(easel, stroke, mark, mark.box)[0]


def _invented(easel: Easel, mark: Matte) -> np.ndarray:
    footage = easel.footage
    box = mark.box.grown(max(LEAST_SURROUND, min(mark.box.size))) & easel.frame
    values = easel.values[box.slices]
    covered = mark.over(box) > 0
    if not covered.all():
        values = invention(values, covered, tone=footage.tone, guider=footage.guider, check=footage.check).values
    return values[mark.box.within(box)]


def _healed(easel: Easel, stroke: PaintStroke, mark: Matte) -> np.ndarray:
    """The source's texture in this place's light. With no source, an invention."""
    if not stroke.has_source:
        return _invented(easel, mark)
    box = mark.box.grown(1) & easel.frame
    own = easel.values[box.slices]
    covered = mark.over(box) > 0
    values, present = _copied(easel, stroke, mark, box)
    highlights = Highlights.among([values, own], easel.footage.tone)
    ring = dilated(covered, 1) & ~covered & present
    healed = highlights.restored(relit(highlights.tamed(values), highlights.tamed(own), ring))
    return np.where(present[..., None], healed.clip(min(own.min(), 0)), own)[mark.box.within(box)]


def _coloured(easel: Easel, stroke: PaintStroke, mark: Matte) -> np.ndarray:
    pixel = with_channels(np.array([[stroke.colour]], np.float32), easel.values.shape[2])
    return np.tile(pixel, (*mark.box.shape, 1))


def _blurred(easel: Easel, stroke: PaintStroke, mark: Matte) -> np.ndarray:
    box = mark.box.grown(round(stroke.radius) + 3) & easel.frame
    return blurred(easel.values[box.slices], max(BLUR_PER_RADIUS * stroke.radius, 1))[mark.box.within(box)]


_BRUSHES: dict[str, Callable[[Easel, PaintStroke, Matte], np.ndarray]] = {
    "clone": _cloned,
    "heal": _healed,
    "colour": _coloured,
    "blur": _blurred,
}


def by_hand(matte: Matte, values: np.ndarray) -> Patch:
    """The artist's own pixels over a matte's box, of which there is no doubt."""
    provenance = Provenance.invented(matte.box.shape)
    provenance.took(matte.alpha > 0, 0, Origin.CLEAN_FRAME, 1)
    return Patch(matte, np.ascontiguousarray(values), provenance)


def paint_of(stroke: PaintStroke, easel: Easel) -> Patch | None:
    """What a stroke lays over the easel's picture."""
    mark = stroke.matte(easel.frame)
    return by_hand(mark, _BRUSHES[stroke.brush](easel, stroke, mark)) if mark else None
