"""Reading movies, where seeking gives exactly the frame that decoding from the start would."""

import threading
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.sidedata.sidedata import Type as SideData
from cachetools import LRUCache

from twinplate.core.errors import Fault
from twinplate.core.files import stamp
from twinplate.core.media.clip import Encoding, Format
from twinplate.core.media.movie.decoding import (
    Views,
    codec_of,
    decode,
    display_matrix_of,
    first_view,
    fraction,
    movie_errors,
    open_movie,
    picture_stream,
)
from twinplate.core.media.movie.frames import (
    channels_of,
    depth_of,
    is_top_field_first,
    is_yuv,
    rgb_format,
    side_data,
    size_of,
)
from twinplate.core.media.movie.index import index_of
from twinplate.core.media.movie.orientation import is_sideways, orientation_of, turned_size
from twinplate.core.media.movie.stereo import packing_of
from twinplate.core.media.movie.yuv import YuvPicture
from twinplate.core.media.naming import LEFT, MONO, RIGHT
from twinplate.core.media.pixels import upright
from twinplate.core.media.still.picture import Still

RECENT_BYTES = 96 * 2**20
"""Of frames decoded on the way to another, kept because stepping backwards asks for them next."""
RECENT_FRAMES = 64
TRAILING_FRAMES = 4
"""Only so many are kept until something does step back past them."""

_TOP_FIRST = 2
_BOTTOM_FIRST = 3
FIRST_FIELDS = {_TOP_FIRST: "tff", _BOTTOM_FIRST: "bff", 4: "tff", 5: "bff"}
"""Top or bottom field first, by FFmpeg's code for an interlaced field order."""

_ENCODINGS: dict[int, Encoding] = {8: "linear", 16: "pq", 18: "hlg"}
"""By H.273's code for the transfer."""
_MASTERING_CODECS = ("prores", "dnxhd")
"""Lossy, but too slightly to ring."""


def _field_order(stream: av.VideoStream, frame: av.VideoFrame) -> int:
    """FFmpeg's code. Some containers say nothing of it, and leave that to the frames."""
    stated = stream.codec_context.field_order
    if stated in FIRST_FIELDS or not frame.interlaced_frame:
        return stated
    return _TOP_FIRST if is_top_field_first(frame) else _BOTTOM_FIRST


