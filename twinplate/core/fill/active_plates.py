"""Whole frames as an engine is shown them: without their bars, and without blank frames.

An engine sees the active picture alone, in that picture's own coordinates. In place of a black frame or a flash it
sees a neighbour held, so that motion carries on across it. A hole in a bar or a blank frame takes the colour there.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from twinplate.core.extent import Extent, ViewFrame
from twinplate.core.fill.blank_frames import Blank, Swatch, blankness
from twinplate.core.fill.engine import Engine
from twinplate.core.fill.plates import Masked, Plates
from twinplate.core.fill.sources import cutout
from twinplate.core.geometry import Box, Matte, coverage
from twinplate.core.jobs.stages import stage
from twinplate.core.media.active_picture import bars_around
from twinplate.core.media.coded import CodedPixels, Pixels
from twinplate.core.media.patch import Patch, Provenance
from twinplate.core.media.pixels import to_float


class ActivePlates(Plates, ABC):
    """A subclass gives whole frames, in the frame's coordinates."""

    @property
    @abstractmethod
    def whole_extent(self) -> Extent: ...

    @property
    @abstractmethod
    def active(self) -> Box:
        """The part of the frame that lies within any bars."""

    @abstractmethod
    def whole_picture(self, at: ViewFrame) -> Pixels: ...

    @abstractmethod
    def whole_hole(self, at: ViewFrame) -> Matte | None: ...

    @abstractmethod
    def whole_hidden(self, at: ViewFrame) -> Matte | None: ...

    @abstractmethod
    def whole_clean_frame(self, at: ViewFrame) -> Masked | None: ...

    @cached_property
    def extent(self) -> Extent:
        return replace(self.whole_extent, box=Box.of(self.active.size))

    @property
    def has_bars(self) -> bool:
        return self.active != self.whole_extent.box

    def picture(self, at: ViewFrame) -> Pixels:
        return self.active_picture(self._shown(at) or at)

    def active_picture(self, at: ViewFrame) -> Pixels:
        """Even if it is blank."""
        whole = self.whole_picture(at)
        if not self.has_bars:
            return whole
        return whole.part(self.active) if isinstance(whole, CodedPixels) else _cropped(self, at)

    def hole(self, at: ViewFrame) -> Matte | None:
        hole = self._within_bars(self.whole_hole(at))
        return hole if hole and self._shown(at) else None

    def hidden(self, at: ViewFrame) -> Matte | None:
        if not (shown := self._shown(at)):
            return Matte(self.extent.box, np.full(self.active.shape, 255, np.uint8))
        hidden = self._within_bars(self.whole_hidden(shown))
        return hidden if shown == at else Matte.union([hidden, self.hole(at)])

    def clean_frame(self, at: ViewFrame) -> Masked | None:
        painted = self.whole_clean_frame(at)
        return painted and Masked(painted.pixels[self.active.slices], self._within_bars(painted.hidden))

    def filled_by(self, engine: Engine, at: ViewFrame, passes: int = 1) -> Patch | None:
        """What replaces the whole frame's hole, in the frame's coordinates."""
        if not (hole := self.whole_hole(at)):
            return None
        if _blank(self, at):
            return self.with_plain_parts(at, hole, None)
        patch = engine.fill(self, at, passes)
        return self.with_plain_parts(at, hole, patch and patch.moved(*self.active.origin))

    def with_plain_parts(self, at: ViewFrame, hole: Matte, patch: Patch | None) -> Patch:
        """A patch of the active picture, or none if that is blank, completed to cover a hole of the whole frame."""
        if patch and patch.box == hole.box:
            return patch
        letterbox, pillarbox = bars_around(self.active, self.whole_extent.box)
        picture = Masked(self.whole_picture(at), Matte.union([hole, self.whole_hidden(at)]))
        parts = [(patch.box, patch.box, patch.values, patch.provenance)] if patch else []
        for area in [*letterbox, *pillarbox, *([] if patch else [self.active])]:
            if not (box := area & hole.box).empty:
                sure = Provenance.invented(box.shape)
                sure.confidence[:] = 255
                parts.append((box, box, _plain(picture, box, area, by_columns=area in pillarbox), sure))
        return Patch.assembled(hole, parts)

    def _within_bars(self, matte: Matte | None) -> Matte | None:
        return Matte.trimmed(matte.over(self.active)) if matte and self.has_bars else matte

    def _shown(self, at: ViewFrame) -> ViewFrame | None:
        """The picture itself or, if it is blank, any that can stand in for it."""
        if not (blank := _blank(self, at)):
            return at
        sources = self.source_frames
        allowed = (frame for frame in blank.stand_ins if (frame in sources) == (at.frame in sources))
        return next((ViewFrame(at.view, frame) for frame in allowed), None)


def _plain(picture: Masked, box: Box, area: Box, *, by_columns: bool) -> np.ndarray:
    """Values for a box of a plain area: the median of what is in view in each of the area's rows, or columns."""
    lines = box._replace(y0=area.y0, y1=area.y1) if by_columns else box._replace(x0=area.x0, x1=area.x1)
    values, known = cutout(picture, lines)
    if by_columns:
        values = values.swapaxes(0, 1)
        known = known.T
    if known.any():
        overall = np.median(values[known], axis=0)
    else:  # A mask may cover a bar from end to end, and still most of it is bar.
        overall = np.median(to_float(picture.pixels[area.slices]), axis=(0, 1))
    medians = [
        np.median(line[seen], axis=0) if seen.any() else overall for line, seen in zip(values, known, strict=True)
    ]
    return np.broadcast_to(np.expand_dims(medians, 0 if by_columns else 1), (*box.shape, len(overall)))


@stage
def _cropped(plates: ActivePlates, at: ViewFrame) -> np.ndarray:
    """Kept, since sampling would otherwise copy it each time."""
    return plates.whole_picture(at)[plates.active.slices]


@stage
def _blank(plates: ActivePlates, at: ViewFrame) -> Blank | None:
    def swatch_of(frame: int) -> Swatch:
        other = ViewFrame(at.view, frame)
        hidden = coverage(plates.whole_hidden(other), plates.active)
        return Swatch.of(plates.active_picture(other), hidden, plates.tone)

    return None if plates.whole_clean_frame(at) else blankness(swatch_of, at.frame, plates.extent.frames)
