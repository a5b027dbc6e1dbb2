"""The tags by which a movie says how two eyes share its frame."""

import av
from av.sidedata.sidedata import Type as SideData

from twinplate.core.media.layouts import PACKINGS, Layout
from twinplate.core.media.movie.frames import side_data

# FFmpeg's codes.
_SIDE_BY_SIDE = 1
_TOP_BOTTOM = 2
_RIGHT_FIRST = 1

_MATROSKA_MODES = {
    "left_right": (_SIDE_BY_SIDE, False),
    "right_left": (_SIDE_BY_SIDE, True),
    "top_bottom": (_TOP_BOTTOM, False),
    "bottom_top": (_TOP_BOTTOM, True),
}
_H264_PACKINGS = {_SIDE_BY_SIDE: 3, _TOP_BOTTOM: 4}

# No tag tells half from full, but the frame's width over its height does.
_NARROWEST_FULL_SIDE_BY_SIDE = 1.9
_WIDEST_FULL_TOP_BOTTOM = 1.3


def packing_of(tags: dict[str, str], frame: av.VideoFrame) -> tuple[Layout | None, bool]:
    """The layout, and whether the right eye comes first."""
    kind, flags, *_ = side_data(frame, SideData.STEREO3D) or (0, 0)
    kind, right_first = _MATROSKA_MODES.get(tags.get("stereo_mode", ""), (kind, bool(flags & _RIGHT_FIRST)))
    shape = frame.width / frame.height
    if kind == _SIDE_BY_SIDE:
        return "half-side-by-side" if shape < _NARROWEST_FULL_SIDE_BY_SIDE else "side-by-side", right_first
    if kind == _TOP_BOTTOM:
        return "half-top-bottom" if shape > _WIDEST_FULL_TOP_BOTTOM else "top-bottom", right_first
    return None, False


def _kind_of(layout: str) -> int:
    return _SIDE_BY_SIDE if PACKINGS[layout].axis else _TOP_BOTTOM


def stereo_mode(layout: str, *, right_first: bool) -> str:
    """The value of the tag of that name."""
    return next(name for name, mode in _MATROSKA_MODES.items() if mode == (_kind_of(layout), right_first))


def h264_packing(layout: str) -> int:
    """The code in H.264's own message, which has the left eye first."""
    return _H264_PACKINGS[_kind_of(layout)]
