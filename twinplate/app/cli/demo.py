"""The whole job on the demo shot without a window, with the scene's truth standing in for the artist's eye."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from twinplate.api import Runner, open_shot, render
from twinplate.core.document.anchoring import anchored
from twinplate.core.document.edits import imported_mask, keyed_mask
from twinplate.core.document.model import Output, Project
from twinplate.core.document.storage import SUFFIX, save_project
from twinplate.core.errors import Fault
from twinplate.core.geometry import Box, Matte, values_at
from twinplate.core.media.shot import Shot
from twinplate.core.motion.tracks import Tracks
from twinplate.core.pipeline.scene import Scene
from twinplate.core.pipeline.tracking import track_and_cluster
from twinplate.core.segment.ideal_artist import isolate
from twinplate.resources.demo import Demo


def on_object(tracks: Tracks, mattes: Shot) -> np.ndarray:
    """Per track, whether it spends most of its life on the white of the mattes."""
    hits = np.zeros(len(tracks))
    for index, view in enumerate(mattes.views):
        for frame in mattes.frames:
            alive, points = tracks.at(index, frame)
            hits[alive] += values_at(mattes.read(view, frame)[..., 0], tracks.xy[points]) > 127
    return hits > tracks.length / 2


def _rectangle(walker: Shot, frame: int) -> Matte:
    """What an artist would draw: a box with room for the stride."""
    figure = np.argwhere(walker.read(walker.views[0], frame)[..., 0])[:, ::-1]
    box = Box.around(figure)
    middle = round(np.median(figure[:, 0]))
    reach = round(0.3 * box.size[1])
    box = Box(middle - reach, box.y0, middle + reach, box.y1).grown(box.size[1] // 25)
    return Matte(box, np.full(box.shape, 255, np.uint8))


def _psnr(result: Shot, truth: Shot, mattes: Shot) -> float:
    errors = [
        (result.read(view, frame).astype(float) - truth.read(view, frame))[mattes.read(view, frame)[..., 0] > 0] ** 2
        for view in truth.views
        for frame in truth.frames
    ]
    return float(10 * np.log10(255**2 / np.concatenate(errors).mean()))


def run_demo(folder: Path, runner: Runner, say: Callable[[str], None], demo: Demo = Demo()) -> None:  # noqa: B008
    project_file = folder / f"demo{SUFFIX}"
    if (folder / "shot").exists() and not (folder / "walker").exists():
        raise Fault(f"{folder / 'shot'} exists and is not the demo's, so it is left alone. Choose another folder.")
    shot = open_shot(demo.write(folder, runner.progress or (lambda *_: None)))
    walker = open_shot(folder / "walker")
    scene = Scene(Project(shot.footage), shot)
    with runner.job(scene) as job:
        clusters = track_and_cluster(job, scene)
    pick = isolate(clusters, on_object(clusters.tracks, walker))
    say(f"{len(clusters.tracks)} tracks. {pick.clicks} clicks isolate the walker (F-measure {pick.score:.2f}).")
    keys = {frame: _rectangle(walker, frame) for frame in (shot.frames[0], shot.frames[-1])}
    clusters = pick.clusters.renamed(pick.number, "Walker")
    mask = anchored(replace(keyed_mask(keys, shot), name="Walker"), "cluster", clusters, shot, pick.number)
    outputs = Output(str(folder / "clean/%V/####.png")), Output(str(folder / "matte/%V/####.png"), "matte")
    van = replace(imported_mask(folder / "van", shot), name="Van", role="keep", grow=2)  # It passes in front.
    project = Project(shot.footage, masks=(mask, van), clusters=clusters, outputs=outputs)
    save_project(project, project_file)
    render(project, *outputs, Output(str(folder / "clean.gif"), "preview"), runner=runner)
    psnr = _psnr(open_shot(folder / "clean"), open_shot(folder / "plate"), open_shot(folder / "matte"))
    say(f"Inside the mask, the fill is {psnr:.1f} dB PSNR from the true plate.")
    say(f"The plates are in {folder / 'clean'}, and `twinplate {project_file}` opens the project.")
