"""The whole job on the demo shot without a window: the one gesture that the README asks for, and a score."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from twinplate.api import Runner, open_shot, render
from twinplate.core.document.model import Output, Project
from twinplate.core.document.storage import SUFFIX, save_project
from twinplate.core.errors import Fault
from twinplate.core.extent import view_frames
from twinplate.core.geometry import Box, Size
from twinplate.core.pipeline.removal import Follower, best_follower, pointed_mask
from twinplate.core.pipeline.scene import Scene
from twinplate.core.roto.strokes import Prompt
from twinplate.resources.demo import Demo

DRAG = ((0.22, 0.40), (0.33, 0.89))
"""A box round the walker on the first frame, as shares of the frame's width and height."""
VISIBLE_ERROR = 32
"""In 8-bit levels, of any colour."""


class DemoScore(NamedTuple):
    psnr: float
    """From the true plate, where the walker and the shadow were."""
    walker_left: float
    """The share of its pixels that are visibly wrong and are as they were in the shot, in the worst picture."""
    shadow_left: float
    van_harmed: float
    """The share of its pixels that are visibly wrong, in the worst picture."""


def drag_in(size: Size) -> np.ndarray:
    """(2, 2): the pixels at which the gesture starts and ends."""
    return np.rint(np.multiply(DRAG, size))


def _visible(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.abs(first - second).max(axis=-1) > VISIBLE_ERROR


def _worst_share(flags: np.ndarray, part: np.ndarray) -> float:
    """Of the part's usual area, so that a sliver that peeps out does not count as the whole."""
    return float((flags & part).sum(axis=(1, 2)).max() / part.sum(axis=(1, 2)).max())


def score(clean: Path, truth: Path) -> DemoScore:
    """Of a result, given the folder that the demo was written to."""

    def pictures(folder: Path) -> np.ndarray:
        shot = open_shot(folder)
        return np.array([shot.read(*at) for at in view_frames(shot.views, shot.frames)], np.int16)

    result = pictures(clean)
    plate = pictures(truth / "plate")
    walker, shadow, van = (pictures(truth / name)[..., 0] for name in ("walker", "shadow", "van"))
    # The van's soft edge must stay as it is, with whatever shows through it.
    walker = (walker > 127) & (van == 0)
    shadow = (shadow > 127) & (van == 0)
    van = van > 127
    wrong = _visible(result, plate)
    left = wrong & ~_visible(result, pictures(truth / "shot"))
    squared_error = np.mean((result - plate)[walker | shadow].astype(float) ** 2)
    psnr = float(10 * np.log10(255**2 / squared_error))
    return DemoScore(psnr, _worst_share(left, walker), _worst_share(left, shadow), _worst_share(wrong, van))


def run_demo(
    folder: Path,
    runner: Runner,
    say: Callable[[str], None],
    demo: Demo = Demo(),  # noqa: B008
    method: Follower | None = None,
) -> None:
    project_file = folder / f"demo{SUFFIX}"
    if (folder / "shot").exists() and not (folder / "walker").exists():
        raise Fault(f"{folder / 'shot'} exists and is not the demo's, so it is left alone. Choose another folder.")
    shot = open_shot(demo.write(folder, runner.progress or (lambda *_: None)))
    outputs = Output(str(folder / "clean/%V/####.png")), Output(str(folder / "matte/%V/####.png"), "matte")
    project = Project(shot.footage, outputs=outputs)
    scene = Scene(project, shot)
    first = shot.frames[0]
    prompt = Prompt(box=Box.around(drag_in(shot.size)))
    say(f"One box, round the walker on frame {first}, is all that is given.")
    with runner.job(scene) as job:
        mask = pointed_mask(job, scene, first, prompt, method or best_follower(project.sam_model))
    mask = replace(mask, name="Walker")
    project = project.with_mask(mask).with_effects(mask)
    save_project(project, project_file)
    render(project, *outputs, Output(str(folder / "clean.gif"), "preview"), runner=runner)
    scored = score(folder / "clean", folder)
    say(f"Where the walker and the shadow were, the result is {scored.psnr:.1f} dB PSNR from the true plate.")
    say(
        f"At worst, a frame keeps {scored.walker_left:.1%} of the walker and {scored.shadow_left:.1%} of the shadow, "
        f"and harms {scored.van_harmed:.1%} of the van."
    )
    say(f"The plates are in {folder / 'clean'}, and `twinplate {project_file}` opens the project.")
