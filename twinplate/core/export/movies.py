"""Writing a deliverable as a movie or an animated preview."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from twinplate.core.errors import notices
from twinplate.core.export.compositing import compose, frame_parts, keeps_arrangement, scale_of
from twinplate.core.export.targets import Target
from twinplate.core.files import atomic
from twinplate.core.jobs.scheduler import Job
from twinplate.core.media.clip import Picture
from twinplate.core.media.naming import LEFT
from twinplate.core.pipeline.planner import batches
from twinplate.core.pipeline.scene import Scene

PREVIEW_WIDTH = 720
PREVIEW_FRAMES = 150


def _pictures(job: Job, scene: Scene, target: Target, frames: Sequence[int]) -> Iterator[Picture]:
    for words, batch in batches(job, scene, frames, fills=target.output.what != "matte"):
        made = job.map(f"Writing {Path(target.path).name}{words}", frame_parts, [(target, frame) for frame in batch])
        for parts, frame in zip(made, batch, strict=True):
            yield compose(scene, target, frame, parts)


def write_movie(job: Job, scene: Scene, target: Target, frames: Sequence[int]) -> None:
    from twinplate.core.media.movie_writer import MovieWriter
    from twinplate.core.media.movies import Movie

    shot = scene.shot
    is_plate = target.output.is_plate
    eye = shot.eyes[target.views[0]]
    x, y = scale_of(target, shot)
    source = eye.clip if isinstance(eye.clip, Movie) else None
    if source and source.dolby_vision and is_plate:
        notices.warning(f"Dolby Vision cannot be written, so {target.path} keeps the HDR picture without it.")
    # A half layout is tagged as if its pixels were not squeezed; players stretch each eye themselves.
    aspect = shot.format.pixel_aspect if target.layout else shot.pixel_aspect * y / x
    right_first = (
        is_plate and keeps_arrangement(target, shot) and bool(target.layout) and any(shot.eyes[LEFT].box.origin)
    )
    numbers = [frame + eye.slip for frame in frames]
    writer = MovieWriter(
        Path(target.path), numbers, source, target.output.codec, aspect, target.layout, right_first, is_plate
    )
    writer.write(_pictures(job, scene, target, frames))


def write_preview(job: Job, scene: Scene, target: Target, frames: Sequence[int]) -> None:
    import imageio.v3 as iio

    from twinplate.core.media.display import to_screen

    shot = scene.shot
    look = scene.project.look
    step = math.ceil(len(frames) / PREVIEW_FRAMES)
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
