"""The job that turns any mask into Bézier shapes."""

from collections.abc import Iterator

from msgspec.structs import replace

from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.document.model import AnyMask
from twinplate.core.errors import Fault, notices
from twinplate.core.extent import ViewFrame, view_frames
from twinplate.core.jobs.scheduler import Job
from twinplate.core.jobs.tasks import Work
from twinplate.core.pipeline.footage import extent
from twinplate.core.pipeline.mattes import mask_matte
from twinplate.core.pipeline.planner import follow_masks
from twinplate.core.pipeline.scene import Scene
from twinplate.core.roto.splines import Spline
from twinplate.core.shapes.tracing.contours import Contour, Piece, contours_of, pieces_of
from twinplate.core.shapes.tracing.settings import Fidelity
from twinplate.core.shapes.tracing.tracer import traced, usual_tolerance

MOST_PIECES = 50
"""In one picture. A matte with more is noise or hair, which shapes do not suit."""


def _contours(work: Work, mask_id: str, at: ViewFrame) -> list[Contour]:
    return contours_of(mask_matte(work, mask_id, at), extent(work).box, MOST_PIECES + 1)


def _shape(work: Work, piece: Piece, frames: range, tolerance: float, most_points: int) -> Spline:
    return traced(piece, extent(work).views, frames, tolerance, most_points, work.check)


def _named(shapes: Iterator[Spline], shot: range) -> Iterator[Spline]:
    for number, shape in enumerate(shapes, 1):
        lifetime = None if shape.lifetime == (shot[0], shot[-1]) else shape.lifetime
        yield replace(shape, name=f"{'Hole' if shape.style.holdout else 'Piece'} {number}", lifetime=lifetime)


def trace(job: Job, scene: Scene, mask: AnyMask, frames: range, fidelity: Fidelity) -> DrawnMask:
    """A new mask, whose shapes follow the half-way level of the matte that has this one's id in the scene.

    It gets this one's feather as a setting, so the scene should have the mask without.
    """
    shot = scene.shot
    follow_masks(job, scene, frames)
    found = list(job.map("Finding outlines", _contours, [(mask.id, at) for at in view_frames(shot.views, frames)]))
    if not any(found):
        raise Fault(f"{mask.name} has nothing to trace: it is nowhere more than half white.")
    if any(len(contours) > MOST_PIECES for contours in found):
        notices.warning(f"{mask.name} has more than {MOST_PIECES} pieces and holes. The smallest are left out.")
    found = [contours[:MOST_PIECES] for contours in found]
    tolerance = fidelity.tolerance or usual_tolerance(found, shot.size)
    pieces = pieces_of(*(found[eye :: len(shot.views)] for eye in range(len(shot.views))))
    shapes = job.map("Tracing shapes", _shape, [(piece, frames, tolerance, fidelity.points) for piece in pieces])
    blank = DrawnMask(name=mask.name, role=mask.role, feather=mask.feather, hero=shot.views[0])
    return blank.with_marks((), tuple(_named(shapes, shot.frames)))
