"""Finding what an export lacks by reading it back, so that no list of what each container holds can fall behind."""

import av
from av.container import InputContainer
from av.sidedata.sidedata import Type as SideData

from twinplate.core.media.movie import ycbcr
from twinplate.core.media.movie.decoding import first_view, picture_stream
from twinplate.core.media.movie.frames import is_yuv
from twinplate.core.media.movie.reader import FIRST_FIELDS, Movie
from twinplate.core.media.movie_writer.metadata import chapters_within, find_tag, lasting_tags
from twinplate.core.media.movie_writer.timing import TimeSpan

_NAMES = {
    SideData.A53_CC: "the closed captions",
    SideData.CONTENT_LIGHT_LEVEL: "MaxCLL",
    SideData.DOVI_METADATA: "Dolby Vision",
    SideData.DYNAMIC_HDR_PLUS: "HDR10+",
    SideData.ICC_PROFILE: "the ICC profile",
    SideData.MASTERING_DISPLAY_METADATA: "the HDR mastering display",
    SideData.SPHERICAL: "the 360-degree projection",
}
"""Where FFmpeg's own would puzzle."""

_IN_ANOTHER_FORM = {
    SideData.DISPLAYMATRIX,
    SideData.EXIF,
    SideData.STEREO3D,
    SideData.GOP_TIMECODE,
    SideData.S12M_TIMECODE,
}
_OF_THE_OLD_CODING = {
    SideData.SEI_UNREGISTERED,
    SideData.PANSCAN,
    SideData.FILM_GRAIN_PARAMS,
    SideData.DOVI_RPU_BUFFER,
    SideData.VIEW_ID,
    SideData.THREE_D_REFERENCE_DISPLAYS,
}
_NOT_MISSED = _IN_ANOTHER_FORM | _OF_THE_OLD_CODING

_FILLER_TAGS = {("language", "und")}
_UNSPECIFIED = 2
"""H.273's code, for primaries and transfers alike."""


def _lost_side_data(had: av.VideoFrame, has: av.VideoFrame) -> list[str]:
    kinds = [kind for kind in had.side_data if kind not in has.side_data and kind not in _NOT_MISSED]
    return [_NAMES.get(kind, "the " + kind.name.lower().replace("_", " ")) for kind in kinds]


def _has_lost_colour(had: av.VideoFrame, meant: av.VideoFrame, has: av.VideoFrame) -> bool:
    meanings = {(ycbcr.luma_shares(one), ycbcr.is_full_range(one)) for one in (meant, has) if is_yuv(one.format)}
    if len(meanings) > 1:
        return True
    usual = (_UNSPECIFIED, ycbcr.BT709)
    return any(getattr(had, tag) not in (*usual, getattr(has, tag)) for tag in ("color_primaries", "color_trc"))


def _lost_tags(old: InputContainer, new: InputContainer) -> list[str]:
    """A container may rename a tag, or write its value in another way."""
    kept = [(name.lower(), value) for holder in (new, *new.streams) for name, value in holder.metadata.items()]
    names = {name for name, _ in kept} | {"handler_name"}
    values = {value for _, value in kept}
    had = lasting_tags(old.metadata | picture_stream(old).metadata)
    had |= {name: value for name in ("timecode", "reel_name") if (value := find_tag(old, name))}
    had = {name.lower(): value for name, value in had.items() if (name.lower(), value) not in _FILLER_TAGS}
    return [name for name, value in had.items() if value and name not in names and value not in values]


def lost_from_picture(source: Movie, first: int, template: av.VideoFrame, new: InputContainer) -> list[str]:
    """In words. The export began at the source's frame `first`, and was given frames like `template`."""
    had = first_view(source.decoded(first))
    stream = picture_stream(new)
    stream.codec_context.thread_type = "SLICE"  # Or it would decode more than one frame.
    has = next(new.decode(stream))
    lost = _lost_side_data(had, has)
    if _has_lost_colour(had, template, has):
        lost.append("the colour tags")
    if source.format.interlaced and not (has.interlaced_frame or stream.codec_context.field_order in FIRST_FIELDS):
        lost.append("the field order")
    return lost


def lost_from_file(old: InputContainer, span: TimeSpan, new: InputContainer) -> list[str]:
    """In words."""
    lost = [f"the tag {name}" for name in _lost_tags(old, new)]
    return ["the chapters", *lost] if len(new.chapters()) < len(chapters_within(old, span)) else lost
