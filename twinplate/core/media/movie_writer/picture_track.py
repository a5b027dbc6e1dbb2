"""Encoding pictures as a movie's track, in the form that their source had wherever the codec allows."""

from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np
from av.codec.context import Flags
from av.container import OutputContainer
from av.sidedata.sidedata import Type as SideData
from av.video.frame import PictureType

from twinplate.core.media.clip import Picture
from twinplate.core.media.movie import chroma, ycbcr
from twinplate.core.media.movie.decoding import first_view
from twinplate.core.media.movie.frames import (
    COLOUR_TAGS,
    Filter,
    blank_like,
    channels_of,
    copy_colour_tags,
    depth_of,
    filtered,
    is_yuv,
    rgb_format,
    size_of,
)
from twinplate.core.media.movie.orientation import UPRIGHT, as_stored, is_sideways
from twinplate.core.media.movie.reader import FIRST_FIELDS, Movie
from twinplate.core.media.movie.stereo import h264_packing, stereo_mode
from twinplate.core.media.movie.yuv import YuvPicture
from twinplate.core.media.movie_writer.encoders import ENCODERS, QUICKTIME, Samples, options_for, pixel_format_for
from twinplate.core.media.movie_writer.side_data import dolby_options, hdr_parameters, inherit_side_data
from twinplate.core.media.movie_writer.timing import Timing
from twinplate.core.media.naming import MONO
from twinplate.core.media.pixels import convert, to_rgb

_TURNING_MUXERS = (*QUICKTIME, "matroska")
"""Those that can say how to turn a picture upright."""
_DOLBY_MUXERS = ("mp4", "matroska")
_FIELD_CODECS = ("prores", "h264")
"""Those that code fields apart only when asked."""
_PARAMETER_OPTIONS = {"h264": "x264-params", "hevc": "x265-params"}
_SAID_BY_THE_TRACK = (SideData.STEREO3D, SideData.DISPLAYMATRIX)
"""An encoder would copy these from a frame, though they may no longer be true."""
_LARGEST_ASPECT_TERM = 10_000


@dataclass(frozen=True)
class Presentation:
    """How upright pictures are to be shown."""

    pixel_aspect: float = 1.0
    layout: str | None = None
    """One of `PACKINGS`, if two eyes share the frame."""
    right_first: bool = False


def _with_rgb_alpha(pixels: np.ndarray) -> np.ndarray:
    """Few codecs have grey with alpha."""
    return np.dstack([to_rgb(pixels), pixels[..., -1]]) if pixels.shape[2] == 2 else pixels


