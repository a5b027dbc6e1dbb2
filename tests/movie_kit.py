"""Movies with given samples and tags, and passing one through the reader and the writer with no fill between."""

from fractions import Fraction

import av
import numpy as np

from twinplate.core.geometry import Matte
from twinplate.core.media.movie.frames import planes_of
from twinplate.core.media.movie.reader import Movie
from twinplate.core.media.movie_writer.picture_track import Presentation
from twinplate.core.media.movie_writer.writer import MovieWriter
from twinplate.core.media.patch import Patch, Provenance


def noise_frame(width, height, pix_fmt, seed=0):
    """Of a planar format. Its codes keep clear of those that v210 reserves."""
    frame = av.VideoFrame(width, height, pix_fmt)
    unit = 2 ** (frame.format.components[0].bits - 8)
    rng = np.random.default_rng(seed)
    for plane in planes_of(frame):
        plane[:] = rng.integers(unit, 255 * unit, plane.shape)
    return frame


def write_frames(path, frames, codec="ffv1", options=None, rate=25, prepare=None, **tags):
    """`tags` are the encoder's attributes."""
    with av.open(path, "w") as movie:
        first = frames[0]
        size = {"width": first.width, "height": first.height}
        stream = movie.add_stream(codec, rate, options, pix_fmt=first.format.name, **size, **tags)
        if prepare:
            prepare(stream)
        for index, frame in enumerate(frames):
            frame.pts = index
            frame.time_base = 1 / Fraction(rate)
            movie.mux(stream.encode(frame))
        movie.mux(stream.encode(None))
    return path


def flat_patch(mask, values):
    matte = Matte.trimmed(mask)
    return Patch(
        matte, np.full((*matte.box.shape, len(values)), values, np.float32), Provenance.invented(matte.box.shape)
    )


def rewrite(source, target, codec=None, mask=None, frames=None, patched=None):
    """Grey is pasted under the upright mask, in the `patched` frames or in all."""
    movie = Movie(str(source))
    frames = frames or movie.frames

    def pictures():
        for frame in frames:
            picture = movie.load(frame)
            if mask is not None and frame in (patched or frames):
                picture.paste(flat_patch(mask, [0.5] * movie.format.channels))
            yield picture

    MovieWriter(target, frames, movie, codec, Presentation(movie.format.pixel_aspect)).write(pictures())
    return target
