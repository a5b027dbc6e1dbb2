"""Sequences, eyes and ranges of frames as people name them."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from twinplate.core.errors import Fault, notices
from twinplate.core.media.patterns import FRAME_TOKEN, NEGATIVE, Pattern, for_view, has_view, has_wildcard, names_in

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
EYE_WORD = re.compile(r"(?<![^\W\d_])(left|right|l|r)(?![^\W\d_])", re.IGNORECASE)

_OTHER_EYE = {"left": "right", "right": "left", "l": "r", "r": "l"}
_NUMBER = re.compile(r"(?<!\d)(?<![._ -][vV])(?<!^[vV])\d+")  # "_v002" is a version.
_LONE_NUMBER = re.compile(
    rf"""
    (?:^|(?<=[._])) (?=.{{2,7}}$) {NEGATIVE} $
    | (?:^|(?<=\.)|(?<![vV\d])(?=\d{{3}})) \d{{1,7}} $   # A longer one is a date.
    """,
    re.VERBOSE,
)
_FRAME_RANGE = re.compile(
    r"\s*(?P<first>-?\d{1,9})\s*(?:-\s*(?P<last>-?\d{1,9})\s*(?:[xX\u00d7]\s*(?P<step>\d{1,9})\s*)?)?"
)
_DASHES = re.compile("[\u2010-\u2014\u2212]")


def is_still(path: str | Path) -> bool:
    return Path(path).suffix.lower() in STILL_SUFFIXES


def absolute(path: str | Path) -> str:
    """Links are not followed, since they may be what numbers the frames."""
    if not os.fspath(path):  # As an unset variable gives. It must not stand for the working folder.
        raise Fault("A path is empty.")
    return os.path.abspath(os.path.expanduser(path))  # noqa: PTH100, PTH111 - pathlib raises on "~draft.png".


def short_name(path: str) -> str:
    """What to call a clip: its name without frame and eye, or its folder's where that leaves nothing."""
    for part in (Path(path).stem, *reversed(Path(path).parent.parts[1:])):
        words = EYE_WORD.sub("", FRAME_TOKEN.sub("", part))
        if name := re.sub(r"([._ -])[._ -]+", r"\1", words).strip("._ -"):
            return os.fsencode(name).decode(errors="replace")  # A name on disk need not be text, but this must.
    return "shot"


def _numberings(file: Path) -> Iterator[tuple[str, str]]:
    """What comes before and after the frame number, for each way to read a still's name. The likeliest is first."""
    for number in reversed(list(_NUMBER.finditer(file.stem))):
        before = file.name[: number.start()]
        after = file.name[number.end() :]
        starts = [before]
        if before.endswith("-"):
            looks_negative = before == "-" or before.endswith((".-", "_-"))
            starts = [before[:-1], before] if looks_negative else [before, before[:-1]]
        yield from ((start, after) for start in starts)


def sequence_of(file: Path, names: list[str]) -> tuple[str, list[Path]]:
    """The pattern and files of the longest sequence among `names` that a still belongs to, or the still alone."""
    path = str(file)
    members = [file]
    folder = path.removesuffix(file.name)
    for before, after in _numberings(file):
        around = len(before) + len(after)
        files = list(Pattern(folder + before, len(file.name) - around, after).files(names).values())
        if len(files) > len(members) and file in files:
            padding = min(len(member.name) for member in files) - around
            path = str(Pattern(folder + before, max(padding, 1), after))
            members = files
    return path, members


def lone_number(file: Path) -> int | None:
    """The frame number of a still with no neighbours, if its name ends in one."""
    number = _LONE_NUMBER.search(file.stem)
    return int(number[0]) if number else None


def _as_frame(file: Path) -> str:
    """A pattern for a numbered still, since it is meant for that frame alone."""
    return str(file.with_stem(_LONE_NUMBER.sub(lambda number: "#" * len(number[0]), file.stem)))


def eye_of_word(word: str) -> str:
    return LEFT if word[0] in "lL" else RIGHT


def eye_named_in(path: str) -> str | None:
    """The eye that the file's name, or its folder's, speaks of."""
    for part in (Path(path).name, Path(path).parent.name):
        if words := EYE_WORD.findall(part):
            return eye_of_word(words[-1])
    return None


def _other_eye(word: re.Match[str]) -> str:
    other = _OTHER_EYE[word[0].lower()]
    if word[0].isupper():
        return other.upper()
    return other.title() if word[0].istitle() else other


def _respellings(name: str) -> list[str]:
    """A name as it is, with every eye in it exchanged, and with only the last, as in "top_right.left.png"."""
    words = list(EYE_WORD.finditer(name))
    if not words:
        return [name]
    last = words[-1]
    return [name, EYE_WORD.sub(_other_eye, name), name[: last.start()] + _other_eye(last) + name[last.end() :]]


def _other_eye_paths(path: str) -> list[str]:
    """Where the other eye would be, if this path names one."""
    file = Path(path)
    folders = [file.parent.parent / name for name in _respellings(file.parent.name)]
    paths = [str(folder / name) for folder in folders for name in _respellings(file.name)]
    return [other for other in dict.fromkeys(paths) if other != path]


def _pair(one: str, other: str) -> dict[str, str]:
    left, right = sorted((one, other))  # They first differ where one has an L and the other an R.
    return {LEFT: left, RIGHT: right}


