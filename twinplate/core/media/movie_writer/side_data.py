"""Carrying what describes a whole picture track: its projection, HDR mastering data, colour profile and the like."""

import io
import struct
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import av
from av.bitstream import BitStreamFilterContext
from av.container import Flags, InputContainer
from av.packet import packet_sidedata_type_from_literal
from av.sidedata.sidedata import Type as SideData

from twinplate.core.media.movie.decoding import open_movie, picture_stream
from twinplate.core.media.movie.frames import side_data
from twinplate.core.media.movie.reader import Movie

_OF_THE_OLD_STREAM = ("display_matrix", "dovi_conf", "hevc_conf", "3d_reference_displays", "cpb_properties", "palette")
"""These describe how the source was coded, or are written in another way."""

# How many units make 1 in SMPTE ST 2086.
_CHROMATICITY_UNITS = 50_000
_LUMINANCE_UNITS = 10_000

_UNKNOWN_LEVEL = -99
_DOLBY_PROFILE_BYTE = 2
_DOLBY_SINGLE_LAYER = 8
_DOLBY_MOST_BITS = str(160_000_000)
"""A second. The encoder wants a limit, and this is that of HEVC's high tier at 4K."""


class MasteringDisplay(NamedTuple):
    """In the order and the units of SMPTE ST 2086."""

    green_x: int
    green_y: int
    blue_x: int
    blue_y: int
    red_x: int
    red_y: int
    white_x: int
    white_y: int
    brightest: int
    darkest: int


def _mastering_display(frame: av.VideoFrame) -> MasteringDisplay | None:
    *terms, has_primaries, has_luminance = side_data(frame, SideData.MASTERING_DISPLAY_METADATA) or (0, 0)
    if not (has_primaries and has_luminance):
        return None
    *coordinates, darkest, brightest = map(Fraction, terms[::2], terms[1::2], strict=True)
    red_x, red_y, *green_and_blue, white_x, white_y = (round(one * _CHROMATICITY_UNITS) for one in coordinates)
    luminances = [round(one * _LUMINANCE_UNITS) for one in (brightest, darkest)]
    return MasteringDisplay._make([*green_and_blue, red_x, red_y, white_x, white_y, *luminances])


def hdr_parameters(codec: str, frame: av.VideoFrame) -> list[str]:
    """For x264 and x265, which put HDR10's data in the stream itself. That is where a television looks."""
    names = {"h264": ("mastering-display", "cll"), "hevc": ("master-display", "max-cll")}
    display_name, light_name = names[codec]
    parameters = []
    if display := _mastering_display(frame):
        parameters.append("{}=G({},{})B({},{})R({},{})WP({},{})L({},{})".format(display_name, *display))
    if light := side_data(frame, SideData.CONTENT_LIGHT_LEVEL):
        parameters.append("{}={},{}".format(light_name, *light))
    return parameters


def dolby_options(source: Movie) -> dict[str, str]:
    """For x265. It can write the profile that phones record, whose picture is ordinary HDR."""
    configuration = source.side_data.get("dovi_conf")
    has_data = SideData.DOVI_METADATA in source.sample.side_data
    if configuration and has_data and configuration[_DOLBY_PROFILE_BYTE] == _DOLBY_SINGLE_LAYER:
        return {"dolbyvision": "1", "maxrate": _DOLBY_MOST_BITS, "bufsize": _DOLBY_MOST_BITS}
    return {}


def _box(name: bytes, layout: str, values: Sequence[int]) -> bytes:
    box = struct.Struct(f">I4s{layout}")
    return box.pack(box.size, name, *values)


def _hdr_boxes(source: Movie) -> bytes:
    """MP4's boxes for the HDR10 data that the source has in its frames, but not in its container."""
    boxes = b""
    display = _mastering_display(source.sample)
    if display and "mastering_display_metadata" not in source.side_data:
        boxes += _box(b"mdcv", "8H2I", display)
    light = side_data(source.sample, SideData.CONTENT_LIGHT_LEVEL)
    if light and "content_light_level" not in source.side_data:
        boxes += _box(b"clli", "2H", light)
    return boxes


def _with_boxes(container: InputContainer, boxes: bytes) -> InputContainer:
    """An MP4 in memory of the picture's first packet, with more boxes. Its demuxer gives them to the track."""
    stream = picture_stream(container)
    memory = io.BytesIO()
    with av.open(memory, "w", "mp4", container_options={"strict": "unofficial"}) as scratch:
        packet = next(container.demux(stream))
        packet.stream = scratch.add_stream_from_template(stream, opaque=True)
        packet.pts = packet.dts = 0
        scratch.mux(packet)
    return av.open(io.BytesIO(memory.getvalue() + boxes), "r")


def _copy_parameters(donor: InputContainer, stream: av.VideoStream, without: Sequence[str]) -> None:
    encoder = stream.codec_context
    # The demuxer takes up a forced codec with the next packet that it reads from the file, and not from its buffer.
    donor.video_codec_id = encoder.codec.id
    donor.flags |= Flags.no_parse.value  # A parser would put the old codec back.
    with suppress(av.FFmpegError):
        donor.seek(0)
    next(donor.demux(picture_stream(donor)))
    unwanted = "+".join(str(packet_sidedata_type_from_literal(kind)) for kind in without)  # type: ignore[arg-type]
    BitStreamFilterContext(f"side_data=remove={unwanted}", picture_stream(donor), stream)


def inherit_side_data(source: Movie, stream: av.VideoStream, *, without: Sequence[str]) -> None:
    """Call it on a new stream, before its size, format and tags are set.

    PyAV cannot set a stream's side data. It can copy all of another stream's parameters, side data among them. So the
    source's are copied, under the name of the new codec, and those that belong to the old codec are then cleared.
    """
    without = [*_OF_THE_OLD_STREAM, *without]
    boxes = _hdr_boxes(source)
    if not boxes and set(source.side_data) <= set(without):
        return
    with open_movie(source.path) as container, _with_boxes(container, boxes) if boxes else container as donor:
        _copy_parameters(donor, stream, without)
    encoder = stream.codec_context
    encoder.codec_tag = bytes(4)
    encoder.extradata = None
    encoder.profile = None
    encoder.level = _UNKNOWN_LEVEL
    encoder.bit_rate = 0
    encoder.bits_per_raw_sample = 0
    encoder.reorder_depth = 0
    encoder.options["bits_per_coded_sample"] = "0"
