"""Writing movies that keep the timing, colour tags, orientation, metadata and sound of their source."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import av.container
import numpy as np
from av.codec.context import Flags
from av.sidedata.sidedata import Type as SideData
from av.video.frame import PictureType

from twinplate.core.errors import notices
from twinplate.core.files import atomic
from twinplate.core.media import yuv
from twinplate.core.media.clip import Picture
from twinplate.core.media.encoders import CONTAINERS, ENCODERS, codec_for, options_for, pixel_format_for
from twinplate.core.media.layouts import PACKINGS
from twinplate.core.media.movie.timecode import later_timecode
from twinplate.core.media.movies import RGB_FORMATS, Movie, movie_errors, open_movie, side_data
from twinplate.core.media.naming import MONO
from twinplate.core.media.pixels import convert, to_rgb
from twinplate.core.media.sound import Sound

STILLS_FPS = Fraction(24)
PROGRESSIVE = 1  # AV_FIELD_PROGRESSIVE
_BT709 = {"colorspace": 1, "color_primaries": 1, "color_trc": 1}
_OF_THE_OLD_FILE = ("encoder", "major_brand", "minor_version", "compatible_brands", "stereo_mode", "duration")


@dataclass
class MovieWriter:
    path: Path
    frames: Sequence[int]
    """The numbers, in the source, of the frames that will be written."""
    source: Movie | None = None
    codec: str | None = None
    pixel_aspect: float = 1.0
    layout: str | None = None
    right_first: bool = False
    is_plate: bool = True
    """Mattes and the like take only their timing from the source."""

    def write(self, pictures: Iterable[Picture]) -> None:
        """Atomically."""
        muxer = CONTAINERS[self.path.suffix.lower()][0]
        tags = {"movflags": "use_metadata_tags+write_colr"} if muxer in ("mov", "mp4") else {}
        with atomic(self.path) as draft, movie_errors("write", self.path), ExitStack() as stack:
            output = stack.enter_context(av.open(f"file:{draft}", "w", format=muxer, options=tags))
            stream = sound = None
            durations = {}
            for number, picture in zip(self.frames, pictures, strict=True):
                if stream is None:
                    stream = self._add_stream(output, picture)
                    if self.source and self.is_plate:
                        sound = self._inherit(stack.enter_context(open_movie(self.source.path)), output, stream)
                frame = self._frame(picture)
                frame.pts = self._time(number)
                frame.time_base = self._time_base
                frame.pict_type = PictureType.NONE  # Or the encoder copies the source's choices.
                durations[frame.pts] = self._time(number + 1) - frame.pts
                self._mux(output, stream.encode(frame), durations)
                if sound and self.source:
                    sound.copy(until=self.source.time(number) * self._time_base)
            assert stream is not None
            self._mux(output, stream.encode(None), durations)
            if sound:
                sound.copy()

    @property
    def _fps(self) -> Fraction:
        return (self.source and self.source.format.fps) or STILLS_FPS

    @property
    def _time_base(self) -> Fraction:
        return self.source.time_base if self._keeps_times and self.source else 1 / self._fps

    @property
    def _keeps_times(self) -> bool:
        return self.path.suffix.lower() != ".avi"  # It has a rate, and no time stamps.

    def _time(self, number: int) -> int:
        if not (self.source and self._keeps_times):
            return number - self.frames[0]
        return self.source.time(number) - (self.source.time(self.frames[0]) if self.frames[0] > 1 else 0)

    def _mux(self, output: av.container.OutputContainer, packets: list[av.Packet], durations: dict[int, int]) -> None:
        for packet in packets:
            packet.duration = durations.pop(packet.pts or 0, 0)
            output.mux(packet)

    def _stored(self, picture: Picture) -> av.VideoFrame | None:
        """The picture's own planes, if the container can say how to turn them upright."""
        turnable = CONTAINERS[self.path.suffix.lower()][0] in ("mov", "mp4", "matroska")
        if isinstance(picture, yuv.YuvPicture) and (picture.orientation == 1 or turnable):
            return picture.frames[MONO]
        return None

    def _template_for(self, codec: str, first: Picture, source: Movie | None) -> av.VideoFrame:
        """A frame of the size, pixel format and colour tags that all will be written in."""
        pixels = first.pixels()
        stored = self._stored(first)
        size = (stored.width, stored.height) if stored else pixels.shape[1::-1]
        even = not (size[0] % 2 or size[1] % 2)
        native = source.sample.format.name if source and (stored or even or not yuv.is_yuv(source.sample)) else None
        channels = 4 if pixels.shape[2] == 2 else pixels.shape[2]
        name = pixel_format_for(codec, native, channels, pixels.dtype != np.uint8, even)
        template = (
            yuv.blank_like(stored or source.sample, size, name) if source else av.VideoFrame(size[0], size[1], name)
        )
        if yuv.is_yuv(template):
            inherited = source and yuv.is_yuv(source.sample)
            for tag, code in () if inherited else _BT709.items():
                setattr(template, tag, code)
            if codec == "mjpeg":  # JPEG has no tags: it is always full-range BT.601.
                template.colorspace = 5
                template.color_range = yuv.FULL
            elif codec == "prores" or not inherited:
                template.color_range = yuv.LIMITED
        had = source.format.bit_depth if source else 8 * pixels.itemsize
        if self.is_plate and (yuv.depth_of(template) < had or pixels.dtype.kind == "f"):
            notices.warning(
                f"{self.path} holds {yuv.depth_of(template)}-bit {codec}, which is less than the source has."
            )
        return template

    def _add_stream(self, output: av.container.OutputContainer, first: Picture) -> av.VideoStream:
        source = self.source if self.is_plate else None
        codec = codec_for(self.path, self.codec, source)
        self._template = template = self._template_for(codec, first, source)
        name = template.format.name
        stream = output.add_stream(ENCODERS[codec].name, self._fps, options_for(codec, name, source))
        assert isinstance(stream, av.VideoStream)
        context = stream.codec_context
        context.width = template.width
        context.height = template.height
        context.pix_fmt = name
        stream.time_base = context.time_base = self._time_base
        context.thread_type = "AUTO"
        for tag in yuv.TAGS:
            setattr(context, tag, getattr(template, tag))
        if source and source.field_order > PROGRESSIVE:
            context.field_order = source.field_order
            context.flags |= Flags.interlaced_dct if codec in ("prores", "h264") else 0
        turned = self._stored(first) and isinstance(first, yuv.YuvPicture) and first.orientation != 1
        if turned and source:
            stream.set_display_matrix(side_data(source.sample, SideData.DISPLAYMATRIX))
        sideways = turned and source and source.orientation > 4
        context.sample_aspect_ratio = Fraction(
            1 / self.pixel_aspect if sideways else self.pixel_aspect
        ).limit_denominator(10_000)
        if codec == "hevc" and output.format.name != "matroska":
            context.codec_tag = "hvc1"  # Apple's players refuse the default.
        if packing := PACKINGS.get(self.layout or ""):
            order = (("top", "bottom"), ("left", "right"))[packing.axis][:: -1 if self.right_first else 1]
            stream.metadata["stereo_mode"] = output.metadata["stereo_mode"] = "_".join(order)
            if codec == "h264" and not self.right_first:
                context.options = context.options | {"x264-params": f"frame-packing={4 - packing.axis}"}
        return stream

    def _inherit(
        self, old: av.container.InputContainer, output: av.container.OutputContainer, stream: av.VideoStream
    ) -> Sound:
        assert self.source
        for had, has in ((old.metadata, output.metadata), (old.streams.video[0].metadata, stream.metadata)):
            for key, value in had.items():
                if key.lower() == "timecode":
                    has["timecode"] = later_timecode(value, self.frames[0] - 1, self._fps)
                elif key.lower() not in _OF_THE_OLD_FILE:
                    has[key] = value
        start, end = (
            self.source.time(number) * self.source.time_base for number in (self.frames[0], self.frames[-1] + 1)
        )
        return Sound(
            old,
            output,
            start if self.frames[0] > 1 else None,
            end if self.frames[-1] < len(self.source.frames) else None,
        )

    def _frame(self, picture: Picture) -> av.VideoFrame:
        template = self._template
        stored = self._stored(picture)
        if (
            stored
            and stored.format.name == template.format.name
            and np.array_equal(yuv.codes_of(stored), yuv.codes_of(template))
        ):
            return stored
        if yuv.is_yuv(template):
            frame = yuv.blank_like(template, (template.width, template.height))
            yuv.draw(yuv.YuvPicture({MONO: stored}).values() if stored else picture.pixels(), frame)
            return frame
        deep = yuv.depth_of(template) > 8
        pixels = picture.pixels()
        pixels = convert(
            np.dstack([to_rgb(pixels), pixels[..., 1]]) if pixels.shape[2] == 2 else pixels,
            np.uint16 if deep else np.uint8,
        )
        array = np.ascontiguousarray(pixels if pixels.shape[2] > 1 else pixels[..., 0])
        return av.VideoFrame.from_ndarray(array, RGB_FORMATS[pixels.shape[2]][deep]).reformat(
            format=template.format.name
        )
