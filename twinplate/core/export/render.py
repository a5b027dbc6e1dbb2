"""The job that writes a project's outputs."""

from __future__ import annotations

import math
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from twinplate.core.errors import Fault, notices
from twinplate.core.export import ledger
from twinplate.core.export.pictures import (
    Makings,
    as_still,
    changes_nothing,
    compose,
    keeps_arrangement,
    makings,
    scale_of,
)
from twinplate.core.export.targets import Target, refuse_to_replace_sources, sources_of, targets_of
from twinplate.core.files import atomic, check_writable, stamp
from twinplate.core.fill.auto.forecast import forecast
from twinplate.core.fill.engines import filled, groundwork
from twinplate.core.fill.warming import COMPILING, is_warm, warm_up
from twinplate.core.jobs.cache import digest
from twinplate.core.jobs.scheduler import Job
from twinplate.core.jobs.tasks import Work
from twinplate.core.media.clip import Picture
from twinplate.core.media.naming import LEFT
from twinplate.core.media.patch import Patch
from twinplate.core.media.still_writer import STILL_FORMATS, write_still
from twinplate.core.media.stills import Still
from twinplate.core.project.following import follow_all
from twinplate.core.project.mattes import matte
from twinplate.core.project.scene import Scene, picture
from twinplate.core.stabilise.report import Report, analyse

PREVIEW_WIDTH, PREVIEW_FRAMES = 720, 150
BATCH_PIXELS = 200 * 1920 * 1080


def _share_masked(work: Work[Scene], view: str, frame: int) -> float:
    removed = matte(work, view, frame)
    return np.count_nonzero(removed.alpha) / math.prod(work.world.shot.size) if removed else 0.0


def _read_ahead(work: Work[Scene], view: str, frame: int) -> None:
    """So that no worker later waits for another to decode a neighbouring frame."""
    if matte(work, view, frame):
        picture.receipt(work, view, frame)


def _write_frame(work: Work[Scene], target: Target, frame: int) -> None:
    shot, made, path = work.world.shot, makings(work, target, frame), target.file(frame)
    names = [mask.name for mask in work.world.project.masks] if target.masks else []
    # The cache's picture may be older than the file's stamp, if that changed during the job.
    sources = [(shot.stamp(v, frame), isinstance(made[v], Patch) and picture.receipt(work, v, frame)) for v in made]
    recipe = digest((target, made, names, shot.footage, sources))
    if not ledger.is_written(work.session.cache, path, recipe):
        _write_still(work, target, frame, made)
        ledger.record(work.session.cache, path, recipe)


def _write_still(work: Work[Scene], target: Target, frame: int, made: Makings) -> None:
    shot, path = work.world.shot, target.file(frame)
    source = shot.eyes[target.views[0]].file(frame)
    composed = compose(work.world, target, frame, made, work)
    same_kind = STILL_FORMATS.get(source.suffix.lower()) is STILL_FORMATS[path.suffix.lower()]
    if (
        target.output.is_plate
        and same_kind
        and keeps_arrangement(target, shot)
        and all(map(changes_nothing, made.values()))
    ):
        composed.pixels()  # A damaged frame is named, and not passed on.
        with atomic(path) as draft:
            shutil.copyfile(source, draft)
    else:
        x, y = scale_of(target, shot)
        write_still(
            as_still(composed), path, shot.pixel_aspect * y / x if not keeps_arrangement(target, shot) else None
        )


