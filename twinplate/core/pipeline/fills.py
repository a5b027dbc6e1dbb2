"""A project as plates for the fill, and the task that gives each picture's patch."""

from functools import cached_property, reduce

from twinplate.core.document.fill_groups import fill_groups, group_treatment
from twinplate.core.document.locks import locked_fill
from twinplate.core.document.model import Lock
from twinplate.core.extent import Extent, ViewFrame
from twinplate.core.fill.active_plates import ActivePlates
from twinplate.core.fill.engine import Engine
from twinplate.core.fill.engines import ENGINES
from twinplate.core.fill.invention.inventor import Guider
from twinplate.core.fill.plates import Masked
from twinplate.core.geometry import Box, Matte
from twinplate.core.jobs.stages import TracedInputs
from twinplate.core.jobs.tasks import Deferred, Work, fact, sparse_task, task
from twinplate.core.media.coded import Pixels
from twinplate.core.media.patch import Patch, stacked
from twinplate.core.media.pixels import Tone
from twinplate.core.paint.brushes import Easel, paint_of
from twinplate.core.paint.strokes import PaintStroke
from twinplate.core.pipeline import footage, inventors, mattes
from twinplate.core.pipeline.painted_frames import clean_frame, clean_strokes, painted
from twinplate.core.pipeline.painting import all_touched, easel_with, solid_union
from twinplate.core.pipeline.patches import with_patches
from twinplate.core.pipeline.relighting import with_casts_relit
from twinplate.core.pipeline.scene import Scene


@fact
def _groups(scene: Scene) -> list[str]:
    return list(fill_groups(scene.project))


@fact
def _engine_name(scene: Scene, group: str) -> str:
    return group_treatment(scene.project, group).engine


@fact
def _grain(scene: Scene, group: str) -> int:
    return group_treatment(scene.project, group).grain


@fact
def _passes(scene: Scene) -> int:
    return scene.project.fill.iterations


@fact
def _source_span(scene: Scene, group: str) -> tuple[int, int]:
    frames = scene.shot.frames
    first, last = group_treatment(scene.project, group).sources or (frames[0], frames[-1])
    return max(first, frames[0]), min(last, frames[-1])


@fact
def _hero_view(scene: Scene) -> str:
    """The one that was painted, if any was."""
    views = (one.view for one in scene.project.fill.clean_frames if one.view in scene.shot.views)
    return next(views, scene.shot.views[0])


@fact
def lock_on(scene: Scene, at: ViewFrame) -> Deferred[Lock] | None:
    """It is traced by its digest alone, since its folder moves with the project."""
    lock = next((lock for lock in scene.project.locks if lock.at == at), None)
    return Deferred(lock.digest, lambda: lock) if lock else None


@fact
def retouch_count(scene: Scene, at: ViewFrame) -> int:
    return len(scene.project.fill.strokes_over(at))


@fact
def _retouch(scene: Scene, at: ViewFrame, index: int) -> PaintStroke | None:
    strokes = scene.project.fill.strokes_over(at)
    return strokes[index] if index < len(strokes) else None


class ShotPlates(TracedInputs, ActivePlates):
    """What all plates of one shot share."""

    @cached_property
    def whole_extent(self) -> Extent:
        return footage.extent(self.work)

    @cached_property
    def active(self) -> Box:
        return footage.active_box(self.work)

    @cached_property
    def tone(self) -> Tone:
        return footage.tone(self.work)

    @cached_property
    def guider(self) -> Guider:
        return inventors.guider(self.work)


class ProjectPlates(ShotPlates):
    """The footage under the project's masks. Its `part` is the group of masks whose hole it has."""

    @cached_property
    def engine(self) -> Engine:
        return ENGINES[_engine_name(self.work, self.part)]

    @property
    def grain(self) -> float:
        return _grain(self.work, self.part) / 100

    @cached_property
    def source_frames(self) -> range:
        first, last = _source_span(self.work, self.part)
        return range(first, last + 1)

    @cached_property
    def hero_view(self) -> str:
        return _hero_view(self.work)

    def whole_picture(self, at: ViewFrame) -> Pixels:
        return footage.picture(self.work, at)

    def whole_hole(self, at: ViewFrame) -> Matte | None:
        return mattes.group_hole(self.work, self.part, at)

    def whole_hidden(self, at: ViewFrame) -> Matte | None:
        return mattes.hidden(self.work, at)

    def whole_clean_frame(self, at: ViewFrame) -> Masked | None:
        if not (self.engine.takes_clean_frames and clean_frame(self.work, at)):
            return None
        return Masked(painted(self.work, at), mattes.hidden_when_painted(self.work, at))


def plates_of_groups(work: Work) -> list[ProjectPlates]:
    """From the lowest."""
    return [ProjectPlates(work, group) for group in _groups(work)]


@sparse_task
def _fill(work: Work, at: ViewFrame) -> Patch | None:
    parts = (plates.filled_by(plates.engine, at, _passes(work)) for plates in plates_of_groups(work))
    patch = reduce(stacked, parts, None)
    if not patch or clean_frame(work, at):
        return patch
    return with_casts_relit(work, at, patch).pared(deep=footage.extent(work).deep)


@sparse_task
def unretouched(work: Work, at: ViewFrame) -> Patch | None:
    if lock := lock_on(work, at):
        return locked_fill(lock.read(), footage.extent(work))
    return stacked(clean_strokes(work, at), with_patches(work, at, _fill(work, at)))


def _easel(work: Work, at: ViewFrame, count: int) -> Easel:
    """The finished picture, with so many of the strokes that retouch it."""
    layers = [unretouched(work, at), *(_paint(work, at, index) for index in range(count))]
    return easel_with(work, at, footage.picture(work, at)[:], layers)


@task
def _paint(work: Work, at: ViewFrame, index: int) -> Patch | None:
    stroke = _retouch(work, at, index)
    return paint_of(stroke, _easel(work, at, index)) if stroke else None


@sparse_task
def filled(work: Work, at: ViewFrame) -> Patch | None:
    """All that changes a picture."""
    if lock_on(work, at) or not (count := retouch_count(work, at)):
        return unretouched(work, at)
    paint = all_touched(_easel(work, at, count).values, (_paint(work, at, index) for index in range(count)))
    return stacked(unretouched(work, at), paint)


@task
def exported_matte(work: Work, at: ViewFrame) -> Matte | None:
    """The one matte that stands for all: what is replaced or painted, and what is there only to be exported."""
    frame = footage.extent(work).box
    strokes = (_retouch(work, at, index) for index in range(retouch_count(work, at)))
    touched = solid_union(stroke.matte(frame) for stroke in strokes if stroke)
    return Matte.union([mattes.hole(work, at), mattes.union(work, at, "matte"), touched])
