"""Writing one frame of a deliverable as a still."""

import shutil
from pathlib import Path

from twinplate.core.errors import Fault
from twinplate.core.export import written_frames
from twinplate.core.export.compositing import (
    FrameParts,
    Removal,
    as_still,
    changes_nothing,
    compose,
    frame_parts,
    scale_of,
)
from twinplate.core.export.targets import Target, keeps_arrangement, refuse_to_replace_sources
from twinplate.core.extent import ViewFrame
from twinplate.core.files import atomic
from twinplate.core.jobs.cache import digest
from twinplate.core.jobs.scheduler import Job
from twinplate.core.jobs.tasks import JobWork
from twinplate.core.media.patch import Patch
from twinplate.core.media.pixels import from_float
from twinplate.core.media.still.picture import Still
from twinplate.core.media.still.writer import STILL_FORMATS, file_in_format, write_still
from twinplate.core.pipeline.fills import unretouched
from twinplate.core.pipeline.footage import stored_picture
from twinplate.core.pipeline.patches import flattened
from twinplate.core.pipeline.scene import Scene


def write_frame(work: JobWork[Scene], target: Target, frame: int) -> None:
    shot = work.world.shot
    made = frame_parts(work, target, frame)
    path = target.file(frame)
    names = [mask.name for mask in work.world.project.masks] if target.masks else []
    # The cache's picture may be older than the file's stamp, if that changed during the job.
    patched = [ViewFrame(view, frame) for view, parts in made.items() if isinstance(parts, Patch | Removal)]
    sources = [shot.stamp(view, frame) for view in made], [stored_picture.digest(work, at) for at in patched]
    recipe = digest((ascii((target, shot.footage)), made, names, sources))  # A path need not be valid text.
    if not written_frames.is_written(work.cache, path, recipe):
        _write_still(work, target, frame, made)
        written_frames.record(work.cache, path, recipe)


def _write_still(work: JobWork[Scene], target: Target, frame: int, made: FrameParts) -> None:
    shot = work.world.shot
    path = target.file(frame)
    still = as_still(compose(work.world, target, frame, made, work))
    is_whole = keeps_arrangement(target, shot)
    source = file_in_format(still, path) if is_whole else None
    if source and all(map(changes_nothing, made.values())):
        still.pixels()  # A damaged frame is named, and not passed on.
        with atomic(path) as draft:
            shutil.copyfile(source, draft)
    elif is_whole:
        write_still(still, path, None if still.file else shot.format.pixel_aspect)
    else:
        across, down = scale_of(target, shot)
        write_still(still, path, shot.pixel_aspect * down / across)


def _check_for_painting(scene: Scene, path: Path) -> None:
    if path.suffix.lower() not in STILL_FORMATS:
        raise Fault(f"Cannot write {path}: the suffix must be one of {' '.join(STILL_FORMATS)}.")
    refuse_to_replace_sources([path], scene.project, scene.shot)


def write_flattened(job: Job, scene: Scene, mask_id: str, at: ViewFrame, path: Path) -> None:
    """A mask's surface and its surround as one picture shows them, square on, with the fill as a start."""
    _check_for_painting(scene, path)
    write_still(Still.of(from_float(job.result(flattened, mask_id, at), scene.shot.read(*at).dtype)), path, 1)


def write_for_painting(job: Job, scene: Scene, at: ViewFrame, path: Path) -> None:
    """One eye's picture at full depth, with its fill as a start. Its retouching stays on top, and out of it."""
    _check_for_painting(scene, path)
    pixels = scene.shot.read(*at).copy()
    [patch] = job.map("Filling the frame", unretouched, [(at,)])
    if patch:
        patch.lay_over(pixels)
    write_still(Still.of(pixels, premultiplied=scene.shot.format.premultiplied), path, scene.shot.pixel_aspect)
