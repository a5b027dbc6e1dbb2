"""Writing a deliverable as a movie or an animated preview."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from twinplate.core.export.compositing import compose, frame_parts, keeps_arrangement, scale_of
from twinplate.core.export.targets import Target
from twinplate.core.files import atomic
from twinplate.core.jobs.scheduler import Job
from twinplate.core.media.clip import Picture
from twinplate.core.media.layouts import PACKINGS
from twinplate.core.media.naming import LEFT
from twinplate.core.media.shot import Shot
from twinplate.core.pipeline.planner import batches
from twinplate.core.pipeline.scene import Scene

PREVIEW_WIDTH = 720
PREVIEW_FRAMES = 150


def _pictures(job: Job, scene: Scene, target: Target, frames: Sequence[int]) -> Iterator[Picture]:
    for words, batch in batches(job, scene, frames, fills=target.output.what != "matte"):
        made = job.map(f"Writing {Path(target.path).name}{words}", frame_parts, [(target, frame) for frame in batch])
        for parts, frame in zip(made, batch, strict=True):
            yield compose(scene, target, frame, parts)


def _pixel_aspect(target: Target, shot: Shot) -> float:
    """The width of a written pixel over its height, once each eye is shown at its true shape."""
    across, down = scale_of(target, shot)
    return shot.pixel_aspect * down / across


def write_movie(job: Job, scene: Scene, target: Target, frames: Sequence[int]) -> None:
    from twinplate.core.media.movie.reader import Movie
    from twinplate.core.media.movie_writer.picture_track import Presentation
    from twinplate.core.media.movie_writer.writer import MovieWriter

    shot = scene.shot
    is_plate = target.output.is_plate
    if target.layout in PACKINGS:
        is_as_source = is_plate and keeps_arrangement(target, shot)
        right_first = is_as_source and any(shot.eyes[LEFT].box.origin)
        # A half layout is tagged as if its pixels were not squeezed; players stretch each eye themselves.
        presentation = Presentation(shot.format.pixel_aspect, target.layout, right_first)
    else:
        presentation = Presentation(_pixel_aspect(target, shot))
    eye = shot.eyes[target.views[0]]
    source = eye.clip if isinstance(eye.clip, Movie) else None
    numbers = [frame + eye.slip for frame in frames]
    writer = MovieWriter(Path(target.path), numbers, source, target.output.codec, presentation, is_plate)
    writer.write(_pictures(job, scene, target, frames))


def write_preview(job: Job, scene: Scene, target: Target, frames: Sequence[int]) -> None:
    import imageio.v3 as iio

    from twinplate.core.media.display import to_screen
    from twinplate.core.media.movie_writer.timing import STILLS_FPS

    shot = scene.shot
    look = scene.project.look
    step = math.ceil(len(frames) / PREVIEW_FRAMES)
    images = []
    for composed in _pictures(job, scene, target, frames[::step]):
        image = to_screen(composed.pixels(), shot.format.encoding, look.colour_space, look.view)
        height, columns = image.shape[:2]
        width = columns * _pixel_aspect(target, shot)
        scale = min(1, PREVIEW_WIDTH / width)
        images.append(cv2.resize(image, (round(width * scale), round(height * scale)), interpolation=cv2.INTER_AREA))
    milliseconds = float(1000 * step / (shot.format.fps or STILLS_FPS))
    with atomic(Path(target.path)) as draft:
        iio.imwrite(draft, np.array(images), plugin="pillow", duration=milliseconds, loop=0)
