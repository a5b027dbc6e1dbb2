"""Sequences and eyes as people name them."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from twinplate.core.errors import Fault, notices
from twinplate.core.files import reporting

MONO = "main"
LEFT = "left"
RIGHT = "right"
STILL_SUFFIXES = frozenset(
    {".bmp", ".cin", ".dpx", ".exr", ".hdr", ".jpeg", ".jpg", ".mpo", ".pgm", ".png", ".ppm", ".sxr", ".tga"}
    | {".tif", ".tiff", ".webp"}
)
MOVIE_SUFFIXES = frozenset(
    {".avi", ".h264", ".m2ts", ".m4v", ".mjpeg", ".mkv", ".mov", ".mp4", ".mpg", ".mts", ".mxf", ".ts", ".webm"}
)

_FRAME = re.compile(r"#+|%0?(\d?)d")
_NUMBER = re.compile(r"(?<!\d)(?<![._ -][vV])(?<!^[vV])\d+")  # "_v002" is a version.
_LONE_NUMBER = re.compile(r"(?:^|\.|(?<![vV\d])(?=\d{3}))(\d{1,7})$")  # A longer one is a date.
_EYE = re.compile(r"(?<![^\W\d_])(left|right|l|r)(?![^\W\d_])", re.IGNORECASE)
_OTHER_EYE = {"left": "right", "right": "left", "l": "r", "r": "l"}


def is_still(path: str | Path) -> bool:
    return Path(path).suffix.lower() in STILL_SUFFIXES


def absolute(path: str | Path) -> str:
    """Links are not followed, since they may be what numbers the frames."""
    return os.path.normpath(Path(path).expanduser().absolute())


def short_name(path: str) -> str:
    """What to call a clip: its name without frame and eye, or its folder's where that leaves nothing."""
    for part in (Path(path).stem, *reversed(Path(path).parent.parts[1:])):
        if name := re.sub(r"([._ -])[._ -]+", r"\1", _EYE.sub("", _FRAME.sub("", part))).strip("._ -"):
            return name
    return "shot"


def has_view(path: str) -> bool:
    return "%V" in path or "%v" in path


def for_view(path: str, view: str) -> str:
    return path.replace("%V", view).replace("%v", view[0])


@dataclass(frozen=True)
class Pattern:
    """A path with a place for the frame number."""

    head: str
    padding: int
    tail: str

    @classmethod
    def parse(cls, path: str) -> Pattern | None:
        """The last `####` or `%04d` stands for the frame, unless it is part of something that exists."""
        real = next((str(part) for part in (Path(path), *Path(path).parents) if os.path.lexists(part)), "")
        tokens = list(_FRAME.finditer(path, len(real) if path.startswith(real) else 0))
        if not tokens:
            return None
        last = tokens[-1]
        padding = len(last[0]) if last[0][0] == "#" else int(last[1] or 1)
        return cls(path[: last.start()], padding, path[last.end() :])

    def __str__(self) -> str:
        return self.head + "#" * self.padding + self.tail

    def file(self, frame: int) -> Path:
        return Path(f"{self.head}{frame:0{self.padding}d}{self.tail}")

    def files(self, names: list[str] | None = None) -> dict[int, Path]:
        """The frames that exist, in order, among `names` if the folder has been listed already."""
        folder, start = os.path.split(self.head)
        end, *below = Path("_" + self.tail).parts
        shape = re.compile(f"{re.escape(_nfc(start))}([0-9]+)(?i:{re.escape(_nfc(end[1:]))})")
        found: dict[int, list[tuple[str, Path]]] = {}
        for name in _listing(Path(folder)) if names is None else names:
            if match := shape.fullmatch(_nfc(name)):
                found.setdefault(int(match[1]), []).append((match[1], Path(folder, name, *below)))
        if any(len(twins) > 1 for twins in found.values()):  # Two sequences that differ in padding.
            found = {n: [t for t in twins if t[0] == f"{n:0{self.padding}d}"] for n, twins in found.items()}
        for twins in found.values():
            if len(twins) > 1:
                raise Fault(f"{twins[0][1]} and {twins[1][1].name} have the same frame number.")
        return {n: found[n][0][1] for n in sorted(found) if found[n] and (not below or found[n][0][1].exists())}


def _nfc(name: str) -> str:
    return unicodedata.normalize("NFC", name)  # macOS stores accents apart from their letters.


def _listing(folder: Path) -> list[str]:
    if not folder.is_dir():
        return []
    with reporting("list", folder):
        return sorted(entry.name for entry in folder.iterdir() if not entry.name.startswith("."))


def _sequence_of(file: Path, names: list[str]) -> tuple[str, list[Path]]:
    """The pattern and files of the longest sequence that a still belongs to, or the still alone."""
    best = str(file), [file]
    for number in reversed(list(_NUMBER.finditer(file.stem))):
        head = str(file.with_name("_"))[:-1] + file.name[: number.start()]
        pattern = Pattern(head, len(number[0]), file.name[number.end() :])
        files = pattern.files(names)
        if len(files) > len(best[1]):
            first = next(iter(files.values())).name
            padding = len(first) - len(file.name) + len(number[0])
            best = str(Pattern(head, max(padding, 1), pattern.tail)), list(files.values())
    return best


def lone_number(file: Path) -> int | None:
    """The frame number of a still with no neighbours, if its name ends in one."""
    number = _LONE_NUMBER.search(file.stem)
    return int(number[1]) if number else None


def _as_frame(file: Path) -> str:
    """A pattern for a numbered still, since it is meant for that frame alone."""
    return str(
        file.with_stem(_LONE_NUMBER.sub(lambda end: "".join("#" if c.isdigit() else c for c in end[0]), file.stem))
    )


