"""Paths with a place for the frame number or the eye. What exists on disk is a name, and never such a place."""

import os
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from twinplate.core.errors import Fault
from twinplate.core.files import reporting

FRAME_TOKEN = re.compile(
    r"""
    \#+(?![\#\d])           # but not "take #2"
    | @@+ | @(?=[./\\]|$)   # but not "logo@2x"
    | %\d{0,2}d
    | \$F\d?(?![A-Za-z]) | \$\{F\d?\}
    """,
    re.VERBOSE,
)
NEGATIVE = r"-0*[1-9][0-9]*"
"""There is no frame minus zero, so the hyphen of "-0000" is a separator."""


def _real_length(path: str) -> int:
    """How much of the start of a path is the name of something that exists."""
    real = next((str(part) for part in (Path(path), *Path(path).parents) if os.path.lexists(part)), "")
    return len(real) if str(Path(path)).startswith(real) else 0


def has_view(path: str) -> bool:
    return "%v" in path.lower() and "%v" in path[_real_length(path) :].lower()


def for_view(path: str, view: str) -> str:
    """With the view's name for %V, and its initial for %v."""
    real = _real_length(path)
    return path[:real] + path[real:].replace("%V", view).replace("%v", view[0])


def has_wildcard(path: str) -> bool:
    return "*" in Path(path).name and not os.path.lexists(path)


def _nfc(name: str) -> str:
    return unicodedata.normalize("NFC", name)  # macOS stores accents apart from their letters.


def names_in(folder: Path, wildcard: str = "*") -> list[str]:
    """The names that match, in order, without hidden ones. Only * is special."""
    if not folder.is_dir():
        return []
    shape = re.compile(".*".join(map(re.escape, _nfc(wildcard).split("*"))), re.IGNORECASE | re.DOTALL)
    with reporting("list", folder):
        names = [entry.name for entry in folder.iterdir()]
    return sorted(name for name in names if not name.startswith(".") and shape.fullmatch(_nfc(name)))


def _padding_of(token: str) -> int:
    if token[0] in "#@":
        return len(token)
    digits = re.search(r"\d+", token)
    return max(int(digits[0]), 1) if digits else 1


@dataclass(frozen=True)
class Pattern:
    """A path with a place for the frame number."""

    head: str
    padding: int
    """The fewest characters that a number takes, counting a minus sign."""
    tail: str

    @classmethod
    def parse(cls, path: str) -> Pattern | None:
        """The last token for a frame stands for it, and any earlier one is part of the name."""
        tokens = list(FRAME_TOKEN.finditer(path, _real_length(path)))
        if not tokens:
            return None
        last = tokens[-1]
        return cls(path[: last.start()], _padding_of(last[0]), path[last.end() :])

    def __str__(self) -> str:
        return self.head + "#" * self.padding + self.tail

    def _number(self, frame: int) -> str:
        return f"{frame:0{self.padding}d}"

    def file(self, frame: int) -> Path:
        return Path(self.head + self._number(frame) + self.tail)

    def files(self, names: list[str] | None = None) -> dict[int, Path]:
        """The frames that exist, in order, among `names` if the folder has been listed already."""
        folder, start = os.path.split(self.head)
        end, *below = re.split(f"[/{re.escape(os.sep)}]", self.tail)
        shape = re.compile(f"{re.escape(_nfc(start))}({NEGATIVE}|[0-9]+)(?i:{re.escape(_nfc(end))})")
        names = names_in(Path(folder)) if names is None else names
        numbers = {name: match[1] for name in names if (match := shape.fullmatch(_nfc(name)))}
        frames = set(map(int, numbers.values()))
        if len(frames) < len(numbers):  # Two sequences that differ in padding.
            numbers = {name: number for name, number in numbers.items() if number == self._number(int(number))}
        # "shot-0001" is not frame -1 of "shot####", unless the numbers run on through 0.
        is_signed = not start or start.endswith((".", "_", "-")) or 0 in frames
        files: dict[int, Path] = {}
        for name, number in numbers.items():
            frame = int(number)
            file = Path(folder, name, *below)
            if frame in files:
                raise Fault(f"{files[frame]} and {name} have the same frame number.")
            if (is_signed or frame >= 0) and (not below or file.exists()):
                files[frame] = file
        return dict(sorted(files.items()))
