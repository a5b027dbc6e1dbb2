"""Opening a movie and decoding its picture in order."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import groupby
from pathlib import Path

import av
import numpy as np
from av.container import Container, InputContainer
from av.sidedata.sidedata import Type as SideData
from av.stream import Disposition, Stream

from twinplate.core.errors import Fault
from twinplate.core.media.clip import check_size
from twinplate.core.media.movie.frames import COLOUR_TAGS, planar, side_data
from twinplate.core.media.naming import LEFT, MONO, RIGHT

Views = dict[str, av.VideoFrame]
"""The frames of one moment."""

_EYES = {1: LEFT, 2: RIGHT}
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
_PREDICTED_BITS = {"vp8": 0b1, "vp9": 0b1100}
"""In the first byte of a frame. All are clear in a key frame."""
_BLOCK_ID_BYTES = 8


@contextmanager
def movie_errors(verb: str, path: object) -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise Fault(f"Cannot {verb} {path} as a movie: {error.strerror}.") from error


def fraction(ratio: av.AVRational | Fraction) -> Fraction:
    """0 where FFmpeg does not know it."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else Fraction(0)


def codec_of(stream: Stream) -> str:
    return stream.codec_context.codec.canonical_name if stream.codec_context else stream.name or "unknown"


def is_cover(stream: Stream) -> bool:
    return Disposition.attached_pic in stream.disposition


def is_quicktime(container: Container) -> bool:
    """Of a file that is being read. MP4 is one."""
    return "mp4" in container.format.name


def display_matrix_of(stream: av.VideoStream) -> list[int]:
    """The container's nine terms, or none."""
    return np.frombuffer(stream.codec_context.coded_side_data.get("display_matrix", b""), np.int32).tolist()


def picture_stream(container: InputContainer) -> av.VideoStream:
    """The first video track that is not cover art."""
    return min(container.streams.video, key=is_cover)


def open_movie(path: str | Path) -> InputContainer:
    container = av.open(Path(path), "r")  # FFmpeg would read a text as a protocol or a pattern.
    if not container.streams.video or not picture_stream(container).codec_context:
        container.close()
        raise Fault(f"{path} holds no video that can be decoded.")
    stream = picture_stream(container)
    decoder = stream.codec_context
    check_size(path, (decoder.width, decoder.height))
    decoder.thread_type = "AUTO"
    decoder.thread_count = 2
    if Disposition.multilayer in stream.disposition:
        decoder.options = {"view_ids": "-1"}
    return container


def is_key(packet: av.Packet) -> bool:
    """Whether decoding can start here. WebM's alpha is a stream of its own beside each frame, with its own keys."""
    if not (packet.is_keyframe and packet.stream and packet.has_sidedata("matroska_block_additional")):
        return packet.is_keyframe
    alpha = bytes(packet.get_sidedata("matroska_block_additional"))[_BLOCK_ID_BYTES:]
    return not (_has_webm_alpha(packet.stream) and alpha and alpha[0] & _PREDICTED_BITS[codec_of(packet.stream)])


def _has_webm_alpha(stream: Stream) -> bool:
    tags = {name.lower(): value for name, value in stream.metadata.items()}
    return codec_of(stream) in _ALPHA_DECODERS and tags.get("alpha_mode") == "1"


def _decode_with_alpha(container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
    """FFmpeg's own decoders pass over WebM's alpha. Those of libvpx know nothing of the container."""
    decoder = av.CodecContext.create(_ALPHA_DECODERS[codec_of(stream)], "r")
    assert isinstance(decoder, av.VideoCodecContext)
    for packet in container.demux(stream):
        for frame in decoder.decode(packet):
            frame.key_frame = packet.is_keyframe
            for tag, codec_tag in COLOUR_TAGS.items():
                setattr(frame, tag, getattr(stream.codec_context, codec_tag))
            yield frame


def _eye_of(frame: av.VideoFrame) -> str:
    _packing, _flags, eye, *_ = side_data(frame, SideData.STEREO3D) or (0, 0, 0)
    return _EYES.get(eye, MONO)


def decode(container: InputContainer) -> Iterator[Views]:
    """The picture from the container's position on."""
    stream = picture_stream(container)
    frames = map(planar, _decode_with_alpha(container, stream) if _has_webm_alpha(stream) else container.decode(stream))
    if Disposition.multilayer in stream.disposition:
        return ({_eye_of(view): view for view in views} for _, views in groupby(frames, lambda frame: frame.pts))
    return ({MONO: frame} for frame in frames)


def first_view(views: Views) -> av.VideoFrame:
    return next(iter(views.values()))