def eye_named_in(path: str) -> str | None:
    """The eye that the file's name, or its folder's, speaks of."""
    for part in (Path(path).name, Path(path).parent.name):
        if words := _EYE.findall(part):
            return LEFT if words[-1][0] in "lL" else RIGHT
    return None


def _twins(path: str) -> list[str]:
    """Where the other eye would be, if this path names one."""

    def swap(word: re.Match[str]) -> str:
        other = _OTHER_EYE[word[0].lower()]
        return other.upper() if word[0].isupper() else other.title() if word[0].istitle() else other

    file = Path(path)
    folders = (file.parent, file.parent.parent / _EYE.sub(swap, file.parent.name))
    names = (file.name, _EYE.sub(swap, file.name))
    return [twin for folder in folders for name in names if (twin := str(folder / name)) != path]


def exists(path: str) -> bool:
    pattern = Pattern.parse(path)
    return bool(pattern.files()) if pattern else Path(path).exists()


def _pair(one: str, other: str) -> dict[str, str]:
    return {LEFT: one, RIGHT: other} if eye_named_in(one) == LEFT else {LEFT: other, RIGHT: one}


def _in_folder(folder: Path) -> dict[str, str]:
    names = _listing(folder)
    sequences: dict[str, int] = {}
    taken: set[Path] = set()
    for file in (folder / name for name in names if is_still(name)):
        if file not in taken:
            pattern, files = _sequence_of(file, names)
            sequences[pattern] = len(files)
            taken.update(files)
    found = [pattern for pattern, count in sequences.items() if count > 1]
    if not found:
        eyes = {eye_named_in(name): folder / name for name in names if (folder / name).is_dir()}
        if LEFT in eyes and RIGHT in eyes:
            return {eye: single(str(eyes[eye])) for eye in (LEFT, RIGHT)}
        found = [str(folder / name) for name in names if Path(name).suffix.lower() in MOVIE_SUFFIXES]
        found += [_as_frame(Path(still)) for still in sequences]
        if not found and (eye := LEFT if LEFT in eyes else RIGHT) in eyes:
            return {MONO: single(str(eyes[eye]))}
    if len(found) == 1:
        return {MONO: found[0]}
    if len(found) == 2 and found[1] in _twins(found[0]):
        return _pair(*found)
    if not found:
        raise Fault(f"{folder} holds no images and no movie.")
    shots = listed([Path(name).name for name in found])
    raise Fault(f"{folder} holds more than one shot ({shots}); name one of them.")


def single(path: str) -> str:
    """The one movie, still or pattern that a path stands for."""
    file = Path(path)
    if file.is_dir():
        found = _in_folder(file)
        if MONO not in found:
            raise Fault(f"{path} holds two eyes where one was expected.")
        return found[MONO]
    if not exists(path):
        raise Fault(f"No file matches {path}." if Pattern.parse(path) else f"{path} does not exist.")
    if not (file.exists() and is_still(file)):
        return path
    sequence = _sequence_of(file, _listing(file.parent))[0]
    pattern = Pattern.parse(sequence)
    numbers = list(pattern.files()) if pattern else [0]
    if 2 * len(numbers) < numbers[-1] - numbers[0] + 1:  # More gap than frames: these are separate pictures.
        notices.warning(f"{path} is opened alone, since its neighbours are numbered {describe(numbers)}.")
        return path
    return sequence


def locate(path: str | Path) -> dict[str, str]:
    """The movie, still or pattern of each eye that exists, from whatever the user gave.

    A folder or a single file brings its other eye along; a pattern means just what it says.
    """
    path = absolute(path)
    if Path(path).is_dir():
        return _in_folder(Path(path))
    if has_view(path) and not Path(path).exists():
        spellings = {eye: [for_view(path, case(eye)) for case in (str, str.title, str.upper)] for eye in (LEFT, RIGHT)}
        found = {eye: next(filter(exists, paths), "") for eye, paths in spellings.items()}
        if not any(found.values()):
            raise Fault(f"No file matches {path}.")
        return {eye: single(place) for eye, place in found.items() if place}
    one = single(path)
    twin = next(filter(exists, _twins(one)), None) if Path(path).exists() else None
    return _pair(one, twin) if twin else {MONO: one}


def describe_runs(runs: list[range]) -> str:
    """Runs of frames as "1001-1004, 1007"."""
    return listed([f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs])


def describe(frames: Iterable[int]) -> str:
    """Rising frame numbers as "1001-1004, 1007"."""
    runs: list[range] = []
    for frame in frames:
        first = runs.pop().start if runs and runs[-1].stop == frame else frame
        runs.append(range(first, frame + 1))
    return describe_runs(runs)


def listed(names: list[str], most: int = 6) -> str:
    """The first few, for a message."""
    return ", ".join(names[:most]) + (", ..." if len(names) > most else "")


def parse_frames(text: str, shot: range) -> list[int]:
    """The frames that "1001-1100x2, 1200" stands for."""
    frames: set[int] = set()
    for part in re.split(r"[,;]", unicodedata.normalize("NFKC", text).strip(" ,;")):
        match = re.fullmatch(r"\s*(\d{1,9})\s*(?:[-\u2013]\s*(\d{1,9})\s*(?:[xX\u00d7]\s*(\d{1,9})\s*)?)?", part)
        first, last, step = (int(match[1]), int(match[2] or match[1]), int(match[3] or 1)) if match else (1, 0, 0)
        if first > last or not step:
            raise Fault(f"'{text}' is not a frame range such as 1001-1100 or 1001-1100x2.")
        if first not in shot or last not in shot:
            raise Fault(f"Frames {part.strip()} are not all in the shot, which has {shot[0]}-{shot[-1]}.")
        frames.update(range(first, last + 1, step))
    return sorted(frames)
