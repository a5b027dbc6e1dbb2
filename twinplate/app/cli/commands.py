"""The `twinplate` command. Each subcommand loads what it needs, and only the window loads Qt."""

import json
import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from twinplate.app.cli.options import (
    confirm_download,
    download_option,
    engine_option,
    eye_options,
    farm_option,
    fetch_inventor,
    files_by_frame,
    finish_options,
    mask_eye_option,
    mask_layer_option,
    places_by_frame,
    shot_layer_option,
    takes_inventor,
    takes_runner,
    takes_shot,
    with_patterns,
    writes_frames,
)
from twinplate.core.jobs import launching

if TYPE_CHECKING:
    from twinplate.api import Runner
    from twinplate.core.media.shot import Shot


class _Commands(click.Group):
    """What is not a command's name is a shot or a project for the window."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        args = with_patterns(args)
        word = args[0] if args else ""
        typo = re.fullmatch(r"[a-z]+", word) and not Path(word).exists()
        known = word in (*self.commands, "-h", "--help", "--version")
        args = args if known or typo else ["open", *args]
        if self._has_workers(args):
            launching.start_early()
        return super().parse_args(ctx, args)

    def _has_workers(self, args: list[str]) -> bool:
        command = self.commands.get(args[0])
        may_farm = command is not None and any(option.name == "scheduler" for option in command.params)
        return may_farm and {"-h", "--help", "--scheduler"}.isdisjoint(args)

    def invoke(self, ctx: click.Context) -> Any:
        from twinplate.app.cli.console import reporting

        with reporting() as ctx.obj:
            return super().invoke(ctx)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="twinplate")
def main() -> None:
    """Rotoscoping and clean plates for stereo and mono footage.

    `twinplate [SHOT | PROJECT]` opens the window.

    SHOT, MASKS and OUT are a movie, a still, a folder, or a pattern with #### or %04d for the frame
    and %V (left, right) or %v (l, r) for the eye.
    """
    # Workers fill the cores, so libraries must not start threads of their own.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def _has_display() -> bool:
    return sys.platform != "linux" or any(
        os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    )


def _show_window(**opening: Any) -> None:
    from twinplate.app.shell.system_libraries import require_qt

    if not _has_display():
        raise click.ClickException(
            "There is no display to open the window on. `twinplate --help` lists what works without one."
        )
    require_qt()
    from twinplate.app.shell.launch import launch

    launch(**opening)


@main.command("open", hidden=True)
@click.argument("path", required=False)
@eye_options
@farm_option
def open_window(path: str | None, scheduler: str | None, **eyes: Any) -> None:
    """Open a shot or a project in the window."""
    from twinplate.core.document.storage import SUFFIX, load_project
    from twinplate.core.media.shot import Footage, Shot

    if path and path.lower().endswith(SUFFIX):
        load_project(path)  # A bad file is named on the terminal, where it was typed.
        _show_window(project=Path(path), farm=scheduler)
    else:
        _show_window(shot=Shot(Footage.find(path, **eyes)) if path else None, farm=scheduler)


@main.command()
@click.option(
    "-o",
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Do the whole job into this folder, with no window.",
)
@takes_runner
def demo(out: Path | None, runner: Runner) -> None:
    """Try Twinplate on a shot that it renders itself."""
    if not out and _has_display():
        _show_window(demo=True, farm=runner.scheduler)
        return
    from twinplate.app.cli.demo import run_demo

    run_demo(out or Path("twinplate-demo"), runner, click.get_current_context().obj.say)


@main.command()
@takes_shot
@click.option("--json", "as_json", is_flag=True, help="For programs.")
def info(shot: Shot, as_json: bool) -> None:
    """Say what a shot is."""
    facts = {
        "views": list(shot.views),
        "first": shot.frames[0],
        "last": shot.frames[-1],
        "width": shot.size[0],
        "height": shot.size[1],
        "bit_depth": shot.format.bit_depth,
        "fps": shot.format.fps and float(shot.format.fps),
        "channels": shot.format.channels,
        "pixel_aspect": shot.pixel_aspect,
        "layout": shot.layout,
        "encoding": shot.format.encoding,
        "layers": list(shot.format.layers) if len(shot.format.layers) > 1 else None,
    }
    lines = (
        f"{key:13}{', '.join(value) if isinstance(value, list) else value}"
        for key, value in facts.items()
        if value is not None
    )
    click.echo(json.dumps(facts) if as_json else "\n".join(lines))


@main.command()
@takes_shot
@click.option("--mask", required=True, metavar="MASKS", help="White means remove.")
@click.option("-o", "--out", required=True, metavar="OUT")
@mask_eye_option
@mask_layer_option("--mask-layer", "--mask")
@finish_options
@click.option("--keep", metavar="MASKS", help="What is in front: it stays, and is never copied.")
@click.option("--avoid", metavar="MASKS", help="What is never copied.")
@mask_layer_option("--keep-layer", "--keep")
@mask_layer_option("--avoid-layer", "--avoid")
@click.option("--sources", metavar="RANGE", help="Copy only from these frames.")
@click.option(
    "--plate", "plates", multiple=True, callback=files_by_frame, metavar="FRAME=FILE", help="A frame painted clean."
)
@engine_option
@click.option(
    "--iterations", type=click.IntRange(1, 2), default=1, help="2 runs the planar engine again on its result."
)
@takes_inventor
@writes_frames
def clean(shot: Shot, mask: str, out: str, out_layout: Any, codec: Any, **options: Any) -> None:
    """Remove what a mask covers."""
    from twinplate import api

    api.clean(shot, mask, api.Output(out, layout=out_layout, codec=codec), **options)


@main.command()
@takes_shot
@click.option("--mask", metavar="MASKS", help="The object, in white. It need not be complete.")
@click.option("--box", multiple=True, callback=places_by_frame, metavar="FRAME=X0,Y0,X1,Y1", help="Around one object.")
@click.option("--point", multiple=True, callback=places_by_frame, metavar="FRAME=X,Y", help="On one object.")
@click.option("-o", "--out", required=True, metavar="OUT")
@click.option("--matte", metavar="OUT", help="Also write the matte of all that was replaced.")
@click.option("--keep", metavar="MASKS", help="What is in front: it stays, and is never copied.")
@mask_eye_option
@mask_layer_option("--mask-layer", "--mask")
@mask_layer_option("--keep-layer", "--keep")
@click.option(
    "--method",
    type=click.Choice(["auto", "sam"]),
    help="How a box or point is followed.  [default: sam if its model is here]",
)
@takes_inventor
@writes_frames
def remove(shot: Shot, box: list[Any], point: list[Any], out: str, out_layout: Any, codec: Any, **options: Any) -> None:
    """Remove objects with their edges, shadows and reflections."""
    from twinplate import api

    if options["matte"] is not None:
        options["matte"] = api.Output(options["matte"], "matte", out_layout)
    api.remove(shot, out=api.Output(out, layout=out_layout, codec=codec), objects=box + point, **options)


def _per_cent_option(name: str, what: str) -> Any:
    words = f"How much of each frame's {what} the patch takes."
    return click.option(name, default=100, type=click.IntRange(0, 200), metavar="PER_CENT", help=words)


@main.command()
@takes_shot
@click.option(
    "--surface",
    required=True,
    multiple=True,
    callback=places_by_frame,
    metavar="FRAME=X1,Y1,X2,Y2,X3,Y3,X4,Y4",
    help="Its corners, anticlockwise from the bottom left.",
)
@click.option("-o", "--out", metavar="OUT")
@click.option(
    "--plate", "plates", multiple=True, callback=files_by_frame, metavar="FRAME=FILE", help="A frame painted clean."
)
@click.option("--insert", metavar="FILE", help="An image to stretch between the corners.")
@click.option("--motion", metavar="FILE", help="Write the corners in every frame, as .csv or .nk.")
@click.option("--follow", metavar="FILE", help="A corner pin or a layer, whose motion is taken in place of tracking.")
@click.option("--keep", metavar="MASKS", help="What is in front: it stays, and is not tracked.")
@mask_eye_option
@mask_layer_option("--keep-layer", "--keep")
@click.option(
    "--model",
    type=click.Choice(["translation", "similarity", "affine", "perspective"]),
    default="perspective",
    show_default=True,
    help="How the surface may move.",
)
@_per_cent_option("--light", "light")
@_per_cent_option("--motion-blur", "motion blur")
@_per_cent_option("--focus", "focus")
@_per_cent_option("--grain", "grain")
@click.option("--foreground/--no-foreground", default=True, help="Find what passes in front, and leave it there.")
@takes_inventor
@writes_frames
def patch(shot: Shot, surface: list[Any], out: str | None, out_layout: Any, codec: Any, **options: Any) -> None:
    """Track a flat surface, and blank or replace what is on it."""
    from twinplate import api

    if len(surface) > 1:
        raise click.UsageError("Give one --surface. The window takes several, and corrections on other frames.")
    if not (out or options["motion"]):
        raise click.UsageError("Say where to write, with -o or --motion.")
    api.patch(shot, surface[0], api.Output(out, layout=out_layout, codec=codec) if out else None, **options)


@main.command()
@takes_shot
@click.option("-o", "--out", required=True, metavar="OUT")
@click.option("--grow", default=0, type=click.IntRange(-500, 500), metavar="PIXELS", help="Grow what is found.")
@engine_option
@takes_inventor
@writes_frames
def background(shot: Shot, out: str, out_layout: Any, codec: Any, **options: Any) -> None:
    """Remove whatever moves, with no mask."""
    from twinplate import api

    api.background(shot, api.Output(out, layout=out_layout, codec=codec), **options)


@main.command()
@takes_shot
@click.option("-o", "--out", required=True, metavar="OUT")
@click.option("--method", type=click.Choice(["auto", "thesis"]), default="auto", show_default=True)
@click.option("--crop", type=click.IntRange(1, 50), default=15, show_default=True, help="At most, in % of the width.")
@click.option("--borders", type=click.Choice(["crop", "fill"]), default="crop", show_default=True)
@click.option("--shutter/--no-shutter", default=True, show_default=True, help="Undo a rolling shutter.")
@click.option("--logos/--no-logos", default=True, show_default=True, help="Hold on-screen graphics still.")
@writes_frames
def stabilise(shot: Shot, out: str, out_layout: Any, codec: Any, **options: Any) -> None:
    """Take the shake out."""
    from twinplate import api

    _, report = api.stabilise(shot, api.Output(out, layout=out_layout, codec=codec), **options)
    click.get_current_context().obj.say(str(report))


@main.command()
@click.argument("result")
@click.argument("truth")
@click.option("--mask", required=True, metavar="MASKS", help="Where to compare.")
@mask_eye_option
@mask_layer_option("--mask-layer", "--mask")
@shot_layer_option
@click.option("--plot", type=click.Path(dir_okay=False, path_type=Path), help="Also draw it, as .png, .svg or .pdf.")
@click.option("--json", "as_json", is_flag=True, help="For programs.")
@takes_runner
def compare(
    result: str, truth: str, mask: str, layer: str | None, plot: Path | None, as_json: bool, **options: Any
) -> None:
    """Score a result against the truth: PSNR, MSSIM and MSSIM3D."""
    from twinplate import api
    from twinplate.app.cli import scores

    by_frame = api.compare(api.open_shot(result, layer=layer), api.open_shot(truth, layer=layer), mask, **options)
    click.get_current_context().obj.say(json.dumps(scores.as_json(by_frame)) if as_json else scores.table(by_frame))
    if plot:
        scores.plot(by_frame, plot, [result, truth, mask])


@main.command()
@takes_shot
@click.option("-o", "--out", required=True, metavar="TRACKS.npz")
@takes_runner
def track(shot: Shot, out: str, runner: Runner) -> None:
    """Follow features through each eye."""
    from twinplate import api

    api.track(shot, out, runner=runner)


@main.command()
@click.argument("files", metavar="TRACKS.npz...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--clusters", required=True, type=click.IntRange(1), metavar="K")
@click.option(
    "-o",
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Receives <stem>.npy for each file.",
)
@click.option("--affinity", type=click.Choice(["auto", "thesis"]), default="auto", show_default=True)
@click.pass_obj
def cluster(progress: Any, files: tuple[Path, ...], clusters: int, out: Path, affinity: Any) -> None:
    """Label every track with one of K motions."""
    import numpy as np

    from twinplate import api
    from twinplate.core.files import atomic

    if len({file.stem for file in files}) < len(set(files)):
        raise api.Fault(f"Two of the files have the same name, so their labels would collide in {out}.")
    for done, file in enumerate(files, 1):
        labels = api.cluster(file, clusters, affinity)
        with atomic(out / f"{file.stem}.npy") as draft:
            np.save(draft, labels)
        progress("Clustering", done, len(files))


@main.command()
@takes_shot
@click.option(
    "--key",
    "keys",
    required=True,
    multiple=True,
    callback=files_by_frame,
    metavar="FRAME=FILE",
    help="A mask for one frame of the left eye.",
)
@mask_layer_option("--mask-layer", "each key")
@click.option("-o", "--out", required=True, metavar="OUT")
@click.option(
    "--method",
    type=click.Choice(["auto", "affine", "sam"]),
    default="auto",
    show_default=True,
    help="Follow the object's edges, move the keys rigidly, or ask SAM 2.1.",
)
@click.option("--model", metavar="NAME|FOLDER", help="For sam.  [default: facebook/sam2.1-hiera-tiny]")
@download_option
@click.option("--hard", is_flag=True, help="No soft edges.")
@writes_frames
def roto(shot: Shot, keys: dict[int, str], out: str, out_layout: Any, codec: Any, hard: bool, **options: Any) -> None:
    """Carry masks drawn on a few frames through the shot."""
    from twinplate import api
    from twinplate.core.roto.sam import hub

    model = options.pop("model") or hub.DEFAULT_MODEL
    agreed = options.pop("download")
    if options["method"] == "sam" and not hub.folder_of(model):
        confirm_download(f"The model {model}", hub.question(model), agreed=agreed)
        hub.download(model)
    api.roto(shot, keys, api.Output(out, "matte", out_layout, codec, hard), model=model, **options)


@main.command()
@takes_shot
@click.option("--mask", required=True, metavar="MASKS", help="Pictures, or shapes in a .nk or .fxs file.")
@click.option("-o", "--out", required=True, metavar="OUT", help="Pictures, or a .nk, .fxs or .py file of shapes.")
@mask_eye_option
@mask_layer_option("--mask-layer", "--mask")
@finish_options
@click.option("--hard", is_flag=True, help="No soft edges, in pictures.")
@click.option("--follow", metavar="FILE", help="A corner pin or a layer, whose motion the shapes are to ride on.")
@click.option(
    "--tolerance",
    type=click.FloatRange(0.1, 100),
    metavar="PIXELS",
    help="How far a traced shape may stray between its keys.  [default: about 1, less for thin things]",
)
@click.option("--points", type=click.IntRange(4, 200), default=60, show_default=True, help="The most in a shape.")
@writes_frames
def mattes(shot: Shot, mask: str, out: str, out_layout: Any, codec: Any, hard: bool, **options: Any) -> None:
    """Trace mattes into shapes, draw shapes as mattes, or convert either."""
    from twinplate import api

    api.mattes(shot, mask, api.Output(out, "matte", out_layout, codec, hard), **options)


@main.command()
@click.argument("project", type=click.Path(path_type=Path))
@click.option("-o", "--out", "plate", metavar="OUT", help="The clean plate.")
@click.option("--matte", metavar="OUT", help="The masks alone; no fill is run for them.")
@click.option("--effects", metavar="OUT", help="A matte of the shadows and reflections alone.")
@click.option("--object", metavar="OUT", help="What was removed, with alpha: over the clean plate it gives the shot.")
@click.option("--patch", metavar="OUT", help="The fill alone, with alpha.")
@click.option("--invented", metavar="OUT", help="A matte of the pixels that no frame showed.")
@click.option("--stabilised", metavar="OUT", help="The clean plate, without its shake.")
@click.option("--preview", metavar="FILE", help="A small animated .gif or .webp.")
@click.option("--motion", metavar="NAME=FILE", multiple=True, help="A cluster's or a surface's motion, as .nk or .csv.")
@click.option("--shapes", metavar="FILE", help="The Bézier shapes, for Nuke (.nk, .py) or Silhouette (.fxs).")
@click.option("--hard", is_flag=True, help="Mattes without soft edges.")
@click.option("--separate", is_flag=True, help="A matte for each mask: files of their own, or the layers of an EXR.")
@click.option("--footage", metavar="PATH", help="Where the footage is now, if it has moved.")
@shot_layer_option
@download_option
@writes_frames
def render(
    project: Path,
    motion: tuple[str, ...],
    shapes: str | None,
    footage: str | None,
    layer: str | None,
    hard: bool,
    separate: bool,
    download: bool,
    out_layout: Any,
    codec: Any,
    frames: str | None,
    runner: Runner,
    **paths: str | None,
) -> None:
    """Write a project's outputs, or those named here."""
    from twinplate import api
    from twinplate.core.document.edits import relinked, with_layer
    from twinplate.core.media.naming import is_still

    opened = relinked(api.load_project(project), footage) if footage else api.load_project(project)
    opened = with_layer(opened, layer) if layer else opened
    wanted: dict[Any, str] = {what: path for what, path in paths.items() if path}
    if not wanted and (hard or separate or out_layout or codec):
        raise click.UsageError("Those options describe an output, so name one too, such as with -o.")
    outputs = [
        api.Output(path, what, out_layout, None if is_still(path) else codec, hard, separate)
        for what, path in wanted.items()
    ]
    for text in motion:
        name, _, file = text.partition("=")
        api.export_motion(opened, name, file)
    if shapes:
        api.export_shapes(opened, shapes, frames=frames)
    if outputs or not (motion or shapes):
        fetch_inventor(opened.fill.inventor, agreed=download)
        api.render(opened, *outputs, frames=frames, runner=runner)
