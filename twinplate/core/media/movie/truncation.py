"""Telling whether a movie has lost its end, as an interrupted copy or recording has."""

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer

from twinplate.core.errors import Fault, notices
from twinplate.core.files import reporting
from twinplate.core.media.movie.decoding import is_quicktime, picture_stream
from twinplate.core.media.movie.stated_sizes import stated_size

_TRANSPORT_PACKET_BYTES = (188, 192, 204)
_FRAMES_END_TO_END = ("yuv4mpegpipe", "dv")
"""FFmpeg works out their length from their size."""
_SKIP = 1.5
"""Between the length of one frame and that of two."""
_LARGEST_OVERSTATEMENT = Fraction(1, 4)
"""Seconds. The length that a whole file states may count the delays of its codecs."""


def check_stated_size(path: str) -> None:
    with reporting("read", path):
        stated = stated_size(Path(path))
        held = Path(path).stat().st_size
    if held < stated:
        raise Fault(f"{path} is cut short: it has {held:,} of the {stated:,} bytes that it lists.")


def states_length(container: InputContainer) -> bool:
    """A transport stream, a bare codec's stream and a live recording do not."""
    is_known = container.duration_estimation_method == "stream" and bool(container.duration)
    return is_known and container.format.name not in _FRAMES_END_TO_END


def check_stated_length(path: str, container: InputContainer, seconds: Fraction) -> None:
    """`seconds` is the most that the longest track could be said to last."""
    stated = Fraction(container.duration or 0, av.time_base)
    if seconds >= stated or not states_length(container) or is_quicktime(container):  # Its edits may outlast it.
        return
    shortfall = f"it ends before the {float(stated):.2f} seconds that it lists"
    if not stated_size(Path(path)):
        raise Fault(f"{path} is cut short: {shortfall}.")
    if stated - seconds > _LARGEST_OVERSTATEMENT:  # No bytes are missing, so it may be the header that is wrong.
        notices.warning(f"{path} may be damaged or cut short: {shortfall}.")


def lacks_last_frames(gaps: Sequence[int], reordered: int) -> bool:
    """Whether a steady stream skips at its very end. `gaps` are the times from each frame to the next, in any unit.

    A frame may be stored before the few that are shown ahead of it, so a cut can keep it and lose them.
    """
    if not 0 < reordered < len(gaps):
        return False
    longest = max(gaps[:-reordered])
    return longest < _SKIP * min(gaps) and max(gaps[-reordered:]) > _SKIP * longest


def _has_ragged_end(path: str, container: InputContainer, last: av.Packet) -> bool:
    held = container.size or 0
    if container.format.name == "mpegts":
        return all(held % size for size in _TRANSPORT_PACKET_BYTES)
    if container.format.name in _FRAMES_END_TO_END:
        return (last.pos or 0) + last.size < held
    return held < stated_size(Path(path), live=True)


def ends_inside_a_frame(path: str, container: InputContainer, last_packets: Sequence[av.Packet]) -> bool:
    """`last_packets` are the picture's, from a key frame to the end. Its decoder must not have been used."""
    *earlier, last = last_packets
    if _has_ragged_end(path, container, last):
        return True
    decoder = picture_stream(container).codec_context
    decoder.thread_count = 1  # So that an error comes with its own packet.
    decoder.options = {"err_detect": "explode"}
    for packet in earlier:
        with suppress(av.FFmpegError):
            decoder.decode(packet)
    try:
        frames = decoder.decode(last) + decoder.decode(None)
    except av.FFmpegError:
        return True
    return any(frame.decode_error_flags for frame in frames)
