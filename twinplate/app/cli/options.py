"""Options that several commands share. Nothing heavy is imported here, so that --help is quick."""

import functools
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., None]

LAYOUTS = ("mono", "side-by-side", "half-side-by-side", "top-bottom", "half-top-bottom")
CODECS = ("prores", "ffv1", "h264", "hevc", "vp9", "mjpeg", "png", "v210")


class _EngineNames(click.Choice[str]):
    """Read from the engines' own table, and only when they are needed, since that is slow to load."""

    def __init__(self) -> None:
        self.case_sensitive = True

    @functools.cached_property
    def choices(self) -> tuple[str, ...]:  # type: ignore[override]
        from twinplate.core.fill.engines import ENGINES

        return tuple(ENGINES)


engine_option = click.option("--engine", type=_EngineNames(), default="auto", show_default=True)
farm_option = click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask scheduler's workers.")
shot_layer_option = click.option(
    "--layer", metavar="NAME", help="Which layer of an EXR is the picture.  [default: the beauty pass]"
)
mask_eye_option = click.option(
    "--mask-eye", type=click.Choice(["left", "right", "both"]), help="For masks that do not name their eye."
)


def mask_layer_option(name: str, of: str) -> Callable[[Command], Command]:
    return click.option(
        name,
        metavar="NAMES",
        help=f"Which layers, channels, shapes or Cryptomatte objects of {of} to use, with commas between.",
    )


def _with(command: Command, *decorators: Callable[[Any], Any]) -> Command:
    return functools.reduce(lambda inner, decorate: decorate(inner), reversed(decorators), command)


def eye_options(command: Command) -> Command:
    return _with(
        command,
        click.option("--right", metavar="PATH", help="The right eye, when SHOT is the left."),
        click.option(
            "--layout", type=click.Choice(LAYOUTS), help="How SHOT holds two eyes.  [default: as its metadata says]"
        ),
        click.option("--swap-eyes", "swap", is_flag=True, help="The eyes are the wrong way round."),
        click.option(
            "--slip", default=0, metavar="N", help="Pair frame f of the left eye with frame f + N of the right."
        ),
        shot_layer_option,
    )


def finish_options(command: Command) -> Command:
    return _with(
        command,
        click.option("--invert", is_flag=True, help="Black marks the object, and not white."),
        click.option(
            "--grow", default=0, type=click.IntRange(-500, 500), metavar="PIXELS", help="Grow the mask, or shrink it."
        ),
        click.option(
            "--feather", default=0, type=click.IntRange(0, 500), metavar="PIXELS", help="Add a soft edge outside it."
        ),
    )


def takes_shot(command: Command) -> Command:
    """Give the command an open `shot`."""

    @functools.wraps(command)
    def opened(
        shot: str, right: str | None, layout: Any, swap: bool, slip: int, layer: str | None, **rest: Any
    ) -> None:
        from twinplate.core.media.shot import Footage, Shot

        command(shot=Shot(Footage.find(shot, right, layout, swap, slip, layer)), **rest)

    return _with(opened, click.argument("shot"), eye_options)


def takes_runner(command: Command) -> Command:
    """Give the command a `runner` with worker processes and progress bars."""

    @functools.wraps(command)
    def running(workers: int | None, scheduler: str | None, **rest: Any) -> None:
        from twinplate.api import Runner

        command(runner=Runner(workers, click.get_current_context().obj, True, scheduler), **rest)

    words = "Processes to use.  [default: one a core, as memory allows]"
    return _with(running, click.option("--workers", type=click.IntRange(1, 4096), metavar="N", help=words), farm_option)


def confirm_download(what: str, question: str, *, agreed: bool) -> None:
    """Go on only if the user has said so, with --download or at the terminal."""
    from twinplate.core.errors import Fault

    if not (agreed or sys.stdin.isatty()):
        raise Fault(f"{what} is not on this machine. Add --download to fetch it.")
    if not agreed:
        click.confirm(question, abort=True, err=True)


def fetch_inventor(inventor: str, *, agreed: bool) -> None:
    from twinplate.core.fill.invention import lama

    if lama.needs_download(inventor):
        confirm_download("LaMa", lama.QUESTION, agreed=agreed)
        lama.download()


download_option = click.option("--download", is_flag=True, help="Fetch the model if need be, without asking.")


def takes_inventor(command: Command) -> Command:
    """Give the command an `inventor` that is on this machine."""

    @functools.wraps(command)
    def ready(inventor: str, download: bool, **rest: Any) -> None:
        fetch_inventor(inventor, agreed=download)
        command(inventor=inventor, **rest)

    words = "What invents the pixels that no frame shows: own, lama, or LaMa's .onnx file.  [default: own]"
    return _with(ready, click.option("--inventor", default="own", metavar="NAME|FILE", help=words), download_option)


def writes_frames(command: Command) -> Command:
    return _with(
        takes_runner(command),
        click.option("--frames", metavar="RANGE", help="Write only these, such as 1001-1100x2. All are still read."),
        click.option(
            "--out-layout",
            type=click.Choice([*LAYOUTS, "anaglyph"]),
            help="How OUT holds two eyes.  [default: as SHOT does]",
        ),
        click.option(
            "--codec",
            type=click.Choice(CODECS),
            help="For a movie.  [default: SHOT's, or the best that OUT's suffix takes]",
        ),
    )


def files_by_frame(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict[int, str]:
    from twinplate.core.media.naming import plain_numbers

    files = {}
    for text in texts:
        number, _equals, file = (part.strip() for part in text.partition("="))
        if not (file and re.fullmatch(r"-?\d{1,9}", plain_numbers(number))):
            raise click.BadParameter(f"'{text}' is not FRAME=FILE, such as 1001=key.png.")
        frame = int(plain_numbers(number))
        if frame in files:
            raise click.BadParameter(f"frame {frame} is given twice.")
        files[frame] = os.path.expanduser(file)  # noqa: PTH111 - pathlib raises on "~key.png".
    return files


def places_by_frame(_: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> list[tuple[int, list[float]]]:
    """Each as a frame and as many numbers as the option's form has."""
    from twinplate.core.media.naming import plain_numbers

    places = []
    for text in texts:
        frame, _equals, numbers = plain_numbers(text).partition("=")
        coordinates = numbers.strip().strip("()[]").split(",")
        unreadable = click.BadParameter(f"'{text}' is not {option.metavar}, in pixels.")
        if len(coordinates) != len(str(option.metavar).split(",")):
            raise unreadable
        try:
            places.append((int(frame), [float(number) for number in coordinates]))
        except ValueError:
            raise unreadable from None
    return places


def with_patterns(words: list[str]) -> list[str]:
    """The words of a command, with a pattern wherever the shell has put every frame of a sequence for a *."""
    if len(words) < 2:  # Such as --help, which should load nothing.
        return words
    from twinplate.core.media.naming import is_still, sequence_of
    from twinplate.core.media.patterns import names_in

    result = []
    while words:
        first = Path(words[0])
        count = 1
        pattern = words[0]
        if len(words) > 1 and is_still(first) and is_still(words[1]) and os.path.lexists(first):
            sequence, files = sequence_of(first, names_in(first.parent))
            if set(map(Path, words[: len(files)])) == set(files):
                count = len(files)
                pattern = sequence
        result.append(pattern)
        words = words[count:]
    return result
