"""Writing movies that keep the timing of their source, and all that surrounds its picture."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import av
from av.container import InputContainer, OutputContainer
from av.stream import Disposition

from twinplate.core.errors import notices
from twinplate.core.files import atomic
from twinplate.core.media.clip import Picture
from twinplate.core.media.encoders import CONTAINERS, LOSSLESS, QUICKTIME, codec_for
from twinplate.core.media.layouts import PACKINGS
from twinplate.core.media.movie.decoding import is_cover, movie_errors, open_movie, picture_stream
from twinplate.core.media.movie.frames import depth_of, has_alpha
from twinplate.core.media.movie.losses import losses
from twinplate.core.media.movie.metadata import advance_timecodes, chapters_within, copy_tags
from twinplate.core.media.movie.other_tracks import OtherTracks
from twinplate.core.media.movie.picture_track import Arrangement, PictureTrack
from twinplate.core.media.movie.timing import Timing, timing_of
from twinplate.core.media.movies import Movie


def _muxer_options(muxer: str, old: InputContainer | None) -> dict[str, str]:
    if muxer not in QUICKTIME:
        return {}
    # Tags of any name and cover art are kept in two forms of the same box, and a file can have only one.
    has_cover = muxer == "mp4" and old is not None and any(map(is_cover, old.streams))
    flags = "write_colr" if has_cover else "write_colr+use_metadata_tags"
    return {"movflags": flags, "strict": "unofficial"}  # FFmpeg counts projections and Dolby Vision as unofficial.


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
        """Atomically. One warning names whatever the container cannot hold."""
        muxer = CONTAINERS[self.path.suffix.lower()].muxer
        original = self.source if self.is_plate else None
        codec = codec_for(self.path, self.codec, original)
        timing = timing_of(self.source, self.frames, muxer)
        pictures = iter(pictures)
        first = next(pictures)
        with atomic(self.path) as draft, movie_errors("write", self.path), ExitStack() as stack:
            track = PictureTrack(muxer, codec, first, original)
            self._warn_of_picture_losses(track, codec)
            old = stack.enter_context(open_movie(original.path)) if original else None
            with av.open(draft, "w", muxer, container_options=_muxer_options(muxer, old)) as output:
                if original and old:
                    others = self._add_all(original, old, output, track, timing)
                else:
                    others = None
                    self._add_picture(output, track, timing)
                chapters = len(output.chapters())
                frames = zip(chain([first], pictures), self.frames, timing.starts, timing.ends, strict=True)
                for picture, number, start, end in frames:
                    output.mux(track.encode(picture, number, start, end))
                    if others:
                        others.write(until=timing.span.start + start * timing.time_base)
                output.mux(track.finish())
                if others:
                    others.write()
            if original and others:
                lost = others.left_out + losses(original, self.frames[0], track.template, draft, chapters)
                if lost:
                    notices.warning(f"{self.path} is written without what it cannot hold: {', '.join(lost)}.")

    def _add_picture(self, output: OutputContainer, track: PictureTrack, timing: Timing) -> av.VideoStream:
        layout = self.layout if self.layout in PACKINGS else None
        stream = track.add_to(output, timing, Arrangement(self.pixel_aspect, layout, self.right_first))
        if layout:  # Only Matroska has this tag on a track.
            output.metadata["stereo_mode"] = stream.metadata["stereo_mode"]
        return stream

    def _add_all(
        self, original: Movie, old: InputContainer, output: OutputContainer, track: PictureTrack, timing: Timing
    ) -> OtherTracks:
        """The source's tracks in their own order, its tags and its chapters."""
        others = OtherTracks(original.path, old, output, self.path, timing.span)
        picture = picture_stream(old)
        for stream in sorted(old.streams, key=is_cover):
            if stream is picture:
                written = self._add_picture(output, track, timing)
                written.disposition = stream.disposition & ~(Disposition.multilayer | Disposition.attached_pic)
                copy_tags(original, old, output, written)
            else:
                others.add(stream)
        advance_timecodes(output, self.frames[0] - original.frames[0], original.index.rate)
        output.set_chapters(chapters_within(old, timing.span))
        return others

    def _warn_of_picture_losses(self, track: PictureTrack, codec: str) -> None:
        pixel_format = track.template.format
        if self.is_plate and (depth := depth_of(pixel_format)) < track.samples.depth:
            notices.warning(f"{self.path} holds {depth}-bit {codec}, which is less than the source has.")
        source = self.source if self.is_plate and not self.codec else None
        same_suffix = source and Path(source.path).suffix.lower() == self.path.suffix.lower()
        if source and source.lossless and same_suffix and codec not in LOSSLESS:
            notices.warning(f"{self.path} cannot hold this picture without loss, so it is {codec}. A .mkv file can.")
        if track.samples.channels == 4 and not has_alpha(pixel_format):
            notices.warning(
                f"{self.path} is written without alpha, which its {codec} cannot hold. "
                "ProRes or PNG in .mov, FFV1 in .mkv and VP9 in .webm can."
            )