def exists(path: str) -> bool:
    """Whether anything is there, or matches the pattern."""
    if has_wildcard(path):
        return bool(names_in(Path(path).parent, Path(path).name))
    pattern = Pattern.parse(path)
    return bool(pattern.files()) if pattern else os.path.exists(path)  # noqa: PTH110 - A name may be too long.


def _sequences_in(folder: Path, names: list[str]) -> dict[str, list[Path]]:
    """The files of each pattern. A still that is in no sequence stands for itself."""
    sequences = {}
    taken: set[Path] = set()
    for file in (folder / name for name in names if is_still(name)):
        if file not in taken:
            pattern, files = sequence_of(file, names)
            sequences[pattern] = files
            taken.update(files)
    return sequences


def _in_folder(folder: Path, wildcard: str = "*") -> dict[str, str]:
    """The one shot in a folder. A sequence goes before folders for the eyes, and those before movies and stills."""
    names = names_in(folder, wildcard)
    sequences = _sequences_in(folder, names)
    found = [pattern for pattern, files in sequences.items() if len(files) > 1]
    if not found:
        eyes = {eye: folder / name for name in names if (eye := eye_named_in(name)) and (folder / name).is_dir()}
        if len(eyes) == 2:
            return {eye: single(str(eyes[eye])) for eye in (LEFT, RIGHT)}
        found = [str(folder / name) for name in names if Path(name).suffix.lower() in MOVIE_SUFFIXES]
        found += [_as_frame(Path(still)) for still in sequences]
        found = found or [single(str(eye)) for eye in eyes.values()]
    if len(found) == 1:
        return {MONO: found[0]}
    if len(found) == 2 and found[1] in _other_eye_paths(found[0]):
        return _pair(*found)
    if not found:
        raise Fault(f"{folder} holds no images and no movie.")
    shots = listed([Path(name).name for name in found])
    raise Fault(f"{folder} holds more than one shot ({shots}); name one of them.")


def _among_many(path: str) -> dict[str, str] | None:
    """The shot in a folder, or among the files that a * matches. None for any other kind of path."""
    if not exists(path):
        is_pattern = has_wildcard(path) or Pattern.parse(path)
        raise Fault(f"No file matches {path}." if is_pattern else f"{path} does not exist.")
    if has_wildcard(path):
        return _in_folder(Path(path).parent, Path(path).name)
    return _in_folder(Path(path)) if Path(path).is_dir() else None


def _with_neighbours(path: str) -> str:
    """The sequence that a still belongs to. Anything else stands for itself."""
    file = Path(path)
    if not (is_still(file) and file.exists()):
        return path
    sequence, _ = sequence_of(file, names_in(file.parent))
    if not (pattern := Pattern.parse(sequence)):
        return path
    frames = list(pattern.files())
    missing = frames[-1] - frames[0] + 1 - len(frames)
    if missing > len(frames):  # More gap than frames: these are separate pictures.
        notices.warning(f"{path} is opened alone, since its neighbours are numbered {describe(frames)}.")
        return path
    return sequence


def single(path: str) -> str:
    """The one movie, still or pattern that a path stands for."""
    found = _among_many(path) or {MONO: _with_neighbours(path)}
    if MONO not in found:
        raise Fault(f"{path} holds two eyes where one was expected.")
    return found[MONO]


def locate(path: str | Path) -> dict[str, str]:
    """The movie, still or pattern of each eye that exists, from whatever the user gave.

    A folder or a single file brings its other eye along; a pattern means just what it says.
    """
    path = absolute(path)
    if has_view(path):
        spellings = {eye: [for_view(path, case(eye)) for case in (str, str.title, str.upper)] for eye in (LEFT, RIGHT)}
        places = {eye: next(filter(exists, paths), "") for eye, paths in spellings.items()}
        if not any(places.values()):
            raise Fault(f"No file matches {path}.")
        return {eye: single(place) for eye, place in places.items() if place}
    if found := _among_many(path):
        return found
    one = _with_neighbours(path)
    other = next(filter(exists, _other_eye_paths(one)), None) if Path(path).exists() else None
    return _pair(one, other) if other else {MONO: one}


def listed(names: list[str], most: int = 6) -> str:
    """The first few, for a message."""
    return ", ".join(names[:most]) + (", ..." if len(names) > most else "")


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


def plain_numbers(text: str) -> str:
    """With the digits and hyphens of a keyboard, in place of those that a word processor or an IME gives."""
    return _DASHES.sub("-", unicodedata.normalize("NFKC", text))


def parse_frames(text: str, shot: range) -> list[int]:
    """The frames that "1001-1100x2, 1200" or "-9--4" stands for."""
    not_a_range = Fault(f"'{text}' is not a frame range such as 1001-1100 or 1001-1100x2.")
    frames: set[int] = set()
    for part in re.split(r"[,;]", plain_numbers(text).strip().strip(" ,;")):
        if not (match := _FRAME_RANGE.fullmatch(part)):
            raise not_a_range
        first = int(match["first"])
        last = int(match["last"] or first)
        step = int(match["step"] or 1)
        if first > last or not step:
            raise not_a_range
        if first not in shot or last not in shot:
            raise Fault(f"Frames {part.strip()} are not all in the shot, which has {describe_runs([shot])}.")
        frames.update(range(first, last + 1, step))
    return sorted(frames)
