"""Writing movies that keep the timing of their source, and all that surrounds its picture."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import av
from av.container import OutputContainer

from twinplate.core.errors import notices
from twinplate.core.files import atomic
from twinplate.core.media.clip import Picture
from twinplate.core.media.movie.decoding import is_cover, movie_errors, open_movie, picture_stream
from twinplate.core.media.movie.frames import depth_of, has_alpha
from twinplate.core.media.movie.reader import Movie
from twinplate.core.media.movie_writer.encoders import CONTAINERS, LOSSLESS, QUICKTIME, codec_for, is_like
from twinplate.core.media.movie_writer.losses import lost_from_file, lost_from_picture
from twinplate.core.media.movie_writer.metadata import advance_timecodes, chapters_within, copy_tags
from twinplate.core.media.movie_writer.other_tracks import OtherTracks
from twinplate.core.media.movie_writer.picture_track import PictureTrack, Presentation
from twinplate.core.media.movie_writer.timing import timing_of


def _create(path: Path, muxer: str, *, has_cover: bool = False) -> OutputContainer:
    if muxer not in QUICKTIME:
        return av.open(path, "w", muxer)
    # Cover art and tags of any name are kept in two forms of the same box, and a file can have only one.
    flags = "write_colr" if has_cover and muxer == "mp4" else "write_colr+use_metadata_tags"
    # FFmpeg counts projections and Dolby Vision as unofficial.
    return av.open(path, "w", muxer, container_options={"movflags": flags, "strict": "unofficial"})


@dataclass
class MovieWriter:
    path: Path
    frames: Sequence[int]
    """The numbers, in the source, of the frames that will be written."""
    source: Movie | None = None
    codec: str | None = None
    presentation: Presentation = field(default_factory=Presentation)
    is_plate: bool = True
    """Mattes and the like take only their timing from the source."""

    def write(self, pictures: Iterable[Picture]) -> None:
        """Atomically. Warnings name whatever the container or the codec cannot hold."""
        muxer = CONTAINERS[self.path.suffix.lower()].muxer
        original = self.source if self.is_plate else None
        codec = codec_for(self.path, self.codec, original)
        timing = timing_of(self.source, self.frames, muxer)
        pictures = iter(pictures)
        first = next(pictures)
        pictures = chain([first], pictures)
        with atomic(self.path) as draft, movie_errors("write", self.path):
            track = PictureTrack(muxer, codec, first, original, self.presentation, timing)
            self._warn_of_picture_losses(track, codec, original)
            if original:
                self._write_with_surroundings(draft, track, pictures, original)
            else:
                with _create(draft, muxer) as output:
                    track.add_to(output)
                    self._encode(output, track, pictures)

    def _write_with_surroundings(
        self, draft: Path, track: PictureTrack, pictures: Iterable[Picture], original: Movie
    ) -> None:
        """With the original's other tracks in their own order, its tags and its chapters."""
        span = track.timing.span
        with open_movie(original.path) as old:
            with _create(draft, track.muxer, has_cover=any(map(is_cover, old.streams))) as output:
                others = OtherTracks(old, output, self.path, span)
                for stream in sorted(old.streams, key=is_cover):
                    if stream is picture_stream(old):
                        copy_tags(original, old, output, track.add_to(output))
                    else:
                        others.add(stream)
                advance_timecodes(output, self.frames[0] - original.frames[0], original.index.rate)
                output.set_chapters(chapters_within(old, span))
                self._encode(output, track, pictures, others)
            with open_movie(draft) as new:
                lost = others.left_out + lost_from_picture(original, self.frames[0], track.template, new)
                lost += lost_from_file(old, span, new)
        if lost:
            notices.warning(f"{self.path} is written without what it cannot hold: {', '.join(lost)}.")

    def _encode(
        self,
        output: OutputContainer,
        track: PictureTrack,
        pictures: Iterable[Picture],
        others: OtherTracks | None = None,
    ) -> None:
        timing = track.timing
        for picture, number, start, end in zip(pictures, self.frames, timing.starts, timing.ends, strict=True):
            output.mux(track.encode(picture, number, start, end))
            if others:
                others.write(until=timing.span.start + start * timing.time_base)
        output.mux(track.finish())
        if others:
            others.write()

    def _warn_of_picture_losses(self, track: PictureTrack, codec: str, original: Movie | None) -> None:
        pixel_format = track.template.format
        if self.is_plate and (depth := depth_of(pixel_format)) < track.samples.depth:
            notices.warning(f"{self.path} holds {depth}-bit {codec}, which is less than the source has.")
        if original and original.lossless and not self.codec and codec not in LOSSLESS and is_like(self.path, original):
            notices.warning(f"{self.path} cannot hold this picture without loss, so it is {codec}. A .mkv file can.")
        if track.samples.channels == 4 and not has_alpha(pixel_format):
            notices.warning(
                f"{self.path} is written without alpha, which its {codec} cannot hold. "
                "ProRes or PNG in .mov, FFV1 in .mkv and VP9 in .webm can."
            )
