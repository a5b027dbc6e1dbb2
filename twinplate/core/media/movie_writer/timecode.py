"""SMPTE timecode."""

import re
from fractions import Fraction


def later_timecode(timecode: str, frames: int, fps: Fraction) -> str:
    """A timecode so many frames on. A semicolon or a full stop before the frame marks drop-frame counting."""
    parts = re.fullmatch(r"(?P<hour>\d+):(?P<minute>\d+):(?P<second>\d+)(?P<mark>[:;.])(?P<frame>\d+)", timecode)
    if not parts:
        return timecode
    rate = round(fps)
    # Drop-frame counting skips two numbers for every 30 of the rate, at the start of nine minutes in ten.
    skipped = 0 if parts["mark"] == ":" else round(2 * rate / 30)
    short_minute = 60 * rate - skipped
    ten_minutes = 10 * short_minute + skipped

    minutes = 60 * int(parts["hour"]) + int(parts["minute"])
    number = (60 * minutes + int(parts["second"])) * rate + int(parts["frame"])
    count = number - skipped * (minutes - minutes // 10) + frames

    tens, rest = divmod(count, ten_minutes)
    short_minutes = 9 * tens + max(rest - skipped, 0) // short_minute
    seconds, frame = divmod(count + skipped * short_minutes, rate)
    minutes, second = divmod(seconds, 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours % 24:02}:{minute:02}:{second:02}{parts['mark']}{frame:02}"
