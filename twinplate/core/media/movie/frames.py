"""FFmpeg's video frames: their formats, their memory, and what travels with them."""

from collections.abc import Sequence
from fractions import Fraction

import av
import av.filter
import numpy as np
from av.sidedata.sidedata import Type as SideData

from twinplate.core.geometry import Size
from twinplate.core.media.movie.chroma import Grid

COLOUR_TAGS = {
    "colorspace": "colorspace",
    "color_range": "color_range",
    "color_primaries": "color_primaries",
    "color_trc": "color_trc",
    "chroma_location": "chroma_sample_location",
}
"""The name of each on a frame, and on a codec."""

SUBSAMPLINGS = {(1, 1): "444", (2, 1): "422", (2, 2): "420", (1, 2): "440", (4, 1): "411", (4, 4): "410"}
"""By how many pixels share a chroma sample, across and down."""

_RGB_FORMATS = {1: ("gray", "gray16le"), 3: ("rgb24", "rgb48le"), 4: ("rgba", "rgba64le")}

Filter = tuple[str, str]
"""The name of one of FFmpeg's filters, and its options."""


def size_of(frame: av.VideoFrame) -> Size:
    return frame.width, frame.height


def depth_of(pixel_format: av.VideoFormat) -> int:
    return max(8, pixel_format.components[0].bits)


def has_alpha(pixel_format: av.VideoFormat) -> bool:
    return len(pixel_format.components) % 2 == 0


def is_yuv(pixel_format: av.VideoFormat) -> bool:
    """Whether it is Y'CbCr in planes that numpy can read."""
    return pixel_format.name.startswith("yuv") and not pixel_format.is_big_endian


def channels_of(frame: av.VideoFrame) -> int:
    """How many channels the frame is read as. Grey with alpha is read as RGBA."""
    if frame.format.has_palette:
        _, palette = frame.planes
        opaque = np.frombuffer(bytes(palette), np.uint32) >> 24 == 255
        indices = planes_of(frame, count=1)[0]
        return 3 if opaque[indices].all() else 4
    return 4 if has_alpha(frame.format) else len(frame.format.components)


def rgb_format(channels: int, depth: int) -> str:
    """The format that is laid out as our arrays are."""
    shallow, deep = _RGB_FORMATS[channels]
    return deep if depth > 8 else shallow


def yuv_format(steps: Size, depth: int, *, alpha: bool) -> str:
    """The name that a planar format would have. Not every one exists."""
    return f"yuv{'a' if alpha else ''}{SUBSAMPLINGS[steps]}p{f'{depth}le' if depth > 8 else ''}"


def planar(frame: av.VideoFrame) -> av.VideoFrame:
    """Packed Y'CbCr with the same samples in planes. Any other frame is returned as it is."""
    packed = frame.format
    if is_yuv(packed) or packed.is_rgb or len(packed.components) < 3 or packed.name.startswith("xyz"):
        return frame
    return frame.reformat(format=yuv_format(Grid.of(packed).steps, depth_of(packed), alpha=has_alpha(packed)))


def planes_of(frame: av.VideoFrame, count: int | None = None) -> list[np.ndarray]:
    """Views of a planar frame's own memory, each (rows, columns) of uint8 or uint16."""
    dtype = np.uint16 if depth_of(frame.format) > 8 else np.uint8
    return [np.frombuffer(plane, dtype).reshape(plane.height, -1)[:, : plane.width] for plane in frame.planes[:count]]


def side_data(frame: av.VideoFrame, kind: SideData) -> list[int]:
    """As 32-bit integers. Empty if the frame has none of that kind."""
    data = bytes(frame.side_data.get(kind) or b"")
    return np.frombuffer(data, np.int32, len(data) // 4).tolist()


def filtered(frame: av.VideoFrame, filters: Sequence[Filter] = ()) -> av.VideoFrame:
    """A new frame. It shares its memory with the old one, unless a filter changes the picture."""
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add_buffer(frame, time_base=Fraction(1))
    graph.link_nodes(source, *(graph.add(*one) for one in filters), graph.add("buffersink")).configure()
    graph.vpush(frame)
    return graph.vpull()


def writable_copy(frame: av.VideoFrame) -> av.VideoFrame:
    """With the frame's field order, captions and other side data."""
    copy = filtered(frame)
    copy.make_writable()
    return copy


def copy_colour_tags(source: av.VideoFrame, target: av.VideoFrame) -> None:
    for tag in COLOUR_TAGS:
        setattr(target, tag, getattr(source, tag))


def blank_like(frame: av.VideoFrame, size: Size, pixel_format: str) -> av.VideoFrame:
    """A frame to draw on, with another's colour tags, field order, captions and other side data."""
    # Only the scaler can give these to a frame of another shape. It refuses rare matrices, so it is told another.
    # It retags the frame while it works, so it is not given one that other threads may be reading.
    blank = filtered(frame).reformat(*size, pixel_format, "ITU709", "ITU709", interpolation="POINT", threads=1)
    blank.make_writable()
    copy_colour_tags(frame, blank)
    return blank


def is_top_field_first(frame: av.VideoFrame) -> bool:
    """Of an interlaced frame. PyAV does not tell, but the filter that parts the fields gives the earlier one first."""
    marked = blank_like(frame, (2, 2), "gray")
    (rows,) = planes_of(marked)
    rows[0] = True
    rows[1] = False
    (earlier,) = planes_of(filtered(marked, [("separatefields", "")]))
    return bool(earlier.all())
