"""The segments of a JPEG file that come before its picture."""

import re
from pathlib import Path
from typing import NamedTuple

from twinplate.core.files import reporting
from twinplate.core.media.still.tiff import without_thumbnail

_START_OF_IMAGE = b"\xff\xd8"
_SEGMENT_HEAD = re.compile(rb"\xff+(?P<marker>.)(?P<length>..)", re.DOTALL)
_START_OF_SCAN = b"\xda"
_METADATA_MARKERS = bytes([*range(0xE0, 0xF0), 0xFE])  # The applications' segments, and comments.
_EXIF = b"Exif\0\0"
_XMP = b"http://ns.adobe.com/xap/1.0/\0"
_OF_THE_OLD_PIXELS = (b"Adobe\0", b"MPF\0", b"JFXX\0")  # How colour was coded, further images, and a thumbnail.


class _Segment(NamedTuple):
    head: bytes
    data: bytes


def _split(file: bytes) -> tuple[list[_Segment], bytes]:
    """The metadata, and all that makes the picture."""
    metadata = []
    tables = b""
    position = len(_START_OF_IMAGE)
    while (head := _SEGMENT_HEAD.match(file, position)) and head["marker"] != _START_OF_SCAN:
        position = max(head.start("length") + int.from_bytes(head["length"]), head.end())
        segment = _Segment(head[0], file[head.end() : position])
        if head["marker"] in _METADATA_MARKERS:
            metadata.append(segment)
        else:
            tables += segment.head + segment.data
    return metadata, tables + file[position:]


def xmp_text(path: Path) -> dict[str, str]:
    """The XMP packet whole, under the keyword that PNG has for it. OpenImageIO passes on only its simple fields."""
    with reporting("read", path):
        metadata, _ = _split(path.read_bytes())
    packets = [segment.data.removeprefix(_XMP) for segment in metadata if segment.data.startswith(_XMP)]
    return {"XML:com.adobe.xmp": packets[0].decode(errors="replace")} if packets else {}


def carry_over(source: Path, draft: Path) -> None:
    """Put the source's metadata before the draft's picture, in place of the draft's own."""
    metadata, _ = _split(source.read_bytes())
    _, picture = _split(draft.read_bytes())
    pieces = [_START_OF_IMAGE]
    for head, data in metadata:
        if data.startswith(_EXIF):
            pieces += [head, _EXIF, without_thumbnail(data.removeprefix(_EXIF))]
        elif not data.startswith(_OF_THE_OLD_PIXELS):
            pieces += [head, data]
    draft.write_bytes(b"".join([*pieces, picture]))
