"""Reading movies, where seeking gives exactly the frame that decoding from the start would."""

from __future__ import annotations

import re
import threading
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import groupby, islice
from pathlib import Path

import av
import av.container
import numpy as np
from av.sidedata.sidedata import Type as SideData
from cachetools import LRUCache

from twinplate.core.errors import Fault
from twinplate.core.files import stamp
from twinplate.core.media.clip import MOST_FRAMES, Encoding, Format, check_length, check_size
from twinplate.core.media.layouts import Layout
from twinplate.core.media.naming import LEFT, MONO, RIGHT
from twinplate.core.media.pixels import upright
from twinplate.core.media.stills import Still
from twinplate.core.media.yuv import YuvPicture, depth_of, is_yuv

RECENT_BYTES = 96 * 2**20
RECENT_FRAMES = 64
"""Of frames decoded on the way to another, kept because stepping backwards asks for them next."""

_MULTILAYER = 1 << 21  # AV_DISPOSITION_MULTILAYER
_ENCODINGS: dict[int, Encoding] = {8: "linear", 16: "pq", 18: "hlg"}
# The signs of a display matrix's top left corner, in the order of Exif's orientations.
_ORIENTATIONS = [(1, 0, 0, 1), (-1, 0, 0, 1), (-1, 0, 0, -1), (1, 0, 0, -1)]
_ORIENTATIONS += [(0, 1, 1, 0), (0, 1, -1, 0), (0, -1, -1, 0), (0, -1, 1, 0)]

_PLANAR = {"uyvy422": "yuv422p", "yuyv422": "yuv422p", "nv12": "yuv420p", "nv21": "yuv420p"}
RGB_FORMATS = {1: ("gray", "gray16le"), 3: ("rgb24", "rgb48le"), 4: ("rgba", "rgba64le")}
"""By number of channels, then shallow or deep."""

Views = dict[str, av.VideoFrame]


@contextmanager
def movie_errors(verb: str, path: object) -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise Fault(f"Cannot {verb} {path} as a movie: {error.strerror}.") from error


def open_movie(path: str) -> av.container.InputContainer:
    container = av.open(f"file:{path}")
    if not container.streams.video or not container.streams.video[0].codec_context:
        container.close()
        raise Fault(f"{path} holds no video that can be decoded.")
    stream = container.streams.video[0]
    decoder = container.streams.video[0].codec_context
    check_size(path, (decoder.width, decoder.height))
    decoder.thread_type = "AUTO"
    decoder.thread_count = 2
    if stream.disposition & _MULTILAYER:
        decoder.options = {"view_ids": "-1"}
    return container


