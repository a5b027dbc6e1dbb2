"""The job that writes a project's outputs."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from twinplate.core.document.surfacing import untracked
from twinplate.core.errors import Fault, notices
from twinplate.core.export.movies import write_movie, write_preview
from twinplate.core.export.stills import write_frame
from twinplate.core.export.targets import Target, sources_of, targets_of
from twinplate.core.extent import ViewFrame, view_frames
from twinplate.core.files import check_writable, stamp
from twinplate.core.jobs.scheduler import Job
from twinplate.core.jobs.tasks import Work
from twinplate.core.media.still.writer import STILL_FORMATS
from twinplate.core.pipeline.footage import extent
from twinplate.core.pipeline.mattes import hole
from twinplate.core.pipeline.object_mattes import cast_masks
from twinplate.core.pipeline.planner import batches, follow_masks, needs_fill, prepare_effects
from twinplate.core.pipeline.scene import Scene
from twinplate.core.pipeline.shake_report import Report, analyse
from twinplate.core.pipeline.surface_tracking import with_surfaces_tracked
from twinplate.core.pipeline.warm_up import COMPILING, is_warm, warm_up

_SUSPICIOUS_COVERAGE = 0.5
"""A mask that covers more of the frame was probably made to say what to keep."""


def _share_masked(work: Work, at: ViewFrame) -> float:
    removed = hole(work, at)
    return np.count_nonzero(removed.alpha) / math.prod(extent(work).box.size) if removed else 0.0


def _warn_of_losses(target: Target, scene: Scene) -> None:
    kind = STILL_FORMATS[Path(target.path).suffix.lower()]
    source = scene.shot.format
    if kind.lossy:
        notices.warning(f"{target.path} is JPEG, which shifts every pixel a little. PNG or TIFF would not.")
    elif (source.encoding == "linear" and "float32" not in kind.dtypes) or (
        source.bit_depth > 8 and len(kind.dtypes) == 1
    ):
        notices.warning(f"{target.path} cannot hold the source's full range. EXR or TIFF can.")


def _warn_of_coverage(shares: list[float], scene: Scene) -> None:
    names = ", ".join(mask.name for mask in scene.project.masks if mask.role == "remove")
    if not any(shares):
        if scene.project.fill.retouches:
            return
        notices.warning(f"Nothing is masked{f' by {names}' if names else ''}, so the frames pass through unchanged.")
    elif (typical := np.median([share for share in shares if share])) > _SUSPICIOUS_COVERAGE:
        notices.warning(
            f"{names} covers {typical:.0%} of the frame. White means remove; invert the mask if yours means keep."
        )


def render(job: Job, scene: Scene, frames: Sequence[int] | None = None, inputs: Sequence[Path] = ()) -> Report | None:
    """Write the project's outputs, or some of their frames, and return the measures of any that is stabilised.

    `inputs` are more files that must not be replaced.
    """
    frames = frames or scene.shot.frames
    if not scene.project.outputs:
        raise Fault("The project has no outputs yet. Say where to write with -o.")
    targets = targets_of(scene.project, scene.shot, frames, inputs)
    if untracked(scene.project):
        tracked = with_surfaces_tracked(job, scene)
        with tracked.job(job.scheduler, job.progress) as next_job:
            return render(next_job, tracked, frames, inputs)
    stamps = {file: stamp(file) for file in sources_of(scene.project, scene.shot)}
    for target in targets:
        check_writable(target.file(frames[0]))
        if target.is_stills and (target.output.is_plate or target.is_layer):
            _warn_of_losses(target, scene)
        if target.output.what == "effects" and not cast_masks(scene.project):
            notices.warning(f"No mask has a shadow or a reflection to remove, so {target.path} is black.")
    fills = any(target.needs_fill for target in targets)
    reads_other_frames = fills or any(mask.reads_other_masks for mask in scene.project.masks)
    follow_masks(job, scene, scene.shot.frames if reads_other_frames else frames)
    prepare_effects(job, scene, frames if fills else ())
    steady = [target.output.what == "stabilised" for target in targets]
    report = analyse(job, scene) if any(steady) else None
    if fills and (scene.project.masks or not all(steady)):
        pictures = [(at,) for at in view_frames(scene.shot.views, frames)]
        _warn_of_coverage(list(job.map("Reading masks", _share_masked, pictures)), scene)
    if fills and needs_fill(scene.project) and not is_warm():
        job.run(COMPILING, warm_up, [()])
    stills = [target for target in targets if target.is_stills]
    for words, batch in batches(job, scene, frames if stills else (), fills=fills):
        # An eye at a time, or the second would wait for the first eye's fill of the same frame.
        job.run(f"Writing frames{words}", write_frame, [(target, frame) for target in stills for frame in batch])
    for target in targets:
        if not target.is_stills:
            (write_preview if target.output.what == "preview" else write_movie)(job, scene, target, frames)
    if changed := next((file for file, before in stamps.items() if stamp(file) != before), None):
        raise Fault(f"{changed} changed during the render. Render again, which redoes only the frames that it touches.")
    return report
