"""Options that several commands share. Nothing heavy is imported here, so that --help is quick."""

from __future__ import annotations

import functools
import re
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
mask_eye_option = click.option(
    "--mask-eye", type=click.Choice(["left", "right", "both"]), help="For masks that do not name their eye."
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
    )


def takes_shot(command: Command) -> Command:
    """Give the command an open `shot`."""

    @functools.wraps(command)
    def opened(shot: str, right: str | None, layout: Any, swap: bool, slip: int, **rest: Any) -> None:
        from twinplate.core.media.shot import Footage, Shot

        command(shot=Shot(Footage.find(shot, right, layout, swap, slip)), **rest)

    return _with(opened, click.argument("shot"), eye_options)


def takes_runner(command: Command) -> Command:
    """Give the command a `runner` with worker processes and progress bars."""

    @functools.wraps(command)
    def running(workers: int | None, scheduler: str | None, **rest: Any) -> None:
        from twinplate.api import Runner

        command(runner=Runner(workers, click.get_current_context().obj, True, scheduler), **rest)

    words = "Processes to use.  [default: one a core, as memory allows]"
    return _with(running, click.option("--workers", type=click.IntRange(1, 4096), metavar="N", help=words), farm_option)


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
    files = {}
    for text in texts:
        if not (match := re.fullmatch(r"\s*(\d{1,9})\s*=\s*(.+)", text)):
            raise click.BadParameter(f"'{text}' is not FRAME=FILE, such as 1001=key.png.")
        if int(match[1]) in files:
            raise click.BadParameter(f"frame {int(match[1])} is given twice.")
        files[int(match[1])] = str(Path(match[2]).expanduser())
    return files