def _room_for(views: Views) -> int:
    """How many decoded frames like these to keep."""
    size = sum(plane.buffer_size for frame in views.values() for plane in frame.planes)
    return max(1, min(RECENT_FRAMES, RECENT_BYTES // size))


class Movie:
    """A `Clip` whose frames are numbered from 1. Threads may share it."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._lock = threading.Lock()
        with movie_errors("read", path):
            self._stamp = stamp(Path(path))
            self.index = index_of(path, self._stamp)
            if not self.frames:
                raise Fault(f"{path} holds no frame that can be decoded; the file is damaged or cut short.")
            self._container = open_movie(path)
            self._decoder = decode(self._container)
            self._next = 0
            self._room = 1
            self._recent: LRUCache[int, Views] = LRUCache(1)
            views = self._views(0)
        self._room = _room_for(views)
        self._recent = LRUCache(min(TRAILING_FRAMES, self._room))
        self._recent[0] = views
        self.sample = first_view(views)
        """The first frame, for its pixel format, colour tags and side data."""
        stream = picture_stream(self._container)
        self.codec = codec_of(stream)
        self.profile = stream.profile or ""
        self.lossless = not stream.codec_context.codec.lossy
        self.field_order = _field_order(stream, self.sample)
        self.side_data = stream.codec_context.coded_side_data
        """What the container says of the whole picture track, such as its projection."""
        self.display_matrix = side_data(self.sample, SideData.DISPLAYMATRIX) or display_matrix_of(stream)
        self.orientation = orientation_of(self.display_matrix)
        self.format = self._format(stream, views)

    def _format(self, stream: av.VideoStream, views: Views) -> Format:
        layout, right_first = packing_of(self._container.metadata | stream.metadata, self.sample)
        # Matroska's demuxer folds a stereo packing into the stream's aspect; the codec's is untouched.
        aspect = fraction(stream.codec_context.sample_aspect_ratio if layout else stream.sample_aspect_ratio) or 1
        return Format(
            size=turned_size(size_of(self.sample), self.orientation),
            bit_depth=depth_of(self.sample.format),
            channels=channels_of(self.sample),
            encoding=_ENCODINGS.get(self.sample.color_trc, "display"),
            lossy=not self.lossless and self.codec not in _MASTERING_CODECS,
            fps=self.index.rate,
            pixel_aspect=float(1 / aspect if is_sideways(self.orientation) else aspect),
            views=(LEFT, RIGHT) if views.keys() == {LEFT, RIGHT} else (MONO,),
            layout=layout,
            right_first=right_first,
            interlaced=self.field_order in FIRST_FIELDS,
        )

    @property
    def frames(self) -> Sequence[int]:
        return range(1, len(self.index.stamps))

    def file(self, frame: int) -> Path:
        return Path(self.path)

    def stamp(self, frame: int) -> str:
        return self._stamp  # It reads on in the file that it opened, even if that has been replaced.

    def time(self, frame: int) -> Fraction:
        """When a frame appears, in seconds. The one after the last gives the movie's end."""
        return self.index.time(frame - 1)

    def decoded(self, frame: int) -> Views:
        """The decoder's own frames, which must not be changed."""
        with self._lock, movie_errors(f"read frame {frame} of", self.path):
            return self._views(frame - 1)

    def load(self, frame: int) -> YuvPicture | Still:
        views = self.decoded(frame)
        first = first_view(views)
        if size_of(first) != size_of(self.sample):
            raise Fault(f"{self.path} changes size at frame {frame}.")
        if is_yuv(self.sample.format):
            if first.format.name != self.sample.format.name:
                views = {name: view.reformat(format=self.sample.format.name) for name, view in views.items()}
            return YuvPicture(views, self.orientation)
        pixels = first.to_ndarray(format=rgb_format(self.format.channels, self.format.bit_depth), threads=1)
        return Still.of(upright(np.atleast_3d(pixels), self.orientation).copy())

    def _views(self, position: int) -> Views:
        if position in self._recent:
            return self._recent[position]
        stamps = self.index.stamps
        keys = self.index.keys
        key = bisect_right(keys, stamps[position]) - 1
        seeking_saves_nothing = key < 0 or keys[key] <= stamps[min(self._next + 1, position)]
        if self._next <= position and seeking_saves_nothing and self._advance(position):
            return self._recent[position]
        if 0 < self._next - position <= self._room and self._recent.maxsize < self._room:
            self._recent = LRUCache(self._room)
        for start in (key, key - 1, -1):  # A demuxer may land after the key frame that it was asked for.
            if self._restart(start) and self._advance(position):
                return self._recent[position]
        raise Fault(f"Frame {position + 1} of {self.path} cannot be decoded; the file is damaged or cut short.")

    def _restart(self, key: int) -> bool:
        """Go to a key frame by its place in the index, and say whether that could be done."""
        if key <= 0:
            self._container.close()
            self._container = open_movie(self.path)
        else:
            try:
                self._container.seek(self.index.keys[key], stream=picture_stream(self._container))
            except av.FFmpegError:
                return False
        self._decoder = decode(self._container)
        self._next = 0
        return True

    def _advance(self, position: int) -> bool:
        """Decode up to a position, and say whether that frame turned up."""
        stamps = self.index.stamps
        has_references = self._next > 0
        with suppress(av.InvalidDataError):
            for views in self._decoder:
                frame = first_view(views)
                reached = bisect_right(stamps, frame.pts or 0) - 1 if self.index.keys else self._next
                self._next = reached + 1
                has_references = has_references or frame.key_frame or not reached
                if has_references and not frame.is_corrupt:
                    self._recent[reached] = views
                if reached >= position:
                    return position in self._recent
        self._next = len(stamps)
        return False