def side_data(frame: av.VideoFrame, kind: SideData) -> list[int]:
    data = next((bytes(data) for key, data in frame.side_data.items() if key == kind), b"")
    return np.frombuffer(data, np.int32, len(data) // 4).tolist()


def _eye_of(frame: av.VideoFrame) -> str:
    stereo = side_data(frame, SideData.STEREO3D)
    return {1: LEFT, 2: RIGHT}.get(stereo[2], MONO) if stereo else MONO


def _decode(container: av.container.InputContainer) -> Iterator[Views]:
    """The frames from the container's position on. The views of one moment come together."""
    frames = (frame.reformat(format=_PLANAR.get(frame.format.name)) for frame in container.decode(video=0))
    if container.streams.video[0].disposition & _MULTILAYER:
        return ({_eye_of(view): view for view in views} for _, views in groupby(frames, lambda frame: frame.pts))
    return ({MONO: frame} for frame in frames)


def _channels_of(frame: av.VideoFrame) -> int:
    count = len(frame.format.components)
    return 3 if frame.format.has_palette else 4 if count == 2 else count


def _rgb_pixels(frame: av.VideoFrame) -> np.ndarray:
    pixels = frame.to_ndarray(format=RGB_FORMATS[_channels_of(frame)][depth_of(frame) > 8], threads=1)
    return pixels.reshape(frame.height, frame.width, -1)


def _fraction(ratio: av.AVRational | None) -> Fraction | None:
    return Fraction(ratio.num, ratio.den) if ratio else None


def _first(views: Views) -> av.VideoFrame:
    return next(iter(views.values()))


@dataclass(frozen=True)
class _Index:
    times: list[int]
    """When each frame is shown, and then when the last one ends, in the stream's time base."""
    keys: list[int]
    """Times that decoding can start from. Empty if time stamps cannot be trusted, so frames are counted."""


def _check_duration(path: str, container: av.container.InputContainer, end: int) -> None:
    """Matroska lists no frames, but says how long its picture lasts. A tag may be left from a longer source."""
    stream = container.streams.video[0]
    if tagged := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
        hours, minutes, seconds = map(float, tagged.groups())
        promised = min(3600 * hours + 60 * minutes + seconds, (container.duration or 0) / av.time_base)
        if end * (stream.time_base or 1) < promised:
            raise Fault(f"{path} is cut short: its picture ends before the {promised:.2f} seconds that it lists.")


@lru_cache(maxsize=16)
def _index(path: str, version: str) -> _Index:
    with open_movie(path) as container:
        stream = container.streams.video[0]
        check_length(path, stream.frames)
        packets = [
            (packet.pts, packet.duration, packet.is_keyframe, packet.is_discard)
            for packet in islice(container.demux(stream), MOST_FRAMES + 2)
            if packet.size
        ]
        check_length(path, len(packets))
        if "mp4" in container.format.name and len(packets) < len(stream.index_entries):
            raise Fault(f"{path} is cut short: it lists {len(stream.index_entries)} frames and holds {len(packets)}.")
        step = max(1, round(1 / (stream.guessed_rate or 25) / (stream.time_base or 1)))
        if "matroska" in container.format.name:
            end = max(((pts or 0) + (lasts or step) for pts, lasts, *_ in packets), default=0)
            _check_duration(path, container, end + step)
        shuffled = container.format.name == "avi" and stream.codec_context.has_b_frames
    shown = {pts: duration for pts, duration, _, discarded in packets if not discarded and pts is not None}
    with open_movie(path) as container:
        if shuffled or len(shown) < sum(not packet[3] for packet in packets):
            return _Index([step * number for number in range(sum(1 for _ in _decode(container)) + 1)], [])
        first = next(_decode(container), None)
    # Packets outnumber frames where a movie was cut inside a group of pictures.
    times = sorted(pts for pts in shown if first and pts >= (_first(first).pts or 0))
    keys = sorted(pts for pts, _, is_key, _ in packets if is_key and pts is not None)
    return _Index([*times, times[-1] + (shown[times[-1]] or step)] if times else [0], keys or times[:1])


def _packing(tags: dict[str, str], frame: av.VideoFrame) -> tuple[Layout | None, bool]:
    kind, flags, *_ = side_data(frame, SideData.STEREO3D) or (0, 0)
    tagged = {"left_right": (1, 0), "right_left": (1, 1), "top_bottom": (2, 0), "bottom_top": (2, 1)}
    kind, flags = tagged.get(tags.get("stereo_mode", ""), (kind, flags))
    shape = frame.width / frame.height  # No metadata tells half from full, but the frame's shape does.
    layouts: dict[int, Layout] = {
        1: "half-side-by-side" if shape < 1.9 else "side-by-side",
        2: "half-top-bottom" if shape > 1.3 else "top-bottom",
    }
    return layouts.get(kind), kind in layouts and bool(flags & 1)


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
            self._index = _index(path, self._stamp)
            if not self.frames:
                raise Fault(f"{path} holds no frame that can be decoded.")
            self._container = open_movie(path)
            self._decoder = _decode(self._container)
            self._next = 0
            self._recent: LRUCache[int, Views] = LRUCache(1)
            views = self._views(0)
        self._recent = LRUCache(_room_for(views))
        self._recent[0] = views
        self.sample = frame = _first(views)
        """The first frame, for its pixel format, colour tags and side data."""
        stream = self._container.streams.video[0]
        self.time_base = _fraction(stream.time_base) or Fraction(1, 25)
        self.codec = stream.codec_context.codec.canonical_name
        self.profile = stream.profile or ""
        self.lossless = not stream.codec_context.codec.lossy
        self.field_order: int = stream.codec_context.field_order
        self.dolby_vision = bool(side_data(frame, SideData.DOVI_METADATA))
        matrix = np.sign(np.round(np.divide(side_data(frame, SideData.DISPLAYMATRIX) or [0] * 9, 2**16)))
        signs = tuple(matrix[[0, 1, 3, 4]].astype(int))
        self.orientation = _ORIENTATIONS.index(signs) + 1 if signs in _ORIENTATIONS else 1
        layout, right_first = _packing(self._container.metadata | stream.metadata, frame)
        # Matroska's demuxer folds a stereo packing into the stream's aspect; the codec's is untouched.
        aspect = stream.codec_context.sample_aspect_ratio if layout else stream.sample_aspect_ratio
        self.sample_aspect = _fraction(aspect) or Fraction(1)
        turned = self.orientation > 4
        self.format = Format(
            size=(frame.height, frame.width) if turned else (frame.width, frame.height),
            bit_depth=depth_of(frame),
            channels=_channels_of(frame),
            encoding=_ENCODINGS.get(frame.color_trc, "display"),
            lossy=not self.lossless and self.codec not in ("prores", "dnxhd"),
            fps=_fraction(stream.average_rate or stream.guessed_rate) or Fraction(25),
            pixel_aspect=float(1 / self.sample_aspect if turned else self.sample_aspect),
            views=(LEFT, RIGHT) if views.keys() == {LEFT, RIGHT} else (MONO,),
            layout=layout,
            right_first=right_first,
        )

    @property
    def frames(self) -> Sequence[int]:
        return range(1, len(self._index.times))

    def file(self, frame: int) -> Path:
        return Path(self.path)

    def stamp(self, frame: int) -> str:
        return self._stamp  # It reads on in the file that it opened, even if that has been replaced.

    def time(self, frame: int) -> int:
        """When a frame appears, in `time_base`. The one after the last gives the movie's end."""
        return self._index.times[frame - 1]

    def load(self, frame: int) -> YuvPicture | Still:
        with self._lock, movie_errors(f"read frame {frame} of", self.path):
            views = self._views(frame - 1)
        first = _first(views)
        if (first.width, first.height) != (self.sample.width, self.sample.height):
            raise Fault(f"{self.path} changes size at frame {frame}.")
        if not is_yuv(first):
            return Still.of(upright(_rgb_pixels(first), self.orientation).copy())
        return YuvPicture(views, self.orientation)

    def _views(self, position: int) -> Views:
        if position in self._recent:
            return self._recent[position]
        times = self._index.times
        keys = self._index.keys
        key = bisect_right(keys, times[position]) - 1
        near = self._next <= position and (key < 0 or keys[key] <= times[min(self._next + 1, position)])
        if near and self._advance(position):
            return self._recent[position]
        for start in (key, key - 1, -1):  # A demuxer may land after the key frame that it was asked for.
            if self._restart(start) and self._advance(position):
                return self._recent[position]
        raise Fault(f"Frame {position + 1} of {self.path} cannot be decoded; the file is damaged or cut short.")

    def _restart(self, key: int) -> bool:
        if key <= 0:
            self._container.close()
            self._container = open_movie(self.path)
        else:
            try:
                self._container.seek(self._index.keys[key], stream=self._container.streams.video[0])
            except av.FFmpegError:
                return False
        self._decoder = _decode(self._container)
        self._next = 0
        return True

    def _advance(self, position: int) -> bool:
        """Decode up to a position, and say whether that frame turned up."""
        times = self._index.times
        clean = self._next > 0
        with suppress(av.InvalidDataError):
            for views in self._decoder:
                frame = _first(views)
                reached = bisect_right(times, frame.pts or 0) - 1 if self._index.keys else self._next
                self._next = reached + 1
                clean = clean or frame.key_frame or not reached
                if clean and not frame.is_corrupt:
                    self._recent[reached] = views
                if reached >= position:
                    return position in self._recent
        self._next = len(times)
        return False
