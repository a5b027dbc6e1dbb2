"""Carrying a movie's tags, timecode, reel name and chapters into an export."""

import re
from fractions import Fraction
from typing import Any

import av
from av.container import InputContainer, OutputContainer
from av.stream import Disposition, Stream

from twinplate.core.media.movie.decoding import fraction, picture_stream
from twinplate.core.media.movie.reader import Movie
from twinplate.core.media.movie_writer.encoders import QUICKTIME
from twinplate.core.media.movie_writer.timecode import later_timecode
from twinplate.core.media.movie_writer.timing import TimeSpan

_OF_THE_OLD_FILE = re.compile(
    "encoder|vendor_id|major_brand|minor_version|compatible_brands|stereo_mode|alpha_mode"
    r"|operational_pattern_ul|\w+_package_umid|(generation_|product_)?uid"
    r"|(duration|bps|number_of_frames|number_of_bytes|_statistics_\w+)(-\w+)?",
    re.IGNORECASE,
)
"""Tags that say how the source was written, which would be false of the export."""

_QUICKTIME_TRACK_TAGS = ("language", "handler_name", "title", "name", "creation_time", "timecode", "reel_name")
"""It has no place on a track for any other, so the file takes those."""


def lasting_tags(tags: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in tags.items() if not _OF_THE_OLD_FILE.fullmatch(name)}


def is_timecode_track(stream: Stream) -> bool:
    return stream.type == "data" and "timecode" in stream.metadata and stream.frames <= 1


def find_tag(container: InputContainer, name: str) -> str | None:
    """Each container has its own place for timecode and reel names."""
    data_tags = [stream.metadata for stream in container.streams.data]
    for tags in (picture_stream(container).metadata, container.metadata, *data_tags):
        for key, value in tags.items():
            if key.lower() == name:
                return value
    return None


def _set_tag(output: OutputContainer, picture: av.VideoStream, name: str, value: str, *, on_file: bool) -> None:
    """In the picture's tags, and in place of any of that name in the file's."""
    for tags, wanted in ((picture.metadata, True), (output.metadata, on_file)):
        old_names = [key for key in tags if key.lower() == name]
        for key in old_names:
            del tags[key]
        if wanted or old_names:
            tags[name] = value


def copy_tags(source: Movie, old: InputContainer, output: OutputContainer, picture: av.VideoStream) -> None:
    picture.disposition = picture_stream(old).disposition & ~(Disposition.multilayer | Disposition.attached_pic)
    output.metadata.update(lasting_tags(old.metadata))
    picture.metadata.update(lasting_tags(picture_stream(old).metadata))
    muxer = output.format.name
    if muxer in QUICKTIME:
        of_the_file = {name.lower() for name in output.metadata}
        for name, value in picture.metadata.items():
            if name.lower() not in (*_QUICKTIME_TRACK_TAGS, *of_the_file):
                output.metadata[name] = value
    in_frames = source.sample.metadata.get("timecode", "")
    is_set = re.search("[1-9]", in_frames)  # MPEG-2 counts from zero if it is given none.
    if timecode := find_tag(old, "timecode") or (is_set and in_frames):
        _set_tag(output, picture, "timecode", timecode, on_file=muxer == "avi")
    if reel := find_tag(old, "reel_name"):
        # QuickTime keeps it in the timecode track, and MP4 has no place of its own for it.
        _set_tag(output, picture, "reel_name", reel, on_file=muxer == "mp4" or (muxer == "mov" and not timecode))


def advance_timecodes(output: OutputContainer, frames: int, rate: Fraction) -> None:
    """Those of the file and of every track."""
    for tags in (output.metadata, *(stream.metadata for stream in output.streams)):
        for name in tags:
            if name.lower() == "timecode":
                tags[name] = later_timecode(tags[name], frames, rate)


def chapters_within(old: InputContainer, span: TimeSpan) -> list[Any]:
    """Those that overlap the span, cut to it and on the export's clock."""
    chapters = []
    for chapter in old.chapters():
        tick = fraction(chapter["time_base"])
        if overlap := span.overlap(chapter["start"] * tick, chapter["end"] * tick):
            start, end = overlap
            chapters.append({**chapter, "start": round(start / tick), "end": round(end / tick)})
    return chapters