class PictureTrack:
    """`source` is the movie whose pictures these are. The first of them decides the size and the format."""

    def __init__(
        self, muxer: str, codec: str, first: Picture, source: Movie | None, presentation: Presentation, timing: Timing
    ) -> None:
        self.muxer = muxer
        self.timing = timing
        self._presentation = presentation
        self._codec = codec
        self._source = source
        self._durations: dict[int, int] = {}
        self._keeps_matrix = self._can_keep_matrix(first)
        self._orientation = source.orientation if source and self._keeps_matrix else UPRIGHT
        stored = self._stored(first)
        self.samples = self._samples_of(stored)
        self.template = self._template_for(stored)
        """A frame of the size, pixel format and colour tags that all are written in."""

    def add_to(self, output: OutputContainer) -> av.VideoStream:
        source = self._source
        timing = self.timing
        presentation = self._presentation
        stream = output.add_stream(ENCODERS[self._codec].name, timing.rate, self._options())
        assert isinstance(stream, av.VideoStream)
        if source:
            inherit_side_data(source, stream, without=self._outdated_side_data(source))
        encoder = stream.codec_context
        encoder.width = self.template.width
        encoder.height = self.template.height
        encoder.pix_fmt = self.template.format.name
        encoder.framerate = timing.rate
        stream.time_base = encoder.time_base = timing.time_base
        encoder.thread_type = "AUTO"
        for tag, codec_tag in COLOUR_TAGS.items():
            setattr(encoder, codec_tag, getattr(self.template, tag))
        aspect = 1 / presentation.pixel_aspect if is_sideways(self._orientation) else presentation.pixel_aspect
        encoder.sample_aspect_ratio = Fraction(aspect).limit_denominator(_LARGEST_ASPECT_TERM)
        if source and source.format.interlaced:
            encoder.field_order = source.field_order
            encoder.flags |= Flags.interlaced_dct if self._codec in _FIELD_CODECS else 0
        if source and self._keeps_matrix:
            stream.set_display_matrix(source.display_matrix or None)
        if self._codec == "hevc" and self.muxer in QUICKTIME:
            encoder.codec_tag = "hvc1"  # Apple's players refuse the default.
        if presentation.layout:
            mode = stereo_mode(presentation.layout, right_first=presentation.right_first)
            stream.metadata["stereo_mode"] = mode
            output.metadata["stereo_mode"] = mode  # Only Matroska has this tag on a track.
        self._stream = stream
        return stream

    def encode(self, picture: Picture, number: int, start: int, end: int) -> list[av.Packet]:
        """`number` is the frame's in the source. Its times are in the time base of the track."""
        frame = self._frame(picture, number)
        frame = filtered(frame, self._corrections(frame))  # A new frame, since the source may still hold the old.
        frame.pts = start
        frame.time_base = self.timing.time_base
        frame.pict_type = PictureType.NONE  # Or the encoder copies the source's choices.
        self._durations[start] = end - start
        return self._timed(self._stream.encode(frame))

    def finish(self) -> list[av.Packet]:
        return self._timed(self._stream.encode(None))

    def _timed(self, packets: list[av.Packet]) -> list[av.Packet]:
        for packet in packets:
            packet.duration = self._durations.pop(packet.pts or 0, 0)
        return packets

    def _can_keep_matrix(self, first: Picture) -> bool:
        """Whether the pictures can be stored turned as the source's are."""
        source = self._source
        if not source or self.muxer not in _TURNING_MUXERS:
            return False
        if isinstance(first, YuvPicture):
            return first.orientation == source.orientation
        return first.pixels().shape[1::-1] == source.format.size

    def _stored(self, picture: Picture) -> av.VideoFrame | np.ndarray:
        """The picture's own planes or pixels, turned as the track stores them."""
        if isinstance(picture, YuvPicture):
            return picture.frames[MONO] if self._keeps_matrix else picture.upright_frame()
        return as_stored(_with_rgb_alpha(picture.pixels()), self._orientation)

    def _samples_of(self, stored: av.VideoFrame | np.ndarray) -> Samples:
        source = self._source
        interlaced = bool(source and source.format.interlaced)
        if isinstance(stored, av.VideoFrame):
            return Samples(stored.format, size_of(stored), channels_of(stored), depth_of(stored.format), interlaced)
        height, width, channels = stored.shape
        if source and source.format.channels == channels:
            return Samples(source.sample.format, (width, height), channels, source.format.bit_depth, interlaced)
        depth = 32 if stored.dtype.kind == "f" else 8 * stored.itemsize  # No integers hold the range of a half float.
        return Samples(None, (width, height), channels, depth, interlaced)

    def _template_for(self, stored: av.VideoFrame | np.ndarray) -> av.VideoFrame:
        pixel_format = pixel_format_for(self._codec, self.muxer, self.samples)
        template = av.VideoFrame(*self.samples.size, pixel_format)
        model = stored if isinstance(stored, av.VideoFrame) else self._source and self._source.sample
        if model and is_yuv(model.format) and is_yuv(template.format):
            template = ycbcr.reshaped(model, self.samples.size, pixel_format)
            if chroma.Grid.of(template.format) != chroma.Grid.of(model.format):
                template.chroma_location = chroma.SITED_LEFT  # What is assumed where a file cannot say.
        elif is_yuv(template.format):
            template.colorspace = ycbcr.BT709
            template.color_range = ycbcr.LIMITED
            template.chroma_location = chroma.SITED_LEFT
            template.color_primaries = model.color_primaries if model else ycbcr.BT709
            template.color_trc = model.color_trc if model else ycbcr.BT709
        elif model and is_yuv(model.format):
            template.color_primaries = model.color_primaries
            template.color_trc = model.color_trc
        elif model:
            copy_colour_tags(model, template)
        if self._codec == "mjpeg":  # JPEG has no tags, and always means the same.
            template.colorspace = ycbcr.BT470
            template.color_range = ycbcr.FULL
            template.chroma_location = chroma.SITED_CENTRE
        elif self._codec in ("prores", "v210"):
            template.color_range = ycbcr.LIMITED
        return template

    def _options(self) -> dict[str, str]:
        presentation = self._presentation
        source = self._source
        options = options_for(self._codec, self.template.format.name, source)
        if name := _PARAMETER_OPTIONS.get(self._codec):
            parameters = [options[name]] if name in options else []
            parameters += hdr_parameters(self._codec, source.sample) if source else []
            if self._codec == "h264" and presentation.layout and not presentation.right_first:
                parameters.append(f"frame-packing={h264_packing(presentation.layout)}")
            options |= {name: ":".join(parameters)} if parameters else {}
        holds_dolby = self._codec == "hevc" and self.muxer in _DOLBY_MUXERS
        if holds_dolby and source and self.template.format.name == source.sample.format.name:
            options |= dolby_options(source)
        if self._codec == "h264" and self.muxer == "avi":
            options["bf"] = "0"  # Reordering delays the picture, and AVI cannot say so.
        return options

    def _outdated_side_data(self, source: Movie) -> list[str]:
        presentation = self._presentation
        had = source.format
        same_packing = (had.layout, had.right_first) == (presentation.layout, presentation.right_first)
        outdated = [] if same_packing and len(had.views) == 1 else ["stereo_3d"]
        if self.samples.size != size_of(source.sample) or self._orientation != source.orientation:
            outdated.append("frame_cropping")
        return outdated

    def _corrections(self, frame: av.VideoFrame) -> list[Filter]:
        filters = [("sidedata", f"delete:type={kind.value}") for kind in _SAID_BY_THE_TRACK if kind in frame.side_data]
        if self._source and not frame.interlaced_frame and self._source.field_order in FIRST_FIELDS:
            filters.append(("setfield", FIRST_FIELDS[self._source.field_order]))
        return filters

    def _frame(self, picture: Picture, number: int) -> av.VideoFrame:
        if not is_yuv(self.template.format):
            return self._rgb_frame(as_stored(_with_rgb_alpha(picture.pixels()), self._orientation))
        stored = self._stored(picture)
        if isinstance(stored, np.ndarray):
            frame = self._blank(first_view(self._source.decoded(number)) if self._source else None)
            ycbcr.draw(stored, frame)
            return frame
        if ycbcr.alike(stored, self.template):
            return stored
        frame = self._blank(stored)
        ycbcr.transcribe(stored, frame)
        return frame

    def _blank(self, original: av.VideoFrame | None) -> av.VideoFrame:
        """A frame like the template, with the field order and captions of the one that it stands for."""
        size = size_of(self.template)
        pixel_format = self.template.format.name
        frame = blank_like(original, size, pixel_format) if original else av.VideoFrame(*size, pixel_format)
        copy_colour_tags(self.template, frame)
        return frame

    def _rgb_frame(self, pixels: np.ndarray) -> av.VideoFrame:
        depth = depth_of(self.template.format)
        pixels = np.ascontiguousarray(convert(pixels, np.uint16 if depth > 8 else np.uint8))
        channels = pixels.shape[2]
        frame = av.VideoFrame.from_ndarray(pixels if channels > 1 else pixels[..., 0], rgb_format(channels, depth))
        frame = frame.reformat(format=self.template.format.name)
        copy_colour_tags(self.template, frame)
        return frame
