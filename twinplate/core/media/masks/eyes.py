"""Which eye a mask's name says that it is for. "Left" and "right" also name places and things."""

import re
from pathlib import Path

from twinplate.core.errors import WhichEye, notices
from twinplate.core.media.naming import eye_of_word

_EYE = "(left|right|l|r)"
_FRAME = r"[\W\d_]*"
_STATED = re.compile(rf"(?:^|\.){_EYE}(?:\.|{_FRAME}$)|(?<![a-z]){_EYE}[._ -]?eye(?![a-z])", re.IGNORECASE)
"""A field of its own, as in "mask.left.0001" or a folder "left", or followed by "eye"."""
_AT_THE_END = re.compile(rf"(?<![a-z]){_EYE}{_FRAME}$", re.IGNORECASE)
_CORNER = re.compile(rf"(?<![a-z])(top|bottom|upper|lower|far)[._ -]+(left|right){_FRAME}$", re.IGNORECASE)


def _eye_in(path: str, spelling: re.Pattern[str]) -> str | None:
    for name in (Path(path).stem, Path(path).parent.name):
        if matches := list(spelling.finditer(name)):
            return eye_of_word(next(filter(None, matches[-1].groups())))
    return None


def _which_eye(path: str) -> WhichEye:
    return WhichEye(
        f"{path} does not say which eye it masks. Put %V for the eye in its name, "
        "or choose with --mask-eye left, right or both."
    )


def eye_of_lone_mask(path: str) -> str:
    """For a mask that has no fellow for the other eye. Raises `WhichEye` unless its name says."""
    if stated := _eye_in(path, _STATED):
        return stated
    eye = _eye_in(path, _AT_THE_END)
    if not eye or _eye_in(path, _CORNER):
        raise _which_eye(path)
    notices.warning(f"By its name, {path} masks only the {eye} eye. Choose with --mask-eye left, right or both.")
    return eye


def check_pair(left: str, right: str) -> None:
    """For two masks that were paired because their names differ by "left" and "right"."""
    if _eye_in(left, _STATED):
        return
    if _eye_in(left, _CORNER):
        raise _which_eye(left)
    if not _eye_in(left, _AT_THE_END):
        notices.warning(f"By their names, {left} masks the left eye and {right} the right. --mask-eye overrides that.")