def _batches(job: Job, scene: Scene, frames: Sequence[int], *, fills: bool) -> Iterator[tuple[str, Sequence[int]]]:
    """The frames in runs whose groundwork is done, each with words for its stage.

    A run is short enough for the cache to keep that until it is needed.
    """
    length = max(BATCH_PIXELS // (math.prod(scene.shot.size) * len(scene.shot.views)), 16)
    for start in range(0, len(frames), length):
        batch = frames[start : start + length]
        words = f" {batch[0]}-{batch[-1]}" if len(frames) > length else ""
        if fills and scene.project.masks:
            pictures = [(view, frame) for frame in batch for view in scene.shot.views]
            job.run(f"Reading frames{words}", _read_ahead, pictures)
            job.run(f"Measuring motion{words}", groundwork, pictures)
            if (
                scene.project.fill.engine == "auto"
                and (expected := forecast(job, scene.shot.views, batch)).share >= 0.05
            ):
                notices.warning(str(expected))
        yield words, batch


def _pictures(job: Job, scene: Scene, target: Target, frames: Sequence[int]) -> Iterator[Picture]:
    for words, batch in _batches(job, scene, frames, fills=target.output.what != "matte"):
        made = job.map(f"Writing {Path(target.path).name}{words}", makings, [(target, frame) for frame in batch])
        for parts, frame in zip(made, batch, strict=True):
            yield compose(scene, target, frame, parts)


def _write_movie(job: Job, scene: Scene, target: Target, frames: Sequence[int]) -> None:
    from twinplate.core.media.movie_writer import MovieWriter
    from twinplate.core.media.movies import Movie

    shot, is_plate = scene.shot, target.output.is_plate
    eye, (x, y) = shot.eyes[target.views[0]], scale_of(target, shot)
    source = eye.clip if isinstance(eye.clip, Movie) else None
    if source and source.dolby_vision and is_plate:
        notices.warning(f"Dolby Vision cannot be written, so {target.path} keeps the HDR picture without it.")
    # A half layout is tagged as if its pixels were not squeezed; players stretch each eye themselves.
    aspect = shot.format.pixel_aspect if target.layout else shot.pixel_aspect * y / x
    right_first = is_plate and keeps_arrangement(target, shot) and bool(target.layout) and any(shot.eyes[LEFT].box[:2])
    numbers = [frame + eye.slip for frame in frames]
    writer = MovieWriter(
        Path(target.path), numbers, source, target.output.codec, aspect, target.layout, right_first, is_plate
    )
    writer.write(_pictures(job, scene, target, frames))


def _write_preview(job: Job, scene: Scene, target: Target, frames: Sequence[int]) -> None:
    import imageio.v3 as iio

    from twinplate.core.media.display import to_screen

    shot, look, step = scene.shot, scene.project.look, math.ceil(len(frames) / PREVIEW_FRAMES)
    x, y = scale_of(target, shot)
    images = []
    for composed in _pictures(job, scene, target, frames[::step]):
        image = to_screen(composed.pixels(), shot.format.encoding, look.colour_space, look.view)
        width, height = image.shape[1] * shot.pixel_aspect * y / x, image.shape[0]
        scale = min(1, PREVIEW_WIDTH / width)
        images.append(cv2.resize(image, (round(width * scale), round(height * scale)), interpolation=cv2.INTER_AREA))
    with atomic(Path(target.path)) as draft:
        iio.imwrite(
            draft, np.array(images), plugin="pillow", duration=float(1000 * step / (shot.format.fps or 24)), loop=0
        )


def write_for_painting(job: Job, scene: Scene, view: str, frame: int, path: Path) -> None:
    """One eye's picture at full depth, with its fill as a start."""
    if path.suffix.lower() not in STILL_FORMATS:
        raise Fault(f"Cannot write {path}: the suffix must be one of {' '.join(STILL_FORMATS)}.")
    refuse_to_replace_sources([path], scene.project, scene.shot)
    pixels = scene.shot.read(view, frame).copy()
    [patch] = job.map("Filling the frame", filled, [(view, frame)])
    if patch:
        patch.lay_over(pixels)
    write_still(Still.of(pixels), path)


def _warn_of_losses(target: Target, scene: Scene) -> None:
    kind, source = STILL_FORMATS[Path(target.path).suffix.lower()], scene.shot.format
    if kind.lossy:
        notices.warning(f"{target.path} is JPEG, which shifts every pixel a little. PNG or TIFF would not.")
    elif (source.encoding == "linear" and "float32" not in kind.dtypes) or (
        source.bit_depth > 8 and len(kind.dtypes) == 1
    ):
        notices.warning(f"{target.path} cannot hold the source's full range. EXR or TIFF can.")


def _warn_of_coverage(shares: list[float], scene: Scene) -> None:
    names = ", ".join(mask.name for mask in scene.project.masks if mask.role == "remove")
    if not any(shares):
        notices.warning(f"Nothing is masked{f' by {names}' if names else ''}, so the frames pass through unchanged.")
    elif (typical := np.median([share for share in shares if share])) > 0.5:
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
    stamps = {file: stamp(file) for file in sources_of(scene.project, scene.shot)}
    for target in targets:
        check_writable(target.file(frames[0]))
        if target.is_stills and target.output.is_plate:
            _warn_of_losses(target, scene)
    fills = any(target.output.what != "matte" for target in targets)
    follow_all(job, scene, scene.shot.frames if fills else frames)
    steady = [target.output.what == "stabilised" for target in targets]
    report = analyse(job, scene) if any(steady) else None
    if fills and (scene.project.masks or not all(steady)):
        pictures = [(view, frame) for frame in frames for view in scene.shot.views]
        _warn_of_coverage(list(job.map("Reading masks", _share_masked, pictures)), scene)
    if fills and scene.project.masks and not is_warm():
        job.run(COMPILING, warm_up, [()])
    stills = [target for target in targets if target.is_stills]
    for words, batch in _batches(job, scene, frames if stills else (), fills=fills):
        # An eye at a time, or the second would wait for the first eye's fill of the same frame.
        job.run(f"Writing frames{words}", _write_frame, [(target, frame) for target in stills for frame in batch])
    for target in targets:
        if not target.is_stills:
            (_write_preview if target.output.what == "preview" else _write_movie)(job, scene, target, frames)
    if changed := next((file for file, before in stamps.items() if stamp(file) != before), None):
        raise Fault(f"{changed} changed during the render. Render again, which redoes only the frames that it touches.")
    return report
